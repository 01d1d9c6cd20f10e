//! From a mesh file to a measured chain: check, repair, simplify, measure.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::asset::{Asset, Counts};
use crate::cancel::{Cancelled, Task};
use crate::error::FileError;
use crate::formats::Import;
use crate::geometry::{Aabb, Sphere, TriangleTree};
use crate::health::{self, Finding};
use crate::settings::BakeSettings;
use crate::simplify::{Hold, Reduction, Rules, Simplifier};
use crate::working::WorkingMesh;
use crate::{human, measure};

/// A level must have at most this share of the triangles of the one before it, or it is not worth its memory.
const WORTHWHILE_SHARE: f64 = 0.9;
/// Recent levels are kept up to this many times the source's triangles, so undo and small edits are instant.
const CACHED_SOURCES: usize = 4;

/// A mesh, with all that can be worked out before any setting is known.
pub struct Source {
    pub import: Import,
    pub counts: Counts,
    /// Every level shares it.
    pub bounds: Sphere,
    pub aabb: Aabb,
    pub findings: Vec<Finding>,
    tree: TriangleTree,
    simplifier: Simplifier,
    cache: Mutex<VecDeque<(Recipe, Arc<Level>)>>,
}

/// Everything that a level depends on, so that a cached one is the very one that would be made.
#[derive(Clone, PartialEq)]
struct Recipe {
    rules: Rules,
    /// The targets of the levels that it was made through, then its own.
    targets: Vec<usize>,
}

pub struct Level {
    pub asset: Asset,
    pub counts: Counts,
    pub target_triangles: usize,
    reduction: Reduction,
    surface_error: OnceLock<f64>,
}

impl Level {
    /// A certified bound on the two-way distance to the source, once it has been measured.
    pub fn surface_error(&self) -> Option<f64> {
        self.surface_error.get().copied()
    }

    pub fn missed(&self) -> Option<Missed> {
        let held_by = self.reduction.held_by?;
        let over_by = self.counts.triangles.saturating_sub(self.target_triangles);
        let (over, target) = (human::counted(over_by, "triangle", "triangles"), human::count(self.target_triangles));
        let reason = format!("{over} over its target of {target}, held by {}", held_by.cause());
        Some(Missed { target: self.target_triangles, over_by, held_by, reason })
    }
}

/// Why a level has more triangles than were asked for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Missed {
    pub target: usize,
    pub over_by: usize,
    pub held_by: Hold,
    pub reason: String,
}

/// An entry of `bake.levels` that gave no level.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    pub request: usize,
    pub reason: String,
}

impl Skipped {
    /// As a sentence. `settings` are those that it was baked with.
    pub fn describe(&self, settings: &BakeSettings) -> String {
        format!("The {} level is skipped: {}.", human::percent(settings.levels[self.request].ratio), self.reason)
    }
}

#[derive(Clone)]
pub struct Link {
    /// Its place in the settings' `levels`.
    pub request: usize,
    pub level: Arc<Level>,
}

/// The levels after the source, from fine to coarse.
#[derive(Clone, Default)]
pub struct Chain {
    pub links: Vec<Link>,
    pub skipped: Vec<Skipped>,
}

impl Chain {
    pub fn levels(&self) -> impl Iterator<Item = &Arc<Level>> {
        self.links.iter().map(|link| &link.level)
    }

    /// None until every level has been measured.
    pub fn errors(&self) -> Option<Vec<f64>> {
        self.levels().map(|level| level.surface_error()).collect()
    }
}

impl Source {
    pub fn new(import: Import) -> Result<Self, FileError> {
        import.require_surface()?;
        let asset = &import.asset;
        let prepare = || {
            let mut mesh = WorkingMesh::new(asset);
            let findings = health::check_and_repair(asset, import.stray_vertices, &mut mesh);
            (findings, Simplifier::new(asset.clone(), mesh))
        };
        let (tree, (findings, simplifier)) = rayon::join(|| TriangleTree::new(asset.rest_surface()), prepare);
        let (counts, bounds) = (asset.counts(), tree.surface().sphere());
        Ok(Self { import, counts, bounds, aabb: tree.aabb(), findings, tree, simplifier, cache: Mutex::default() })
    }

    pub fn asset(&self) -> &Asset {
        &self.import.asset
    }

    /// Simplifies and measures.
    pub fn bake(&self, settings: &BakeSettings, task: &Task) -> Result<Chain, Cancelled> {
        let chain = self.simplify(settings, task)?;
        self.measure(&chain, task)?;
        Ok(chain)
    }

    /// The first half of a bake, whose levels can be looked at while [`Self::measure`] runs.
    pub fn simplify(&self, settings: &BakeSettings, task: &Task) -> Result<Chain, Cancelled> {
        let mut requests: Vec<_> = settings.levels.iter().enumerate().collect();
        requests.sort_by(|a, b| b.1.ratio.total_cmp(&a.1.ratio));
        let mut chain = Chain::default();
        for (step, &(request, wanted)) in requests.iter().enumerate() {
            task.report(0.5 * step as f32 / requests.len() as f32, format!("Simplifying level {}", step + 1));
            let bases = if settings.chained { chain.links.as_slice() } else { &[] };
            let target = (wanted.ratio * self.counts.triangles as f64).round() as usize;
            let level = self.level(bases, target, settings.rules(), task)?;

            let before = chain.links.last().map_or(self.counts, |link| link.level.counts).triangles;
            if level.counts.triangles > 0
                && level.counts.triangles as f64 <= (before as f64 * WORTHWHILE_SHARE).ceil().min(before as f64 - 1.0)
            {
                chain.links.push(Link { request, level });
            } else {
                let cause = level.reduction.held_by.map_or(String::new(), |hold| format!(", held by {}", hold.cause()));
                let reason = format!(
                    "it saves under 10% of the {} triangles of the level before it{cause}",
                    human::count(before)
                );
                chain.skipped.push(Skipped { request, reason });
            }
        }
        Ok(chain)
    }

    fn level(&self, bases: &[Link], target: usize, rules: Rules, task: &Task) -> Result<Arc<Level>, Cancelled> {
        let recipe =
            Recipe { rules, targets: bases.iter().map(|base| base.level.target_triangles).chain([target]).collect() };
        let cache = || self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, level)) = cache().iter().find(|(known, _)| *known == recipe) {
            return Ok(level.clone());
        }
        let reduction = self.simplifier.reduce(bases.last().map(|base| &base.level.reduction), target, rules, task)?;
        let asset = self.simplifier.rebuild(&reduction);
        let level = Arc::new(Level {
            counts: asset.counts(),
            asset,
            target_triangles: target,
            reduction,
            surface_error: OnceLock::new(),
        });

        let mut cache = cache();
        cache.push_back((recipe, level.clone()));
        while cache.iter().map(|(_, level)| level.counts.triangles).sum::<usize>()
            > CACHED_SOURCES * self.counts.triangles
        {
            cache.pop_front();
        }
        Ok(level)
    }

    /// Measures each level against the source as it was read, before any repair.
    pub fn measure(&self, chain: &Chain, task: &Task) -> Result<(), Cancelled> {
        for (step, level) in chain.levels().enumerate().filter(|(_, level)| level.surface_error().is_none()) {
            task.report(0.5 + 0.5 * step as f32 / chain.links.len() as f32, format!("Measuring level {}", step + 1));
            let error = measure::hausdorff(&self.tree, &TriangleTree::new(level.asset.rest_surface()), task)?.upper;
            level.surface_error.get_or_init(|| error);
        }
        Ok(())
    }
}
