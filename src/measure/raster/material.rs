//! What a material is at a point: its factors times its maps. Pictures, bakers and the simplifier all read it here.

use glam::{Vec2, Vec3, Vec4};
use lodscope_asset::ResolvedMaterial;
use lodscope_asset::draw_mesh::{MaterialSet, UV_SETS};

use super::texture::{BoundMap, MapPlace, linear};

/// A material's values at one point, before any geometry turns its normal. Colours are linear.
#[derive(Debug, Clone, Copy)]
pub struct MaterialValues {
    pub albedo: Vec3,
    /// Before any cut-off, and whether or not the material uses it.
    pub alpha: f32,
    /// The normal in tangent space, at any length.
    pub bump: Vec3,
    pub metal: f32,
    pub rough: f32,
    pub occlusion: f32,
    pub emissive: Vec3,
}

/// A material with its images looked up, on the UVs of one mesh.
#[derive(Clone, Copy)]
pub struct BoundMaterial<'a> {
    pub material: &'a ResolvedMaterial,
    /// The maps of colour, metalness and roughness, normals, occlusion and emission. Each flag says whether the map has
    /// the same UV set and transform as the previous one, as most do.
    maps: [Option<(BoundMap<'a>, bool)>; 5],
    /// Whether occlusion shares one image with metalness and roughness, as it often does.
    is_occlusion_packed: bool,
}

impl<'a> BoundMaterial<'a> {
    /// A UV set that the mesh lacks is empty.
    pub fn new(material: Option<usize>, uvs: [&'a [Vec2]; UV_SETS], materials: &'a MaterialSet) -> Self {
        let material = materials.material(material);
        let is_occlusion_packed =
            material.occlusion_map.is_some() && material.occlusion_map == material.metallic_roughness_map;
        let mut before = None::<BoundMap>;
        let bound = |map| {
            let map = BoundMap::new(map, uvs, materials)?;
            Some((map, before.replace(map).is_some_and(|before| before.has_same_uvs(&map))))
        };
        let maps = [
            material.base_color_map,
            material.metallic_roughness_map,
            material.normal_map,
            material.occlusion_map.filter(|_| !is_occlusion_packed),
            material.emissive_map,
        ];
        Self { material, maps: maps.map(bound), is_occlusion_packed }
    }

    pub fn has_maps(&self) -> bool {
        self.maps.iter().any(Option::is_some)
    }

    #[inline(always)]
    pub(super) fn normal_map(&self) -> Option<&BoundMap<'a>> {
        self.maps[2].as_ref().map(|(map, _)| map)
    }

    /// The values `shift` away from a point of a face, blurred over `blur`. Both are in UV units. `painted` is the
    /// vertex colour there.
    pub fn blurred(&self, (face, weights): ([u32; 3], Vec3), painted: Vec4, shift: Vec2, blur: f32) -> MaterialValues {
        self.values(painted, |map| map.shifted_place(face, weights, shift, blur))
    }

    /// `place_on` says where a map is read.
    #[inline(always)]
    pub(super) fn values(&self, painted: Vec4, place_on: impl Fn(&BoundMap) -> MapPlace) -> MaterialValues {
        let material = self.material;
        let mut texels = [Vec4::ONE, Vec4::ONE, Vec4::new(0.5, 0.5, 1.0, 1.0), Vec4::ONE, Vec4::ONE];
        let mut place = MapPlace::default();
        for (texel, slot) in texels.iter_mut().zip(&self.maps) {
            if let Some((map, has_same_uvs)) = slot {
                if !has_same_uvs {
                    place = place_on(map);
                }
                *texel = map.texel(place);
            }
        }
        let [color, surface, bump, occlusion, glow] = texels;
        let occlusion = if self.is_occlusion_packed { surface.x } else { occlusion.x };
        let tint = material.base_color * painted;
        let decoded = |map: usize, stored: Vec4| if self.maps[map].is_some() { linear(stored) } else { Vec3::ONE };
        MaterialValues {
            albedo: tint.truncate() * decoded(0, color),
            alpha: tint.w * color.w,
            bump: (bump.truncate() * 2.0 - 1.0) * Vec3::new(material.normal_scale, material.normal_scale, 1.0),
            metal: material.metallic * surface.z,
            rough: material.roughness * surface.y,
            occlusion: 1.0 + (occlusion - 1.0) * material.occlusion_strength,
            emissive: material.emissive * decoded(4, glow),
        }
    }
}
