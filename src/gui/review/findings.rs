//! What the review found, and why one object has its level.

use eframe::egui::{Align, Label, Layout, RichText, Ui};
use lodscope_base::files;
use lodscope_base::human::counted;
use lodscope_document::SceneDocument;
use lodscope_scene::report::location;
use lodscope_scene::{FindingKind, Moment, Prop, Review, Scene, Verdict};

use super::viewport::{CameraMode, PreparedFrame};
use crate::command::{Command, Request};
use crate::theme::colors;
use crate::widgets::{dot, level_chip};

/// The most findings in the panel. The command line's reports list them all.
const MAX_LISTED: usize = 200;

pub(crate) fn tune_button(
    ui: &mut Ui,
    document: &SceneDocument,
    prop: &Prop,
    label: &str,
    requests: &mut Vec<Request>,
) {
    if prop.is_group {
        if !prop.faults.is_empty() {
            bake_button(ui, requests);
        }
    } else if ui
        .small_button(label)
        .on_hover_text(format!("Open {} in Tune. What you change there shows here", prop.reference))
        .clicked()
    {
        requests.push(Request::Tune(prop.tuned_by(files::folder_of(&document.path))));
    }
}

fn bake_button(ui: &mut Ui, requests: &mut Vec<Request>) {
    if ui.small_button("Bake").on_hover_text(Command::BakeGroups.text().1).clicked() {
        requests.push(Request::Command(Command::BakeGroups));
    }
}

/// Lists the findings. Returns the run and the moment that the user asks to jump to.
pub(crate) fn list(
    ui: &mut Ui,
    document: &SceneDocument,
    review: &Review,
    scene: &mut Scene,
    requests: &mut Vec<Request>,
) -> Option<(usize, Moment)> {
    let colors = colors(ui);
    let mut jump = None;
    if review.findings.is_empty() {
        ui.weak(if review.runs.is_empty() {
            "There is no path to replay yet."
        } else {
            "Nothing was found on any path."
        });
    }
    for finding in review.findings.iter().take(MAX_LISTED) {
        let (color, verdict) = match finding.verdict {
            Verdict::Failed => (colors.error, "fails"),
            Verdict::Warning => (colors.warning, "warning"),
            Verdict::Waived => (colors.weak, "waived"),
        };
        ui.horizontal(|ui| {
            ui.spacing_mut().item_spacing.x = 3.0;
            dot(ui, color);
            ui.label(RichText::new(finding.kind.title()).strong());
            ui.label(RichText::new(verdict).small().color(color));
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                ui.add_space(4.0);
                jump = jump.or(finding
                    .at
                    .filter(|_| ui.small_button("Show").on_hover_text("Jump to its frame and its object").clicked()));
                if let Some(prop) = finding.prop {
                    tune_button(ui, document, &review.setup.props[prop], "Fix", requests);
                } else if finding.kind == FindingKind::StaleBake {
                    bake_button(ui, requests);
                }
                let may_be_waived = finding.verdict != Verdict::Waived && finding.kind != FindingKind::StaleBake;
                if may_be_waived
                    && ui
                        .small_button("Waive")
                        .on_hover_text("Accept it. Waivers are saved in the scene, and are listed under Rules")
                        .clicked()
                {
                    scene.waivers.push(review.waiver_for(finding));
                }
            });
        });
        ui.add(Label::new(&finding.message).wrap());
        ui.add(Label::new(RichText::new(location(review, finding)).small().weak()).truncate());
        ui.separator();
    }
    if review.findings.len() > MAX_LISTED {
        ui.weak(format!("And {} more, which `lodscope review` lists.", review.findings.len() - MAX_LISTED));
    }
    jump
}

pub(crate) fn object(
    ui: &mut Ui,
    document: &SceneDocument,
    selected: Option<(&PreparedFrame, usize)>,
    requests: &mut Vec<Request>,
) {
    let Some((prepared, object)) =
        selected.filter(|(prepared, object)| *object < prepared.review().setup.world.objects.len())
    else {
        ui.weak("Click an object in the view or on the map, to see why it has its level.");
        return;
    };
    let review = prepared.review();
    let setup = &prepared.review().setup;
    let prop = &setup.props[setup.world.objects[object].prop];
    ui.add(Label::new(RichText::new(setup.world.label(object)).strong()).truncate());
    let proxies = setup.proxies_shown(|instance| prepared.lods[instance]);
    if let Some(group) = setup.world.objects[object].group.and_then(|group| proxies[group]) {
        ui.label(format!("The proxy of the group {} is drawn in its place.", setup.world.groups[group].name));
    } else if let Some(instance) = setup.instance_of(object) {
        let lod = usize::from(prepared.lods[instance]);
        ui.horizontal(|ui| match setup.chain(setup.prop_of(instance)).lods.get(lod) {
            Some(stats) => _ = (level_chip(ui, lod), ui.label(counted(stats.triangles, "triangle", "triangles"))),
            None => _ = ui.label("Culled"),
        });
        for line in setup.explain(&setup.screens[prepared.request.screen], prepared.frame_camera, instance, lod) {
            ui.label(line);
        }
        if let CameraMode::OnPath { path, .. } = prepared.request.eye {
            let switches = review.runs[review.run_of(path, prepared.request.screen)].switches_of[instance];
            ui.label(format!("It switches {} on this path.", counted(switches as usize, "time", "times")));
        }
    }
    for fault in prop.faults.iter() {
        ui.label(RichText::new(format!("It needs a bake: {fault}.")).color(colors(ui).warning));
    }
    tune_button(ui, document, prop, "Open in Tune", requests);
}
