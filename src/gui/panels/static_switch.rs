//! The Static check box, which promises that game code never changes the asset's parts, and what that would save.

use eframe::egui::{Label, RichText, Ui};
use lodscope_bake::settings::BakeSettings;
use lodscope_base::human::{counted, listed};
use lodscope_document::Document;

use crate::theme::colors;

const HELP: &str = "Tick it if the game never moves, hides or recolours this asset's parts. Far levels may then merge them, \
                    bake their materials and make cards. Parts lists the exceptions, such as a turret or its paint.";

/// `origin` is appended to the tooltip.
pub(super) fn show(ui: &mut Ui, document: &Document, bake: &mut BakeSettings, origin: &str) {
    let baked = document.baking.latest();
    let is_merged_or_baked =
        |request: usize| request < bake.levels.len() && bake.is_explicitly_merged_or_baked(request);
    let entries = baked.chain.entries.iter().zip(1..);
    let merged_or_baked: Vec<_> = entries
        .filter(|numbered| numbered.0.request.is_some_and(is_merged_or_baked))
        .map(|numbered| numbered.1.to_string())
        .collect();
    let parts = bake.parts.values().filter(|part| part.apart || part.removable).count();
    let exceptions = [(parts, "part", "parts"), (bake.keep_materials.len(), "material", "materials")];
    let exceptions: Vec<_> = exceptions
        .into_iter()
        .filter(|exception| exception.0 > 0)
        .map(|exception| counted(exception.0, exception.1, exception.2))
        .collect();
    let colors = colors(ui);
    let (note, color) = match baked.static_saving {
        _ if bake.is_static && exceptions.is_empty() => ("Far levels may be merged and baked".to_owned(), colors.weak),
        _ if bake.is_static => (format!("But for {}", listed(&exceptions)), colors.weak),
        _ if bake.merge_skinned => ("A crowd is merged and baked all the same".to_owned(), colors.weak),
        _ if document.tuning().selection.replace_source => {
            ("A game mesh is baked all the same".to_owned(), colors.weak)
        }
        _ if !merged_or_baked.is_empty() => {
            (format!("You have set LOD {} to be merged or baked", listed(&merged_or_baked)), colors.warning)
        }
        Some(saving) => (format!("Would give {saving}"), colors.good),
        None => ("Game code works on every level".to_owned(), colors.weak),
    };
    ui.horizontal(|ui| {
        // Reserve two small lines, so that the sliders below do not move when the note changes.
        ui.set_min_height(26.0);
        if ui.checkbox(&mut bake.is_static, "Static").on_hover_text(format!("{HELP}{origin}")).changed()
            && !bake.is_static
        {
            bake.clear_static();
        }
        ui.add(Label::new(RichText::new(note).small().color(color)).wrap()).on_hover_text(HELP);
    });
}
