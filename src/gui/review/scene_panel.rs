//! What a scene holds, and the rules that it is judged by.

use eframe::egui::{Align, Button, Label, Layout, RichText, TextEdit, TextStyle, Ui};
use lodscope_bake::settings::{MAX_PROFILES, Profile, SelectionSettings};
use lodscope_base::human::counted;
use lodscope_base::quantity::Unit;
use lodscope_document::SceneDocument;
use lodscope_scene::{FindingKind, Limits, MAX_OBJECTS, Passes, Scatter, Scene, Setup};

use super::findings::tune_button;
use crate::command::{Command, Request};
use crate::figures::{FOV, profile_editor, sides};
use crate::panels::{FADE, HYSTERESIS, PIXEL_ERROR};
use crate::theme::colors;
use crate::widgets::{Icon, Setting, cell, count_box, dot, fitted_name, heading, icon_button};

fn length(name: &'static str, help: &'static str, least: f64) -> Setting<'static> {
    Setting {
        name,
        help,
        span: least.max(-50.0)..=if least < 0.0 { 50.0 } else { 2000.0 },
        limits: least..=1e7,
        logarithmic: least > 0.0,
        unit: Unit::Metres,
    }
}

/// Draws each item under a title, with a button that removes it.
pub(super) fn removable<T>(
    ui: &mut Ui,
    items: &mut Vec<T>,
    title: impl Fn(&T) -> String,
    mut instance: impl FnMut(&mut Ui, &mut T),
) {
    let kind = std::any::type_name::<T>();
    let mut indices = 0..;
    items.retain_mut(|item| {
        let row = |ui: &mut Ui| {
            let remove = |ui: &mut Ui| {
                let is_removed = icon_button(ui, Icon::Close, &format!("Remove {}", title(item)), true).clicked();
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                    ui.add(Label::new(RichText::new(title(item)).strong()).truncate())
                });
                is_removed
            };
            let is_removed =
                ui.horizontal(|ui| ui.with_layout(Layout::right_to_left(Align::Center), remove).inner).inner;
            instance(ui, item);
            !is_removed
        };
        ui.push_id((kind, indices.next()), row).inner
    });
}

pub(crate) fn contents(ui: &mut Ui, document: &SceneDocument, scene: &mut Scene, requests: &mut Vec<Request>) {
    ui.horizontal(|ui| {
        for command in [Command::ScatterAsset, Command::ImportLayout] {
            command.plain_button(ui, requests);
        }
    });
    if !scene.scatters.is_empty() {
        heading(ui, "Scatters");
    }
    removable(ui, &mut scene.scatters, |scatter| scatter.asset.clone(), scatter);
    if !scene.layouts.is_empty() {
        heading(ui, "Layouts");
    }
    removable(ui, &mut scene.layouts, String::clone, |_, _| ());
    let Some(setup) = document.review().map(|review| &review.setup) else { return };
    heading(ui, "Assets");
    for (index, prop) in setup.props[..setup.world.asset_count()].iter().enumerate() {
        let [first, end] = [index, index + 1]
            .map(|prop| setup.instances.partition_point(|instance| setup.world.objects[instance.object].prop < prop));
        ui.horizontal(|ui| {
            dot(ui, if prop.faults.is_empty() { colors(ui).good } else { colors(ui).error }).on_hover_text(
                if prop.faults.is_empty() { "Its bake is fresh".to_owned() } else { prop.faults.join("\n") },
            );
            tune_button(ui, document, prop, "Open", requests);
            ui.weak(counted(end - first, "object", "objects"));
            let name_of = |index: usize| Some(&setup.props.get(index)?.reference);
            ui.label(fitted_name(ui, TextStyle::Body, index, name_of)).on_hover_text(&prop.reference);
        });
    }
}

fn scatter(ui: &mut Ui, Scatter { count, seed, size, scale, .. }: &mut Scatter) {
    ui.horizontal(|ui| {
        cell(ui, |ui| ui.label("Copies"));
        count_box(ui, "Copies", "", count, 1..=MAX_OBJECTS);
        ui.label("Seed");
        count_box(ui, "Seed", "", seed, 0..=u32::MAX).on_hover_text("The same seed gives the same places");
    });
    ui.horizontal(|ui| {
        cell(ui, |ui| ui.label("Area"));
        for (side, name) in size.iter_mut().zip(["Area width", "Area depth"]) {
            length(name, "The level rectangle that they are strewn over", 0.01).value_box(ui, side);
        }
    });
    ui.horizontal(|ui| {
        cell(ui, |ui| ui.label("Scale"));
        for (end, name) in scale.iter_mut().zip(["Least scale", "Most scale"]) {
            Setting {
                name,
                help: "Each copy's scale lies between these two",
                span: 0.1..=10.0,
                limits: 1e-4..=1e4,
                logarithmic: true,
                unit: Unit::Factor,
            }
            .value_box(ui, end);
        }
    });
}

/// Edits an optional override. It shows the assets' own value until it is changed, and again after a reset.
fn overridden(ui: &mut Ui, setting: &Setting, value: &mut Option<f64>, of_assets: f64) {
    ui.horizontal(|ui| {
        let mut shown = value.unwrap_or(of_assets);
        cell(ui, |ui| {
            ui.label(if value.is_some() {
                RichText::new(setting.name).strong()
            } else {
                RichText::new(setting.name).weak()
            })
        });
        setting.controls_before(ui, &mut shown, 1);
        *value = (shown != of_assets || value.is_some()).then_some(shown);
        value.take_if(|_| {
            icon_button(ui, Icon::Reset, &format!("Use the assets' own {}", setting.name.to_lowercase()), true)
                .clicked()
        });
    });
}

