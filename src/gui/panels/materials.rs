//! The list of materials: the triangles that each level draws with each, and whether it may be baked.

use eframe::egui::{Align, Label, Layout, RichText, ScrollArea, TextStyle, Ui};
use lodscope_asset::Asset;
use lodscope_bake::settings::BakeSettings;
use lodscope_document::usage::{Drawn, Usage};

use super::usage_columns::{ROW_HEIGHT, columns, header, row, tick};
use crate::widgets::fitted_name;

/// `usages` starts with the source's.
pub(super) fn show(ui: &mut Ui, asset: &Asset, usages: &[Usage], bake: &mut BakeSettings) {
    let is_used = |&material: &usize| usages[0].materials[material] != Drawn::Triangles(0);
    let materials: Vec<_> = (0..asset.scene().materials.len()).filter(is_used).collect();
    if materials.is_empty() {
        ui.weak("It has no materials.");
        return;
    }
    header(ui, "Tick those that the game recolours", usages.len());
    ScrollArea::vertical().id_salt("materials").auto_shrink(false).show_rows(
        ui,
        ROW_HEIGHT,
        materials.len(),
        |ui, range| {
            for index in range {
                let material = materials[index];
                let name = asset.material_label(material);
                row(ui, |ui| {
                    columns(ui, name, &Vec::from_iter(usages.iter().map(|usage| usage.materials[material])), "baked");
                    ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                        let mut is_kept = bake.keep_materials.contains(name);
                        let help =
                            "No level bakes it, so the game can tint it or swap it. Without Static, that holds for all";
                        if tick(ui, &mut is_kept, &format!("Keep {name}"), help) {
                            _ = if is_kept {
                                bake.keep_materials.insert(name.to_owned())
                            } else {
                                bake.keep_materials.remove(name)
                            };
                        }
                        let name_of = |index: usize| Some(asset.material_label(*materials.get(index)?));
                        let cut = RichText::new(fitted_name(ui, TextStyle::Small, index, name_of)).small();
                        ui.add(Label::new(cut).truncate()).on_hover_text(name);
                    });
                });
            }
        },
    );
}
