//! Draws views with three-d. Knows nothing of the interface.
//!
//! Each view is drawn to a texture of its own, and drawn again only when it changes, so a still view costs one copy
//! however large its mesh.

mod cache;
mod meshes;
mod passes;
mod shaders;
mod view;

use std::sync::Arc;

use foldhash::HashMap;
use passes::Passes;
use three_d::{
    ClearState, Context, CoreError, DepthTexture2D, Interpolation, RenderTarget, RenderTargetMultisample, ScissorBox,
    Texture2D, Wrapping, f24,
};
pub use view::{Backdrop, Ground, Instance, Item, Look, View, Wind, disc};

pub use crate::jobs::Shared;

const SAMPLES: u32 = 4;
/// A target that has sat out this many paints belongs to a view that is no longer shown.
const IDLE_PAINTS: u64 = 64;

/// Where on the screen a view goes, in pixels from the bottom left.
#[derive(Debug, Clone, Copy)]
pub struct Place {
    pub area: three_d::Viewport,
    pub clip: ScissorBox,
    pub screen_px: [u32; 2],
}

struct Target {
    texture: Texture2D,
    shows: View,
    last_paint: u64,
}

pub struct Renderer {
    context: Context,
    passes: Passes,
    targets: HashMap<u64, Target>,
    paints: u64,
    /// Software GL takes four times as long to draw smooth edges.
    is_software: bool,
}

impl Renderer {
    pub fn new(gl: Arc<three_d::context::Context>) -> Result<Self, CoreError> {
        let context = Context::from_gl_context(gl)?;
        let is_software =
            ["llvmpipe", "softpipe", "SwiftShader", "Basic Render"].iter().any(|name| driver(&context).contains(name));
        Ok(Self { passes: Passes::new(&context)?, context, targets: HashMap::default(), paints: 0, is_software })
    }

    pub fn is_software(&self) -> bool {
        self.is_software
    }

    /// `id` tells this view from the others on screen.
    pub fn paint(&mut self, id: u64, view: &View, place: Place) -> Result<(), CoreError> {
        let size = [place.area.width, place.area.height];
        if size.contains(&0) {
            return Ok(());
        }
        self.paints += 1;
        self.targets.retain(|_, target| target.last_paint + IDLE_PAINTS > self.paints);
        let kept = self.targets.remove(&id).filter(|target| [target.texture.width(), target.texture.height()] == size);
        let (texture, is_current) = match kept {
            Some(Target { texture, shows, .. }) => (texture, shows == *view),
            None => (self.texture(size), false),
        };
        if !is_current {
            self.draw(view, &texture)?;
        }
        let [width, height] = place.screen_px;
        RenderTarget::screen(&self.context, width, height)
            .write_partially(place.clip, || self.passes.copy(&texture, place.area))?;
        self.targets.insert(id, Target { texture, shows: view.clone(), last_paint: self.paints });
        Ok(())
    }

    fn texture(&self, [width, height]: [u32; 2]) -> Texture2D {
        let (filter, wrap) = (Interpolation::Nearest, Wrapping::ClampToEdge);
        Texture2D::new_empty::<[u8; 4]>(&self.context, width, height, filter, filter, None, wrap, wrap)
    }

    fn draw(&mut self, view: &View, texture: &Texture2D) -> Result<(), CoreError> {
        let (width, height) = (texture.width(), texture.height());
        let area = three_d::Viewport::new_at_origo(width, height);
        if view.antialias {
            let target = RenderTargetMultisample::<[u8; 4], f24>::new(&self.context, width, height, SAMPLES);
            target.clear(ClearState::default()).write(|| self.passes.draw(view, area))?;
            target.resolve_color_to(&texture.as_color_target(None));
        } else {
            let depth =
                DepthTexture2D::new::<f24>(&self.context, width, height, Wrapping::ClampToEdge, Wrapping::ClampToEdge);
            let target = RenderTarget::new(texture.as_color_target(None), depth.as_depth_target());
            target.clear(ClearState::default()).write(|| self.passes.draw(view, area))?;
        }
        Ok(())
    }
}

#[expect(unsafe_code, reason = "three-d has no call for the driver's name")]
fn driver(context: &Context) -> String {
    use three_d::context::{HasContext, RENDERER};
    // SAFETY: the context is current, and every GL version has this string.
    unsafe { context.get_parameter_string(RENDERER) }
}
