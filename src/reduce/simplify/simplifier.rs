//! Runs one reduction, at either quality.

use std::sync::OnceLock;

use glam::DVec3;

use super::fine::SourceCharts;
use super::marks::WedgeMesh;
use super::options::{Quality, SimplifyOptions, StopReason};
use super::order::ReduceRequest;
use super::prepared::PreparedMesh;
use super::preview::{ErrorEstimates, IndexedLod};
use super::reduced::SimplifiedMesh;
use super::{fine, guard, preview, rebuild};
use crate::asset::flat::{DrawMesh, MaterialSet};
use crate::asset::{Asset, LocalPose};
use crate::base::cancel::{Cancelled, Task};
use crate::base::geometry::Sphere;
use crate::measure::raster::Silhouette;
use crate::reduce::working::WeldedMesh;

/// A level's geometry, and what the next level of its quality can go on from.
pub struct Reduction {
    pub asset: Asset,
    pub held_by: Option<StopReason>,
    /// The vertices that it holds, in asset space.
    pub held_at: Vec<DVec3>,
    pub(super) state: State,
    pub(super) care: f32,
}

/// Before any leaf cards were thinned.
#[derive(Clone)]
pub(super) enum State {
    Preview(IndexedLod),
    Final(SimplifiedMesh),
}

impl State {
    pub(super) fn reduced(&self, marks: &WedgeMesh) -> SimplifiedMesh {
        match self {
            Self::Preview(mesh) => mesh.reduced(marks),
            Self::Final(mesh) => mesh.clone(),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Method<'a> {
    /// From the source, or from an earlier result of the same quality. Final's is rough until it is mended.
    Collapse(Quality, Option<&'a Reduction>),
    /// As Final's collapse from the source, but with shading and mapping counting for more.
    CollapseCarefully { care: f32 },
    /// Lowers the worst error of a level, and leaves the rest of it as it is.
    Mend(&'a Reduction),
}

pub struct Simplifier {
    pub(super) prepared: PreparedMesh,
    /// Only Preview needs them.
    pub(super) costs: ErrorEstimates,
    /// Only Final needs it.
    pub(super) ground: OnceLock<SourceCharts>,
}

impl Simplifier {
    /// `mesh` is the source's welded mesh, repaired. `stances` are its animation poses, then its morph targets.
    pub fn new(source: Asset, mesh: WeldedMesh, stances: [&[LocalPose]; 2]) -> Self {
        Self {
            prepared: PreparedMesh::new(source, mesh, stances),
            costs: ErrorEstimates::default(),
            ground: OnceLock::new(),
        }
    }

    /// Gives at most `triangles`, and never far under that, unless something holds it.
    pub fn reduce(
        &self,
        method: Method,
        triangles: usize,
        rules: &SimplifyOptions,
        finishes: &MaterialSet,
        task: &Task,
    ) -> Result<Reduction, Cancelled> {
        let prepared = &self.prepared;
        let from = match method {
            Method::Collapse(_, from) => from,
            Method::CollapseCarefully { .. } => None,
            Method::Mend(level) => Some(level),
        };
        let start = from.map_or_else(|| State::Preview(IndexedLod::whole(&prepared.marks)), |from| from.state.clone());
        // meshopt cannot be told to leave a card two faces, so it leaves them all.
        let cards_stay_whole = matches!(
            (method, &start),
            (Method::Collapse(Quality::Preview, _), _) | (Method::Mend(_), State::Preview(_))
        );
        let (guards, floor) = (guard::guards(prepared, rules, cards_stay_whole), rules.min_triangles.max(1));
        let wanted = triangles.max(floor);
        // A shell is named after one of its sites.
        let is_kept = |shell: u32| guards[shell as usize].lock == Some(StopReason::ExcludedParts);
        let surplus = prepared.cards.surplus(prepared.source.counts().triangles, wanted, cards_stay_whole, is_kept);
        let care = match method {
            Method::CollapseCarefully { care } | Method::Mend(&Reduction { care, .. }) => care,
            // Mending is to leave the shading of Preview's level as good as it found it.
            Method::Collapse(quality, _) => f32::from(quality == Quality::Preview),
        };
        let order = ReduceRequest {
            wanted: wanted + surplus,
            floor,
            care,
            rules,
            guards: &guards,
            costs: &self.costs,
            ground: &self.ground,
        };

        let (state, held_by) = match (method, &start) {
            (Method::Collapse(Quality::Preview, _), State::Preview(start)) => {
                preview::reduce(prepared, start, &order, task).map(|(mesh, hold)| (State::Preview(mesh), hold))?
            }
            (Method::Collapse(..) | Method::CollapseCarefully { .. }, _) => {
                fine::collapse(prepared, &start.reduced(&prepared.marks), &order, task)
                    .map(|(mesh, hold)| (State::Final(mesh), hold))?
            }
            (Method::Mend(level), _) => {
                let made_at = if cards_stay_whole { Quality::Preview } else { Quality::Final };
                (
                    State::Final(fine::mend(prepared, &start.reduced(&prepared.marks), made_at, &order, task)?),
                    level.held_by,
                )
            }
        };
        let mut mesh = state.reduced(&prepared.marks);
        if !prepared.cards.is_empty() {
            let Sphere { center, radius } = prepared.source.bounds().1;
            let coverage = |crown: &SimplifiedMesh| {
                let crown = rebuild::rebuild(prepared, crown);
                Silhouette::new(&DrawMesh::new(&crown, crown.rest_pose(), center), finishes, radius).covered_px as f64
            };
            let whole = IndexedLod::whole(&prepared.marks).reduced(&prepared.marks);
            mesh = prepared.cards.thin(&prepared.marks, [&whole, &mesh], wanted.max(floor + 1), is_kept, coverage);
        }
        let held_by = match mesh.drawn(&prepared.marks) {
            drawn if drawn <= triangles => None,
            drawn if triangles <= floor + 2 && (held_by.is_none() || drawn <= floor + 2) => {
                Some(StopReason::TriangleFloor)
            }
            _ => held_by.or(Some(if surplus > 0 { StopReason::LeafCards } else { StopReason::Topology })),
        };
        let held_at = held_by.map(|hold| guard::held_points(prepared, &guards, &mesh, hold)).unwrap_or_default();
        Ok(Reduction { asset: rebuild::rebuild(prepared, &mesh), held_by, held_at, state, care })
    }
}
