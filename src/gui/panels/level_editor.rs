//! One level's overrides of the chain's settings, and its cuts beyond triangles.

use std::collections::BTreeSet;

use eframe::egui::{Align, Button, Checkbox, CollapsingHeader, Label, Layout, RichText, ScrollArea, TextStyle, Ui};
use lodscope_asset::Asset;
use lodscope_bake::settings::{BONES, BakeSettings, Cuts, LevelRequest, Rebuild, Technique, UpAxis};
use lodscope_base::quantity::Unit;
use lodscope_document::Document;
use lodscope_reduce::billboard::{BillboardOptions, ImpostorOptions};

use super::outliner::WEIGHT;
use super::{FEATURE_ANGLE, SEAM_PENALTY, options, protect, technique};
use crate::widgets::{Setting, cell, choice, count_box, fitted_name, heading};

/// `finer` holds the cuts that the levels before this one have already made.
pub(crate) fn show(ui: &mut Ui, document: &Document, bake: &mut BakeSettings, request: usize, finer: &Cuts) {
    technique::level_row(ui, bake, request);
    let mut level_settings = bake.of_level(request);
    heading(ui, "Overrides. A reset goes back to the chain's setting");
    FEATURE_ANGLE.row(ui, &mut level_settings.feature_angle_deg, bake.feature_angle_deg);
    SEAM_PENALTY.row(ui, &mut level_settings.seam_penalty, bake.seam_penalty);
    if bake.technique(request) != Technique::Reduce {
        technique::texture_row(ui, &mut level_settings.texture_px, bake.texture_px);
    }
    if !bake.protect.mask().is_empty() {
        protect::STRENGTH.row(ui, &mut level_settings.protect.weight, bake.protect.weight);
    }
    CollapsingHeader::new("More overrides").show_unindented(ui, |ui| options::show(ui, &mut level_settings, bake));

    let level = &mut bake.levels[request];
    heading(ui, "Cuts, which hold for the coarser levels too");
    cuts(
        ui,
        document,
        level,
        &Cuts { merge_skinned: finer.merge_skinned || level_settings.merge_skinned, ..finer.clone() },
    );
    parts(ui, document.source.asset(), &mut level_settings, level, finer);
    bake.set_level(request, &level_settings);
    let level = &mut bake.levels[request];
    ui.add_space(4.0);
    if ui.add_enabled(*level != level.plain(), Button::new("Clear its overrides and cuts")).clicked() {
        *level = level.plain();
    }
}

pub(crate) fn rebuild_options(ui: &mut Ui, up: UpAxis, rebuild: &mut Rebuild) {
    match rebuild {
        Rebuild::Billboard(BillboardOptions { planes, size_px }) => {
            let help = "The upright ones. More keep the outline from every side, and draw over each other more";
            let counts = BillboardOptions::PLANES.map(|planes| (Some(planes), planes.to_string()));
            choice_row(ui, "Planes", help, planes, [(None, "As look best".to_owned())].into_iter().chain(counts));
            picture_size(ui, size_px, 512);
        }
        Rebuild::Impostor(ImpostorOptions { frames, size_px, hemisphere }) => {
            let spheres =
                [(None, "All round".to_owned()), (hemisphere.or(Some(up.into())), "Above the ground".to_owned())];
            choice_row(ui, "Seen from", "Views from above the ground alone lie closer together", hemisphere, spheres);
            let grids = BTreeSet::from([8, 12, 16, 24, *frames])
                .into_iter()
                .filter(|side| side * *size_px <= ImpostorOptions::WIDEST_PX);
            let grids = grids.map(|side| (side, format!("{side} × {side}")));
            choice_row(ui, "Views", "More blend with less blur, and take more memory", frames, grids);
            picture_size(ui, size_px, ImpostorOptions::WIDEST_PX / *frames);
        }
    }
}

fn choice_row<T: PartialEq + Copy>(
    ui: &mut Ui,
    name: &str,
    help: &str,
    value: &mut T,
    choices: impl IntoIterator<Item = (T, String)>,
) {
    ui.horizontal(|ui| {
        cell(ui, |ui| ui.label(name));
        choice(ui, name, help, value, choices);
    });
}

