//! What becomes of a group's glass and water.

use lodscope_asset::{Alpha, Asset, AssetBuilder};
use lodscope_base::error::Invalid;

/// When glass is painted, panes more opaque than this become solid and the others are left out.
const LEAST_SOLID_GLASS: f32 = 0.25;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Glass {
    Painted,
    Kept,
}

/// Keeps only the blended primitives of an asset, or only the others.
pub(super) fn only(asset: &Asset, is_blended: bool) -> Result<Asset, Invalid> {
    let mut builder = AssetBuilder::from(asset);
    for mesh in &mut builder.meshes {
        mesh.primitives.retain(|primitive| {
            primitive.material().is_some_and(|material| asset.resolved_materials()[material].is_blended()) == is_blended
        });
    }
    builder.remove_unused_materials();
    builder.finish()
}

/// Makes blended materials opaque or cut-out, since a few windows are not worth a draw call.
pub(super) fn with_glass_painted(asset: &Asset) -> Result<Asset, Invalid> {
    let mut builder = AssetBuilder::from(asset);
    for (material, resolved) in
        builder.scene.materials.iter_mut().zip(asset.resolved_materials()).filter(|pair| pair.1.is_blended())
    {
        material.passthrough.take_extension("KHR_materials_transmission");
        let is_solid =
            resolved.base_color.w * resolved.glass_opacity() > LEAST_SOLID_GLASS && resolved.base_color_map.is_none();
        material.alpha = if is_solid { Alpha::Opaque } else { Alpha::Mask { cutoff: 0.5 } };
    }
    builder.finish()
}
