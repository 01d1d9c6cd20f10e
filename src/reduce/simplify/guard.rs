//! The rules of one bake, worked out for every site.

use foldhash::HashMap;
use glam::DVec3;

use super::marks::Marks;
use super::reduced::{Point, Reduced};
use super::{Hold, PreparedMesh, Rules};

#[derive(Debug, Clone, Copy)]
pub struct Guard {
    /// How many times over an error here counts.
    pub weight: f32,
    /// Why it may be neither moved nor removed, if so.
    pub lock: Option<Hold>,
}

pub fn guards(
    PreparedMesh { source, marks, cards, .. }: &PreparedMesh,
    rules: &Rules,
    cards_stay_whole: bool,
) -> Vec<Guard> {
    let mut guards = vec![Guard { weight: 0.0, lock: None }; marks.sites.len()];
    let mask = rules.mask.on(source);
    let masks: Vec<_> = marks.parts.iter().map(|part| mask.get(&(part.placement.mesh, part.primitive))).collect();
    for wedge in &marks.wedges {
        let (site, guard) = (&marks.sites[wedge.site as usize], &mut guards[wedge.site as usize]);
        let part = rules.nodes.get(marks.parts[wedge.part as usize].placement.node).copied().unwrap_or_default();
        let vertex = (wedge.vertex - marks.parts[wedge.part as usize].first_vertex) as usize;
        let masked = masks[wedge.part as usize].map_or(0.0, |mask| mask[vertex]);
        guard.weight = guard.weight.max(part.weight * (1.0 + (rules.mask_weight - 1.0) * masked));
        let locks = [
            (part.is_excluded, Hold::ExcludedParts),
            (rules.lock_border && site.on_border, Hold::LockedBorder),
            (site.is_pinned, Hold::TouchingInstances),
            (cards.is_whole(site.shell, cards_stay_whole), Hold::LeafCards),
        ];
        guard.lock = guard.lock.or(locks.into_iter().find(|lock| lock.0).map(|lock| lock.1));
    }
    guards
}

/// Blames whichever constraint has the most of the sites that are left.
pub fn likeliest_hold(marks: &Marks, guards: &[Guard], sites: impl Iterator<Item = u32>) -> Hold {
    let mut counts = std::collections::BTreeMap::new();
    for site in sites {
        // A lock is certain to hold a site, where a seam only may.
        let seam = marks.sites[site as usize].on_seam().then_some((Hold::Seams, 1));
        if let Some((hold, weight)) = guards[site as usize].lock.map(|lock| (lock, 3)).or(seam) {
            *counts.entry(hold).or_insert(0) += weight;
        }
    }
    counts.into_iter().max_by_key(|count| count.1).map_or(Hold::Attributes, |count| count.0)
}

/// Where on a level a hold is at work, in asset space.
pub fn held_points(
    PreparedMesh { mesh, marks, cards, .. }: &PreparedMesh,
    guards: &[Guard],
    level: &Reduced,
    hold: Hold,
) -> Vec<DVec3> {
    let mut shell_points = HashMap::<u32, usize>::default();
    level.points.iter().for_each(|point| *shell_points.entry(marks.sites[point.home as usize].shell).or_default() += 1);
    let is_held = |point: &&Point| {
        let site = &marks.sites[point.home as usize];
        match hold {
            Hold::TriangleFloor => false,
            Hold::LockedBorder | Hold::ExcludedParts | Hold::TouchingInstances => {
                guards[point.home as usize].lock == Some(hold)
            }
            Hold::LeafCards => cards.has(site.shell),
            Hold::Seams => site.on_seam(),
            Hold::Attributes => true,
            // Rims of holes, and pieces with nothing left to give. In a single closed piece, it is the handles.
            Hold::Topology => site.on_border || shell_points[&site.shell] <= 12 || shell_points.len() == 1,
        }
    };
    level.points.iter().filter(is_held).map(|point| point.position.as_dvec3() * mesh.size + mesh.origin).collect()
}
