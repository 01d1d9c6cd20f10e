//! Makes seams and creases costly to move, which meshopt has no setting for.
//!
//! In a round with a budget B, a point with penalty P may go only while collapses cost less than B over the fourth
//! root of P. It is then locked, and the rest go on to B. The first budget comes from what the bare shape would
//! cost. While the target is missed the budget grows, so a penalty makes a collapse late but never impossible.

use foldhash::{HashMap, HashSet};
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::geometry::Aabb;
use meshopt::SimplifyVertex;

use super::indexed_lod::IndexedLod;
use super::{junctions, pass};
use crate::simplify::constraint::likeliest_stop_reason;
use crate::simplify::{PreparedMesh, ReduceRequest, StopReason};

/// The least first budget, as a share of the diagonal. A flat mesh costs nothing at first, and a budget of zero would
/// never grow.
const SMALLEST_BUDGET: f32 = 1e-5;
/// A budget up to this share of the diagonal does no harm, whatever the bare shape would have cost.
const HARMLESS_BUDGET: f32 = 0.01;
/// Past this many times the bare shape's cost, a target is given up.
const RUNAWAY: f32 = 8.0;
/// The first budget, as a share of the bare shape's cost. Each pass measures from where the last one ended, so the full
/// cost would overspend.
const FIRST_BUDGET: f32 = 0.6;
/// From this many faces on, a round causes a noticeable delay, so there are fewer rounds with larger budgets.
const MANY_FACES: usize = 20_000;
/// [`FIRST_BUDGET`] for a mesh of [`MANY_FACES`]. Seams and shading need about this much, so one round is then enough.
const LARGE_MESH_FIRST_BUDGET: f32 = 2.4;
/// In a mesh of [`MANY_FACES`], points whose shares of the budget are within this factor go in one pass.
const ALIKE_SHARES: f32 = 1.25;
/// The penalty of a crease. It is no higher because a low feature angle also catches facets and noise, which must not
/// starve the rest.
const CREASE_PENALTY: f32 = 50.0;
/// The multiplier on a junction's seam limit. Its drift is a worst case, and meshopt's cost for a seam is a mean of
/// about a quarter of that.
const JUNCTION_DRIFT: f32 = 4.0;
/// The largest radius of a pruned component, as a share of the budget. A part that vanishes shows more than a surface
/// that moves as far.
const PRUNED_RADIUS: f32 = 0.7;
const JUNCTION_SWEEPS: usize = 4;

pub(crate) struct Rounds<'a> {
    prepared: &'a PreparedMesh,
    request: &'a ReduceRequest<'a>,
    /// Each pass's share of the budget, and its flags.
    passes: Vec<(f32, Vec<SimplifyVertex>)>,
}

fn share(penalty: f32) -> f32 {
    penalty.sqrt().sqrt().recip()
}

impl<'a> Rounds<'a> {
    pub(crate) fn new(prepared: &'a PreparedMesh, request: &'a ReduceRequest) -> Self {
        let wedge_mesh = &prepared.wedge_mesh;
        let ReduceRequest { options, constraints, .. } = request;
        let share_of = |position_id: u32| {
            let weight = constraints[position_id as usize].weight;
            let shared = &wedge_mesh.positions[position_id as usize];
            let seam = if shared.on_seam() { options.seam_penalty as f32 } else { 1.0 };
            let is_crease = f64::from(shared.sharpness_rad) > options.feature_angle_deg.to_radians();
            // Every share takes a pass, so weights are rounded to a few.
            share(seam.max(if is_crease { CREASE_PENALTY } else { 1.0 }))
                / if weight == 1.0 { 1.0 } else { ((weight.log2() * 2.0).round() / 2.0).exp2() }
        };
        let wedge_shares: Vec<_> = wedge_mesh.wedges.iter().map(|wedge| share_of(wedge.position_id)).collect();
        let mut shares = Vec::new();
        for &share in &wedge_shares {
            if !shares.contains(&share) {
                shares.push(share);
            }
        }
        shares.sort_by(f32::total_cmp);
        if wedge_mesh.faces.len() >= MANY_FACES {
            shares.dedup_by(|later, earlier| *later < *earlier * ALIKE_SHARES);
        }
        let pass = |share: f32| {
            let flags = |(wedge, &wedge_share): (&crate::simplify::wedge_mesh::Wedge, &f32)| {
                let mut flags = SimplifyVertex::None;
                flags.set(SimplifyVertex::Protect, wedge_mesh.positions[wedge.position_id as usize].on_seam());
                flags.set(
                    SimplifyVertex::Lock,
                    wedge_share < share || constraints[wedge.position_id as usize].lock.is_some(),
                );
                flags
            };
            (share, wedge_mesh.wedges.iter().zip(&wedge_shares).map(flags).collect())
        };
        Self { prepared, request, passes: shares.into_iter().map(pass).collect() }
    }