fn picture_size(ui: &mut Ui, size_px: &mut u32, most_px: u32) {
    let sizes = BTreeSet::from([32, 64, 80, 128, 256, 512, *size_px]).into_iter().filter(|&px| px <= most_px);
    let help = "Of each view. Larger is sharper, and takes more memory";
    choice_row(ui, "Picture size", help, size_px, sizes.map(|px| (px, format!("{px} px"))));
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

/// The bone limit. A level's size on screen decides its bones unless a count or an error is set.
fn bones(ui: &mut Ui, document: &Document, level: &mut LevelRequest) {
    let (all, radius) = (document.source.rig.bones.len(), document.source.bounds.radius);
    let metres_per_unit = document.tuning().units.metres_per_unit;
    ui.horizontal(|ui| {
        cell(ui, |ui| ui.label("Bones"));
        let before = if level.max_bones.is_some() {
            "By count"
        } else if level.bone_error.is_some() {
            "By error"
        } else {
            "As the chain"
        };
        let mut rule = before;
        let rules = ["As the chain", "By count", "By error"].map(|name| (name, name.to_owned()));
        choice(
            ui,
            "Bones",
            "A bone that is given up passes its weights to its parent. Its joint stays, for clips and sockets",
            &mut rule,
            rules,
        );
        if rule != before {
            level.max_bones = (rule == "By count").then(|| all.div_ceil(2).max(1));
            level.bone_error = (rule == "By error").then(|| lodscope_base::human::rounded(radius / 50.0));
        }
        if let Some(most) = &mut level.max_bones {
            count_box(ui, "Most bones", "bones", most, BONES);
        } else if let Some(error) = &mut level.bone_error {
            let help = "The farthest that a lost bone may move a vertex";
            let [least, most] = [1e-4, 1.0].map(|share| share * radius * metres_per_unit);
            let mut metres = *error * metres_per_unit;
            Setting {
                name: "Bone error",
                help,
                span: least..=most,
                limits: least..=most,
                logarithmic: true,
                unit: Unit::Metres,
            }
            .value_box(ui, &mut metres);
            if metres != *error * metres_per_unit {
                *error = metres / metres_per_unit;
            }
        }
    });
}

fn cuts(ui: &mut Ui, document: &Document, level: &mut LevelRequest, finer: &Cuts) {
    let asset = document.source.asset();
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
        asset.placed_primitives().any(|(_, primitive)| primitive.stream(&lodscope_asset::Semantic::Tangent).is_some());
    let flatten =
        ["Drop normal maps", "Saves a texture read for each pixel, and the tangents' bytes", "It has no normal maps"];
    tick(ui, &mut level.drop_normal_maps, finer.drop_normal_maps, has_maps || has_tangents, flatten);
    let sets = asset.placed_primitives().map(|(_, primitive)| primitive.influences().len()).max().unwrap_or(0);
    if sets > 0 {
        let merge = [
            "Merge skinned parts",
            "Skinned parts, and what hangs from their joints, share one draw call for each material",
            "",
        ];
        tick(ui, &mut level.merge_skinned, finer.merge_skinned, true, merge);
        bones(ui, document, level);
        ui.horizontal(|ui| {
            cell(ui, |ui| ui.label("Influences"));
            let most = finer.max_influences.unwrap_or(sets * 4).max(level.max_influences.map_or(0, |limit| limit + 1));
            let limits = (1..most.min(*lodscope_bake::settings::INFLUENCES.end() + 1))
                .rev()
                .map(|most| (Some(most), format!("{most} for each vertex")));
            let help = "The bones that may move one vertex. Fewer are cheaper to skin, and bend less smoothly";
            let unlimited = finer.max_influences.map_or("No limit".to_owned(), |most| format!("{most}, as before"));
            choice(
                ui,
                "Influences per vertex",
                help,
                &mut level.max_influences,
                [(None, unlimited)].into_iter().chain(limits),
            );
        });
    }
}

fn parts(ui: &mut Ui, asset: &Asset, level_settings: &mut BakeSettings, level: &mut LevelRequest, finer: &Cuts) {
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
            for index in range {
                let label = asset.label(nodes[index]);
                let before = level_settings.parts.get(label).cloned().unwrap_or_default();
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
                            let name_of = |index: usize| Some(asset.label(*nodes.get(index)?));
                            ui.add(
                                Label::new(RichText::new(fitted_name(ui, TextStyle::Small, index, name_of)).small())
                                    .truncate(),
                            )
                            .on_hover_text(label)
                        });
                    })
                });
                if part != before {
                    level_settings.parts.insert(label.to_owned(), part);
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
