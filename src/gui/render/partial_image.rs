//! A picture that is being drawn, perhaps over several frames.

use three_d::{
    ClearState, Context, CoreError, DepthTexture2D, Interpolation, RenderTarget, RenderTargetMultisample, Texture2D,
    Viewport, Wrapping, f24,
};

use super::View;
use super::passes::RenderPasses;

const SAMPLES: u32 = 4;
/// The smallest slice, in triangles. A view with no more is drawn at once, however many views share the frame.
const MIN_SLICE: usize = 200_000;

enum Framebuffer {
    Multisampled(RenderTargetMultisample<[u8; 4], f24>),
    Plain(DepthTexture2D),
}

pub(crate) struct PartialImage {
    view: View,
    texture: Texture2D,
    framebuffer: Framebuffer,
    /// How many of the view's triangles have been drawn.
    done: usize,
}

impl PartialImage {
    pub(crate) fn new(context: &Context, view: View, [width, height]: [u32; 2]) -> Self {
        let filter = Interpolation::Nearest;
        let wrap = Wrapping::ClampToEdge;
        let texture = Texture2D::new_empty::<[u8; 4]>(context, width, height, filter, filter, None, wrap, wrap);
        let framebuffer = if view.antialias {
            Framebuffer::Multisampled(RenderTargetMultisample::new(context, width, height, SAMPLES))
        } else {
            Framebuffer::Plain(DepthTexture2D::new::<f24>(context, width, height, wrap, wrap))
        };
        Self { view, texture, framebuffer, done: 0 }
    }

    pub(crate) fn view(&self) -> &View {
        &self.view
    }

    /// Draws the next slice of triangles. Returns whether the picture is complete.
    pub(crate) fn advance(&mut self, passes: &mut RenderPasses, triangles: usize) -> Result<bool, CoreError> {
        let area = Viewport::new_at_origo(self.texture.width(), self.texture.height());
        let slice = self.done..self.done + triangles.max(MIN_SLICE);
        let clear = if self.done == 0 { ClearState::default() } else { ClearState::none() };
        let mut total = 0;
        let draw = || passes.draw(&self.view, area, slice.clone()).map(|all| total = all);
        match &self.framebuffer {
            Framebuffer::Multisampled(target) => _ = target.clear(clear).write(draw)?,
            Framebuffer::Plain(depth) => {
                _ = RenderTarget::new(self.texture.as_color_target(None), depth.as_depth_target())
                    .clear(clear)
                    .write(draw)?
            }
        }
        self.done = slice.end;
        Ok(self.done >= total)
    }

    /// The picture, as far as it has been drawn.
    pub(crate) fn picture(&self) -> &Texture2D {
        if let Framebuffer::Multisampled(target) = &self.framebuffer {
            target.resolve_color_to(&self.texture.as_color_target(None));
        }
        &self.texture
    }

    pub(crate) fn finish(self) -> (Texture2D, View) {
        self.picture();
        (self.texture, self.view)
    }
}
