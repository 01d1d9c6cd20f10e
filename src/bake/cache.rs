//! Recent levels, so that undo and small edits are instant.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lodscope_formats::{Fingerprint, Lookup};
use lodscope_measure::Occluders;
use lodscope_reduce::simplify::{Budget, Quality, SimplifyOptions};

use super::level::{Goal, Level};
use super::step::{MapSettings, Step};
use crate::settings::{Cuts, Rebuild, Technique};

/// Levels are kept up to this many times the source's triangles.
const CACHED_SOURCES: usize = 5;
/// A triangle with all that is known of it takes about as much memory.
const TEXTURE_BYTES_PER_TRIANGLE: usize = 1000;

/// Everything that a level depends on, so that a cached one is the very one that would be made.
#[derive(Clone, PartialEq)]
pub(crate) enum LevelKey {
    Reduced(Quality, Goal, SimplifyOptions),
    /// One that another can go on from. The levels that it was made through come first, and its own goal last.
    Chained(Quality, Vec<(Goal, SimplifyOptions)>),
    /// The rung of a ladder that has so many triangles.
    Unfinished(usize, SimplifyOptions),
    Rebaked(Box<Recipe>),
    /// With the parts that have been dropped by then.
    Rebuilt(Rebuild, BTreeSet<String>, Occluders),
    /// The source as it is, for a platform to make its first level of.
    Whole,
    InSource(usize, Occluders),
    File(PathBuf, Fingerprint, Occluders),
}

impl LevelKey {
    /// Of a reduced level that is made by itself.
    pub(super) fn alone(quality: Quality, step: &Step) -> Self {
        Self::Reduced(quality, step.goal.for_reducing(), step.options.clone())
    }
}

/// Of a level whose materials are baked.
#[derive(Clone, PartialEq)]
pub(crate) struct Recipe {
    pub technique: Technique,
    pub quality: Quality,
    pub options: SimplifyOptions,
    pub cuts: Cuts,
    /// For a proxy: the voxels across the bounding diameter.
    pub grid: Option<u32>,
    pub budget: Budget,
    /// The size on screen that it is for, unless the count is its target.
    pub size_px: Option<f64>,
    pub maps: MapSettings,
    pub has_one_draw: bool,
}

/// The least recently used first.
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
