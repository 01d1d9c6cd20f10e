//! The error weight and the lock of every position, from one bake's options.

use foldhash::HashMap;
use glam::DVec3;

use super::simplified_mesh::{Point, SimplifiedMesh};
use super::wedge_mesh::WedgeMesh;
use super::{BorderLock, PreparedMesh, SimplifyOptions, StopReason};

#[derive(Debug, Clone, Copy)]
pub(crate) struct VertexConstraint {
    /// The multiplier on errors at this position.
    pub weight: f32,
    /// Why the position may be neither moved nor removed. None if it is free.
    pub lock: Option<StopReason>,
}

/// A pinned edge is released when a level's error is this many times its length. Its crack is then far under a pixel.
pub(crate) const ERROR_PER_PINNED_LENGTH: f32 = 4.0;

/// A constraint for each position. `least_error` is a lower bound on the level's error, as a share of the diagonal.
pub(crate) fn constraints(
    PreparedMesh { source, wedge_mesh, cards, .. }: &PreparedMesh,
    options: &SimplifyOptions,
    cards_stay_whole: bool,
    least_error: f32,
) -> Vec<VertexConstraint> {
    let mut constraints = vec![VertexConstraint { weight: 0.0, lock: None }; wedge_mesh.positions.len()];
    let mask = options.mask.on(source);
    let masks: Vec<_> = wedge_mesh.parts.iter().map(|part| mask.get(&(part.placement.mesh, part.primitive))).collect();
    for wedge in &wedge_mesh.wedges {
        let shared = &wedge_mesh.positions[wedge.position_id as usize];
        let constraint = &mut constraints[wedge.position_id as usize];
        let part = options.node(wedge_mesh.parts[wedge.part as usize].placement.node);
        let vertex = (wedge.vertex - wedge_mesh.parts[wedge.part as usize].first_vertex) as usize;
        let masked = masks[wedge.part as usize].map_or(0.0, |mask| mask[vertex]);
        constraint.weight = constraint.weight.max(part.weight * (1.0 + (options.mask_weight - 1.0) * masked));
        let is_locked_border = match options.border_lock {
            BorderLock::None => false,
            BorderLock::Tile => shared.on_tile_border,
            BorderLock::All => shared.on_border,
        };
        let locks = [
            (part.is_excluded, StopReason::ExcludedParts),
            (is_locked_border, StopReason::LockedBorder),
            (shared.pinned_length * ERROR_PER_PINNED_LENGTH > least_error, StopReason::TouchingInstances),
            (cards.is_whole(shared.component, cards_stay_whole), StopReason::LeafCards),
        ];
        constraint.lock = constraint.lock.or(locks.into_iter().find(|lock| lock.0).map(|lock| lock.1));
    }
    constraints
}

/// Whether a level's point may be moved once the descent is over.
pub(super) fn may_move(prepared: &PreparedMesh, constraints: &[VertexConstraint], point: &Point) -> bool {
    constraints[point.home as usize].lock.is_none()
        && !prepared.wedge_mesh.positions[point.home as usize].joins_deforming_parts
}

/// The stop reason that holds the most of the remaining `positions`.
pub(crate) fn likeliest_stop_reason(
    wedge_mesh: &WedgeMesh,
    constraints: &[VertexConstraint],
    positions: impl Iterator<Item = u32>,
) -> StopReason {
    let mut counts = std::collections::BTreeMap::new();
    for position_id in positions {
        // A lock counts three times as much as a seam, since it is certain to keep a position.
        let seam = wedge_mesh.positions[position_id as usize].on_seam().then_some((StopReason::Seams, 1));
        if let Some((stop_reason, weight)) = constraints[position_id as usize].lock.map(|lock| (lock, 3)).or(seam) {
            *counts.entry(stop_reason).or_insert(0) += weight;
        }
    }
    counts.into_iter().max_by_key(|count| count.1).map_or(StopReason::Attributes, |count| count.0)
}

/// Where on a level a stop reason applies, in asset space.
pub(crate) fn held_points(
    PreparedMesh { mesh, wedge_mesh, cards, .. }: &PreparedMesh,
    constraints: &[VertexConstraint],
    level: &SimplifiedMesh,
    stop_reason: StopReason,
) -> Vec<DVec3> {
    let mut component_points = HashMap::<u32, usize>::default();
    for point in level.points.iter() {
        *component_points.entry(wedge_mesh.positions[point.home as usize].component).or_default() += 1;
    }
    let is_held = |point: &&Point| {
        let shared = &wedge_mesh.positions[point.home as usize];
        match stop_reason {
            StopReason::TriangleFloor => false,
            StopReason::LockedBorder | StopReason::ExcludedParts | StopReason::TouchingInstances => {
                constraints[point.home as usize].lock == Some(stop_reason)
            }
            StopReason::LeafCards => cards.has(shared.component),
            StopReason::Seams => shared.on_seam(),
            StopReason::Attributes => true,
            // Topology holds the borders of holes, and components that are already minimal. In a single closed
            // component, it holds the handles.
            StopReason::Topology => {
                shared.on_border || component_points[&shared.component] <= 12 || component_points.len() == 1
            }
        }
    };
    level.points.iter().filter(is_held).map(|point| point.position.as_dvec3() * mesh.size + mesh.origin).collect()
}
