//! Where an artist wants detail kept. Paint is stored as spheres in asset space, not by vertex, so it holds for any
//! export of the same shape.

use foldhash::HashMap;
use glam::DVec3;
use lodscope_asset::{Asset, Posed, Semantic};
use lodscope_base::geometry::Aabb;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One dab of the protect brush, in the rest pose. A later dab covers an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Dab {
    pub at: [f64; 3],
    pub radius: f64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub erase: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ColorChannel {
    Red,
    Green,
    Blue,
    Alpha,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Mask {
    pub dabs: Vec<Dab>,
    /// A vertex colour channel to use as a mask, and the index of its colour set. Dabs paint over it.
    pub channel: Option<(ColorChannel, u32)>,
}

impl Mask {
    pub fn is_empty(&self) -> bool {
        self.dabs.is_empty() && self.channel.is_none()
    }

    /// The mask's value from 0 to 1 at each vertex, keyed by mesh and primitive. Instances share a mesh, so paint on
    /// any counts for all.
    pub fn on(&self, asset: &Asset) -> HashMap<(usize, usize), Vec<f32>> {
        let mut all = HashMap::<_, Vec<f32>>::default();
        for placement in asset.placements().iter().filter(|_| !self.is_empty()) {
            for (index, primitive) in asset.meshes()[placement.mesh].primitives.iter().enumerate() {
                let values = self.on_vertices(&Posed::new(asset.scene(), placement, primitive, asset.rest_pose()));
                let known = all.entry((placement.mesh, index)).or_insert_with(|| values.clone());
                for (known, value) in known.iter_mut().zip(values) {
                    *known = known.max(value);
                }
            }
        }
        all
    }

    fn on_vertices(&self, posed: &Posed) -> Vec<f32> {
        let colors =
            self.channel.and_then(|(channel, set)| Some((channel, posed.primitive.stream(&Semantic::Color(set))?)));
        let color =
            |vertex| colors.map_or(0.0, |(channel, colors)| colors.vec4(vertex)[channel as usize].clamp(0.0, 1.0));
        let mut values: Vec<_> = (0..posed.primitive.vertex_count()).map(color).collect();
        values.par_chunks_mut(256).zip(posed.positions().par_chunks(256)).for_each(|(values, points)| {
            let bounds = Aabb::around(points.iter().copied());
            for dab in self.dabs.iter().filter(|dab| bounds.distance_squared(dab.at.into()) <= dab.radius.powi(2)) {
                let is_inside = |point: &DVec3| point.distance_squared(dab.at.into()) <= dab.radius.powi(2);
                for (value, _) in values.iter_mut().zip(points).filter(|(_, point)| is_inside(point)) {
                    *value = f32::from(!dab.erase);
                }
            }
        });
        values
    }
}
