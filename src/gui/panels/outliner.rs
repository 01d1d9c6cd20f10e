//! The asset's nodes, with what each level draws through each, and how each is to be treated.

use eframe::egui::{Align, Button, Layout, Panel, RichText, ScrollArea, TextStyle, Ui, vec2};
use lodscope_asset::{Asset, Role, arrangement};
use lodscope_bake::settings::{BakeSettings, PartSettings};
use lodscope_bake::{Level, settings};
use lodscope_base::human::number;
use lodscope_base::jobs::{Derived, Shared};
use lodscope_base::quantity::Unit;
use lodscope_document::usage::{Drawn, Usage};
use lodscope_document::{Document, OpenRequest};

use super::usage_columns::{ROW_HEIGHT, columns, header, row, tick};
use crate::canvas::wake;
use crate::command::Request;
use crate::theme::colors;
use crate::widgets::{Setting, figure, fitted_name};

pub(crate) const WEIGHT: Setting = Setting {
    name: "Weight",
    help: "How many times over an error counts on this node and those below it. Higher takes triangles from the other \
           parts. The reported error is still the true one.",
    span: settings::PART_WEIGHT,
    limits: settings::PART_WEIGHT,
    logarithmic: true,
    unit: Unit::Factor,
};

struct OutlinerRow {
    node: usize,
    depth: usize,
}

#[derive(Default)]
pub(crate) struct Outliner {
    /// The nodes that draw something or lie above one that does, and the helpers. Bones are left out.
    rows: Option<Vec<OutlinerRow>>,
    props: Vec<String>,
    selected: Option<usize>,
    list: List,
    /// The source's usage, then each level's.
    usages: Derived<Vec<Shared<Level>>, Vec<Usage>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum List {
    #[default]
    Meshes,
    Materials,
    Bones,
}

fn rows(asset: &Asset) -> Vec<OutlinerRow> {
    let counts = Usage::new(asset, None).nodes;
    let in_scene = asset.subtree_mask(asset.scene().roots());
    let mut depths = vec![0; counts.len()];
    let row = |&(node, parent): &(usize, Option<usize>)| {
        let is_listed = in_scene[node]
            && (counts[node] != Drawn::Triangles(0)
                || asset.is_helper(node)
                || asset.scene().nodes[node].mesh.is_some());
        depths[node] = parent.map_or(0, |parent| depths[parent]) + usize::from(is_listed);
        is_listed.then(|| OutlinerRow { node, depth: depths[node] - 1 })
    };
    asset.hierarchy().iter().filter_map(row).collect()
}

impl Outliner {
    pub(crate) fn selected(&self) -> Option<usize> {
        self.selected
    }

    pub(crate) fn show(
        &mut self,
        ui: &mut Ui,
        document: &Document,
        bake: &mut BakeSettings,
        requests: &mut Vec<Request>,
    ) {
        let asset = document.source.asset();
        if self.rows.is_none() {
            self.rows = Some(rows(asset));
            // The parts of one object are not offered as props.
            self.props = arrangement::prop_set(asset).map_or(Vec::new(), |_| document.source.import.props());
        }
        ui.horizontal(|ui| {
            ui.selectable_value(&mut self.list, List::Meshes, RichText::new("Meshes").small());
            ui.selectable_value(&mut self.list, List::Materials, RichText::new("Materials").small());
            if !document.source.rig.bones.is_empty() {
                ui.selectable_value(&mut self.list, List::Bones, RichText::new("Bones").small());
            }
        });
        match self.list {
            List::Bones => return super::bones::show(ui, document, bake),
            List::Materials => {}
            List::Meshes => {
                let frame = eframe::egui::Frame::new().inner_margin(vec2(0.0, 3.0));
                Panel::bottom("part").frame(frame).show(ui, |ui| self.controls(ui, document, bake, requests));
            }
        }
        let levels = || Vec::from_iter(document.baking.latest().chain.levels().cloned().map(Shared));
        let start = || {
            let (levels, source) = (levels(), document.source.clone());
            move |_: &_| {
                let all = [None].into_iter().chain(levels.iter().map(|level| Some(&*level.0)));
                all.map(|level| Usage::new(source.asset(), level)).collect()
            }
        };
        let Some((_, usages)) = self.usages.get(levels(), &wake(ui.ctx()), start) else { return };
        ui.spacing_mut().item_spacing.y = 0.0;
        ui.spacing_mut().interact_size.y = ROW_HEIGHT;
        if self.list == List::Materials {
            return super::materials::show(ui, asset, usages, bake);
        }
        let rows = self.rows.as_deref().unwrap_or_default();
        header(ui, "Tick those that the game moves", usages.len());
        ScrollArea::vertical().id_salt("outliner").auto_shrink(false).show_rows(
            ui,
            ROW_HEIGHT,
            rows.len(),
            |ui, range| {
                for index in range {
                    row(ui, |ui| part_row(ui, asset, (rows, index), usages, &mut self.selected, bake));
                }
            },
        );
    }

