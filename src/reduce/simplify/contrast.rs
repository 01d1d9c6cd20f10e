//! How visible an error is on the source's materials: a UV slide shows on a busy texture, and a wrong normal on bright
//! gloss.

use glam::{Vec2, Vec3, Vec4};
use lodscope_asset::draw_mesh::{MaterialSet, UV_SETS};
use lodscope_asset::{Alpha, Array, ResolvedMaterial, Semantic, TextureMap};
use lodscope_measure::raster::filtered_texel;

use super::PreparedMesh;
use super::wedge_mesh::SurfacePoint;
use crate::welded::Part;

/// Textures are judged at the distance where a pixel is this share of the diagonal.
const PIXEL: f32 = 1.0 / 160.0;

/// Squared changes in colour, where black to white is 1.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Contrast {
    /// The change for a slide of one UV unit.
    pub per_uv: f32,
    /// The change for a turn of the normal by one radian.
    pub per_turn: f32,
}

struct PartMaterial<'a> {
    material: &'a ResolvedMaterial,
    uvs: [Option<&'a Array>; UV_SETS],
    colors: Option<&'a Array>,
}

pub(super) struct Materials<'a> {
    prepared: &'a PreparedMesh,
    textures: &'a MaterialSet,
    parts: Vec<PartMaterial<'a>>,
}

impl<'a> Materials<'a> {
    pub(super) fn new(prepared: &'a PreparedMesh, textures: &'a MaterialSet) -> Self {
        let of_part = |part: &Part| {
            let primitive = part.primitive_of(&prepared.source);
            PartMaterial {
                material: textures.material(primitive.material()),
                uvs: [0, 1].map(|set| primitive.stream(&Semantic::Uv(set))),
                colors: primitive.stream(&Semantic::Color(0)),
            }
        };
        Self { prepared, textures, parts: prepared.mesh.parts.iter().map(of_part).collect() }
    }

    fn part(&self, at: SurfacePoint) -> (&PartMaterial<'a>, [usize; 3]) {
        let mesh = &self.prepared.mesh;
        let face = &mesh.faces[at.face as usize];
        let first = mesh.parts[face.part as usize].first_vertex;
        (&self.parts[face.part as usize], face.vertices.map(|vertex| (vertex - first) as usize))
    }

    /// A map's value `shift` away from a point, blurred over `blur`. Both are in UV units.
    fn texel(&self, map: Option<TextureMap>, at: SurfacePoint, shift: Vec2, blur: f32) -> Option<Vec4> {
        let map = map?;
        let (part, rows) = self.part(at);
        let [a, b, c] = (*part.uvs.get(map.uv_set as usize)?).map(|uvs| rows.map(|row| uvs.vec2(row)))?;
        filtered_texel(self.textures, map, a * at.weights.x + b * at.weights.y + c * at.weights.z + shift, blur)
    }

    fn tint(&self, at: SurfacePoint) -> Vec4 {
        let (part, rows) = self.part(at);
        let painted = part.colors.map_or(Vec4::ONE, |colors| colors.vec4(rows[at.weights.max_position()]));
        // The square root of a linear colour is close enough to its sRGB encoding.
        let linear = (part.material.base_color * painted).clamp(Vec4::ZERO, Vec4::ONE);
        linear.sqrt().with_w(linear.w)
    }

    /// The colour at a point, roughly as it looks on screen, with its opacity in W.
    pub(super) fn color(&self, at: SurfacePoint) -> Vec4 {
        let material = self.part(at).0.material;
        let texel = |map| self.texel(map, at, Vec2::ZERO, 0.0).unwrap_or(Vec4::ONE);
        let base = self.tint(at) * texel(material.base_color_map);
        let glow = material.emissive.clamp(Vec3::ZERO, Vec3::ONE) * texel(material.emissive_map).truncate();
        (base.truncate() + glow).extend(if material.alpha == Alpha::Opaque { 1.0 } else { base.w })
    }

    /// The contrast at a point. `uv_per_length` is the UV units per unit of length there, and `color` is about what
    /// [`Self::color`] gives.
    pub(super) fn contrast(&self, at: SurfacePoint, uv_per_length: f32, color: Vec4) -> Contrast {
        let material = self.part(at).0.material;
        let step = (uv_per_length * PIXEL).clamp(1e-3, 0.25);
        let surface = self.texel(material.metallic_roughness_map, at, Vec2::ZERO, step).unwrap_or(Vec4::ONE);
        let brightness = color.truncate().max_element().min(1.0);
        let gloss = (1.0 - material.roughness * surface.y).clamp(0.0, 0.75) * (0.3 + material.metallic * surface.z);
        let per_turn = (0.15 + 0.35 * brightness + 0.5 * gloss).powi(2);
        let change = |map: Option<TextureMap>, gain: Vec4| {
            let centre = self.texel(map, at, Vec2::ZERO, step)?;
            let to = |shift: Vec2| Some(((self.texel(map, at, shift * step, step)? - centre) * gain).length_squared());
            Some((to(Vec2::X)? + to(Vec2::Y)?) / 2.0)
        };
        let cut_out = f32::from(material.alpha != Alpha::Opaque);
        let changes = [
            change(material.base_color_map, (self.tint(at) * 0.6).with_w(0.6 * cut_out)),
            change(material.emissive_map, material.emissive.clamp(Vec3::ZERO, Vec3::ONE).extend(0.0) * 0.6),
            change(material.normal_map, Vec4::new(2.0, 2.0, 0.0, 0.0) * material.normal_scale * per_turn.sqrt()),
            change(material.metallic_roughness_map, Vec4::new(0.0, 0.2, 0.3, 0.0)),
            change(material.occlusion_map, Vec4::X * 0.3 * brightness),
        ];
        Contrast { per_uv: changes.into_iter().flatten().sum::<f32>() / (step * step), per_turn }
    }
}
