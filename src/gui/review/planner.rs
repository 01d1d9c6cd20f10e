//! The scene's budget, what spends it, and the tolerance that would fit it.

use std::sync::Arc;

use eframe::egui::{Button, TextStyle, Ui};
use lodscope_bake::settings::Platform;
use lodscope_base::cancel::Task;
use lodscope_base::human::{bytes, count, number, percent, rounded};
use lodscope_base::jobs::{Derived, Shared};
use lodscope_scene::budget::{Fit, tolerance_within};
use lodscope_scene::{FrameStats, Moment, Review, Scene};

use crate::canvas::wake;
use crate::widgets::{cell, count_box, figure, fitted_name, heading, progress_bar};

const ASSETS_LISTED: usize = 12;

/// Each prop's cost in the current peak frame, and the tolerance that fits the budget, if there is a budget.
type BudgetPlan = (Vec<(usize, u64, Moment)>, Option<Fit>);

#[derive(Default)]
pub(crate) struct Planner {
    plans: Derived<(Shared<Review>, usize), BudgetPlan>,
    is_busy: bool,
}

fn limit(ui: &mut Ui, name: &str, limit: &mut Option<u64>, peak: u64) {
    ui.horizontal(|ui| {
        let mut is_set = limit.is_some();
        let mut value = limit.unwrap_or(rounded(peak as f64).max(1.0) as u64);
        cell(ui, |ui| {
            ui.checkbox(&mut is_set, name)
                .on_hover_text("The most in the main view of any one frame, after frustum culling")
        });
        ui.add_enabled_ui(is_set, |ui| {
            count_box(ui, &format!("Most {}", name.to_lowercase()), "", &mut value, 1..=1_000_000_000_000)
        });
        ui.weak(format!("peak {}", count(peak as usize)));
        *limit = is_set.then_some(value);
    });
}

impl Planner {
    pub(crate) fn is_busy(&self) -> bool {
        self.is_busy
    }

    /// Draws the panel. Returns the moment that the user asks to jump to.
    pub(crate) fn show(
        &mut self,
        ui: &mut Ui,
        review: &Arc<Review>,
        run: Option<usize>,
        scene: &mut Scene,
    ) -> Option<Moment> {
        let peak = |of: fn(&FrameStats) -> u64| run.map_or((0, 0), |run| review.runs[run].peak(of));
        let (frame, triangles) = peak(FrameStats::all_triangles);
        limit(ui, "Triangles", &mut scene.budget.triangles, triangles);
        limit(ui, "Draw calls", &mut scene.budget.draw_calls, peak(|frame| frame.draw_calls).1);
        let [of_assets, of_groups] = review.setup.texture_bytes();
        ui.horizontal(|ui| {
            let budget = &mut scene.budget.texture_bytes;
            let before = budget.unwrap_or(of_assets + of_groups).div_ceil(1_000_000).max(1);
            let (mut is_set, mut megabytes) = (budget.is_some(), before);
            cell(ui, |ui| {
                ui.checkbox(&mut is_set, "Textures")
                    .on_hover_text("Of every level and every group, uncompressed and with mipmaps")
            });
            ui.add_enabled_ui(is_set, |ui| count_box(ui, "Most texture memory", "MB", &mut megabytes, 1..=1_000_000));
            ui.weak(format!("{}, {} in groups", bytes((of_assets + of_groups) as usize), bytes(of_groups as usize)));
            *budget = is_set.then(|| budget.filter(|_| megabytes == before).unwrap_or(megabytes * 1_000_000));
        });
        self.is_busy = false;
        let key = (Shared(review.clone()), run?);
        let setup = review.setup.clone();
        let (path, screen) = review.course(run?);
        let plan = move |task: &Task| {
            let screen = &setup.screens[screen];
            let path = &setup.scene.paths[path];
            (
                setup.costs(screen, path, frame),
                setup
                    .scene
                    .budget
                    .triangles
                    .and_then(|budget| tolerance_within(budget, &setup, screen, path, task).ok()),
            )
        };
        let Some((_, (costs, fit))) =
            self.plans.get(key.clone(), &wake(ui.ctx()), || plan).filter(|ready| ready.0 == key)
        else {
            self.is_busy = true;
            ui.weak("Planning…");
            return None;
        };
        if let Some(fit) = fit {
            heading(ui, &format!("Proposal for {}", review.names(key.1).join(" on ")));
            proposal(ui, fit, screen, review.setup.world.platform.as_ref(), scene);
        }
        heading(ui, "What costs most at the peak");
        let cost = |&(prop, prop_triangles, at): &(usize, u64, Moment)| {
            let share = prop_triangles as f64 / triangles.max(1) as f64;
            let row = |ui: &mut Ui| {
                let name_of = |prop: usize| Some(review.setup.props.get(prop)?.name());
                cell(ui, |ui| ui.label(fitted_name(ui, TextStyle::Body, prop, name_of)))
                    .on_hover_text(review.setup.props[prop].name());
                progress_bar(ui, share as f32, 70.0).on_hover_text(percent(share));
                figure(ui, 70.0, count(prop_triangles as usize));
                ui.small_button("Show")
                    .on_hover_text("Jump to the peak, and to this asset's costliest object")
                    .clicked()
                    .then_some(at)
            };
            ui.horizontal(row).inner
        };
        costs.iter().take(ASSETS_LISTED).map(cost).fold(None, Option::or)
    }
}

fn proposal(ui: &mut Ui, fit: &Fit, screen: usize, platform: Option<&Platform>, scene: &mut Scene) {
    let tolerance = number(fit.pixel_error);
    let peak = count(fit.peak_triangles as usize);
    if !fit.fits {
        ui.label(format!("No tolerance fits: even at {tolerance} px the peak is {peak} triangles. It needs coarser levels, a cull or fewer objects."));
        return;
    }
    ui.label(format!("The smallest tolerance that fits is {tolerance} px, with a peak of {peak} triangles."));
    let platform = platform.filter(|platform| platform.pixel_error.is_some());
    let of_scene = platform.map(|platform| scene.profiles.iter().position(|profile| platform.is_named(&profile.name)));
    if let Some((platform, None)) = platform.zip(of_scene) {
        ui.weak(format!("To use it, set the pixel_error of {} in the project file.", platform.name));
        return;
    }
    let mut applied = scene.clone();
    match of_scene.flatten().or(screen.checked_sub(1)) {
        None => applied.selection.pixel_error = Some(fit.pixel_error),
        Some(profile) => {
            for profile in applied.profiles.iter_mut().skip(profile).take(1) {
                profile.pixel_error = fit.pixel_error;
            }
        }
    }
    if ui
        .add_enabled(applied != *scene, Button::new("Use this tolerance"))
        .on_hover_text("For every asset in this scene. Their manifests do not change")
        .clicked()
    {
        *scene = applied;
    }
}
