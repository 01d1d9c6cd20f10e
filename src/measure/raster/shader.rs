//! What a batch's material is at a point of one of its faces.

use glam::{Vec3, Vec3A, Vec4};
use lodscope_asset::draw_mesh::{DrawBatch, MaterialSet};

use super::footprint::Footprint;
use super::fragment::Fragment;
use super::material::{BoundMaterial, MaterialValues};
use super::material_sample::MaterialSample;
use super::texture::BoundMap;

/// A batch with its material and its maps looked up.
#[derive(Clone, Copy)]
pub struct Shader<'a> {
    batch: &'a DrawBatch,
    material: BoundMaterial<'a>,
}

impl<'a> Shader<'a> {
    pub fn new(batch: &'a DrawBatch, materials: &'a MaterialSet) -> Self {
        Self { batch, material: BoundMaterial::new(batch.material, batch.uv_sets(), materials) }
    }

    #[inline(always)]
    pub fn sample(&self, fragment: &Fragment, footprint: Footprint) -> MaterialSample {
        let painted = fragment.blend(&self.batch.colors).unwrap_or(Vec4::ONE);
        let MaterialValues { albedo, bump, metal, rough, occlusion, emissive, .. } = self.material.values(
            painted,
            #[inline(always)]
            |map| map.place(fragment.face, fragment.weights, footprint),
        );
        let plain = fragment.normal(self.batch);
        let bumped = match self.material.normal_map() {
            Some(map) => self.bumped(fragment, map, plain.into(), bump),
            None => None,
        };
        let normal = bumped.unwrap_or(plain) * -footprint.area_px.signum();
        MaterialSample { albedo, normal, metal, rough, occlusion, emissive }
    }

    /// The normal of the face's front, tilted by a normal map. If the batch has no tangents, they are derived from the
    /// UVs.
    #[inline(always)]
    fn bumped(&self, fragment: &Fragment, map: &BoundMap, normal: Vec3A, bump: Vec3) -> Option<Vec3> {
        let tangent = fragment.blend(&self.batch.tangents).unwrap_or_else(|| {
            let [p, q, r] = fragment.face.map(|vertex| Vec3A::from(self.batch.positions[vertex as usize]));
            let [a, b, c] = map.uvs(fragment.face);
            let reach = (q - p).abs().max_element().recip();
            let turn = (b - a).perp_dot(c - a).signum();
            let along_u = ((q - p) * (c - a).y - (r - p) * (b - a).y) * (reach * turn);
            // V runs down an image, and a normal map's green points up it.
            along_u.extend(-turn * ((q - p) * reach).cross((r - p) * reach).dot(normal).signum())
        });
        let across = Vec3A::from_vec4(tangent).reject_from_normalized(normal).try_normalize()?;
        let tilted = across * bump.x + normal.cross(across) * (bump.y * tangent.w.signum()) + normal * bump.z.max(0.01);
        tilted.try_normalize().map(Vec3::from)
    }
}
