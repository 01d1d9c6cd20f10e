//! How levels are made: for the chain, and under each level with what that takes.

use eframe::egui::{Label, RichText, Ui};
use lodscope_bake::settings::{BakeSettings, LevelKind, TEXTURE_PX, Technique};
use lodscope_base::human::bytes;
use lodscope_document::{Document, Footprint};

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

/// For all levels at once.
pub(super) fn chain_row(ui: &mut Ui, bake: &mut BakeSettings) {
    let baked: Vec<_> = (0..bake.levels.len()).filter(|&request| bake.levels[request].target().is_some()).collect();
    ui.horizontal(|ui| {
        cell(ui, |ui| ui.label("Technique"));
        ui.spacing_mut().item_spacing.x = 2.0;
        for technique in Technique::ALL {
            let is_chosen = !baked.is_empty() && baked.iter().all(|&request| bake.technique(request) == technique);
            if ui.selectable_label(is_chosen, technique.name()).on_hover_text(about(technique)).clicked() && !is_chosen
            {
                bake.set_technique(technique);
            }
        }
    });
}

/// `unset` is the choice of no width, if there is one.
fn width_row(ui: &mut Ui, [name, help]: [&str; 2], width_px: &mut Option<u32>, unset: Option<&str>) {
    ui.horizontal(|ui| {
        cell(ui, |ui| ui.label(name));
        let widths = (TEXTURE_PX.start().ilog2()..=TEXTURE_PX.end().ilog2())
            .map(|power| (Some(1 << power), format!("{} px", 1 << power)));
        choice(ui, name, help, width_px, unset.map(|words| (None, words.to_owned())).into_iter().chain(widths));
    });
}

/// `default` is the chain's, which a level cannot go back from once it is set.
pub(super) fn texture_row(ui: &mut Ui, texture_px: &mut Option<u32>, default: Option<u32>) {
    let words = ["Texture size", "The width of the maps of rebaked levels and proxies"];
    width_row(ui, words, texture_px, default.is_none().then_some("By size on screen"));
}

/// What holds for the baked maps of the whole chain.
pub(super) fn map_rows(ui: &mut Ui, bake: &mut BakeSettings) {
    texture_row(ui, &mut bake.texture_px, None);
    width_row(ui, ["Texture limit", "No baked texture is wider or higher"], &mut bake.max_texture_px, Some("None"));
    if (0..bake.levels.len()).any(|request| matches!(bake.technique(request), Technique::Rebake | Technique::Proxy)) {
        ui.checkbox(&mut bake.occlusion, "Bake occlusion")
            .on_hover_text("Darken the recesses of rebaked levels and proxies, where the source has no occlusion map");
    }
}

/// The line under an entry of `bake.levels`. One that gives no level has none.
pub(super) fn level_line(ui: &mut Ui, document: &Document, bake: &mut BakeSettings, request: usize) {
    let baked = document.baking.latest();
    let place = baked.chain.entries.iter().position(|entry| entry.request == Some(request));
    if place.is_none() && bake.levels[request].is_planned() {
        return;
    }
    ui.horizontal(|ui| {
        ui.add_space(45.0);
        ui.spacing_mut().button_padding.x = 4.0;
        if bake.levels[request].kind() == LevelKind::Baked {
            let now = bake.technique(request);
            let title = match place.map(|place| baked.chain.entries[place].level.origin()) {
                Some(origin) if now == Technique::Auto => format!("Auto: {}", origin.name().to_lowercase()),
                _ => now.name().to_owned(),
            };
            let menu = ui.menu_button(RichText::new(title).small(), |ui| {
                for technique in Technique::ALL {
                    if ui.selectable_label(now == technique, technique.name()).on_hover_text(about(technique)).clicked()
                        && now != technique
                    {
                        bake.levels[request].technique = Some(technique);
                    }
                }
            });
            ui.ctx().accesskit_node_builder(menu.response.id, |node| {
                node.set_label(format!("Technique of level {}", request + 1))
            });
            menu.response.on_hover_text("Choose how this level is made");
        }
        if let Some(&Footprint { texture_bytes, file_bytes }) = place.and_then(|place| baked.footprints.get(place)) {
            let bones = place.map_or(0, |place| baked.chain.entries[place].level.bones.len());
            let bones = if bones > 0 {
                format!("{} · ", lodscope_base::human::counted(bones, "bone", "bones"))
            } else {
                String::new()
            };
            let textures =
                if texture_bytes > 0 { format!("{} textures · ", bytes(texture_bytes)) } else { String::new() };
            ui.add(
                Label::new(RichText::new(format!("{bones}{textures}{} on disk", bytes(file_bytes))).small().weak())
                    .truncate(),
            )
            .on_hover_text("Its own textures on the GPU, uncompressed and with mipmaps, and its file with theirs");
        }
    });
}
