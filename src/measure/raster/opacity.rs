//! Where a batch is cut away, and how much it lets through.

use lodscope_asset::draw_mesh::{DrawBatch, MaterialSet};
use lodscope_asset::{Alpha, ResolvedMaterial};

use super::Fragment;
use super::footprint::Footprint;
use super::texture::BoundMap;

/// A batch's alpha, with its image looked up.
pub struct Opacity<'a> {
    batch: &'a DrawBatch,
    material: &'a ResolvedMaterial,
    /// The colour map, unless the material is opaque.
    map: Option<BoundMap<'a>>,
}

impl<'a> Opacity<'a> {
    #[inline]
    pub fn new(batch: &'a DrawBatch, materials: &'a MaterialSet) -> Self {
        let material = materials.material(batch.material);
        let map = material.base_color_map.filter(|_| material.alpha != Alpha::Opaque);
        Self { batch, material, map: BoundMap::new(map, batch.uv_sets(), materials) }
    }

    #[inline(always)]
    pub(crate) fn is_solid(&self, fragment: &Fragment) -> bool {
        match self.material.alpha {
            Alpha::Opaque => true,
            Alpha::Mask { cutoff } => {
                self.alpha(fragment, fragment.cut_area_px) >= cutoff * self.material.base_color.w.recip()
            }
            // Glass covers what is behind it however clear it is, and a leaf only where its texture has it.
            Alpha::Blend => self.alpha(fragment, f32::INFINITY) >= 0.5,
        }
    }

    /// The share of what lies behind a fragment that it hides.
    #[inline(always)]
    pub fn at(&self, fragment: &Fragment) -> f32 {
        let alpha = match self.material.alpha {
            Alpha::Blend => self.material.base_color.w * self.alpha(fragment, f32::INFINITY),
            _ => f32::from(self.is_solid(fragment)),
        };
        (alpha * self.material.glass_opacity()).clamp(0.0, 1.0)
    }

    /// The alpha of the vertex colours times that of the map. `area_px` is twice the face's area in the picture.
    #[inline(always)]
    fn alpha(&self, fragment: &Fragment, area_px: f32) -> f32 {
        let painted = fragment.blend(&self.batch.colors).map_or(1.0, |color| color.w);
        let Some(map) = &self.map else { return painted };
        painted * map.texel(map.place(fragment.face, fragment.weights, Footprint::of_area(area_px))).w
    }
}
