//! Draws views with three-d. Knows nothing of the interface.
//!
//! Each view is drawn to its own texture, and again only when it changes, so a still view costs one copy however large
//! its mesh. A view too large for one frame is drawn a slice per frame, while its last complete picture stays on
//! screen.

mod cache;
mod meshes;
mod partial_image;
mod passes;
mod shaders;
mod view;

use std::sync::Arc;

use foldhash::HashMap;
pub(crate) use lodscope_base::jobs::Shared;
use partial_image::PartialImage;
use passes::RenderPasses;
use three_d::{Context, CoreError, RenderTarget, ScissorBox, Texture2D};
pub(crate) use view::{Backdrop, DrawInstance, GroundGrid, View, Wind, disc};
pub use view::{DrawItem, DrawStyle};

/// The triangles drawn per frame, shared among the views that take several frames.
const GPU_SLICE: usize = 40_000_000;
const SOFTWARE_SLICE: usize = 500_000;
/// A target that goes unused for this many paints is dropped, since its view is no longer shown.
const IDLE_PAINTS: u64 = 64;

/// Where on the screen a view goes, in pixels from the bottom left.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ScreenRect {
    pub area: three_d::Viewport,
    pub clip: ScissorBox,
    pub screen_px: [u32; 2],
}

#[derive(Default)]
struct ViewTarget {
    /// The last complete picture, and the view that it shows.
    shown: Option<(Texture2D, View)>,
    partial_image: Option<PartialImage>,
    last_paint: u64,
}

pub(crate) struct Renderer {
    context: Context,
    passes: RenderPasses,
    targets: HashMap<u64, ViewTarget>,
    paints: u64,
    /// Whether GL runs in software, where antialiasing takes four times as long.
    is_software: bool,
}

impl Renderer {
    pub(crate) fn new(gl: Arc<three_d::context::Context>) -> Result<Self, CoreError> {
        let context = Context::from_gl_context(gl)?;
        let is_software =
            ["llvmpipe", "softpipe", "SwiftShader", "Basic Render"].iter().any(|name| driver(&context).contains(name));
        Ok(Self { passes: RenderPasses::new(&context)?, context, targets: HashMap::default(), paints: 0, is_software })
    }

    pub(crate) fn is_software(&self) -> bool {
        self.is_software
    }

    /// Draws a view. `id` tells it from the others on screen. Returns false if the view needs more frames to finish.
    pub(crate) fn paint(&mut self, id: u64, view: &View, place: ScreenRect) -> Result<bool, CoreError> {
        let size = [place.area.width, place.area.height];
        if size.contains(&0) {
            return Ok(true);
        }
        self.paints += 1;
        self.targets.retain(|_, target| target.last_paint + IDLE_PAINTS > self.paints);
        let ViewTarget { mut shown, mut partial_image, .. } = self.targets.remove(&id).unwrap_or_default();
        let is_current = |shown: &Option<(Texture2D, View)>| {
            shown
                .as_ref()
                .is_some_and(|(texture, drawn_view)| [texture.width(), texture.height()] == size && drawn_view == view)
        };
        // Finish an outdated picture that is under way, or a moving camera would never show anything. The exception is
        // an antialiased one in software, which is too slow.
        partial_image.take_if(|partial_image| {
            is_current(&shown) || (partial_image.view().antialias && partial_image.view() != view && self.is_software)
        });
        if !is_current(&shown) {
            let mut image =
                partial_image.take().unwrap_or_else(|| PartialImage::new(&self.context, view.clone(), size));
            let sharers = 1 + self.targets.values().filter(|target| target.partial_image.is_some()).count();
            if image.advance(&mut self.passes, if self.is_software { SOFTWARE_SLICE } else { GPU_SLICE } / sharers)? {
                shown = Some(image.finish())
            } else {
                partial_image = Some(image)
            }
        }
        let [width, height] = place.screen_px;
        if let Some(texture) =
            shown.as_ref().map(|shown| &shown.0).or_else(|| partial_image.as_ref().map(PartialImage::picture))
        {
            // Crop a picture with another aspect ratio, since stretching it would distort the mesh.
            let wide = (u64::from(texture.width()) * u64::from(size[1]) / u64::from(texture.height())) as u32;
            let area =
                three_d::Viewport { x: place.area.x + (size[0] as i32 - wide as i32) / 2, width: wide, ..place.area };
            RenderTarget::screen(&self.context, width, height)
                .write_partially(place.clip.intersection(place.area), || self.passes.copy(texture, area))?;
        }
        let is_finished = is_current(&shown);
        self.targets.insert(id, ViewTarget { shown, partial_image, last_paint: self.paints });
        Ok(is_finished)
    }
}

#[expect(unsafe_code, reason = "three-d has no call for the driver's name")]
fn driver(context: &Context) -> String {
    use three_d::context::{HasContext, RENDERER};
    // SAFETY: the context is current, and every GL version has this string.
    unsafe { context.get_parameter_string(RENDERER) }
}
