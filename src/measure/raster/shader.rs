//! What a batch's material is at a point of one of its faces.

use glam::{Vec3, Vec3A, Vec4};
use lodscope_asset::ResolvedMaterial;
use lodscope_asset::draw_mesh::{DrawBatch, MaterialSet};

use super::footprint::Footprint;
use super::fragment::Fragment;
use super::material_sample::MaterialSample;
use super::texture::{BoundMap, linear};

/// A batch with its material and its maps looked up.
#[derive(Clone, Copy)]
pub struct Shader<'a> {
    batch: &'a DrawBatch,
    material: &'a ResolvedMaterial,
    /// The maps of colour, metalness and roughness, normals, occlusion and emission. Each flag says whether the map has
    /// the same UV set and transform as the previous one, as most do.
    maps: [Option<(BoundMap<'a>, bool)>; 5],
    /// Whether occlusion shares one image with metalness and roughness, as it often does.
    is_occlusion_packed: bool,
}

impl<'a> Shader<'a> {
    pub fn new(batch: &'a DrawBatch, materials: &'a MaterialSet) -> Self {
        let material = materials.material(batch.material);
        let is_occlusion_packed =
            material.occlusion_map.is_some() && material.occlusion_map == material.metallic_roughness_map;
        let mut before = None::<BoundMap>;
        let bound = |map| {
            let map = BoundMap::new(map, batch, materials)?;
            Some((map, before.replace(map).is_some_and(|before| before.has_same_uvs(&map))))
        };
        let maps = [
            material.base_color_map,
            material.metallic_roughness_map,
            material.normal_map,
            material.occlusion_map.filter(|_| !is_occlusion_packed),
            material.emissive_map,
        ];
        Self { batch, material, maps: maps.map(bound), is_occlusion_packed }
    }

    #[inline(always)]
    pub fn sample(&self, fragment: &Fragment, footprint: Footprint) -> MaterialSample {
        let Self { batch, material, .. } = *self;
        let mut texels = [Vec4::ONE; 5];
        let mut place = Default::default();
        for (texel, slot) in texels.iter_mut().zip(&self.maps) {
            if let Some((map, has_same_uvs)) = slot {
                if !has_same_uvs {
                    place = map.place(fragment.face, fragment.weights, footprint);
                }
                *texel = map.texel(place);
            }
        }
        let [color, surface, bump, occlusion, glow] = texels;
        let occlusion = if self.is_occlusion_packed { surface.x } else { occlusion.x };
        let tint = material.base_color * fragment.blend(&batch.colors).unwrap_or(Vec4::ONE);
        let plain = fragment.normal(batch);
        let bumped = self.maps[2].as_ref().and_then(|(map, _)| {
            let scale = Vec3::new(material.normal_scale, material.normal_scale, 1.0);
            self.bumped(fragment, map, plain.into(), (bump.truncate() * 2.0 - 1.0) * scale)
        });
        let decoded = |map: usize, stored: Vec4| if self.maps[map].is_some() { linear(stored) } else { Vec3::ONE };
        MaterialSample {
            albedo: tint.truncate() * decoded(0, color),
            normal: bumped.unwrap_or(plain) * -footprint.area_px.signum(),
            metal: material.metallic * surface.z,
            rough: material.roughness * surface.y,
            occlusion: 1.0 + (occlusion - 1.0) * material.occlusion_strength,
            emissive: material.emissive * decoded(4, glow),
        }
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
