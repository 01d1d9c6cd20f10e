//! The pictures of the rows that are in view, drawn in the background.

use std::path::PathBuf;

use eframe::egui::{ColorImage, Context, TextureHandle, TextureOptions};
use foldhash::HashMap;
use lodscope_base::jobs::Job;
use lodscope_measure::pop::Frame;
use lodscope_scene::audit::{AuditRow, thumbnail};

use crate::canvas::wake;

/// A thumbnail takes 16 kB. Past this many the cache is cleared, and the visible ones are drawn again.
const MAX_CACHED: usize = 2000;
/// The most thumbnails drawn at once. It is low so that the rows where a scroll stops are drawn soon.
const MAX_RUNNING: usize = 2;

#[derive(Default)]
pub(super) struct Thumbnails {
    /// The thumbnails, by their rows' picture keys. None for one that cannot be drawn.
    known: HashMap<String, Option<TextureHandle>>,
    running: Vec<(String, Job<Option<Frame>>)>,
}

impl Thumbnails {
    pub(super) fn is_busy(&self) -> bool {
        !self.running.is_empty()
    }

    /// Collects the finished thumbnails. Call it once a frame, before [`Self::get`].
    pub(super) fn take_in(&mut self, ctx: &Context) {
        if self.known.len() > MAX_CACHED {
            self.known.clear();
        }
        self.running.retain(|(key, job)| {
            let Some(outcome) = job.poll() else { return true };
            let image =
                outcome.ok().flatten().map(|frame| ColorImage::from_rgb(frame.size_px, frame.pixels.as_flattened()));
            self.known
                .insert(key.clone(), image.map(|image| ctx.load_texture("thumbnail", image, TextureOptions::LINEAR)));
            false
        });
    }

    /// A row's thumbnail. Starts drawing it if need be, and returns None until it is ready.
    pub(super) fn get(&mut self, ctx: &Context, row: &AuditRow) -> Option<&TextureHandle> {
        let key = &row.picture_key;
        let is_due =
            !key.is_empty() && !self.known.contains_key(key) && self.running.iter().all(|(other, _)| other != key);
        if is_due && self.running.len() < MAX_RUNNING {
            let path = PathBuf::clone(&row.path);
            self.running.push((key.clone(), Job::spawn(&wake(ctx), move |_| thumbnail(&path))));
        }
        self.known.get(key)?.as_ref()
    }
}
