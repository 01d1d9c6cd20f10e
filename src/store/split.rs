//! A source that has a chain for each of its props. Tracks the props as they are added and removed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lodscope_base::error::FileError;
use lodscope_formats::Import;

use super::input::{Input, OutFolder, origin_of};
use super::located::Located;
use super::names;
use super::retired::Retired;
use super::stored::Stored;

#[derive(Debug, Clone)]
pub struct Split {
    pub mesh: PathBuf,
    /// The props that already have a manifest, beside the source or in the output folder.
    pub known: Vec<Input>,
    /// The props' manifests are named after this one, which need not exist.
    whole_manifest: PathBuf,
    out: Option<OutFolder>,
    /// The user has asked for the split in this run.
    is_asked_for: bool,
    /// If set, only the props with these manifests are baked or checked.
    chosen: Option<Vec<PathBuf>>,
}

/// The props of a split source, as it is now.
pub(crate) struct Props {
    pub present: Vec<Result<Input, FileError>>,
    /// The props that have been baked, and have since left the source.
    pub gone: Vec<Retired>,
}

impl Split {
    pub(super) fn new(
        mesh: &Path,
        whole_manifest: &Path,
        out: Option<OutFolder>,
        known: &BTreeSet<String>,
        is_asked_for: bool,
    ) -> Result<Self, FileError> {
        let whole_manifest = whole_manifest.to_owned();
        let mut split =
            Self { mesh: mesh.to_owned(), known: Vec::new(), whole_manifest, out, is_asked_for, chosen: None };
        split.known = known.iter().map(|name| split.input(name, None)).collect::<Result<_, _>>()?;
        Ok(split)
    }

    /// Where the manifest of the whole source would be written.
    pub(super) fn destination(&self) -> PathBuf {
        self.out
            .as_ref()
            .map_or_else(|| self.whole_manifest.clone(), |out| names::manifest_in(&out.path, &self.whole_manifest))
    }

    /// Restricts the split to the props with these manifests, which need not exist yet. None if no path can be a
    /// prop's.
    pub fn narrowed(self, manifests: &[PathBuf]) -> Option<Self> {
        let whole = self.destination();
        let start = whole.with_file_name(names::stem(&whole) + "_").to_string_lossy().into_owned();
        let chosen: Vec<_> =
            manifests.iter().filter(|path| path.to_string_lossy().starts_with(&start)).cloned().collect();
        (!chosen.is_empty()).then_some(Self { chosen: Some(chosen), ..self })
    }

    /// Whether the prop with this manifest is among the chosen ones.
    pub(crate) fn includes(&self, manifest: &PathBuf) -> bool {
        self.chosen.as_ref().is_none_or(|chosen| chosen.contains(manifest))
    }

    fn input(&self, name: &str, sibling: Option<Arc<Stored>>) -> Result<Input, FileError> {
        let located = Located::at(&self.mesh, Some(name), &names::prop_manifest(&self.whole_manifest, name))?;
        Input::new(located, self.out.clone(), sibling)
    }

    /// The input for a new prop. If its siblings are outputs, it becomes an output in the same folder.
    fn new_input(&self, name: &str, sibling: Option<Arc<Stored>>) -> Result<Input, FileError> {
        let saved = self.known.iter().filter(|_| self.out.is_none()).find_map(|known| known.saved().ok()?);
        if let Some(origin) = saved.as_ref().map(origin_of).transpose()?.flatten()
            && let Some(node) = &origin.located.node
            && let Some(whole_manifest) = names::whole_manifest(&origin.located.manifest_path, node)
        {
            let located = Located::at(&self.mesh, Some(name), &names::prop_manifest(&whole_manifest, name))?;
            return Input::new(located, Some(origin.out), sibling);
        }
        self.input(name, sibling)
    }

    /// The settings that all the props share, for a new prop to take. None once any has been tuned differently.
    fn common_settings(&self) -> Option<Arc<Stored>> {
        let all: Vec<_> = self.known.iter().map(|known| known.located.stored.as_ref()).collect::<Option<_>>()?;
        let first = *all.first()?;
        let hash = first.settings_hash();
        let are_alike = all.iter().all(|stored| stored.settings_hash() == hash);
        (are_alike && !first.manifest.bake.is_for_one_asset()).then(|| Arc::new(first.clone()))
    }

    /// Sorts the props into present and gone. `import` is the whole source.
    pub(crate) fn props(&self, import: &Import) -> Props {
        let known = |name: &String| self.known.iter().find(|known| known.located.node.as_ref() == Some(name));
        let common = self.common_settings();
        let names = import.props();
        let mut others = Vec::new();
        let mut gone = Vec::new();
        for input in
            self.known.iter().filter(|known| !names.iter().any(|name| known.located.node.as_ref() == Some(name)))
        {
            let was_baked = |stored: &Stored| stored.manifest.built_from.is_some();
            let saved = input.saved().ok().flatten().filter(was_baked);
            // A nested node may have a chain too. A node that never existed is a typo, which the bake reports.
            let is_gone = import.only(input.located.node.as_deref()).is_err();
            match saved {
                Some(stored) if is_gone => {
                    let has_original = input.settings_file().is_some();
                    let is_tuned = common.is_none() && !has_original && stored.manifest.has_settings();
                    gone.push(Retired { stored, keeps_settings: is_tuned });
                }
                None if is_gone && input.located.stored.as_ref().is_some_and(was_baked) => {}
                _ => others.push(Ok(input.clone())),
            }
        }
        let was_top_level = |known: &Input| {
            known.saved().ok().flatten().and_then(|saved| saved.manifest.built_from?.source.prop).is_some()
        };
        let has_top_level_chains =
            self.is_asked_for || others.len() < self.known.len() || self.known.iter().any(was_top_level);
        let input = |name: &String| known(name).cloned().map_or_else(|| self.new_input(name, common.clone()), Ok);
        let mut present: Vec<_> = names.iter().filter(|_| has_top_level_chains).map(input).chain(others).collect();
        present.retain(|input| {
            self.includes(input.as_ref().map_or_else(|error| &error.path, |input| &input.manifest_path))
        });
        gone.retain(|retired| self.includes(&retired.stored.path));
        Props { present, gone }
    }
}
