//! A level's textures and vertices as a platform's build holds them.

use std::convert::Infallible;

use lodscope_asset::shipped_images::{ImageUse, image_uses, shipped, with_images};
use lodscope_asset::{Asset, AssetBuilder, Image, glossiness};
use lodscope_base::cancel::Task;
use lodscope_formats::quantised;
use rayon::prelude::*;

use super::error::BakeError;
use super::recent::Recent;
use crate::settings::Caps;

const IMAGES_KEPT: usize = 512;

/// Converts levels for a platform. It caches converted images, since a chain's levels share most of them and
/// compressing is slow.
pub(super) struct Shipping(Recent<([u8; 32], ImageUse, Caps), Option<Image>>);

impl Default for Shipping {
    fn default() -> Self {
        Self(Recent::new(IMAGES_KEPT))
    }
}

impl Shipping {
    fn image(&self, image: &Image, usage: ImageUse, caps: Caps) -> Option<Image> {
        let key = (*image.key()?.as_bytes(), usage, Caps { max_triangles: None, ..caps });
        let make = || Ok::<_, Infallible>(shipped(image, usage, caps.max_texture_px, caps.compress));
        let Ok(made) = self.0.get_or_make(&key, make);
        Option::clone(&made)
    }

    /// Applies `caps` to an asset's textures and vertices. For `longest_side`, see [`quantised`].
    pub(super) fn asset(
        &self,
        asset: &Asset,
        caps: Caps,
        longest_side: Option<f64>,
        task: &Task,
    ) -> Result<Asset, BakeError> {
        let mut asset = asset.clone();
        if caps.compress {
            // Convert glossiness and MTL maps first, or an export would convert them after compression.
            let mut builder = AssetBuilder::from(&glossiness::without(asset)?);
            builder.remove_mtl();
            asset = builder.finish()?;
        }
        let images = asset.scene().images.par_iter().zip(image_uses(&asset)).with_max_len(1);
        let replacements = images.map(|(image, usage)| task.check().map(|()| self.image(image, usage, caps)));
        let asset = with_images(&asset, &replacements.collect::<Result<Vec<_>, _>>()?)?;
        Ok(if caps.compress { quantised(&asset, longest_side)? } else { asset })
    }
}
