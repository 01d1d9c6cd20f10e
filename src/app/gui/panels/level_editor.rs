//! One level's overrides of the chain's settings, and its cuts beyond triangles.

use std::collections::BTreeSet;

use eframe::egui::{Align, Button, Checkbox, CollapsingHeader, Label, Layout, ScrollArea, Ui};

use super::outliner::WEIGHT;
use super::{FEATURE_ANGLE, SEAM_PENALTY, options, protect, technique};
use crate::app::gui::widgets::{Setting, cell, choice, heading};
use crate::asset::Asset;
use crate::bake::settings::{BakeSettings, Cuts, LevelRequest, Rebuild, Technique};
use crate::reduce::billboard::BillboardOptions;

/// `finer` are the cuts that hold already, from the levels before it.
pub(crate) fn show(ui: &mut Ui, asset: &Asset, bake: &mut BakeSettings, request: usize, finer: &Cuts) {
    let mut own = bake.of_level(request);
    heading(ui, "Overrides. A reset goes back to the chain's setting");
    FEATURE_ANGLE.row(ui, &mut own.feature_angle_deg, bake.feature_angle_deg);
    SEAM_PENALTY.row(ui, &mut own.seam_penalty, bake.seam_penalty);
    if bake.technique(request) != Technique::Reduce {
        technique::texture_row(ui, &mut own.texture_px, bake.texture_px);
    }
    if !bake.protect.mask().is_empty() {
        protect::STRENGTH.row(ui, &mut own.protect.weight, bake.protect.weight);
    }
    CollapsingHeader::new("More overrides").show_unindented(ui, |ui| options::show(ui, &mut own, bake));

    let level = &mut bake.levels[request];
    heading(ui, "Cuts, which hold for the coarser levels too");
    cuts(ui, asset, level, finer);
    parts(ui, asset, &mut own, level, finer);
    bake.set_level(request, &own);
    let level = &mut bake.levels[request];
    ui.add_space(4.0);
    if ui.add_enabled(*level != level.plain(), Button::new("Clear its overrides and cuts")).clicked() {
        *level = level.plain();
    }
}

pub(crate) fn rebuild_options(ui: &mut Ui, rebuild: &mut Rebuild) {
    match rebuild {
        Rebuild::Billboard(options) => billboard(ui, options),
    }
}

fn billboard(ui: &mut Ui, billboard: &mut BillboardOptions) {
    ui.horizontal(|ui| {
        cell(ui, |ui| ui.label("Planes"));
        let help = "The upright ones. More keep the outline from every side, and draw over each other more";
        choice(
            ui,
            "Planes",
            help,
            &mut billboard.planes,
            BillboardOptions::PLANES.map(|planes| (planes, planes.to_string())),
        );
    });
    ui.horizontal(|ui| {
        cell(ui, |ui| ui.label("Picture size"));
        let sizes =
            BTreeSet::from([32, 64, 128, 256, 512, billboard.size_px]).into_iter().map(|px| (px, format!("{px} px")));
        choice(
            ui,
            "Picture size",
            "Of each side of each plane. Larger is sharper, and takes more memory",
            &mut billboard.size_px,
            sizes,
        );
    });
}

/// A cut that a finer level has made is ticked, and cannot be unticked here.
fn tick(ui: &mut Ui, value: &mut bool, is_made: bool, is_possible: bool, [name, help, why_not]: [&str; 3]) {
    let mut shown = *value || is_made;
    let response =
        ui.add_enabled(!is_made && (is_possible || *value), Checkbox::new(&mut shown, name)).on_hover_text(help);
    if response.on_disabled_hover_text(if is_made { "A finer level has this cut" } else { why_not }).changed() {
        *value = shown;
    }
}

fn cuts(ui: &mut Ui, asset: &Asset, level: &mut LevelRequest, finer: &Cuts) {
    let materials: foldhash::HashSet<_> =
        asset.placed_primitives().map(|(_, primitive)| primitive.material()).collect();
    let merge = [
        "Merge static parts",
        "Parts that never move share one draw call for each material",
        "No two of its parts share a material",
    ];
    tick(ui, &mut level.merge_parts, finer.merge_parts, asset.counts().draw_calls > materials.len(), merge);
    let has_maps = asset.scene().materials.iter().any(|material| material.normal_map.is_some());
    let has_tangents =
        asset.placed_primitives().any(|(_, primitive)| primitive.stream(&crate::asset::Semantic::Tangent).is_some());
    let flatten =
        ["Drop normal maps", "Saves a texture read for each pixel, and the tangents' bytes", "It has no normal maps"];
    tick(ui, &mut level.drop_normal_maps, finer.drop_normal_maps, has_maps || has_tangents, flatten);
    let sets = asset.placed_primitives().map(|(_, primitive)| primitive.influences().len()).max().unwrap_or(0);
    if sets > 0 {
        ui.horizontal(|ui| {
            cell(ui, |ui| ui.label("Bones"));
            let most = finer.max_influences.unwrap_or(sets * 4).max(level.max_influences.map_or(0, |own| own + 1));
            let limits = (1..most.min(*crate::bake::settings::INFLUENCES.end() + 1))
                .rev()
                .map(|most| (Some(most), format!("{most} for each vertex")));
            let help = "Fewer are cheaper to skin, and bend less smoothly";
            let unlimited = finer.max_influences.map_or("No limit".to_owned(), |most| format!("{most}, as before"));
            choice(
                ui,
                "Bone influences",
                help,
                &mut level.max_influences,
                [(None, unlimited)].into_iter().chain(limits),
            );
        });
    }
}

fn parts(ui: &mut Ui, asset: &Asset, own: &mut BakeSettings, level: &mut LevelRequest, finer: &Cuts) {
    let mut nodes: Vec<_> = asset.placements().iter().map(|placement| placement.node).collect();
    nodes.dedup();
    if nodes.len() < 2 {
        return;
    }
    heading(ui, "Parts");
    ScrollArea::vertical().id_salt("parts").max_height(140.0).min_scrolled_height(140.0).show_rows(
        ui,
        ui.spacing().interact_size.y,
        nodes.len(),
        |ui, range| {
            for label in nodes[range].iter().map(|&node| asset.label(node)) {
                let before = own.parts.get(label).cloned().unwrap_or_default();
                let was_dropped = level.drop_parts.contains(label);
                let mut part = before.clone();
                let mut is_dropped = was_dropped;
                ui.horizontal(|ui| {
                    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                        ui.add_space(6.0);
                        tick(
                            ui,
                            &mut is_dropped,
                            finer.drop_parts.contains(label),
                            true,
                            ["Drop", "It draws nothing from this level on. The error counts its loss", ""],
                        );
                        ui.checkbox(&mut part.exclude, "Whole")
                            .on_hover_text("It keeps all its triangles in this level");
                        Setting { name: &format!("Weight of {label}"), ..WEIGHT }.value_box(ui, &mut part.weight);
                        ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                            ui.add(Label::new(crate::base::human::shortened(label, 14)).truncate()).on_hover_text(label)
                        });
                    })
                });
                if part != before {
                    own.parts.insert(label.to_owned(), part);
                }
                match (was_dropped, is_dropped) {
                    (false, true) => _ = level.drop_parts.insert(label.to_owned()),
                    (true, false) => _ = level.drop_parts.remove(label),
                    _ => {}
                }
            }
        },
    );
}
