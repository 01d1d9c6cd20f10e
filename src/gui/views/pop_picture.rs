//! The pop view's pictures: made in the background, and put on the screen pixel for pixel.

use std::sync::{Arc, OnceLock};

use eframe::egui::{Color32, ColorImage, Context, Painter, Pos2, Rect, TextureHandle, TextureOptions, pos2, vec2};
use lodscope_base::cancel::once;
use lodscope_base::jobs::Derived;
use lodscope_document::DrawableLevel;
use lodscope_measure::pop::{Difference, Frame, Geomorph, PopCamera};
use lodscope_measure::{Renderable, pop};

use crate::canvas::wake;

/// A blend from the finer level (0) to the coarser (1).
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum TransitionBlend {
    Dither(f32),
    Geomorph(f32),
}

#[derive(Clone, PartialEq)]
pub(crate) struct PopRequest {
    /// The two levels, the finer first.
    pub pair: [DrawableLevel; 2],
    pub camera: PopCamera,
    pub blend: Option<TransitionBlend>,
}

/// A frame, and its copy on the GPU.
#[derive(Clone)]
pub(crate) struct PopImage {
    pub frame: Arc<Frame>,
    texture: TextureHandle,
}

impl PopImage {
    pub(super) fn new(ctx: &Context, frame: Frame) -> Self {
        let image = ColorImage::from_rgb(frame.size_px, frame.pixels.as_flattened());
        Self { texture: ctx.load_texture("pop", image, TextureOptions::NEAREST), frame: frame.into() }
    }

    /// Paints the image centred at `center`, with `scale` points to each pixel.
    pub(crate) fn paint(&self, painter: &Painter, center: Pos2, scale: f32) {
        let [width, height] = self.frame.size_px.map(|side| side as f32 * scale);
        painter.image(
            self.texture.id(),
            Rect::from_center_size(center, vec2(width, height)),
            Rect::from_min_max(Pos2::ZERO, pos2(1.0, 1.0)),
            Color32::WHITE,
        );
    }
}

#[derive(Clone)]
pub(crate) struct PopImages {
    pub pair: [PopImage; 2],
    pub blended: Option<PopImage>,
    pub is_current: bool,
}

#[derive(Clone)]
pub(crate) struct PopScore {
    pub difference: Arc<Difference>,
    pub map: PopImage,
    pub is_current: bool,
}

#[derive(Default)]
pub(crate) struct PopRenderer {
    images: Derived<PopRequest, PopImages>,
    scores: Derived<PopRequest, Option<PopScore>>,
    geomorph: Option<([DrawableLevel; 2], Arc<OnceLock<Geomorph>>)>,
}

impl PopRenderer {
    /// The newest pictures of these two levels.
    pub(crate) fn images(&mut self, ctx: &Context, request: &PopRequest) -> Option<PopImages> {
        self.geomorph.take_if(|(pair, _)| *pair != request.pair);
        let geomorph = self.geomorph.get_or_insert_with(|| (request.pair.clone(), Arc::default())).1.clone();
        let PopRequest { pair: [finer, coarser], camera, blend } = request.clone();
        let worker_ctx = ctx.clone();
        let work = move |_: &_| {
            let (first, second) = rayon::join(|| camera.draw(finer.subject()), || camera.draw(coarser.subject()));
            let blended = blend.map(|blend| match blend {
                TransitionBlend::Dither(share) => first.dithered(&second, share),
                TransitionBlend::Geomorph(share) => {
                    let draw_mesh = once(&geomorph, || Geomorph::new(&finer.draw_mesh, &coarser.draw_mesh))
                        .at(&finer.draw_mesh, share);
                    camera.draw(Renderable { draw_mesh: &draw_mesh, ..finer.subject() })
                }
            });
            let upload = |frame| PopImage::new(&worker_ctx, frame);
            PopImages { pair: [first, second].map(upload), blended: blended.map(upload), is_current: true }
        };
        let (of, images) = self.images.get(request.clone(), &wake(ctx), || work)?;
        Some(PopImages { is_current: of == request, ..images.clone() })
    }

    /// The newest score. FLIP is slower than drawing, so it waits while `is_moving`.
    pub(crate) fn score(&mut self, ctx: &Context, request: &PopRequest, is_moving: bool) -> Option<PopScore> {
        let plain = |request: &PopRequest| PopRequest { blend: None, ..request.clone() };
        let (of, images) = self.images.peek()?;
        let [finer, coarser] = images.pair.clone().map(|image| image.frame);
        let worker_ctx = ctx.clone();
        let work = move |_: &_| {
            let difference = pop::difference(&finer, &coarser)?;
            Some(PopScore {
                map: PopImage::new(&worker_ctx, difference.map.clone()),
                difference: difference.into(),
                is_current: true,
            })
        };
        let (of, score) =
            if is_moving { self.scores.peek()? } else { self.scores.get(plain(of), &wake(ctx), || work)? };
        Some(PopScore { is_current: *of == plain(request), ..score.clone()? })
    }
}
