//! The rules of one bake, worked out for every site.

use foldhash::HashMap;
use glam::DVec3;

use super::marks::WedgeMesh;
use super::reduced::{Point, SimplifiedMesh};
use super::{PreparedMesh, SimplifyOptions, StopReason};

#[derive(Debug, Clone, Copy)]
pub struct VertexConstraint {
    /// How many times over an error here counts.
    pub weight: f32,
    /// Why it may be neither moved nor removed, if so.
    pub lock: Option<StopReason>,
}

pub fn guards(
    PreparedMesh { source, marks, cards, .. }: &PreparedMesh,
    rules: &SimplifyOptions,
    cards_stay_whole: bool,
) -> Vec<VertexConstraint> {
    let mut guards = vec![VertexConstraint { weight: 0.0, lock: None }; marks.sites.len()];
    let mask = rules.mask.on(source);
    let masks: Vec<_> = marks.parts.iter().map(|part| mask.get(&(part.placement.mesh, part.primitive))).collect();
    for wedge in &marks.wedges {
        let (site, guard) = (&marks.sites[wedge.site as usize], &mut guards[wedge.site as usize]);
        let part = rules.nodes.get(marks.parts[wedge.part as usize].placement.node).copied().unwrap_or_default();
        let vertex = (wedge.vertex - marks.parts[wedge.part as usize].first_vertex) as usize;
        let masked = masks[wedge.part as usize].map_or(0.0, |mask| mask[vertex]);
        guard.weight = guard.weight.max(part.weight * (1.0 + (rules.mask_weight - 1.0) * masked));
        let locks = [
            (part.is_excluded, StopReason::ExcludedParts),
            (rules.lock_border && site.on_border, StopReason::LockedBorder),
            (site.is_pinned, StopReason::TouchingInstances),
            (cards.is_whole(site.shell, cards_stay_whole), StopReason::LeafCards),
        ];
        guard.lock = guard.lock.or(locks.into_iter().find(|lock| lock.0).map(|lock| lock.1));
    }
    guards
}

/// Blames whichever constraint has the most of the sites that are left.
pub fn likeliest_hold(marks: &WedgeMesh, guards: &[VertexConstraint], sites: impl Iterator<Item = u32>) -> StopReason {
    let mut counts = std::collections::BTreeMap::new();
    for site in sites {
        // A lock is certain to hold a site, where a seam only may.
        let seam = marks.sites[site as usize].on_seam().then_some((StopReason::Seams, 1));
        if let Some((hold, weight)) = guards[site as usize].lock.map(|lock| (lock, 3)).or(seam) {
            *counts.entry(hold).or_insert(0) += weight;
        }
    }
    counts.into_iter().max_by_key(|count| count.1).map_or(StopReason::Attributes, |count| count.0)
}

/// Where on a level a hold is at work, in asset space.
pub fn held_points(
    PreparedMesh { mesh, marks, cards, .. }: &PreparedMesh,
    guards: &[VertexConstraint],
    level: &SimplifiedMesh,
    hold: StopReason,
) -> Vec<DVec3> {
    let mut shell_points = HashMap::<u32, usize>::default();
    level.points.iter().for_each(|point| *shell_points.entry(marks.sites[point.home as usize].shell).or_default() += 1);
    let is_held = |point: &&Point| {
        let site = &marks.sites[point.home as usize];
        match hold {
            StopReason::TriangleFloor => false,
            StopReason::LockedBorder | StopReason::ExcludedParts | StopReason::TouchingInstances => {
                guards[point.home as usize].lock == Some(hold)
            }
            StopReason::LeafCards => cards.has(site.shell),
            StopReason::Seams => site.on_seam(),
            StopReason::Attributes => true,
            // Rims of holes, and pieces with nothing left to give. In a single closed piece, it is the handles.
            StopReason::Topology => site.on_border || shell_points[&site.shell] <= 12 || shell_points.len() == 1,
        }
    };
    level.points.iter().filter(is_held).map(|point| point.position.as_dvec3() * mesh.size + mesh.origin).collect()
}
