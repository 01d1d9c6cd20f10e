//! The hierarchy that an export has, without the groups that got no proxy or can never be drawn.

use crate::Setup;

/// The groups that have a proxy, as a tree.
pub(super) struct Proxies {
    /// Each proxy's instance, and the index in this list of its parent.
    pub list: Vec<(usize, Option<usize>)>,
    /// For each of the world's groups, the index in `list` of the nearest proxy at or above it.
    pub nearest: Vec<Option<usize>>,
}

impl Proxies {
    pub(super) fn new(setup: &Setup) -> Self {
        let mut proxies = Self { list: Vec::new(), nearest: Vec::new() };
        for (index, group) in setup.world.groups.iter().enumerate() {
            let above = group.parent.and_then(|parent| proxies.nearest[parent]);
            let place = setup.drawn_instance_of_group(index).map(|instance| {
                proxies.list.push((instance, above));
                proxies.list.len() - 1
            });
            proxies.nearest.push(place.or(above));
        }
        proxies
    }

    pub(super) fn of_object(&self, setup: &Setup, object: usize) -> Option<usize> {
        self.nearest[setup.world.objects[object].group?]
    }
}
