//! How visible an error is on the source's materials: a UV slide shows on a busy texture, and a wrong normal on bright
//! gloss.

use glam::{Vec2, Vec3, Vec4};
use lodscope_asset::draw_mesh::MaterialSet;
use lodscope_asset::{Alpha, Array, Semantic};
use lodscope_measure::raster::{BoundMaterial, MaterialValues};

use super::PreparedMesh;
use super::wedge_mesh::SurfacePoint;
use crate::welded::Part;

/// Textures are judged at the distance where a pixel is this share of the diagonal.
const PIXEL: f32 = 1.0 / 160.0;

/// A smaller difference in colour is lost in a screen's rounding.
const FAINTEST: f32 = 1.0 / 255.0;
/// Above this difference in colour, its square counts for more than the difference itself.
const GLARING: f32 = 1.0;
const GLARING_IN_A_PATCH: f32 = 0.2;

/// How noticeable a squared difference in colour is, for each unit of area. Levels face two tests. A mean FLIP score
/// grows about as the difference does, so a faint error on a wide wall is not cheap. The test for what no shift
/// explains fails a strong difference, even on a small area.
#[inline]
pub(super) fn noticed(squared: f32) -> f32 {
    squared * noticed_per_squared(squared)
}

/// [`noticed`] for a patch that shows another surface altogether, as where a roof has lost a tile. Its sharp edge makes
/// a strong difference stand out more.
pub(super) fn noticed_in_a_patch(squared: f32) -> f32 {
    noticed(squared) + squared / GLARING_IN_A_PATCH
}

/// The weight with which a least-squares fit lowers the sum of [`noticed`], and not that of the squares.
#[inline]
pub(super) fn noticed_per_squared(squared: f32) -> f32 {
    (squared + FAINTEST * FAINTEST).sqrt().recip() + GLARING.recip()
}

/// Squared changes in colour, where black to white is 1.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Contrast {
    /// The change for a slide of one UV unit.
    pub per_uv: f32,
    /// The change for a turn of the normal by one radian.
    pub per_turn: f32,
}

struct PartMaterial<'a> {
    bound: BoundMaterial<'a>,
    colors: Option<&'a Array>,
}

pub(super) struct Materials<'a> {
    prepared: &'a PreparedMesh,
    parts: Vec<PartMaterial<'a>>,
}

impl<'a> Materials<'a> {
    pub(super) fn new(prepared: &'a PreparedMesh, textures: &'a MaterialSet) -> Self {
        let of_part = |part: &Part| {
            let primitive = part.primitive_of(&prepared.source);
            let uvs = [0, 1].map(|set| primitive.stream(&Semantic::Uv(set)).map_or(&[][..], Array::vec2s));
            PartMaterial {
                bound: BoundMaterial::new(primitive.material(), uvs, textures),
                colors: primitive.stream(&Semantic::Color(0)),
            }
        };
        Self { prepared, parts: prepared.mesh.parts.iter().map(of_part).collect() }
    }

    fn part(&self, at: SurfacePoint) -> &PartMaterial<'a> {
        &self.parts[self.prepared.mesh.faces[at.face as usize].part as usize]
    }

    /// The material `shift` away from a point, blurred over `blur`, and its colour as [`Self::color`] describes it.
    /// Both lengths are in UV units.
    fn look(&self, at: SurfacePoint, shift: Vec2, blur: f32) -> (MaterialValues, Vec4) {
        let (mesh, PartMaterial { bound, colors }) = (&self.prepared.mesh, self.part(at));
        let face = &mesh.faces[at.face as usize];
        let rows = face.vertices.map(|vertex| vertex - mesh.parts[face.part as usize].first_vertex);
        let painted = colors.map_or(Vec4::ONE, |colors| colors.vec4(rows[at.weights.max_position()] as usize));
        let values = bound.blurred((rows, at.weights), painted, shift, blur);
        // The square root of a linear colour is close enough to its sRGB encoding.
        let shown = |linear: Vec3| linear.clamp(Vec3::ZERO, Vec3::ONE).sqrt();
        let opacity = if bound.material.alpha == Alpha::Opaque { 1.0 } else { values.alpha.clamp(0.0, 1.0) };
        (values, (shown(values.albedo) + shown(values.emissive)).extend(opacity))
    }

    /// The colour at a point, roughly as it looks on screen, with its opacity in W.
    pub(super) fn color(&self, at: SurfacePoint) -> Vec4 {
        self.look(at, Vec2::ZERO, 0.0).1
    }

    /// The contrast at a point. `uv_per_length` is the UV units per unit of length there.
    pub(super) fn contrast(&self, at: SurfacePoint, uv_per_length: f32) -> Contrast {
        let step = (uv_per_length * PIXEL).clamp(1e-3, 0.25);
        let (here, color) = self.look(at, Vec2::ZERO, step);
        let brightness = color.truncate().max_element().min(1.0);
        let gloss = (1.0 - here.rough).clamp(0.0, 0.75) * (0.3 + here.metal);
        let per_turn = (0.15 + 0.35 * brightness + 0.5 * gloss).powi(2);
        let change = |shift: Vec2| {
            let (there, other_color) = self.look(at, shift * step, step);
            let of_surface =
                Vec3::new(there.rough - here.rough, there.metal - here.metal, there.occlusion - here.occlusion);
            ((other_color - color) * 0.6).length_squared()
                + (there.bump - here.bump).truncate().length_squared() * per_turn
                + (of_surface * Vec3::new(0.2, 0.3, 0.3 * brightness)).length_squared()
        };
        let per_step = if self.part(at).bound.has_maps() { (change(Vec2::X) + change(Vec2::Y)) / 2.0 } else { 0.0 };
        Contrast { per_uv: per_step / (step * step), per_turn }
    }
}
