//! Plays or scrubs one animation, one morph target or the wind, on all levels at once.

use eframe::egui::Ui;
use lodscope_asset::{Asset, Semantic};
use lodscope_base::quantity::Unit;
use lodscope_document::PoseChoice;

use crate::command::{Command, Request};
use crate::render::Wind;
use crate::widgets::{Setting, choice, slot};

/// A morph target that plays goes to its full weight and back in this time.
const MORPH_CYCLE_S: f64 = 2.0;
const WIND_CYCLE_S: f64 = 4.0;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum Clip {
    #[default]
    Rest,
    Animation(usize),
    Morph(usize),
    Wind {
        color_set: usize,
        channel: usize,
    },
}

#[derive(Default)]
pub(crate) struct Playback {
    clip: Clip,
    /// A time in seconds, or a weight.
    place: f64,
    /// How fast `place` moves, while it plays.
    speed: Option<f64>,
}

fn clips(asset: &Asset) -> impl Iterator<Item = (Clip, String)> {
    let animations =
        asset.scene().animations.iter().enumerate().filter(|(_, animation)| animation.motions().next().is_some());
    let morphs = (0..asset.morph_target_count()).map(|target| (Clip::Morph(target), asset.morph_target_name(target)));
    // List COLOR_1 first: COLOR_0 tints the material, so it is less often a wind weight.
    let winds = [1, 0].into_iter().flat_map(|color_set: usize| {
        let primitives = asset.meshes().iter().flat_map(|mesh| &mesh.primitives);
        let width =
            primitives.filter_map(|primitive| Some(primitive.stream(&Semantic::Color(color_set as u32))?.width)).max();
        let wind =
            move |(channel, name)| (Clip::Wind { color_set, channel }, format!("Wind: COLOR_{color_set} {name}"));
        ["red", "green", "blue", "alpha"].into_iter().enumerate().take(width.unwrap_or(0)).map(wind)
    });
    animations
        .map(|(index, _)| (Clip::Animation(index), asset.scene().animation_name(index)))
        .chain(morphs)
        .chain(winds)
}

impl Playback {
    pub(crate) fn pose_choice(&self) -> PoseChoice {
        match self.clip {
            Clip::Rest | Clip::Wind { .. } => PoseChoice::Rest,
            Clip::Animation(index) => PoseChoice::Animation { index, time_s: self.place as f32 },
            Clip::Morph(target) => PoseChoice::Morph { target, weight: self.place as f32 },
        }
    }

    pub(crate) fn wind(&self, radius: f64) -> Option<Wind> {
        let Clip::Wind { color_set, channel } = self.clip else { return None };
        Some(Wind { color_set, channel, phase: (self.place / WIND_CYCLE_S) as f32, radius: radius as f32 })
    }

    pub(crate) fn is_playing(&self) -> bool {
        self.speed.is_some()
    }

    pub(crate) fn toggle(&mut self, asset: &Asset) {
        if self.clip == Clip::Rest {
            self.clip = clips(asset).next().map_or(Clip::Rest, |clip| clip.0);
        }
        self.speed = self.speed.xor(Some(1.0)).filter(|_| self.clip != Clip::Rest);
    }

    /// Shows nothing for an asset that does not move.
    pub(crate) fn toolbar(&mut self, ui: &mut Ui, asset: &Asset, requests: &mut Vec<Request>) {
        if clips(asset).next().is_none() {
            return;
        }
        ui.separator();
        let before = self.clip;
        let help =
            "An animation, a morph target, or wind that is weighted by a vertex colour, to show on all levels at once";
        choice(
            ui,
            "Pose",
            help,
            &mut self.clip,
            [(Clip::Rest, "Rest pose".to_owned())].into_iter().chain(clips(asset)),
        );
        if self.clip != before {
            (self.place, self.speed) = (f64::from(matches!(self.clip, Clip::Morph(_))), self.speed.map(f64::abs));
        }
        Command::Play.button(ui, self.is_playing(), requests);
        let (name, end, unit) = match self.clip {
            Clip::Rest => return self.speed = None,
            Clip::Animation(index) => {
                ("Time", f64::from(asset.scene().animations[index].duration_s()).max(0.01), Unit::Seconds)
            }
            Clip::Wind { .. } => ("Time", WIND_CYCLE_S, Unit::Seconds),
            Clip::Morph(_) => ("Morph weight", 1.0, Unit::Percent),
        };
        let before = self.place;
        let setting =
            Setting { name, help: "Drag to scrub", span: 0.0..=end, limits: 0.0..=end, logarithmic: false, unit };
        slot(ui, 190.0, |ui| setting.controls_before(ui, &mut self.place, 0));
        if self.place != before && ui.input(|input| input.pointer.any_down()) {
            self.speed = None;
        }
        if let Some(speed) = self.speed.as_mut().filter(|_| ui.is_enabled()) {
            let step = f64::from(ui.input(|input| input.stable_dt.min(0.25))) * *speed;
            if let Clip::Morph(_) = self.clip {
                self.place = (self.place + step * 2.0 / MORPH_CYCLE_S).clamp(0.0, 1.0);
                *speed = if self.place == 1.0 {
                    -1.0
                } else if self.place == 0.0 {
                    1.0
                } else {
                    *speed
                };
            } else {
                self.place = (self.place + step) % end;
            }
            ui.ctx().request_repaint();
        }
    }
}
