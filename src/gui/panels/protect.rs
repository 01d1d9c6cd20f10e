//! The protect brush, and the vertex colours as a mask.

use eframe::egui::{Button, Ui};
use lodscope_asset::Semantic;
use lodscope_bake::settings;
use lodscope_bake::settings::Protection;
use lodscope_base::quantity::Unit;
use lodscope_document::Document;
use lodscope_reduce::simplify::ColorChannel;

use crate::command::{Command, Request};
use crate::views::Brush;
use crate::widgets::{Setting, cell, choice};

pub(crate) const STRENGTH: Setting = Setting {
    name: "Protection",
    help: "How many times over an error counts where it is protected. Higher takes more triangles from the rest. The reported error is still the true one.",
    span: settings::PROTECT_WEIGHT,
    limits: settings::PROTECT_WEIGHT,
    logarithmic: true,
    unit: Unit::Factor,
};
const SIZE: Setting = Setting {
    name: "Brush size",
    help: "The brush's radius on the screen. It paints the source's vertices within that of the pointer.",
    span: 4.0..=120.0,
    limits: 2.0..=1000.0,
    logarithmic: true,
    unit: Unit::Pixels,
};

pub(crate) fn show(
    ui: &mut Ui,
    document: &Document,
    protect: &mut Protection,
    brush: &mut Brush,
    requests: &mut Vec<Request>,
) {
    ui.horizontal(|ui| {
        Command::Brush.toggle(ui, brush.is_on, requests);
        ui.add_enabled_ui(brush.is_on, |ui| ui.checkbox(&mut brush.erases, "Erase").on_hover_text("Or hold Ctrl"));
        if ui.add_enabled(!protect.dabs.is_empty(), Button::new("Clear paint")).clicked() {
            protect.dabs.clear();
        }
    });
    SIZE.row(ui, &mut brush.size, Brush::default().size);
    STRENGTH.row(ui, &mut protect.weight, Protection::default().weight);

    let streams = document
        .source
        .asset()
        .meshes()
        .iter()
        .flat_map(|mesh| &mesh.primitives)
        .flat_map(|primitive| primitive.streams());
    let mut sets: std::collections::BTreeSet<_> = streams
        .filter_map(|stream| if let Semantic::Color(set) = stream.semantic { Some(set) } else { None })
        .collect();
    sets.extend(protect.vertex_color.map(|_| protect.color_set));
    ui.horizontal(|ui| {
        cell(ui, |ui| ui.label("Colour mask"));
        if sets.is_empty() {
            ui.weak("It has no vertex colours");
            return;
        }
        let channels = |&set| {
            let of_set = if sets.len() > 1 { format!(" of set {set}") } else { String::new() };
            [ColorChannel::Red, ColorChannel::Green, ColorChannel::Blue, ColorChannel::Alpha]
                .map(|channel| (Some((channel, set)), format!("{channel:?}{of_set}")))
        };
        let mut mask = protect.vertex_color.map(|channel| (channel, protect.color_set));
        let help = "A channel of the vertex colours, which protects as much as it is bright";
        choice(
            ui,
            "Mask channel",
            help,
            &mut mask,
            [(None, "None".to_owned())].into_iter().chain(sets.iter().flat_map(channels)),
        );
        (protect.vertex_color, protect.color_set) =
            mask.map_or((None, protect.color_set), |(channel, set)| (Some(channel), set));
    });
    ui.weak("Paint is saved by its place, so it holds when the mesh is exported again.");
}
