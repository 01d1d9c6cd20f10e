//! The outliner's list of bones: the levels that use each, and whether it must be kept.

use eframe::egui::{Align, Checkbox, Label, Layout, RichText, ScrollArea, Sense, TextStyle, Ui, vec2};
use lodscope_bake::settings::BakeSettings;
use lodscope_base::palette;
use lodscope_document::Document;

use crate::widgets::{figure, fitted_name};

const ROW_HEIGHT: f32 = 18.0;
const COLUMN_WIDTH: f32 = 15.0;

pub(super) fn show(ui: &mut Ui, document: &Document, bake: &mut BakeSettings) {
    let source = &document.source;
    let chain = &document.baking.latest().chain;
    let levels: Vec<_> = [&source.rig.bones].into_iter().chain(chain.levels().map(|level| &level.bones)).collect();
    let nodes = source.asset().hierarchy().iter().map(|entry| entry.0);
    let bones: Vec<_> = nodes.filter(|node| levels.iter().any(|used| used.contains(node))).collect();
    let row = |ui: &mut Ui, column: &dyn Fn(&mut Ui, usize), name: &mut dyn FnMut(&mut Ui)| {
        ui.allocate_ui_with_layout(
            vec2(ui.available_width() - 8.0, ROW_HEIGHT),
            Layout::right_to_left(Align::Center),
            |ui| {
                ui.scope(|ui| {
                    ui.spacing_mut().item_spacing.x = 2.0;
                    (0..levels.len()).rev().for_each(|level| column(ui, level));
                });
                ui.with_layout(Layout::left_to_right(Align::Center), name);
            },
        );
    };
    ui.spacing_mut().item_spacing.y = 0.0;
    ui.spacing_mut().interact_size.y = ROW_HEIGHT;
    let count = |ui: &mut Ui, level: usize| {
        let used = levels[level].len();
        figure(ui, COLUMN_WIDTH, RichText::new(used.to_string()).small().weak())
            .on_hover_text(format!("The bones of LOD {level}"));
    };
    ui.scope(|ui| {
        ui.set_max_width(ui.available_width() - ui.spacing().scroll.allocated_width());
        row(ui, &count, &mut |ui| _ = ui.label(RichText::new("Tick a bone to keep it").small().weak()));
    });
    let list = ScrollArea::vertical().id_salt("bones").auto_shrink(false);
    list.scroll_bar_visibility(eframe::egui::scroll_area::ScrollBarVisibility::AlwaysVisible).show_rows(
        ui,
        ROW_HEIGHT,
        bones.len(),
        |ui, range| {
            for index in range {
                let bone = bones[index];
                let label = source.asset().label(bone);
                let mark = |ui: &mut Ui, level: usize| {
                    let (area, _) = ui.allocate_exact_size(vec2(COLUMN_WIDTH, ROW_HEIGHT), Sense::hover());
                    if levels[level].contains(&bone) {
                        let [red, green, blue] = palette::level(level);
                        ui.painter().circle_filled(
                            area.center() + vec2(2.0, 0.0),
                            3.5,
                            eframe::egui::Color32::from_rgb(red, green, blue),
                        );
                    }
                };
                row(ui, &mark, &mut |ui| {
                    let mut is_kept = bake.keep_bones.contains(label);
                    let tick = ui.add(Checkbox::without_text(&mut is_kept)).on_hover_text("No level gives it up");
                    let name_of = |index: usize| Some(source.asset().label(*bones.get(index)?));
                    let cut = RichText::new(fitted_name(ui, TextStyle::Small, index, name_of)).small();
                    if tick.labelled_by(ui.add(Label::new(cut).truncate()).on_hover_text(label).id).changed() {
                        _ = if is_kept {
                            bake.keep_bones.insert(label.to_owned())
                        } else {
                            bake.keep_bones.remove(label)
                        };
                    }
                });
            }
        },
    );
}