    /// The reduced mesh, and what held it if it has more than `target` faces.
    pub(crate) fn run(
        &self,
        start: &IndexedLod,
        target: usize,
        task: &Task,
    ) -> Result<(IndexedLod, Option<StopReason>), Cancelled> {
        let attributes = &self.prepared.attributes;
        let costs = self.request.costs;
        let is_unmarked = matches!(&self.passes[..], [(_, flags)] if flags.iter().all(SimplifyVertex::is_empty));
        let is_bare = is_unmarked && attributes.kinds.is_empty();
        let is_large = start.faces.len() >= MANY_FACES;
        if is_large
            && !is_bare
            && let Some(estimate) = costs.estimate(self.prepared, target)
        {
            // Meanwhile, another thread computes the estimate that the next level is likely to need.
            return rayon::join(
                || self.spend(start, target, estimate, task),
                || costs.estimate(self.prepared, target * 2 / 5),
            )
            .0;
        }
        let bare = pass::simplify_bare(self.prepared, start, target);
        if is_bare && bare.faces.len() <= target {
            return Ok((IndexedLod { faces: bare.faces, position_id_of: start.position_id_of.clone() }, None));
        }
        let (mesh, stop_reason) = self.spend(start, target, bare.estimate, task)?;
        Ok((
            mesh,
            stop_reason.map(|stop_reason| if bare.faces.len() > target { StopReason::Topology } else { stop_reason }),
        ))
    }

    /// Runs rounds with a growing budget. `estimate` is what the bare shape would cost.
    fn spend(
        &self,
        start: &IndexedLod,
        target: usize,
        estimate: f32,
        task: &Task,
    ) -> Result<(IndexedLod, Option<StopReason>), Cancelled> {
        // Unchecked, meshopt spends everything on the few points that are free, and destroys the shape.
        let ceiling = HARMLESS_BUDGET.max(estimate * RUNAWAY);
        let (first, growth_power) =
            if start.faces.len() >= MANY_FACES { (LARGE_MESH_FIRST_BUDGET, 2) } else { (FIRST_BUDGET, 1) };
        let mut budget = (estimate * first).max(SMALLEST_BUDGET);
        let mut mesh = start.clone();
        let mut fallback = start.clone();
        while budget <= ceiling {
            let before = mesh.faces.len();
            self.round(&mut mesh, target, budget, task)?;
            if mesh.faces.len() <= target {
                return Ok((mesh, None));
            }
            // If the target is missed in the end, rounds that bought few triangles for their error are taken back.
            if mesh.faces.len() * 11 <= fallback.faces.len() * 10 {
                fallback.clone_from(&mesh);
            }
            // The face count falls roughly as the inverse of the budget, unless constraints hold it.
            budget *= if mesh.faces.len() == before {
                2.0
            } else {
                (mesh.faces.len() as f32 / target as f32).powi(growth_power).clamp(1.3, 2.0)
            };
        }
        let left = mesh.faces.iter().flat_map(|&face| mesh.position_ids(face));
        Ok((fallback, Some(likeliest_stop_reason(&self.prepared.wedge_mesh, self.request.constraints, left))))
    }

    fn round(&self, mesh: &mut IndexedLod, target: usize, budget: f32, task: &Task) -> Result<(), Cancelled> {
        let shape = budget;
        let seam = budget * JUNCTION_DRIFT * share(self.request.options.seam_penalty as f32);
        let limits =
            junctions::CollapseLimits { shape: shape.into(), seam: seam.into(), constraints: self.request.constraints };
        for (index, (share, flags)) in self.passes.iter().enumerate() {
            task.check()?;
            let options = self.request.options;
            let limit = budget * share;
            // The last pass runs on the whole mesh, so that the count is met wherever that is cheapest.
            mesh.faces = if mesh.faces.len() >= MANY_FACES.max(target + 1) && index + 1 < self.passes.len() {
                pass::simplify_in_quarters(self.prepared, options, mesh, flags, target, limit)
            } else {
                pass::simplify(self.prepared, options, mesh, flags, target, limit).faces
            };
            // Prune and collapse junctions after the first pass, which shortens the seams between junctions, and before
            // the costly passes.
            if index == 0 {
                self.prune(mesh, target, budget);
                for _ in 0..JUNCTION_SWEEPS {
                    if mesh.faces.len() <= target
                        || !junctions::collapse(&self.prepared.wedge_mesh, mesh, target, limits)
                    {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    /// Drops whole components that are smaller than the budget, the smallest first. meshopt's own pruning takes all of
    /// one size at once, locked or not, and overshoots the target.
    fn prune(&self, mesh: &mut IndexedLod, target: usize, budget: f32) {
        let wedge_mesh = &self.prepared.wedge_mesh;
        let constraints = self.request.constraints;
        let component_of = |face: &[u32; 3]| wedge_mesh.position_of(face[0]).component;
        let mut components: HashMap<u32, (Aabb, usize, bool)> = HashMap::default();
        for run in mesh.faces.chunk_by(|a, b| component_of(a) == component_of(b)) {
            let (bounds, count, is_locked) = components.entry(component_of(&run[0])).or_insert((Aabb::EMPTY, 0, false));
            let positions = run.as_flattened().iter().map(|&wedge| mesh.position_of(wedge_mesh, wedge));
            *bounds = positions.map(|shared| shared.position.as_dvec3()).fold(*bounds, Aabb::with);
            *count += run.len();
            *is_locked |= run
                .iter()
                .flat_map(|&face| mesh.position_ids(face))
                .any(|position_id| constraints[position_id as usize].lock.is_some());
        }
        let sized = components.iter().filter(|(_, component)| !component.2).map(|(&id, component)| {
            (component.0.diagonal() / 2.0 * f64::from(constraints[id as usize].weight), id, component.1)
        });
        let largest = f64::from(budget * PRUNED_RADIUS);
        let mut small: Vec<_> = sized.filter(|component| component.0 <= largest).collect();
        small.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let mut left = mesh.faces.len();
        let mut dropped = HashSet::default();
        for (_, id, count) in small {
            if left > target && (left - count) * 20 >= target * 19 {
                left -= count;
                dropped.insert(id);
            }
        }
        mesh.faces.retain(|face| !dropped.contains(&component_of(face)));
    }
}
