//! The side panel: the asset, the main sliders, and the rest folded away below them.

use eframe::egui::{Button, CollapsingHeader, DragValue, Label, RichText, ScrollArea, Ui};

use super::command::Request;
use super::theme::colors;
use super::widgets::{Icon, Setting, cell, dot, heading, icon_button, level_chip, parse_number, rounded};
use crate::document::Document;
use crate::formats::LevelFormat;
use crate::health::Kind;
use crate::human;
use crate::settings::{self, BakeSettings, LevelRequest, MAX_LEVELS, Tuning};

const CHAIN_RATIO: Setting = Setting {
    name: "Ratio",
    help: "The share of the triangles that the first level keeps. The other levels follow in proportion. Lower saves \
           more, and moves every switch farther away.",
    span: 0.05..=0.9,
    limits: 0.001..=0.99,
    logarithmic: false,
    unit: "%",
};
const LEVEL_RATIO: Setting = Setting {
    name: "",
    help: "The share of the source's triangles that this level keeps. Lower saves more, and takes over farther away.",
    span: 0.001..=1.0,
    limits: settings::RATIO,
    logarithmic: true,
    unit: "%",
};
const FEATURE_ANGLE: Setting = Setting {
    name: "Feature angle",
    help: "Edges sharper than this are creases, and are among the last to go. Lower keeps softer edges crisp, and \
           leaves fewer triangles for smooth surfaces. 180° turns it off.",
    span: 5.0..=180.0,
    limits: settings::FEATURE_ANGLE_DEG,
    logarithmic: false,
    unit: "°",
};
const SEAM_PENALTY: Setting = Setting {
    name: "Seam penalty",
    help: "How much more it costs to move a UV seam or a material border than open surface. Higher keeps textures in \
           place along seams, and leaves fewer triangles for the shape. No value tears a seam.",
    span: 1.0..=10_000.0,
    limits: 1.0..=*settings::SEAM_PENALTY.end(),
    logarithmic: true,
    unit: "×",
};
const PIXEL_ERROR: Setting = Setting {
    name: "Pixel error",
    help: "The largest error that may be seen, at the centre of the screen. Higher switches sooner and draws fewer \
           triangles, and pops more.",
    span: 0.25..=32.0,
    limits: settings::PIXEL_ERROR,
    logarithmic: true,
    unit: " px",
};
const HYSTERESIS: Setting = Setting {
    name: "Hysteresis",
    help: "How much farther than needed an object must go before it coarsens. Wider stops flicker at a boundary, and \
           keeps finer levels longer. It never lets the error pass the tolerance.",
    span: 0.0..=0.5,
    limits: settings::HYSTERESIS,
    logarithmic: false,
    unit: "%",
};

#[derive(Default)]
pub struct SettingsPanel {
    /// The ratios when the chain's slider was taken hold of. Scaling from these, rounding never builds up.
    ratios_before_drag: Option<Vec<f64>>,
    /// What the chosen format cannot hold. It takes a pass over the mesh to find out.
    losses: Option<(LevelFormat, Option<String>)>,
}

impl SettingsPanel {
    pub fn show(&mut self, ui: &mut Ui, document: &Document, requests: &mut Vec<Request>) {
        let (mut tuning, defaults) = (document.tuning().clone(), Tuning::default());
        summary(ui, document);
        ui.separator();
        heading(ui, "Simplify");
        self.chain_ratio(ui, &mut tuning.bake, &defaults.bake);
        FEATURE_ANGLE.row(ui, &mut tuning.bake.feature_angle_deg, defaults.bake.feature_angle_deg);
        SEAM_PENALTY.row(ui, &mut tuning.bake.seam_penalty, defaults.bake.seam_penalty);
        heading(ui, "Switch");
        HYSTERESIS.row(ui, &mut tuning.selection.hysteresis, defaults.selection.hysteresis);
        PIXEL_ERROR.row(ui, &mut tuning.selection.pixel_error, defaults.selection.pixel_error);
        ui.add_space(2.0);
        ui.separator();
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            if let Some(losses) = self.losses(document) {
                ui.colored_label(colors(ui).warning, losses);
            }
            CollapsingHeader::new("Levels")
                .default_open(true)
                .show_unindented(ui, |ui| levels(ui, document, &mut tuning.bake));
            CollapsingHeader::new("Options").show_unindented(ui, |ui| options(ui, &mut tuning.bake, &defaults.bake));
            let title = match document.source.findings.len() {
                0 => "Health: no findings".to_owned(),
                count => format!("Health: {}", human::counted(count, "finding", "findings")),
            };
            CollapsingHeader::new(title)
                .id_salt("health")
                .default_open(true)
                .show_unindented(ui, |ui| health(ui, document, &mut tuning.bake));
        });
        if tuning != *document.tuning() {
            requests.push(Request::Edit(tuning.into()));
        }
    }

    fn losses(&mut self, document: &Document) -> Option<&str> {
        let format = document.tuning().bake.format;
        self.losses.take_if(|(known, _)| *known != format);
        self.losses.get_or_insert_with(|| (format, format.losses(document.source.asset()))).1.as_deref()
    }

    fn chain_ratio(&mut self, ui: &mut Ui, bake: &mut BakeSettings, defaults: &BakeSettings) {
        let ratios: Vec<_> = bake.levels.iter().map(|level| level.ratio).collect();
        let finest = |ratios: &[f64]| ratios.iter().copied().reduce(f64::max);
        let mut ratio = finest(&ratios).unwrap_or(defaults.levels[0].ratio);
        ui.add_enabled_ui(!ratios.is_empty(), |ui| CHAIN_RATIO.row(ui, &mut ratio, defaults.levels[0].ratio));
        if finest(&ratios).is_some_and(|finest| finest != ratio) {
            let before = self.ratios_before_drag.get_or_insert(ratios);
            let finest = finest(before).unwrap_or(ratio);
            for (level, &before) in bake.levels.iter_mut().zip(before.iter()) {
                // A power keeps the chain's shape: one that halves at each level comes to quarter at each.
                let scaled = if finest < 1.0 { before.powf(ratio.ln() / finest.ln()) } else { before * ratio };
                level.ratio = if before == finest { ratio } else { rounded(scaled).max(*settings::RATIO.start()) };
            }
        }
        if ui.ctx().dragged_id().is_none() && !ui.ctx().text_edit_focused() {
            self.ratios_before_drag = None;
        }
    }
}

