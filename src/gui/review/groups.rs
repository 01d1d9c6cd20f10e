//! A scene's groups: baking them, what they save, and changing them by hand.

use eframe::egui::{Align, Label, Layout, RichText, TextEdit, TextStyle, Ui};
use lodscope_base::human::{count, counted, length};
use lodscope_base::jobs::Shared;
use lodscope_base::palette;
use lodscope_base::quantity::Unit;
use lodscope_document::OpenRequest;
use lodscope_scene::{CELL_SIZE, Grouping, Review};

use super::scene_panel::removable;
use crate::command::Request;
use crate::theme::colors;
use crate::widgets::{Icon, Setting, cell, dot, fitted_name, heading, icon_button};

const MAX_LISTED: usize = 200;

/// Lists the groups. Returns the object index of a group that the user asks to see.
pub(super) fn list(
    ui: &mut Ui,
    review: &Review,
    run: Option<usize>,
    grouping: &mut Grouping,
    requests: &mut Vec<Request>,
) -> Option<usize> {
    let setup = &review.setup;
    let world = &setup.world;
    if world.groups.is_empty() {
        ui.weak("Far away, a group of objects can be one proxy with one or two draw calls. This scene has none yet.");
    } else if let Some(last) = run.and_then(|run| review.runs[run].frames.last()) {
        let [with, without] = [last.draw_calls, last.ungrouped_draw_calls].map(|draw_calls| count(draw_calls as usize));
        ui.label(format!("Where this path ends there are {with} draw calls, and {without} with no groups."));
    }
    ui.horizontal(|ui| {
        cell(ui, |ui| ui.label("Cell size"));
        let mut is_set = grouping.cell_size.is_some();
        ui.checkbox(&mut is_set, "Set").on_hover_text("Otherwise the smallest cells hold a hundred objects or so");
        let mut size = grouping.cell_size.unwrap_or(if world.groups.is_empty() { 64.0 } else { world.cell_size });
        let help = "The side of the smallest cells";
        let setting = Setting {
            name: "Cell size",
            help,
            span: 4.0..=1024.0,
            limits: CELL_SIZE,
            logarithmic: true,
            unit: Unit::Metres,
        };
        if is_set || !world.groups.is_empty() {
            ui.add_enabled_ui(is_set, |ui| setting.value_box(ui, &mut size));
        }
        grouping.cell_size = is_set.then_some(size);
    });
    for (title, names) in [("Kept out of groups", &mut grouping.apart), ("Split", &mut grouping.split)] {
        if !names.is_empty() {
            heading(ui, title);
            let mut list = Vec::from_iter(std::mem::take(names));
            ui.push_id(title, |ui| removable(ui, &mut list, String::clone, |_, _| ()));
            *names = list.into_iter().collect();
        }
    }
    let mut shown = None;
    for (index, group) in world.groups.iter().enumerate().take(MAX_LISTED) {
        let prop = world.asset_count() + index;
        let depth = std::iter::successors(group.parent, |&parent| world.groups[parent].parent).count();
        ui.separator();
        ui.horizontal(|ui| {
            ui.add_space(depth as f32 * 8.0);
            let [red, green, blue] = palette::group(index);
            dot(ui, eframe::egui::Color32::from_rgb(red, green, blue));
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                ui.add_space(4.0);
                if group.is_hand_made
                    && icon_button(ui, Icon::Close, &format!("Undo the group {}", group.name), true).clicked()
                {
                    grouping.groups.remove(&group.name);
                }
                if group.is_cell
                    && ui
                        .small_button("Split")
                        .on_hover_text("Have the four quarters of its cell in its place")
                        .clicked()
                {
                    grouping.split.insert(group.name.clone());
                }
                if setup.props[prop].chain.is_some() {
                    if ui.small_button("Pop").on_hover_text("See its switch at its true size").clicked() {
                        requests.push(Request::Open(OpenRequest::Group(Shared(setup.clone()), index)));
                    }
                    shown = shown.or(ui
                        .small_button("Show")
                        .on_hover_text("Ring it in the view")
                        .clicked()
                        .then(|| world.object_count() + index));
                }
                let name = fitted_name(ui, TextStyle::Body, index, |index| Some(&world.groups.get(index)?.name));
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| ui.label(name).on_hover_text(&group.name));
            });
        });
        let objects = counted(group.objects.len(), "object", "objects");
        let line = match (&setup.props[prop].chain, setup.props[prop].faults.first()) {
            (Some(chain), _) => {
                let screen = &setup.screens[0];
                let from = setup.selector(prop, screen, screen.profile.fov_y_deg).switches()[1].refine_distance;
                let costs = [
                    counted(chain.lods[1].triangles, "triangle", "triangles"),
                    counted(chain.lods[1].draw_calls, "draw", "draws"),
                ];
                RichText::new(format!("{objects} · {} · from {}", costs.join(" · "), length(from))).weak()
            }
            (None, Some(fault)) => RichText::new(format!("{objects} · {fault}")).color(colors(ui).warning),
            (None, None) => RichText::new(format!("{objects} · no proxy")).weak(),
        };
        ui.add(Label::new(line.small()).truncate());
    }
    shown
}

/// Edits which group the selected object is in. `typed` is the name of the hand-made group that it would join.
pub(super) fn membership(ui: &mut Ui, label: &str, typed: &mut String, grouping: &mut Grouping) {
    ui.separator();
    let mut is_apart = grouping.apart.contains(label);
    if ui
        .checkbox(&mut is_apart, "Keep out of groups")
        .on_hover_text("For an object that the game moves or takes away")
        .changed()
    {
        _ = if is_apart { grouping.apart.insert(label.to_owned()) } else { grouping.apart.remove(label) };
    }
    ui.horizontal(|ui| match grouping.groups.iter_mut().find(|group| group.1.contains(label)) {
        Some((name, objects)) => {
            if ui.button(format!("Take out of {name}")).clicked() {
                objects.remove(label);
            }
        }
        None => {
            let add = ui.button("Add to group").on_hover_text("One that is made by hand. A new name makes a new one");
            ui.add(TextEdit::singleline(typed).hint_text("Landmark"));
            if add.clicked() {
                let name = Some(typed.trim()).filter(|name| !name.is_empty()).unwrap_or("Landmark");
                grouping.groups.entry(name.to_owned()).or_default().insert(label.to_owned());
            }
        }
    });
    grouping.groups.retain(|_, objects| !objects.is_empty());
}
