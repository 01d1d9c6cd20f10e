//! How levels are made, and how large their baked maps are.

use eframe::egui::{ComboBox, Ui};
use lodscope_bake::settings::{BakeSettings, TEXTURE_PX, Technique};

use crate::widgets::{cell, choice};

fn about(technique: Technique) -> &'static str {
    match technique {
        Technique::Auto => {
            "Reduce, or for a static asset whichever costs least for the same look, in triangles, draw calls and texture memory"
        }
        Technique::Reduce => "Fewer triangles, with the source's own materials",
        Technique::Rebake => "Fewer triangles, with a new atlas and one baked material. Nodes, skin and morphs stay",
        Technique::Proxy => "A remeshed outer shell, with a new atlas and one baked material",
        Technique::Cards => "Leaves and thin parts baked onto planes, round a trunk that stays a mesh",
    }
}

/// Returns the technique that the user has just chosen. `now` is None where the levels have different ones.
fn row(ui: &mut Ui, name: &str, now: Option<Technique>) -> Option<Technique> {
    let list = |ui: &mut Ui| {
        let is_chosen = |ui: &mut Ui, technique: Technique| {
            let entry = ui.selectable_label(now == Some(technique), technique.name());
            entry.on_hover_text(about(technique)).clicked() && now != Some(technique)
        };
        Technique::ALL.into_iter().filter(|&technique| is_chosen(ui, technique)).last()
    };
    let row = ui.horizontal(|ui| {
        cell(ui, |ui| ui.label("Technique"));
        let menu = ComboBox::from_id_salt(name).width(0.0).selected_text(now.map_or("Mixed", Technique::name));
        let menu = menu.show_ui(ui, list);
        ui.ctx().accesskit_node_builder(menu.response.id, |node| node.set_label(name));
        menu.inner.flatten()
    });
    row.inner
}

/// Sets the technique of all levels at once.
pub(super) fn chain_row(ui: &mut Ui, bake: &mut BakeSettings) {
    let baked = (0..bake.levels.len()).filter(|&request| bake.levels[request].target().is_some());
    let mut techniques = baked.map(|request| bake.technique(request));
    let shared = techniques.next().filter(|&first| techniques.all(|other| other == first));
    if let Some(technique) = row(ui, "Technique of the chain", shared) {
        bake.set_technique(technique);
    }
}

pub(super) fn level_row(ui: &mut Ui, bake: &mut BakeSettings, request: usize) {
    if let Some(technique) = row(ui, "Technique of this level", Some(bake.technique(request))) {
        bake.levels[request].technique = Some(technique);
    }
}

/// `unset` is the label for no width, if that choice is offered.
fn width_row(ui: &mut Ui, [name, help]: [&str; 2], width_px: &mut Option<u32>, unset: Option<&str>) {
    ui.horizontal(|ui| {
        cell(ui, |ui| ui.label(name));
        let widths = (TEXTURE_PX.start().ilog2()..=TEXTURE_PX.end().ilog2())
            .map(|power| (Some(1 << power), format!("{} px", 1 << power)));
        choice(ui, name, help, width_px, unset.map(|words| (None, words.to_owned())).into_iter().chain(widths));
    });
}

/// `default` is the chain's size. If it is set, a level cannot choose "By size on screen".
pub(super) fn texture_row(ui: &mut Ui, texture_px: &mut Option<u32>, default: Option<u32>) {
    let words = ["Texture size", "The width of the maps of rebaked levels and proxies"];
    width_row(ui, words, texture_px, default.is_none().then_some("By size on screen"));
}

/// The chain's settings for baked maps.
pub(super) fn map_rows(ui: &mut Ui, bake: &mut BakeSettings) {
    texture_row(ui, &mut bake.texture_px, None);
    width_row(ui, ["Texture limit", "No baked texture is wider or higher"], &mut bake.max_texture_px, Some("None"));
    if (0..bake.levels.len()).any(|request| matches!(bake.technique(request), Technique::Rebake | Technique::Proxy)) {
        ui.checkbox(&mut bake.occlusion, "Bake occlusion")
            .on_hover_text("Darken the recesses of rebaked levels and proxies, where the source has no occlusion map");
    }
}
