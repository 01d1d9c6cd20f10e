//! One chain of a build: where its settings come from, and where it is saved to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use lodscope_bake::settings::Tuning;
use lodscope_base::error::FileError;
use lodscope_base::files;

use super::destination::Destination;
use super::located::Located;
use super::names;
use super::stored::Stored;
use crate::manifest::{Mirror, OutputOf};

/// The output folder that a chain is baked into, instead of the folder that has its settings.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct OutFolder {
    pub path: PathBuf,
    /// If a whole folder is baked: that folder, and how many subfolders down the chain lies.
    pub mirror: Option<(PathBuf, usize)>,
}

/// The manifest that an output was baked from, as it is now.
pub(crate) struct OutputOrigin {
    pub located: Located,
    pub out: OutFolder,
    /// The output's record of its origin, updated with the hash of the current settings.
    pub output_of: OutputOf,
    pub has_changed: bool,
}

fn has_limits(stored: Option<&Stored>) -> bool {
    stored.is_some_and(|stored| !stored.manifest.limits.is_empty())
}

/// The origin of a chain in an output folder. None for any other chain.
pub(crate) fn origin_of(stored: &Stored) -> Result<Option<OutputOrigin>, FileError> {
    let Some(recorded) = stored.output_of() else { return Ok(None) };
    let path = stored.resolve(&recorded.manifest);
    let located = Located::at(&stored.source_path(), stored.manifest.node.as_deref(), &path)?;
    let settings_hash = located.stored.as_ref().and_then(Stored::settings_hash);
    let mirror = recorded.mirror.as_ref().map(|mirror| (stored.resolve(&mirror.folder), mirror.depth));
    Ok(Some(OutputOrigin {
        has_changed: settings_hash != recorded.settings_hash,
        output_of: OutputOf { settings_hash, took_limits: has_limits(located.stored.as_ref()), ..recorded.clone() },
        out: OutFolder { path: stored.folder().to_owned(), mirror },
        located,
    }))
}

#[derive(Debug, Clone)]
pub struct Input {
    pub located: Located,
    /// The manifest that a bake writes.
    pub manifest_path: PathBuf,
    pub(super) out: Option<OutFolder>,
    /// For a new prop with no settings: a sibling prop whose settings it takes.
    sibling: Option<Arc<Stored>>,
    /// The meshes beside the source that are named as its levels, and that lodscope did not write.
    pub level_files: Vec<PathBuf>,
    output_of: Option<OutputOf>,
    guard_settings: bool,
}

impl Input {
    pub(super) fn new(
        located: Located,
        out: Option<OutFolder>,
        sibling: Option<Arc<Stored>>,
    ) -> Result<Self, FileError> {
        let elsewhere = out.as_ref().map(|out| names::manifest_in(&out.path, &located.manifest_path));
        let manifest_path = elsewhere.unwrap_or_else(|| located.manifest_path.clone());
        let is_in_place = files::named(&manifest_path) == files::named(&located.manifest_path);
        let mut input = Self {
            located,
            manifest_path,
            out,
            sibling,
            level_files: Vec::new(),
            output_of: None,
            guard_settings: is_in_place,
        };
        if is_in_place {
            input.follow_origin()?;
        } else {
            input.become_output();
        }
        if input.located.stored.is_none() {
            input.located.stored = input.sibling.as_deref().cloned();
        }
        Ok(input)
    }

    /// For an output that is baked again in place: takes up any changes to the manifest that it came from.
    fn follow_origin(&mut self) -> Result<(), FileError> {
        let Some(saved) = self.own_manifest() else { return Ok(()) };
        let Some(origin) = origin_of(saved)? else { return Ok(()) };
        if origin.has_changed && origin.located.stored.is_some() {
            let recorded = saved.manifest.output_of.as_ref().and_then(|recorded| recorded.settings_hash.clone());
            let is_plain_copy = recorded == saved.settings_hash() || saved.manifest.own_tuning() == Tuning::default();
            self.guard_settings = !is_plain_copy;
            self.located.stored = origin.located.stored;
        }
        self.output_of = Some(origin.output_of);
        Ok(())
    }