fn summary(ui: &mut Ui, document: &Document) {
    let source = &document.source;
    ui.add(Label::new(RichText::new(document.name()).heading().strong()).truncate());
    let triangles = human::counted(source.counts.triangles, "triangle", "triangles");
    ui.weak(format!("{triangles} · {}", source.aabb.size().to_array().map(human::length).join(" × ")));
}

fn levels(ui: &mut Ui, document: &Document, bake: &mut BakeSettings) {
    let chain = &document.baking.latest().chain;
    let mut removed = None;
    for (request, level) in bake.levels.iter_mut().enumerate() {
        ui.horizontal(|ui| {
            let place = chain.links.iter().position(|link| link.request == request);
            cell(ui, |ui| match (place, chain.skipped.iter().find(|skipped| skipped.request == request)) {
                (Some(place), _) => level_chip(ui, place + 1),
                (None, Some(skipped)) => ui
                    .colored_label(colors(ui).warning, "Skipped")
                    .on_hover_text(format!("Skipped: {}.", skipped.reason)),
                (None, None) => ui.weak("New level"),
            });
            Setting { name: &format!("Level {} ratio", request + 1), ..LEVEL_RATIO }.controls(ui, &mut level.ratio);
            if icon_button(ui, Icon::Close, &format!("Remove level {}", request + 1), true).clicked() {
                removed = Some(request);
            }
        });
    }
    if let Some(request) = removed {
        bake.levels.remove(request);
    }
    let add = ui.add_enabled(bake.levels.len() < MAX_LEVELS, Button::new("Add level"));
    if add.on_hover_text("Add a level with half the triangles of the coarsest").clicked() {
        let coarsest = bake.levels.iter().map(|level| level.ratio).fold(1.0, f64::min);
        bake.levels.push(LevelRequest::ratio(rounded(coarsest / 2.0).max(*settings::RATIO.start())));
    }
}

fn options(ui: &mut Ui, bake: &mut BakeSettings, defaults: &BakeSettings) {
    ui.checkbox(&mut bake.chained, "Make each level from the one before").on_hover_text(
        "Chained levels bake faster, and each keeps only vertices of the one before. Otherwise each is made from the source.",
    );
    ui.checkbox(&mut bake.lock_border, "Lock open borders").on_hover_text(
        "Keeps every vertex on an open edge, so that tiles and modular pieces stay sealed. It stalls leaves and cloth.",
    );
    ui.horizontal(|ui| {
        let label = cell(ui, |ui| ui.label("Triangle floor"));
        let floor =
            DragValue::new(&mut bake.min_triangles).range(0..=crate::asset::MAX_TRIANGLES).custom_parser(parse_number);
        ui.add(floor.suffix(" triangles"))
            .labelled_by(label.id)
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
}

fn health(ui: &mut Ui, document: &Document, bake: &mut BakeSettings) {
    let colors = colors(ui);
    if document.source.findings.is_empty() {
        ui.weak("Closed and manifold, with nothing to repair.");
    }
    for finding in &document.source.findings {
        ui.horizontal_top(|ui| {
            dot(ui, if finding.repaired == finding.count { colors.good } else { colors.warning });
            ui.add(Label::new(&finding.message).wrap())
                .on_hover_text("Repairs are made in the levels only. The source is never changed.");
        });
        if finding.kind == Kind::LooksLikeTile && !bake.lock_border && ui.button("Lock the border").clicked() {
            bake.lock_border = true;
        }
    }
}
