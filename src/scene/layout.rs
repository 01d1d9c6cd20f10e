//! A level's layout, from its own file. It names assets as a level editor does, and their manifests are looked for.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use indexmap::IndexSet;

use super::{Object, placements};
use crate::asset::split_lod_suffix;
use crate::base::error::{FileError, InFile, Invalid, invalid};
use crate::base::files;
use crate::{formats, store};

/// How far below the layout's folder and the scene's a manifest is looked for.
const SEARCH_DEPTH: usize = 6;

pub struct Catalog<'a> {
    folders: [&'a Path; 2],
    /// By the lower-case stem.
    manifests: HashMap<String, IndexSet<PathBuf>>,
    answers: HashMap<String, Option<String>>,
}

impl<'a> Catalog<'a> {
    fn new(layout_folder: &'a Path, scene_folder: &'a Path, baked: Option<Vec<PathBuf>>) -> Self {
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

    /// The reference, from the scene's folder, that a path or a name such as `Rock.003` or `Rock (2)` stands for.
    pub fn find(&mut self, name: &str) -> Result<Option<String>, Invalid> {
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

/// The objects, and what the user should know. Names are looked for among `baked` if that is given.
pub fn read(
    path: &Path,
    scene_folder: &Path,
    baked: Option<Vec<PathBuf>>,
) -> Result<(Vec<Object>, Vec<String>), FileError> {
    let mut catalog = Catalog::new(files::folder_of(path), scene_folder, baked);
    let found = match formats::is_mesh(path) {
        true => nodes(&formats::read(path)?.asset, &mut catalog),
        false => placements::read(&files::text(&files::read(path)?), &mut catalog),
    };
    found
        .and_then(
            |found| {
                if found.0.is_empty() { Err(invalid!("it places no asset").with_hints(&found.1)) } else { Ok(found) }
            },
        )
        .in_file(path)
}

/// Each topmost node that names an asset: by `extras.asset`, by its own name or by its mesh's.
fn nodes(layout: &crate::asset::Asset, catalog: &mut Catalog) -> Result<(Vec<Object>, Vec<String>), Invalid> {
    let (scene, mut objects, mut strangers) = (layout.scene(), Vec::new(), IndexSet::new());
    let mut is_open = layout.below(scene.roots());
    for &(index, parent) in layout.hierarchy() {
        is_open[index] &= parent.is_none_or(|parent| is_open[parent]) && !layout.is_helper(index);
        let node = &scene.nodes[index];
        let name = layout.node_name(index);
        let names = [
            node.passthrough.extra("asset").and_then(|name| name.as_str()),
            Some(name),
            node.mesh.and_then(|mesh| layout.meshes()[mesh].name.as_deref()),
        ];
        let found = names
            .into_iter()
            .flatten()
            .filter(|_| is_open[index])
            .map(|name| catalog.find(name))
            .find_map(Result::transpose)
            .transpose()?;
        let Some(asset) = found else {
            strangers.extend((is_open[index] && node.mesh.is_some()).then_some(name));
            continue;
        };
        is_open[index] = false;
        // A node with no instances has no attributes for them, and so gives the identity.
        for instance in 0..node.instances.len().max(1) {
            let (scale, rotation, position) = (layout.rest_pose().asset_from_node(index)
                * node.instances.node_from_instance(instance))
            .to_scale_rotation_translation();
            let object = Object {
                name: Some(layout.label(index).to_owned()),
                ..Object::new(asset.clone(), position, rotation, scale)
            };
            object.validate().map_err(|cause| cause.within(format_args!("node \"{name}\"")))?;
            objects.push(object);
        }
    }
    let some: Vec<_> = strangers.iter().take(5).copied().collect();
    let left_out = format!(
        "{} no manifest, and left out: {}",
        crate::base::human::counted(strangers.len(), "node has", "nodes have"),
        some.join(", ")
    );
    Ok((objects, Vec::from_iter((!strangers.is_empty()).then_some(left_out))))
}
