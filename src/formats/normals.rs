//! Normals for faces whose file gives only a smoothing group.

use foldhash::HashMap;
use glam::DVec3;

/// Sums face normals at each point of each smoothing group.
#[derive(Default)]
pub(crate) struct Smoother(HashMap<(u32, [u64; 3]), DVec3>);

impl Smoother {
    /// Adds a polygon's normal, weighted by the angle at each corner, so that the result does not depend on
    /// triangulation.
    pub(crate) fn add(&mut self, group: u32, polygon: &[DVec3]) {
        let normal = polygon_normal(polygon);
        for (i, &corner) in polygon.iter().enumerate() {
            let [after, before] = [1, polygon.len() - 1].map(|step| polygon[(i + step) % polygon.len()] - corner);
            let angle = after.cross(before).length().atan2(after.dot(before));
            *self.0.entry(key(group, corner)).or_default() += normal * angle;
        }
    }

    pub(crate) fn normal(&self, group: u32, point: DVec3) -> Option<DVec3> {
        self.0.get(&key(group, point))?.try_normalize()
    }
}

fn key(group: u32, point: DVec3) -> (u32, [u64; 3]) {
    (group, (point + 0.0).to_array().map(f64::to_bits))
}

/// A polygon's unit normal. One with no area gets +Y, since glTF does not allow a zero normal.
pub(crate) fn polygon_normal(polygon: &[DVec3]) -> DVec3 {
    let fan = polygon.windows(2).map(|edge| (edge[0] - polygon[0]).cross(edge[1] - polygon[0]));
    fan.sum::<DVec3>().normalize_or(DVec3::Y)
}
