//! Proposes a chain for a budget of triangles.

use eframe::egui::Ui;
use lodscope_bake::settings::{Target, Tuning};
use lodscope_base::human::counted;
use lodscope_document::Document;
use lodscope_scene::budget::chain_within;

use crate::widgets::{count_box, level_chip};

/// Returns whether the proposal was applied.
pub(crate) fn show(ui: &mut Ui, document: &Document, budget: &mut usize, tuning: &mut Tuning) -> bool {
    let source = &document.source;
    let entries = &document.baking.measured().chain.entries;
    ui.horizontal(|ui| {
        ui.label("The first level has at most");
        count_box(ui, "Triangle budget", "", budget, 4..=(source.counts.triangles * 9 / 10).max(4));
        ui.label("triangles");
    });
    let measured: Vec<_> =
        entries.iter().filter_map(|entry| Some((entry.level.counts.triangles, entry.error()?))).collect();
    let Some(proposal) =
        chain_within(*budget, tuning.bake.min_triangles, &measured, &tuning.selection, source.bounds.radius)
    else {
        ui.weak("A proposal needs one measured level to go by.");
        return false;
    };
    ui.weak("The farthest level is to be good below 3% of the screen, and each nearer one has about three times its triangles.");
    let selector = tuning.selection.selector(proposal.iter().map(|level| level.error), source.bounds.radius);
    for (level, (proposed, switch)) in (1..).zip(proposal.iter().zip(&selector.switches()[1..])) {
        ui.horizontal(|ui| {
            level_chip(ui, level);
            ui.label(counted(proposed.triangles, "triangle", "triangles"));
            ui.weak(format!(
                "from about {}, {}",
                document.length(switch.refine_distance),
                document.size_on_screen(*switch)
            ));
        });
    }
    let is_applied = ui.button("Use this chain").clicked();
    if is_applied {
        tuning.set_targets(proposal.iter().map(|level| Target::Triangles(level.triangles)).collect());
    }
    is_applied
}
