//! Recent levels, so that undo and small edits are instant.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use lodscope_formats::{Fingerprint, Lookup};
use lodscope_measure::Occluders;
use lodscope_measure::pop::PopCamera;
use lodscope_reduce::simplify::{Budget, Quality, SimplifyOptions};

use super::level::{Goal, Level};
use super::step::{MapSettings, Step};
use crate::settings::{Cuts, Rebuild, Technique};

/// The cache holds up to this many times the source's triangles.
const CACHED_SOURCES: usize = 5;
/// A cached triangle, with its derived data, takes about as much memory as this many bytes of texture.
const TEXTURE_BYTES_PER_TRIANGLE: usize = 1000;

/// Everything that a level depends on, so that a cached level is identical to a newly made one.
#[derive(Clone, PartialEq)]
pub(crate) enum LevelKey {
    Reduced(Quality, Goal, SimplifyOptions),
    /// A reduced level that the next can continue from. The list has the steps that led to it, and its own step last.
    Chained(Quality, Vec<(Goal, SimplifyOptions)>),
    /// The ladder rung with this many triangles, without the finishing passes.
    Unfinished(usize, SimplifyOptions),
    /// A sketch with this many triangles, from the ladder of another feature angle or seam penalty.
    Steered(usize, SimplifyOptions),
    Rebaked(Box<Recipe>),
    /// Billboards or an impostor, with the names of the parts that this level or a finer one drops.
    Rebuilt(Rebuild, BTreeSet<String>, Occluders),
    /// The unreduced source, from which a platform makes its first level.
    Whole,
    InSource(usize, Occluders),
    File(PathBuf, Fingerprint, Occluders),
}

impl LevelKey {
    /// The key of a reduced level that is not chained to another.
    pub(super) fn alone(quality: Quality, step: &Step) -> Self {
        Self::Reduced(quality, step.goal.for_reducing(), step.options.clone())
    }
}

/// Everything that a level with baked materials depends on.
#[derive(Clone, PartialEq)]
pub(crate) struct Recipe {
    pub technique: Technique,
    pub quality: Quality,
    pub options: SimplifyOptions,
    pub cuts: Cuts,
    /// For a proxy: the voxels across the bounding diameter.
    pub grid: Option<u32>,
    pub budget: Budget,
    /// The size on screen that the level is made for. None if its target is a triangle count.
    pub size_px: Option<f64>,
    pub maps: MapSettings,
    pub has_one_draw: bool,
}

/// The cache's entries, least recently used first.
type Entries = VecDeque<(LevelKey, Arc<Level>)>;

pub(crate) struct LevelCache {
    entries: Mutex<Entries>,
    most_triangles: usize,
}

impl LevelCache {
    pub(crate) fn new(source_triangles: usize) -> Self {
        Self { entries: Mutex::default(), most_triangles: CACHED_SOURCES * source_triangles + 200_000 }
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn get(&self, recipe: &LevelKey) -> Option<Arc<Level>> {
        self.entries().iter().find(|(known, _)| known == recipe).map(|(_, level)| level.clone())
    }

    pub(crate) fn get_or_make<L: Into<Arc<Level>>, E>(
        &self,
        recipe: LevelKey,
        make: impl FnOnce() -> Result<L, E>,
    ) -> Result<Arc<Level>, E> {
        let level = match self.get(&recipe) {
            Some(known) => known,
            None => make()?.into(),
        };
        let mut entries = self.entries();
        entries.retain(|(known, _)| *known != recipe);
        entries.push_back((recipe, level.clone()));
        let weight = |level: &Level| {
            level.counts.triangles
                + 100
                + if level.is_rebaked() { level.asset.texture_bytes(None) / TEXTURE_BYTES_PER_TRIANGLE } else { 0 }
        };
        while entries.iter().map(|(_, level)| weight(level)).sum::<usize>() > self.most_triangles {
            entries.pop_front();
        }
        Ok(level)
    }

    /// The side files that a hand-made level named when it was last read.
    pub(crate) fn lookups_of(&self, file: &Path) -> Option<Vec<Lookup>> {
        self.entries().iter().rev().find_map(|(recipe, _)| match recipe {
            LevelKey::File(path, fingerprint, _) if path == file => Some(fingerprint.side_files.clone()),
            _ => None,
        })
    }
}

/// What a switch's score depends on.
#[derive(Clone)]
pub(super) struct SwitchKey {
    /// The finer level and the coarser. None is the source.
    pub levels: [Option<Weak<Level>>; 2],
    pub cameras: [PopCamera; 3],
}

impl PartialEq for SwitchKey {
    fn eq(&self, other: &Self) -> bool {
        let addresses = |key: &Self| key.levels.each_ref().map(|level| level.as_ref().map(Weak::as_ptr));
        addresses(self) == addresses(other) && self.cameras == other.cameras
    }
}
