//! Levels with a new UV atlas and one material, into which the source's look is baked.
//!
//! The geometry is a [`Shape`]: the source with no seams, or a shell round it. It is reduced and unwrapped, and each
//! texel then looks at the source. After Cohen, Olano and Manocha, "Appearance-preserving simplification" (1998).

mod atlas;
mod cards;
mod class;
mod gutters;
mod layout;
mod materials;
mod occlusion;
mod options;
mod original;
mod shader_data;
mod shape;
mod shell;
mod texels;

pub use cards::{CloudSource, CloudSubject, LARGEST_WITH_CHIPS_PX, bake_cards};
use layout::Layout;
pub use layout::texture_px_for;
use lodscope_asset::Asset;
use lodscope_base::cancel::Task;
use lodscope_base::error::invalid;
use lodscope_base::geometry::Bvh;
use materials::{Holes, apply_materials};
pub use options::{BakerOptions, RebakeError};
use original::Original;
pub use original::OriginalMesh;
pub use shader_data::with_shader_data;
pub use shape::{Shape, ShapeKey};
use texels::Texels;

use crate::simplify::Quality;

/// Each treatment of holes is tried once gaps make up this share of a level. Only a lattice is blended, since engines
/// do not sort a mesh's faces.
const LEAST_GAP_SHARES: [(Holes, f32); 3] = [(Holes::Filled, 0.0), (Holes::CutOut, 0.06), (Holes::Blended, 0.33)];

/// One way to bake a level. A baker lists them from the cheapest to draw, and only renders can tell which is best.
pub struct Variant {
    pub asset: Asset,
    /// The size on screen at which a texel is a pixel.
    pub sharp_px: f64,
}

/// Bakes the source's look onto `reduced`, a level of `shape`. `bvh` is built over the source's rest pose.
///
/// Returns the level and, if it spans enough gaps in the source, variants with holes there.
pub fn bake(
    (mesh, bvh): (&OriginalMesh, &Bvh),
    shape: &Shape,
    reduced: &Asset,
    options: BakerOptions,
    task: &Task,
) -> Result<Vec<Variant>, RebakeError> {
    if layout::baked_placements(reduced).next().is_none() {
        return Err(invalid!("it has no surface to bake onto").into());
    }
    let original = Original::new(mesh, bvh, shape, options.adds_occlusion);
    let level_bvh = Bvh::new(reduced.surface(reduced.largest_pose()));
    // No swatches if a texture size is set, since an artist may paint on the level, or with a lightmap, which needs
    // room for every face.
    let may_have_swatches = options.texture_px.is_none() && !mesh.has_second_uvs();
    let mut layout = Layout::new(mesh.bounds, shape, reduced, &level_bvh, options, may_have_swatches, task)?;
    let texels = Texels::new(&original, (reduced, &level_bvh), &mut layout, options, task)?;
    let gap_share = if options.quality == Quality::Final { texels.gap_share() } else { 0.0 };
    let variants = LEAST_GAP_SHARES.into_iter().filter(|&(_, least)| gap_share.max(0.0) >= least);
    let variant = |(holes, _)| {
        let asset = apply_materials(mesh, reduced, &layout, &texels, holes, options)?;
        Ok(Variant { asset, sharp_px: layout.sharp_px })
    };
    variants.map(variant).collect()
}
