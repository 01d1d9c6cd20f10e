//! Puts the baked maps on a level, and decides which of its faces are solid, cut out, glass or gone.

use lodscope_asset::{Alpha, Asset, AssetBuilder, Material, Primitive, Semantic, Stream};
use lodscope_base::error::{Invalid, ensure};

use super::class::Class;
use super::gutters;
use super::layout::Layout;
use super::options::BakerOptions;
use super::original::{OriginalMesh, is_lit};
use super::texels::Texels;
use crate::maps::Texel;

/// A face with a mean opacity of at least `SOLID` is solid, and one under `CLEAR` is removed.
const SOLID: f32 = 0.9;
const CLEAR: f32 = 0.03;
/// Alpha is not worth its cost for less than this share of the surface.
const LEAST_SEEN_THROUGH: f32 = 0.004;
/// Glass is kept all the same if it lets this many texels' worth of light through. A texel is about a pixel, so
/// painting it over would change a patch of some ten pixels across.
const MOST_PAINTED_GLASS_TEXELS: f32 = 100.0;
/// Alpha is blended if this share of what is seen through is glass.
const LEAST_GLASS: f32 = 0.3;
const CUTOFF: f32 = 0.5;
/// Round bars hide as much at a slant as head on, and a flat picture of them does not. Averaged over all views, the
/// bars hide this many times as much.
const BARS_PER_PLANE: f32 = std::f32::consts::FRAC_PI_2;
/// The material extensions that refractive glass keeps. Their factors are constant over its surface.
const GLASS_EXTENSIONS: [&str; 3] = ["KHR_materials_transmission", "KHR_materials_ior", "KHR_materials_volume"];

/// What becomes of the places where a level spans a gap in the source.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Holes {
    Filled,
    CutOut,
    /// For holes that are finer than a pixel, which a cut-out would turn to all or nothing in its mipmaps.
    Blended,
}

impl Holes {
    fn opacity(self, texel: &Texel) -> u8 {
        texel.opacities[usize::from(self != Self::Filled)]
    }
}

/// The kinds of draw call. A level has a material for each kind that it needs, and they share their maps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Draw {
    /// Opaque or cut out.
    Solid,
    Blended,
    Refractive,
}

/// How opaque each face is, and the alpha mode that follows.
struct FaceOpacities {
    /// For each face, its mean opacity.
    opacities: Vec<f32>,
    /// The alpha mode for the faces that are not solid.
    alpha: Alpha,
    holes: Holes,
}

impl FaceOpacities {
    fn new(texels: &Texels, faces: usize, holes: Holes) -> Self {
        let transparency = |texel: &Texel| 1.0 - f32::from(holes.opacity(texel)) / 255.0;
        // For each face: its texel count, their summed transparency, and the part of that from blended texels.
        let mut sums = vec![glam::Vec3::ZERO; faces];
        for (face, texel) in texels.list.iter().flatten().chain(&texels.of_swatch_faces) {
            sums[*face as usize] +=
                glam::Vec3::new(1.0, transparency(texel), transparency(texel) * f32::from(texel.is_blended));
        }
        let opacities: Vec<_> = sums.iter().map(|sum| 1.0 - sum.y / sum.x.max(1.0)).collect();
        let partly = sums.iter().zip(&opacities).filter(|(_, opacity)| (CLEAR..SOLID).contains(*opacity));
        let clear: glam::Vec3 = partly.map(|(sum, _)| sum).sum();
        let is_little = clear.y <= LEAST_SEEN_THROUGH * sums.iter().map(|sum| sum.x).sum::<f32>();
        let alpha = match clear.y {
            _ if is_little && clear.z <= MOST_PAINTED_GLASS_TEXELS => Alpha::Opaque,
            share if clear.z > LEAST_GLASS * share || holes == Holes::Blended => Alpha::Blend,
            _ => Alpha::Mask { cutoff: CUTOFF },
        };
        Self { opacities, alpha, holes }
    }

    /// The few solid faces of a lattice are blended with the rest, to save a draw call.
    fn is_solid(&self, face: usize) -> bool {
        self.alpha == Alpha::Opaque || (self.opacities[face] >= SOLID && self.holes != Holes::Blended)
    }

    /// How a face is drawn. None if it is fully transparent.
    fn draw(&self, face: usize, class: Class) -> Option<Draw> {
        match self.alpha {
            _ if self.opacities[face] < CLEAR => None,
            _ if class.is_refractive() => Some(Draw::Refractive),
            Alpha::Blend if !self.is_solid(face) => Some(Draw::Blended),
            _ => Some(Draw::Solid),
        }
    }

