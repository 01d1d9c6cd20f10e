//! Finds the manifest that a name in a layout stands for.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use indexmap::IndexSet;
use lodscope_asset::split_lod_suffix;
use lodscope_base::error::{Invalid, invalid};
use lodscope_base::files;
use lodscope_store as store;

/// How far below the layout's folder and the scene's a manifest is looked for.
const SEARCH_DEPTH: usize = 6;

pub(crate) struct Catalog<'a> {
    folders: [&'a Path; 2],
    /// The manifests found, by lower-case stem.
    pub(super) manifests: HashMap<String, IndexSet<PathBuf>>,
    answers: HashMap<String, Option<String>>,
}

impl<'a> Catalog<'a> {
    pub(super) fn new(layout_folder: &'a Path, scene_folder: &'a Path, baked: Option<Vec<PathBuf>>) -> Self {
        let folders = [layout_folder, scene_folder];
        let search = |folder: &&Path| store::manifests_below(&files::real(folder), SEARCH_DEPTH);
        let mut found = baked.unwrap_or_else(|| folders.iter().flat_map(search).collect());
        found.sort();
        let mut manifests = HashMap::<_, IndexSet<_>>::default();
        for path in found {
            manifests.entry(store::stem(&path).to_lowercase()).or_default().insert(files::named(&path));
        }
        Self { folders, manifests, answers: HashMap::default() }
    }

    /// Resolves a path, or a name such as `Rock.003` or `Rock (2)`, to an asset's path relative to the scene's folder.
    pub(crate) fn find(&mut self, name: &str) -> Result<Option<String>, Invalid> {
        if let Some(known) = self.answers.get(name) {
            return Ok(known.clone());
        }
        let as_path =
            self.folders.iter().map(|folder| files::named(&files::resolve(folder, name))).find(|path| path.is_file());
        let lower = name.to_lowercase();
        let unnumbered = lower
            .trim_end_matches(|c: char| c.is_ascii_digit() || "()".contains(c))
            .trim_end_matches(['.', '_', ' ', '-']);
        let stem = store::stem(lower.as_ref());
        let spellings = [lower.as_str(), &stem, split_lod_suffix(&lower).0, unnumbered];
        let found = match (as_path, spellings.iter().find_map(|spelling| self.manifests.get(*spelling))) {
            (None, Some(paths)) if paths.len() > 1 => {
                return Err(invalid!(
                    "\"{name}\" could be {} or {}: give its path",
                    paths[0].display(),
                    paths[1].display()
                ));
            }
            (as_path, paths) => {
                as_path.or(paths.map(|paths| paths[0].clone())).map(|path| files::relative(self.folders[1], &path))
            }
        };
        self.answers.insert(name.to_owned(), found.clone());
        Ok(found)
    }
}
