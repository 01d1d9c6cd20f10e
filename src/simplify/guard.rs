//! The rules of one bake, worked out for every site.

use super::marks::Marks;
use super::{Hold, Rules, Simplifier};

#[derive(Debug, Clone, Copy)]
pub struct Guard {
    /// How many times over an error here counts.
    pub weight: f32,
    /// Why it may be neither moved nor removed, if so.
    pub lock: Option<Hold>,
}

pub fn guards(Simplifier { marks, cards, .. }: &Simplifier, rules: &Rules, cards_stay_whole: bool) -> Vec<Guard> {
    let mut guards = vec![Guard { weight: 0.0, lock: None }; marks.sites.len()];
    for wedge in &marks.wedges {
        let (site, guard) = (&marks.sites[wedge.site as usize], &mut guards[wedge.site as usize]);
        let part = rules.nodes.get(marks.parts[wedge.part as usize].placement.node).copied().unwrap_or_default();
        guard.weight = guard.weight.max(part.weight);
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