    fn become_output(&mut self) {
        let Located { mesh, node, stored, manifest_path: settings_path, .. } = &self.located;
        let folder = files::folder_of(&self.manifest_path);
        // An unreadable manifest is ignored here. The save reports it as a conflict.
        let earlier = Located::at(mesh, node.as_deref(), &self.manifest_path).ok().and_then(|found| found.stored);
        let earlier_origin = earlier
            .as_ref()
            .filter(|earlier| earlier.is_at(&self.manifest_path))
            .and_then(|earlier| earlier.manifest.output_of.as_ref());
        let is_same_place =
            |known: &&OutputOf| files::named(&files::resolve(folder, &known.manifest)) == files::named(settings_path);
        let known = earlier_origin.filter(is_same_place);

        // Baking a subfolder again must keep the record of the whole folder that was baked before.
        let known_mirror = known.and_then(|known| known.mirror.clone());
        let mirror = match self.out.as_ref().and_then(|out| out.mirror.as_ref()) {
            Some(&(ref root, depth)) if known_mirror.as_ref().is_none_or(|known| known.depth < depth) => {
                Some(Mirror { folder: files::relative(folder, root), depth })
            }
            _ => known_mirror,
        };
        self.output_of = Some(OutputOf {
            manifest: known.map_or_else(|| files::relative(folder, settings_path), |known| known.manifest.clone()),
            settings_hash: stored.as_ref().and_then(Stored::settings_hash),
            took_limits: has_limits(stored.as_ref()),
            mirror,
        });
        // If the source has no manifest, keep any settings that were tuned in the output folder.
        if stored.is_none()
            && let Some(earlier) = earlier
        {
            self.located.warnings.extend(earlier.warnings.iter().cloned());
            self.located.stored = Some(earlier);
        }
    }

    /// Reads the input's manifests again, since another run may have saved the chain since it was gathered.
    pub(crate) fn refreshed(&self) -> Result<Self, FileError> {
        let Located { mesh, node, manifest_path, .. } = &self.located;
        let input =
            Self::new(Located::at(mesh, node.as_deref(), manifest_path)?, self.out.clone(), self.sibling.clone())?;
        Ok(Self { level_files: self.level_files.clone(), ..input })
    }

    fn own_manifest(&self) -> Option<&Stored> {
        self.located.stored.as_ref().filter(|stored| stored.is_at(&self.manifest_path))
    }

    /// The chain's manifest at the destination. None if there is none, or if it is another chain's.
    pub(crate) fn saved(&self) -> Result<Option<Stored>, FileError> {
        if let Some(saved) = self.own_manifest() {
            return Ok(Some(saved.clone()));
        }
        let is_own = |found: &Stored| found.is_for(&self.located.mesh) && found.manifest.node == self.located.node;
        Ok(Stored::read_if_present(&self.manifest_path)?.filter(is_own))
    }

    /// Whether the chain is saved to an output folder, away from its settings.
    pub(crate) fn is_output(&self) -> bool {
        self.output_of.is_some()
    }

    /// The manifest that the settings are read from, unless it is the one that the bake writes or a sibling's.
    pub(crate) fn settings_file(&self) -> Option<&Path> {
        let is_lender =
            |stored: &&Stored| !stored.is_at(&self.manifest_path) && Some(*stored) != self.sibling.as_deref();
        Some(&self.located.stored.as_ref().filter(is_lender)?.path)
    }

    pub(crate) fn destination(&self) -> Destination<'_> {
        Destination {
            guard_settings: self.guard_settings,
            output_of: self.output_of.as_ref(),
            ..Destination::new(&self.manifest_path, self.located.stored.as_ref())
        }
    }
}
