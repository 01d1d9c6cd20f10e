//! Which switch the pop view shows, and from how far.

use eframe::egui::{RichText, Ui};
use lodscope_base::human::{number, percent};
use lodscope_base::quantity::Unit;
use lodscope_document::Document;
use lodscope_measure::select::Selector;

use crate::theme::colors;
use crate::widgets::{Icon, Setting, choice, icon_button, slot};

const LIKELY_ROOM_PX: f64 = 420.0;
/// The nearest distance, in bounding radii. Any nearer, the eye could be inside the asset.
const NEAREST: f64 = 1.05;

#[derive(Default)]
pub(crate) struct Viewpoint {
    /// The switch's coarser level. None picks the first switch at which the asset is likely to fit the view.
    pub level: Option<usize>,
    /// The eye's distance. None follows the switch distance.
    pub distance: Option<f64>,
}

impl Viewpoint {
    /// The selector and the switch's coarser level. None until there is a switch to show.
    pub(crate) fn selector(&self, document: &Document) -> Option<(Selector, usize)> {
        let chain = &document.baking.measured().chain;
        let selector = document.selector(document.baking.measured())?;
        let fits =
            |level: &usize| selector.switches()[*level].screen_coverage * selector.lens().height_px <= LIKELY_ROOM_PX;
        let level = self.level.or((1..=chain.entries.len()).find(fits)).unwrap_or(usize::MAX).min(chain.entries.len());
        (level > 0).then_some((selector, level))
    }

    pub(crate) fn distance(&self, document: &Document) -> Option<f64> {
        let (selector, level) = self.selector(document)?;
        Some(self.distance.unwrap_or(selector.switches()[level].refine_distance).max(selector.radius() * NEAREST))
    }

    /// A drag that has just begun takes hold of the nearest switch.
    pub(crate) fn scrub(&mut self, document: &Document, distance: f64, has_begun: bool) {
        self.distance = Some(distance);
        if let Some(selector) = document.selector(document.baking.measured()).filter(|_| has_begun) {
            let gap = |level: &usize| (selector.switches()[*level].refine_distance / distance).ln().abs();
            self.level = (1..selector.switches().len()).min_by(|a, b| gap(a).total_cmp(&gap(b)));
        }
    }

    /// Returns whether another switch has been chosen.
    pub(crate) fn menus(&mut self, ui: &mut Ui, document: &Document) -> bool {
        let last = document.baking.measured().chain.entries.len().max(1);
        let shown = self.selector(document).map_or(1, |(_, level)| level);
        let mut level = shown;
        choice(
            ui,
            "Switch",
            "The two levels to compare",
            &mut level,
            (1..=last).map(|level| (level, format!("LOD {} to {level}", level - 1))),
        );
        if level != shown {
            self.level = Some(level);
        }
        level != shown
    }

    /// Returns whether the distance has been changed.
    pub(crate) fn bar(
        &mut self,
        ui: &mut Ui,
        document: &Document,
        selector: &Selector,
        level: usize,
        distance: f64,
    ) -> bool {
        let before = self.distance;
        let metres = document.tuning().units.metres_per_unit;
        let [nearest, at_switch, now] =
            [selector.radius() * NEAREST, selector.switches()[level].refine_distance, distance]
                .map(|length| length * metres);
        let setting = Setting {
            name: "Distance",
            help: "From the eye to the asset's centre. It starts at the nearest that the coarser level is ever shown. You can drag on the plot too",
            span: nearest.max(at_switch / 3.0)..=at_switch.max(nearest) * 3.0,
            limits: nearest..=nearest.max(at_switch) * 1000.0,
            logarithmic: true,
            unit: Unit::Metres,
        };
        ui.horizontal(|ui| {
            let mut shown = now;
            ui.label(setting.name);
            slot(ui, (ui.available_width() * 0.45).min(380.0), |ui| setting.controls_before(ui, &mut shown, 0));
            if shown != now {
                self.scrub(document, shown / metres, false);
            }
            if icon_button(ui, Icon::Reset, "Back to the switch", self.distance.is_some()).clicked() {
                self.distance = None;
            }
            // At the switch itself, the table has these figures.
            if self.distance.is_none() {
                return;
            }
            let error_px = selector.error_px(level, distance);
            let lens = selector.lens();
            let size = lens.coverage(selector.radius(), distance);
            ui.weak(format!("{} px across · {} of the screen ·", number(size * lens.height_px), percent(size)));
            let text = RichText::new(format!("error {} px", number(error_px)));
            ui.label(if error_px > selector.tolerance().error_px * 1.005 {
                text.color(colors(ui).warning)
            } else {
                text.weak()
            });
        });
        self.distance != before
    }
}