    /// An alpha for each texel. A wire thinner than a texel would fall under the cutoff everywhere, so each chart's
    /// alpha is scaled until as much passes as the source covers.
    fn alphas(&self, layout: &Layout, texels: &Texels) -> Vec<u8> {
        let of_faces = layout.meshes.iter().flat_map(|mesh| &mesh.charts);
        let charts: Vec<_> = of_faces.map(|chart| chart.map_or(layout.chart_count, |chart| chart as usize)).collect();
        let opacity = |&(face, texel): &(u32, Texel)| match self.holes {
            _ if self.is_solid(face as usize) => 255,
            Holes::Blended if !texel.is_blended => {
                let left_clear = (1.0 - self.opacities[face as usize]).powf(BARS_PER_PLANE - 1.0);
                255 - (f32::from(255 - self.holes.opacity(&texel)) * left_clear) as u8
            }
            holes => holes.opacity(&texel),
        };
        let mut by_chart = vec![Vec::new(); layout.chart_count + 1];
        for entry in texels.list.iter().flatten().filter(|_| self.alpha != Alpha::Blend) {
            by_chart[charts[entry.0 as usize]].push(opacity(entry));
        }
        let gain = |mut opacities: Vec<u8>| {
            opacities.sort_unstable_by(|a, b| b.cmp(a));
            let covered = opacities.iter().map(|&value| usize::from(value)).sum::<usize>() / 255;
            opacities.get(covered).map_or(1.0, |&last| (CUTOFF * 255.0 / f32::from(last.max(1))).clamp(1.0, 3.0))
        };
        let gains: Vec<_> = by_chart.into_iter().map(gain).collect();
        let alpha = |entry: &(u32, Texel)| (f32::from(opacity(entry)) * gains[charts[entry.0 as usize]]) as u8;
        texels.list.iter().map(|slot| slot.as_ref().map_or(0, alpha)).collect()
    }
}

pub(super) fn apply_materials(
    original: &OriginalMesh,
    level: &Asset,
    layout: &Layout,
    texels: &Texels,
    holes: Holes,
    options: BakerOptions,
) -> Result<Asset, Invalid> {
    let classes: Vec<_> = layout.meshes.iter().flat_map(|mesh| &mesh.classes).copied().collect();
    let face_opacities = FaceOpacities::new(texels, classes.len(), holes);
    let draws: Vec<_> = classes.iter().enumerate().map(|(face, &class)| face_opacities.draw(face, class)).collect();
    ensure!(draws.iter().any(Option::is_some), "nothing of the source shows on it");

    let mut builder = AssetBuilder::from(level);
    for primitives in builder.meshes.iter_mut().map(|mesh| &mut mesh.primitives) {
        primitives.retain(|primitive| !primitive.indices().is_empty() && Class::in_shape(level, primitive).is_none());
    }
    builder.remove_unused_materials();
    let alphas = (face_opacities.alpha != Alpha::Opaque).then(|| face_opacities.alphas(layout, texels));
    let is_lit = is_lit(&original.asset, original.used_materials().map(|used| used.0));
    let baked = gutters::material(texels, &mut builder, is_lit, layout.size_px, alphas.as_deref(), options)?;
    let has_lightmap = original.has_second_uvs();
    for draw in [Draw::Solid, Draw::Blended, Draw::Refractive].into_iter().filter(|&draw| draws.contains(&Some(draw))) {
        let double_sided =
            draws.iter().zip(&classes).any(|(face_draw, class)| *face_draw == Some(draw) && class.is_double_sided);
        let material = match draw {
            Draw::Solid if face_opacities.alpha == Alpha::Blend => baked.clone(),
            Draw::Solid => Material { alpha: face_opacities.alpha, ..baked.clone() },
            Draw::Blended => Material { name: Some("Baked glass".to_owned()), alpha: Alpha::Blend, ..baked.clone() },
            Draw::Refractive => refractive(
                &original.asset,
                original.used_materials().find(|used| used.1.transmission > 0.0).and_then(|used| used.0),
                &baked,
            ),
        };
        let material = builder.add_material(Material { double_sided, ..material });
        let mut face_draws = draws.iter();
        for mesh in &layout.meshes {
            let faces =
                mesh.primitive.faces().iter().zip(&mut face_draws).filter(|(_, face_draw)| **face_draw == Some(draw));
            let indices: Vec<_> = faces.flat_map(|(face, _)| *face).collect();
            if !indices.is_empty() {
                let mut primitive = with_faces(&mesh.primitive, indices, baked.normal_map.is_some(), has_lightmap)?;
                primitive.set_material(Some(material));
                builder.meshes[mesh.placement.mesh].primitives.push(primitive);
            }
        }
    }
    builder.declare_material_extensions();
    builder.finish()
}

/// The baked material, with the transmission, IOR and volume factors of the source's material `glass`.
fn refractive(source: &Asset, glass: Option<usize>, baked: &Material) -> Material {
    let mut material = Material { name: Some("Baked refractive glass".to_owned()), ..baked.clone() };
    for name in GLASS_EXTENSIONS {
        if let Some(body) =
            glass.and_then(|glass| source.scene().materials[glass].passthrough.extension(name)?.as_object())
        {
            let factors = body.iter().filter(|(key, _)| !key.ends_with("Texture"));
            material.passthrough.add_extension(name).extend(factors.map(|(key, value)| (key.clone(), value.clone())));
        }
    }
    material
}

/// The unwrapped primitive with only the faces in `indices`. If the source's lightmap UVs could not be kept, the atlas
/// serves for a new lightmap, since its charts do not overlap.
fn with_faces(
    unwrapped: &Primitive,
    indices: Vec<u32>,
    has_tangents: bool,
    has_lightmap: bool,
) -> Result<Primitive, Invalid> {
    let mut streams = unwrapped.streams().to_vec();
    streams.retain(|stream| has_tangents || stream.semantic != Semantic::Tangent);
    let needs_set = has_lightmap && unwrapped.stream(&Semantic::Uv(1)).is_none();
    streams.extend(
        unwrapped.stream(&Semantic::Uv(0)).filter(|_| needs_set).map(|uvs| Stream::new(Semantic::Uv(1), uvs.clone())),
    );
    Ok(unwrapped.with_geometry(indices, streams)?.optimized())
}
