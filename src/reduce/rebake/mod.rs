//! Levels with a new UV atlas and one material, into which the source's look is baked.
//!
//! The geometry is a [`Shape`]: the source with no seams, or a shell round it. It is reduced and unwrapped, and each
//! texel then looks at the source. After Cohen, Olano and Manocha, "Appearance-preserving simplification" (1998).

mod atlas;
mod cards;
mod class;
mod dress;
mod gutters;
mod layout;
mod occlusion;
mod options;
mod original;
mod shader_data;
mod shape;
mod shell;
mod texels;

pub use cards::{CloudSource, CloudSubject, LARGEST_WITH_CHIPS_PX, bake_cards};
use dress::{Holes, dressed};
use layout::Layout;
pub use layout::texture_px_for;
use lodscope_asset::Asset;
use lodscope_base::cancel::Task;
use lodscope_base::error::invalid;
use lodscope_base::geometry::Bvh;
pub use options::{BakerOptions, RebakeError};
use original::Original;
pub use original::OriginalMesh;
pub use shader_data::with_shader_data;
pub use shape::{Shape, ShapeKey};
use texels::Texels;

use crate::simplify::Quality;

/// Each way is tried once gaps are this share of a level. Only a lattice is blended, since engines do not sort its faces.
const LEAST_GAP_SHARES: [(Holes, f32); 3] = [(Holes::Filled, 0.0), (Holes::CutOut, 0.06), (Holes::Blended, 0.33)];

/// `reduced` is a level of `shape`, and `bvh` is of the source's rest pose. Gives the level, and others with holes
/// wherever it spans gaps in the source, if there are any to speak of. Only pictures can say which is better.
/// With them comes the size on screen at which a texel is a pixel.
pub fn bake(
    (mesh, bvh): (&OriginalMesh, &Bvh),
    shape: &Shape,
    reduced: &Asset,
    options: BakerOptions,
    task: &Task,
) -> Result<(Vec<Asset>, f64), RebakeError> {
    if layout::baked_placements(reduced).next().is_none() {
        return Err(invalid!("it has no surface to bake onto").into());
    }
    let original = Original::new(mesh, bvh, shape, options.adds_occlusion);
    let level_bvh = Bvh::new(reduced.surface(reduced.largest_pose()));
    // A size is set for a level that an artist may paint on, and a lightmap needs room for every face.
    let may_have_swatches = options.texture_px.is_none() && !mesh.has_second_uvs();
    let mut layout = Layout::new(mesh.bounds, shape, reduced, &level_bvh, options, may_have_swatches, task)?;
    let texels = Texels::new(&original, (reduced, &level_bvh), &mut layout, options, task)?;
    let gap_share = if options.quality == Quality::Final { texels.gap_share() } else { 0.0 };
    let ways = LEAST_GAP_SHARES.into_iter().filter(|&(_, least)| gap_share.max(0.0) >= least);
    let ways =
        ways.map(|(holes, _)| dressed(mesh, reduced, &layout, &texels, holes, options)).collect::<Result<_, _>>()?;
    Ok((ways, layout.sharp_px))
}