    fn controls(&self, ui: &mut Ui, document: &Document, bake: &mut BakeSettings, requests: &mut Vec<Request>) {
        let asset = document.source.asset();
        let import = &document.source.import;
        let label = self.selected.filter(|&node| asset.role(node) == Role::Drawn).map(|node| asset.label(node));
        let before = label.and_then(|label| bake.parts.get(label)).cloned().unwrap_or_default();
        let mut part = before.clone();
        if label.is_some() {
            ui.add_enabled_ui(!part.exclude, |ui| WEIGHT.row(ui, &mut part.weight, 1.0));

            ui.checkbox(&mut part.removable, "Removable").on_hover_text(
                "The game may take this part away, so it hides nothing: what is behind it keeps its detail at every level",
            );
        }
        ui.horizontal(|ui| {
            let open =
                |node: Option<&str>| Request::Open(OpenRequest::Node(import.path.clone(), node.map(str::to_owned)));
            match label {
                Some(_) => {
                    _ = ui
                        .checkbox(&mut part.exclude, "Keep whole")
                        .on_hover_text("Exclude it from simplifying. Its triangles still count towards each target")
                }
                None if import.node.is_none() => _ = ui.weak("Select a part to weight it or keep it whole."),
                None => {}
            }
            let prop = label.map(lodscope_asset::without_level).filter(|name| self.props.contains(name));
            if prop.is_some()
                && ui
                    .button("Tune it alone")
                    .on_hover_text("Open this prop, with its own bounds and its own manifest")
                    .clicked()
            {
                requests.push(open(prop.as_deref()));
            }
            if import.node.is_some() && ui.button("Open the whole file").clicked() {
                requests.push(open(None));
            }
        });
        if let Some(label) = label.filter(|_| part != before) {
            set_part(bake, label, part);
        }
    }
}

fn set_part(bake: &mut BakeSettings, label: &str, part: PartSettings) {
    _ = if part == PartSettings::default() {
        bake.parts.remove(label)
    } else {
        bake.parts.insert(label.to_owned(), part)
    };
}

/// One node's row, laid out from right to left.
fn part_row(
    ui: &mut Ui,
    asset: &Asset,
    (rows, index): (&[OutlinerRow], usize),
    usages: &[Usage],
    selected: &mut Option<usize>,
    bake: &mut BakeSettings,
) {
    let OutlinerRow { node, depth } = rows[index];
    let label = asset.label(node);
    let unused = match asset.role(node) {
        _ if asset.is_helper(node) => Some([
            "passed through",
            "A collision shape or a socket. Every level has it unchanged, and it counts in no figure",
        ]),
        Role::Hidden => {
            Some(["hidden", "The source hides it. It stays hidden in every level, and counts in no figure"])
        }
        _ => None,
    };
    match unused {
        Some([text, help]) => _ = figure(ui, 98.0, RichText::new(text).small().weak()).on_hover_text(help),
        None => columns(ui, label, &Vec::from_iter(usages.iter().map(|usage| usage.nodes[node])), "merged"),
    }
    let mut part = bake.parts.get(label).cloned().unwrap_or_default();
    if let Some(badge) = Some(badge(&part)).filter(|badge| !badge.is_empty()) {
        ui.label(RichText::new(badge).small().color(colors(ui).warning));
    }
    ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
        let help = "Keep apart: no level merges it or those below it, so the game can move it or swap it. \
                    Without Static, that holds for all";
        if ui
            .add_enabled_ui(unused.is_none(), |ui| tick(ui, &mut part.apart, &format!("Keep {label} apart"), help))
            .inner
        {
            set_part(bake, label, part);
        }
        ui.add_space(depth.min(8) as f32 * 7.0);
        ui.spacing_mut().button_padding.x = 2.0;
        let name = fitted_name(ui, TextStyle::Small, index, |index| Some(asset.label(rows.get(index)?.node)));
        let button = Button::selectable(*selected == Some(node), RichText::new(name).small()).small().truncate();
        if ui.add(button).on_hover_text(label).clicked() {
            *selected = Some(node).filter(|_| *selected != Some(node));
        }
    });
}

/// What a part's settings are, in a word or two.
fn badge(part: &PartSettings) -> String {
    let weight = if part.exclude {
        Some("whole".to_owned())
    } else {
        (part.weight != 1.0).then(|| format!("{}×", number(part.weight)))
    };
    Vec::from_iter(weight.into_iter().chain(part.removable.then(|| "removable".to_owned()))).join(", ")
}
