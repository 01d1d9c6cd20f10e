//! The gain and the cost of the last slider held, compared with the same chain with that slider off.

use std::sync::Arc;

use eframe::egui::{Label, RichText, Ui};
use lodscope_bake::BakeError;
use lodscope_bake::settings::BakeSettings;
use lodscope_base::cancel::Task;
use lodscope_base::human::{change, whole_percent};
use lodscope_base::jobs::{Derived, Job};
use lodscope_document::{BakeState, ChainFeatures, Document, DrawableChain, DrawableLevel, Feature};
use lodscope_reduce::simplify::Quality;

use crate::canvas::wake;
use crate::theme::colors;
use crate::widgets::Grip;

const FEATURE_ANGLE_OFF_DEG: f64 = 180.0;
const SEAM_PENALTY_OFF: f64 = 1.0;
const HELP: &str = "An edge counts as kept if a level has it within half a pixel, where that level takes over. The share is by \
                    length, and a mean over the levels. The triangles are a mean over distance. Both are compared with the \
                    same chain with this slider off, once Final is done.";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Slider {
    FeatureAngle,
    SeamPenalty,
    Hysteresis,
}

impl Slider {
    fn feature(self, settings: &BakeSettings) -> Option<Feature> {
        match self {
            Self::FeatureAngle => Some(Feature::Creases { angle_deg: settings.feature_angle_deg }),
            Self::SeamPenalty => Some(Feature::Seams),
            Self::Hysteresis => None,
        }
    }

    fn turned_off(self, settings: BakeSettings) -> BakeSettings {
        match self {
            Self::FeatureAngle => BakeSettings { feature_angle_deg: FEATURE_ANGLE_OFF_DEG, ..settings },
            Self::SeamPenalty => BakeSettings { seam_penalty: SEAM_PENALTY_OFF, ..settings },
            Self::Hysteresis => settings,
        }
    }
}

/// The creases or seams to draw on the levels.
#[derive(Clone, Copy)]
pub(crate) struct HeldFeatures<'a> {
    pub feature: Feature,
    /// None until the first search has finished.
    pub found: Option<&'a ChainFeatures>,
}

/// The features of one chain, which are found in the background.
#[derive(Default)]
struct FeatureSearch(Derived<(Feature, Vec<DrawableLevel>, Quality), Option<Arc<ChainFeatures>>>);

impl FeatureSearch {
    /// The newest features of that kind, and whether they were found for exactly this chain and feature.
    fn get(
        &mut self,
        ui: &Ui,
        document: &Document,
        baked: &DrawableChain,
        feature: Feature,
    ) -> Option<(Arc<ChainFeatures>, bool)> {
        let start = || {
            let (source, baked, bake) = (document.source.clone(), baked.clone(), document.bake_settings());
            move |task: &Task| {
                let occluders = bake.options(source.asset(), &Default::default()).occluders;
                ChainFeatures::new(&source, &baked, feature, &occluders, task).ok().map(Arc::new)
            }
        };
        let key = (feature, baked.drawn.clone(), baked.chain.quality);
        let (of, found) = self.0.get(key.clone(), &wake(ui.ctx()), start)?;
        Some((found.clone()?, *of == key)).filter(|_| of.0.kind() == feature.kind())
    }
}

/// The slider that was last held, for as long as no other setting changes.
struct LastHeld {
    slider: Slider,
    /// The settings with the slider off. `off_chain` is the chain that they give.
    off: BakeSettings,
    off_bake: Option<Job<Result<DrawableChain, BakeError>>>,
    /// The inner value is None if that bake has failed.
    off_chain: Option<Option<DrawableChain>>,
    off_features: FeatureSearch,
    features: FeatureSearch,
    found: Option<Arc<ChainFeatures>>,
    /// The slider is held, or the pointer has stayed on it since.
    is_active: bool,
}

#[derive(Default)]
pub(crate) struct SliderEffect(Option<LastHeld>);

impl SliderEffect {
    pub(crate) fn held_features(&self, document: &Document) -> Option<HeldFeatures<'_>> {
        let last_held = self.0.as_ref().filter(|last_held| last_held.is_active)?;
        Some(HeldFeatures {
            feature: last_held.slider.feature(&document.tuning().bake)?,
            found: last_held.found.as_deref(),
        })
    }

    pub(super) fn show(&mut self, ui: &mut Ui, document: &Document, grips: [(Slider, Grip); 3]) {
        let held = grips.iter().find(|(_, grip)| *grip == Grip::Held).map(|&(slider, _)| slider);
        self.0.take_if(|last_held| {
            held.is_some_and(|slider| slider != last_held.slider)
                || last_held.off != last_held.slider.turned_off(document.bake_settings())
        });
        if let Some(slider) = held {
            self.0.get_or_insert_with(|| LastHeld::new(slider, document));
        }
        let text = match &mut self.0 {
            Some(last_held) => {
                let is_hovered = grips.contains(&(last_held.slider, Grip::Hovered));
                last_held.is_active = held.is_some() || (last_held.is_active && is_hovered);
                RichText::new(last_held.line(ui, document)).color(colors(ui).strong)
            }
            None => RichText::new("Hold a slider to see what it keeps and what it costs.").weak(),
        };
        let line = ui.add(Label::new(text.small()).truncate());
        if self.0.as_ref().is_some_and(|last_held| last_held.slider != Slider::Hysteresis) {
            line.on_hover_text(HELP);
        }
    }
}

