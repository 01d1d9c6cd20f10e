//! Runs one reduction, at either quality.

use std::sync::OnceLock;

use glam::DVec3;

use super::optimize::SourceCharts;
use super::options::{Quality, SimplifyOptions, StopReason};
use super::prepared::PreparedMesh;
use super::preview::{ErrorEstimates, IndexedLod};
use super::request::ReduceRequest;
use super::simplified_mesh::SimplifiedMesh;
use super::wedge_mesh::WedgeMesh;
use super::{constraint, optimize, preview, rebuild};
use crate::asset::draw_mesh::{DrawMesh, MaterialSet};
use crate::asset::{Asset, LocalPose};
use crate::base::cancel::{Cancelled, Task};
use crate::base::geometry::Sphere;
use crate::measure::raster::Silhouette;
use crate::reduce::welded::WeldedMesh;

/// A level's geometry, and what the next level of its quality can go on from.
pub(crate) struct Reduction {
    pub asset: Asset,
    pub held_by: Option<StopReason>,
    /// The vertices that it holds, in asset space.
    pub held_at: Vec<DVec3>,
    /// Faces of a height field that point down.
    pub overhangs: usize,
    pub(super) state: State,
    pub(super) attribute_weight: f32,
}

/// Before any leaf cards were thinned.
#[derive(Clone)]
pub(super) enum State {
    Preview(IndexedLod),
    Final(SimplifiedMesh),
}

impl State {
    pub(super) fn reduced(&self, wedge_mesh: &WedgeMesh) -> SimplifiedMesh {
        match self {
            Self::Preview(mesh) => mesh.reduced(wedge_mesh),
            Self::Final(mesh) => mesh.clone(),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Method<'a> {
    /// From the source, or from an earlier result of the same quality. Final's is rough until it is refined.
    Collapse(Quality, Option<&'a Reduction>),
    /// As Final's collapse from the source, but with shading and mapping counting for more.
    CollapseCarefully { attribute_weight: f32 },
    /// Lowers the worst error of a level, and leaves the rest of it as it is.
    Refine(&'a Reduction),
}

pub(crate) struct Simplifier {
    pub(super) prepared: PreparedMesh,
    /// Only Preview needs them.
    pub(super) costs: ErrorEstimates,
    /// Only Final needs it.
    pub(super) source_charts: OnceLock<SourceCharts>,
}

impl Simplifier {
    /// `mesh` is the source's welded mesh, repaired. `local_poses` are its animation poses, then its morph targets.
    pub(crate) fn new(source: Asset, mesh: WeldedMesh, local_poses: [&[LocalPose]; 2]) -> Self {
        Self {
            prepared: PreparedMesh::new(source, mesh, local_poses),
            costs: ErrorEstimates::default(),
            source_charts: OnceLock::new(),
        }
    }

    /// Gives at most `triangles`, and never far under that, unless something holds it.
    pub(crate) fn reduce(
        &self,
        method: Method,
        triangles: usize,
        options: &SimplifyOptions,
        materials: &MaterialSet,
        task: &Task,
    ) -> Result<Reduction, Cancelled> {
        let prepared = &self.prepared;
        let from = match method {
            Method::Collapse(_, from) => from,
            Method::CollapseCarefully { .. } => None,
            Method::Refine(level) => Some(level),
        };
        let start =
            from.map_or_else(|| State::Preview(IndexedLod::whole(&prepared.wedge_mesh)), |from| from.state.clone());
        // meshopt cannot be told to leave a card two faces, so it leaves them all.
        let cards_stay_whole = matches!(
            (method, &start),
            (Method::Collapse(Quality::Preview, _), _) | (Method::Refine(_), State::Preview(_))
        );
        let constraints = constraint::constraints(prepared, options, cards_stay_whole);
        let floor = options.min_triangles.max(1);
        let wanted = triangles.max(floor);
        // A component is named after one of its positions.
        let is_kept = |component: u32| constraints[component as usize].lock == Some(StopReason::ExcludedParts);
        let surplus = prepared.cards.surplus(prepared.source.counts().triangles, wanted, cards_stay_whole, is_kept);
        let attribute_weight = match method {
            Method::CollapseCarefully { attribute_weight } | Method::Refine(&Reduction { attribute_weight, .. }) => {
                attribute_weight
            }
            // Refining is to leave the shading of Preview's level as good as it found it.
            Method::Collapse(quality, _) => f32::from(quality == Quality::Preview),
        };
        let request = ReduceRequest {
            wanted: wanted + surplus,
            floor,
            attribute_weight,
            options,
            constraints: &constraints,
            costs: &self.costs,
            source_charts: &self.source_charts,
        };

        let (state, held_by) = match (method, &start) {
            (Method::Collapse(Quality::Preview, _), State::Preview(start)) => {
                preview::reduce(prepared, start, &request, task)
                    .map(|(mesh, stop_reason)| (State::Preview(mesh), stop_reason))?
            }
            (Method::Collapse(..) | Method::CollapseCarefully { .. }, _) => {
                optimize::collapse(prepared, &start.reduced(&prepared.wedge_mesh), &request, task)
                    .map(|(mesh, stop_reason)| (State::Final(mesh), stop_reason))?
            }
            (Method::Refine(level), _) => {
                let made_at = if cards_stay_whole { Quality::Preview } else { Quality::Final };
                (
                    State::Final(optimize::refine(
                        prepared,
                        &start.reduced(&prepared.wedge_mesh),
                        made_at,
                        &request,
                        task,
                    )?),
                    level.held_by,
                )
            }
        };
        let mut mesh = state.reduced(&prepared.wedge_mesh);
        let overhangs = mesh.overhangs(&prepared.wedge_mesh);
        if !prepared.cards.is_empty() {
            let Sphere { center, radius } = prepared.source.bounds().1;
            let coverage = |crown: &SimplifiedMesh| {
                let crown = rebuild::rebuild(prepared, crown);
                Silhouette::new(&DrawMesh::new(&crown, crown.rest_pose(), center), materials, radius).covered_px as f64
            };
            let whole = IndexedLod::whole(&prepared.wedge_mesh).reduced(&prepared.wedge_mesh);
            mesh = prepared.cards.thin(&prepared.wedge_mesh, [&whole, &mesh], wanted.max(floor + 1), is_kept, coverage);
        }
        let held_by = match mesh.drawn(&prepared.wedge_mesh) {
            drawn if drawn <= triangles => None,
            drawn if triangles <= floor + 2 && (held_by.is_none() || drawn <= floor + 2) => {
                Some(StopReason::TriangleFloor)
            }
            _ => held_by.or(Some(if surplus > 0 { StopReason::LeafCards } else { StopReason::Topology })),
        };
        let held_at = held_by
            .map(|stop_reason| constraint::held_points(prepared, &constraints, &mesh, stop_reason))
            .unwrap_or_default();
        Ok(Reduction { asset: rebuild::rebuild(prepared, &mesh), held_by, held_at, overhangs, state, attribute_weight })
    }
}