pub(crate) fn rules(ui: &mut Ui, setup: Option<&Setup>, scene: &mut Scene) {
    let chains = setup.iter().flat_map(|setup| &setup.props).flat_map(|prop| &prop.chain);
    let first = chains.map(|chain| chain.selection.clone()).next().unwrap_or_else(SelectionSettings::default);
    heading(ui, "Overrides. Where a name is dim, the assets' own values hold");
    overridden(ui, &PIXEL_ERROR, &mut scene.selection.pixel_error, first.pixel_error);
    overridden(ui, &HYSTERESIS, &mut scene.selection.hysteresis, first.hysteresis);
    overridden(ui, &FADE, &mut scene.selection.fade_s, first.fade_s);
    overridden(ui, &FOV, &mut scene.selection.fov_y_deg, first.fov_y_deg);
    ui.horizontal(|ui| {
        let mut resolution = scene.selection.resolution.unwrap_or(first.resolution);
        cell(ui, |ui| ui.label("Resolution"));
        sides(ui, &mut resolution, ["Width", "Height"]);
        scene.selection.resolution =
            (resolution != first.resolution || scene.selection.resolution.is_some()).then_some(resolution);
        scene
            .selection
            .resolution
            .take_if(|_| icon_button(ui, Icon::Reset, "Use the first asset's resolution", true).clicked());
    });
    heading(ui, "Other screens");
    removable(
        ui,
        &mut scene.profiles,
        |profile| profile.name.clone(),
        |ui, profile| _ = ui.collapsing("Settings", |ui| profile_editor(ui, profile)),
    );
    ui.add_enabled_ui(scene.profiles.len() < MAX_PROFILES, |ui| {
        ui.menu_button("Add platform", |ui| {
            let of_assets = setup
                .iter()
                .flat_map(|setup| &setup.props)
                .flat_map(|prop| &prop.chain)
                .flat_map(|chain| chain.selection.profiles.clone());
            let mut names: Vec<_> = scene.profiles.iter().map(|profile| profile.name.clone()).collect();
            for profile in of_assets.chain(Profile::built_in()).chain([Profile::default()]) {
                if !names.contains(&profile.name) {
                    names.push(profile.name.clone());
                    if ui.add(Button::new(&profile.name)).clicked() {
                        scene.profiles.push(profile);
                    }
                }
            }
        })
    });
    ui.collapsing("Shadow and reflection passes", |ui| passes(ui, &mut scene.passes));
    ui.collapsing("Limits", |ui| limits(ui, &mut scene.limits));
    if !scene.waivers.is_empty() {
        heading(ui, "Waivers");
    }
    let title = |waiver: &lodscope_scene::Waiver| {
        let narrowed = [&waiver.asset, &waiver.path, &waiver.profile].into_iter().flatten().map(String::as_str);
        [waiver.kind.title()].into_iter().chain(narrowed).collect::<Vec<_>>().join(" · ")
    };
    removable(ui, &mut scene.waivers, title, |ui, waiver| {
        _ = ui.add(TextEdit::singleline(&mut waiver.reason).hint_text("Why it is accepted"))
    });
}

fn passes(ui: &mut Ui, passes: &mut Passes) {
    let defaults = Passes::default();
    Setting { name: "Shadow error", ..PIXEL_ERROR }.row(
        ui,
        &mut passes.shadow_pixel_error,
        defaults.shadow_pixel_error,
    );
    length("Shadow reach", "Everything within this of the eye casts a shadow, in view or not.", 0.01).row(
        ui,
        &mut passes.shadow_distance,
        defaults.shadow_distance,
    );
    Setting { name: "Mirror error", ..PIXEL_ERROR }.row(
        ui,
        &mut passes.reflection_pixel_error,
        defaults.reflection_pixel_error,
    );
    length("Mirror height", "The height of a level mirror, such as water.", -1e7).row(
        ui,
        &mut passes.reflection_height,
        defaults.reflection_height,
    );
}

fn limits(ui: &mut Ui, limits: &mut Limits) {
    let defaults = Limits::default();
    let factor = Setting {
        name: "Error",
        help: "How many times its tolerance an error in view may be.",
        span: 0.5..=8.0,
        limits: 0.01..=1000.0,
        logarithmic: true,
        unit: Unit::Factor,
    };
    factor.row(ui, &mut limits.error_factor, defaults.error_factor);
    let share = Setting {
        name: "Bunching",
        help: "The share of a run's switches that one band of distances may hold.",
        span: 0.0..=1.0,
        limits: 0.0..=1.0,
        logarithmic: false,
        unit: Unit::Percent,
    };
    share.row(ui, &mut limits.bunched_share, defaults.bunched_share);
    ui.horizontal(|ui| {
        cell(ui, |ui| ui.label("Reversals"));
        count_box(ui, "Reversals", "", &mut limits.reversals, 0..=1_000_000)
            .on_hover_text("In view, for one asset in one run");
        ui.label("Pops a frame");
        count_box(ui, "Pops a frame", "", &mut limits.pops_per_frame, 0..=1_000_000)
            .on_hover_text("More are allowed while they are under a tenth of the objects in view");
    });
    heading(ui, "These fail the review, and the others are warnings");
    for kind in FindingKind::ALL.into_iter().filter(|&kind| kind != FindingKind::StaleBake) {
        let mut fails = limits.failing.contains(&kind);
        if ui.checkbox(&mut fails, kind.title()).changed() {
            limits.failing = FindingKind::ALL
                .into_iter()
                .filter(|other| if *other == kind { fails } else { limits.failing.contains(other) })
                .collect();
        }
    }
}
