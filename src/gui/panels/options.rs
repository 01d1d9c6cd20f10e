//! The bake settings that are seldom changed. The chain and each level share this panel.

use eframe::egui::Ui;
use lodscope_bake::settings::{AttributeWeights, BakeSettings, ErrorMetric};
use lodscope_bake::{Source, settings};
use lodscope_base::quantity::Unit;
use lodscope_formats::LevelFormat;

use crate::widgets::{Icon, Setting, cell, count_box, heading, icon_button};

/// `defaults` are what a reset goes back to.
pub(crate) fn show(ui: &mut Ui, bake: &mut BakeSettings, defaults: &BakeSettings) {
    metric(ui, &mut bake.error_metric);
    ui.checkbox(&mut bake.chained, "Make each level from the one before").on_hover_text(
        "Chained levels are more like each other, but each waits for the one before, and changes with it.",
    );
    ui.checkbox(&mut bake.keep_hidden, "Keep hidden faces").on_hover_text(
        "Faces that cannot be seen from outside count as much as those that can. Otherwise they give up their triangles.",
    );
    ui.horizontal(|ui| {
        cell(ui, |ui| ui.label("Lock borders"));
        // A level cannot override the chain's explicit choice with Auto.
        if defaults.lock_border.is_none() {
            ui.selectable_value(&mut bake.lock_border, None, "Auto").on_hover_text(
                "Keeps the border of a mesh that looks like a tile or a modular piece, so that it stays sealed.",
            );
        }
        ui.selectable_value(&mut bake.lock_border, Some(true), "Always")
            .on_hover_text("Keeps every vertex on an open edge. It stalls cloth and sails.");
        ui.selectable_value(&mut bake.lock_border, Some(false), "Never")
            .on_hover_text("Simplifies open edges like the rest. A tile may then crack against its neighbours.");
    });
    ui.horizontal(|ui| {
        cell(ui, |ui| ui.label("Triangle floor"));
        count_box(ui, "Triangle floor", "triangles", &mut bake.min_triangles, 0..=lodscope_asset::MAX_TRIANGLES)
            .on_hover_text("No level has fewer. Below a few dozen, a draw call costs more than its triangles.");
        if icon_button(ui, Icon::Reset, "Reset triangle floor", bake.min_triangles != defaults.min_triangles).clicked()
        {
            bake.min_triangles = defaults.min_triangles;
        }
    });
    ui.horizontal(|ui| {
        cell(ui, |ui| ui.label("Level files"));
        ui.selectable_value(&mut bake.format, LevelFormat::Glb, "GLB")
            .on_hover_text("Binary glTF, which keeps the hierarchy, skins and every attribute");
        ui.selectable_value(&mut bake.format, LevelFormat::Obj, "OBJ")
            .on_hover_text("Text, with one UV set and no hierarchy, skins or animation");
    });
    weights(ui, &mut bake.attribute_weights, &defaults.attribute_weights);
}

fn weights(
    ui: &mut Ui,
    AttributeWeights { normal, uv, color, motion, .. }: &mut AttributeWeights,
    defaults: &AttributeWeights,
) {
    heading(ui, "Attribute weights");
    let rows = [
        (normal, "Normals", "Higher keeps smooth shading truer, and leaves fewer triangles for the outline."),
        (uv, "UVs", "Higher keeps textures from sliding, and leaves fewer triangles for the outline."),
        (color, "Colours", "Higher keeps vertex colours truer, and leaves fewer triangles for the outline."),
        (
            motion,
            "Motion",
            "Higher keeps joints and morph targets truer, and leaves fewer triangles for the rest pose.",
        ),
    ];
    for ((value, name, help), (_, default)) in rows.into_iter().zip(defaults.by_key()) {
        Setting {
            name,
            help,
            span: 0.1..=30.0,
            limits: settings::ATTRIBUTE_WEIGHT,
            logarithmic: true,
            unit: Unit::Factor,
        }
        .row(ui, value, default);
    }
}

pub(crate) fn metric(ui: &mut Ui, metric: &mut ErrorMetric) {
    ui.horizontal(|ui| {
        cell(ui, |ui| ui.label("Selected by"));
        ui.selectable_value(metric, ErrorMetric::Worst, "Worst error")
            .on_hover_text("The largest of the visible, posed and appearance errors");
        ui.selectable_value(metric, ErrorMetric::Appearance, "Appearance").on_hover_text(
            "The appearance error alone. For leaf cards and rigging, where surface distance says little",
        );
    });
}

/// The options that only a whole chain has. Each is shown only if the asset has a use for it.
pub(super) fn for_chain(ui: &mut Ui, source: &Source, bake: &mut BakeSettings) {
    if source.has_leaf_cards() {
        ui.checkbox(&mut bake.grow_leaves, "Grow the leaves that remain")
            .on_hover_text("A reduced level has fewer leaves. They grow, so that the crown covers as much as it did.");
    }
    if !source.rig.bones.is_empty() {
        ui.checkbox(&mut bake.merge_skinned, "Merge skinned parts").on_hover_text(
            "For crowds: skinned parts, and what hangs from their joints, become one mesh. Keep a part apart under Parts.",
        );
    }
    if !source.rig.bones.is_empty() || source.asset().morph_target_count() > 0 {
        let by_default = bake.merge_skinned || bake.levels.iter().any(|level| level.is_planned());
        let mut is_on = bake.reduce_rig.unwrap_or(by_default);
        let help = "Each level goes without the bones and morph targets whose motion cannot be seen at its size.";
        if ui.checkbox(&mut is_on, "Give up unseen bones and morphs").on_hover_text(help).changed() {
            bake.reduce_rig = Some(is_on);
        }
    }
}