fn mean_triangles(document: &Document, baked: &DrawableChain) -> Option<f64> {
    Some(document.shown(baked, &document.selector(baked)?).mean_counts(&document.source)[0])
}

fn hysteresis_line(document: &Document) -> Option<String> {
    let baked = document.baking.measured();
    let selector = document.selector(baked)?;
    let first = selector.switches().iter().find(|switch| switch.refine_distance > 0.0)?;
    let counts = document.shown(baked, &selector).counts(&document.source);
    let triangles = |level: usize| counts[level].triangles as f64;
    // An object that moves away has, at each distance, the level of one that is nearer by the band.
    let lagging = selector.typical_distances().map(|distance| distance / (1.0 + selector.tolerance().hysteresis));
    let ratio = selector.mean_cost_between(lagging, triangles) / selector.mean_cost(triangles);
    Some(match first.coarsen_distance - first.refine_distance {
        0.0 => "The least sway flickers at a switch.".to_owned(),
        band => format!("No flicker in a {} sway, up to {}", document.length(band), change(ratio, "triangles")),
    })
}

impl LastHeld {
    fn new(slider: Slider, document: &Document) -> Self {
        Self {
            slider,
            off: slider.turned_off(document.bake_settings()),
            off_bake: None,
            off_chain: None,
            off_features: FeatureSearch::default(),
            features: FeatureSearch::default(),
            found: None,
            is_active: true,
        }
    }

    /// Runs the comparison bake. It is cancelled while the user's bake runs, and then resumes from the cache.
    fn bake_off(&mut self, ui: &Ui, document: &Document, may_run: bool) {
        if let Some(outcome) = self.off_bake.as_ref().and_then(Job::poll) {
            self.off_chain = Some(outcome.ok().and_then(Result::ok));
        }
        if !may_run || self.off_chain.is_some() {
            self.off_bake = None;
        } else if self.off_bake.is_none() {
            let (source, settings, known) =
                (document.source.clone(), self.off.clone(), document.baking.latest().clone());
            self.off_bake = Some(Job::spawn(&wake(ui.ctx()), move |task| {
                let chain = lodscope_bake::bake(&source, &settings, Quality::Final, task)?;
                Ok(known.followed_by(&source, settings, chain))
            }));
        }
    }

    fn line(&mut self, ui: &Ui, document: &Document) -> String {
        let Some(feature) = self.slider.feature(&document.tuning().bake) else {
            return hysteresis_line(document).unwrap_or_else(|| "There is no switch to steady.".to_owned());
        };
        let baked = document.baking.latest();
        let edges = if feature == Feature::Seams { "seams" } else { "creases" };
        let found = self.features.get(ui, document, baked, feature);
        self.found = found.as_ref().map(|(found, _)| found.clone());
        let Some((found, is_current)) = found else { return format!("Finding the {edges}…") };
        let is_final = baked.chain.quality == Quality::Final && !document.is_out_of_date(baked);
        let is_off = self.off == document.bake_settings();
        let may_bake = is_final && is_current && !is_off && document.baking.state() == BakeState::Idle;
        self.bake_off(ui, document, may_bake && found.kept_share().is_some());
        let Some(share) = found.kept_share().map(whole_percent) else {
            return match feature {
                _ if !found.levels.is_empty() => "The slider affects none of these levels.".to_owned(),
                Feature::Seams => "This asset has no seams, so the slider changes nothing.".to_owned(),
                Feature::Creases { .. } => "No edge is this sharp, so there is no crease to keep.".to_owned(),
            };
        };
        if !is_final || !is_current {
            return format!("About {share} of {edges} kept in Preview…");
        }
        let kept = format!("{share} of {edges} kept");
        let Some(Some(off_chain)) = self.off_chain.as_ref().filter(|_| !is_off) else {
            return if is_off || self.off_chain.is_some() { kept } else { format!("{kept}. Measuring the cost…") };
        };
        let cost = mean_triangles(document, baked).zip(mean_triangles(document, off_chain));
        let cost = cost.map(|(now, off)| format!(", {}", change(now / off, "triangles"))).unwrap_or_default();
        let off_found = self.off_features.get(ui, document, off_chain, feature).filter(|found| found.1);
        let off_share = off_found.and_then(|(found, _)| found.kept_share());
        format!(
            "{kept}{}{cost}",
            off_share.map(|share| format!(" ({} if off)", whole_percent(share))).unwrap_or_default()
        )
    }
}
