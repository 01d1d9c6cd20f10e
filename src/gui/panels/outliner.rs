//! The asset's nodes, with what each has at the finest and the coarsest level, and how each is to be treated.

use eframe::egui::{Align, Button, Layout, Panel, RichText, ScrollArea, Ui, vec2};
use lodscope_asset::{Asset, Role};
use lodscope_bake::settings::{BakeSettings, Origin, PartSettings};
use lodscope_bake::{Level, Source, settings};
use lodscope_base::human::{count, number};
use lodscope_base::jobs::{Derived, Shared};
use lodscope_base::quantity::Unit;
use lodscope_document::{Document, OpenRequest};

use crate::canvas::wake;
use crate::command::Request;
use crate::theme::colors;
use crate::widgets::{Setting, figure};

const ROW_HEIGHT: f32 = 18.0;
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
    shows_bones: bool,
    coarsest: Derived<Shared<Level>, Vec<usize>>,
}

/// For each node, its own triangles and those below it.
fn triangles(asset: &Asset) -> Vec<usize> {
    let mut counts = vec![0; asset.scene().nodes.len()];
    for (placement, primitive) in asset.placed_primitives() {
        counts[placement.node] += primitive.faces().len();
    }
    with_descendants(asset, counts)
}

fn with_descendants(asset: &Asset, mut counts: Vec<usize>) -> Vec<usize> {
    for &(node, parent) in asset.hierarchy().iter().rev() {
        if let Some(parent) = parent {
            counts[parent] += counts[node];
        }
    }
    counts
}

/// The same of a level, by the source's nodes. Where parts are merged, a face counts for the nearest one.
fn triangles_in(level: &Level, source: &Source) -> Vec<usize> {
    let asset = source.asset();
    let nodes = asset.scene().nodes.len();
    if level.asset.scene().nodes.len() == nodes && !level.cuts.merge_skinned && level.origin() == Origin::Baked {
        return triangles(&level.asset);
    }
    let node_of = source.nodes_of_faces();
    let (mut counts, mut face) = (vec![0; nodes], 0);
    for own in level.bvh().surface().triangles() {
        face = source.bvh.nearest(own.centroid(), face).face;
        counts[node_of(face)] += 1;
    }
    let dropped = Vec::from_iter((0..nodes).filter(|&node| level.cuts.drop_parts.contains(asset.label(node))));
    counts.iter_mut().zip(asset.below(&dropped)).filter(|own| own.1).for_each(|own| *own.0 = 0);
    with_descendants(asset, counts)
}

fn rows(asset: &Asset) -> Vec<OutlinerRow> {
    let counts = triangles(asset);
    let in_scene = asset.below(asset.scene().roots());
    let mut depths = vec![0; counts.len()];
    let row = |&(node, parent): &(usize, Option<usize>)| {
        let is_listed =
            in_scene[node] && (counts[node] > 0 || asset.is_helper(node) || asset.scene().nodes[node].mesh.is_some());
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
            self.props = document.source.import.props();
        }
        if !document.source.rig.bones.is_empty() {
            ui.horizontal(|ui| {
                ui.selectable_value(&mut self.shows_bones, false, RichText::new("Meshes").small());
                ui.selectable_value(&mut self.shows_bones, true, RichText::new("Bones").small());
            });
            if self.shows_bones {
                return super::bones::show(ui, document, bake);
            }
        }
        let frame = eframe::egui::Frame::new().inner_margin(vec2(0.0, 3.0));
        Panel::bottom("part").frame(frame).show(ui, |ui| self.controls(ui, document, bake, requests));

        let last =
            document.baking.latest().chain.levels().enumerate().filter(|(_, level)| level.quality().is_some()).last();
        let finest = triangles(asset);
        let coarsest = last.and_then(|(_, level)| {
            let (key, level, source) = (Shared(level.clone()), level.clone(), document.source.clone());
            let ready = self.coarsest.get(key.clone(), &wake(ui.ctx()), || move |_: &_| triangles_in(&level, &source));
            ready.filter(|ready| ready.0 == key).map(|ready| &ready.1)
        });
        let rows = self.rows.as_deref().unwrap_or_default();
        ui.spacing_mut().item_spacing.y = 0.0;
        ui.spacing_mut().interact_size.y = ROW_HEIGHT;
        ui.with_layout(Layout::right_to_left(Align::Min), |ui| {
            ui.add_space(8.0);
            for title in [last.map_or(String::new(), |(index, _)| format!("LOD {}", index + 1)), "LOD 0".to_owned()] {
                figure(ui, 46.0, RichText::new(title).small().weak());
            }
        });
        ScrollArea::vertical().id_salt("outliner").auto_shrink(false).show_rows(ui, ROW_HEIGHT, rows.len(), |ui, range| {
            for &OutlinerRow { node, depth } in &rows[range] {
                ui.allocate_ui_with_layout(vec2(ui.available_width() - 8.0, ROW_HEIGHT), Layout::right_to_left(Align::Center), |ui| {
                    let small = |text: String| RichText::new(text).small();
                    if asset.is_helper(node) {
                        figure(ui, 98.0, small("passed through".to_owned()).weak()).on_hover_text("A collision shape or a socket. Every level has it unchanged, and it counts in no figure");
                    } else if asset.role(node) == Role::Hidden {
                        figure(ui, 98.0, small("hidden".to_owned()).weak()).on_hover_text("The source hides it. It stays hidden in every level, and counts in no figure");
                    } else {
                        figure(ui, 46.0, small(coarsest.map(|counts| count(counts[node])).unwrap_or_default()));
                        figure(ui, 46.0, small(count(finest[node])));
                    }
                    if let Some(part) = bake.parts.get(asset.label(node)) {
                        ui.label(small(badge(part)).color(colors(ui).warning));
                    }
                    ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                        ui.add_space(depth.min(8) as f32 * 9.0);
                        if ui.add(Button::selectable(self.selected == Some(node), asset.label(node)).small().truncate()).clicked() {
                            self.selected = Some(node).filter(|_| self.selected != Some(node));
                        }
                    });
                });
            }
        });
    }

    fn controls(&self, ui: &mut Ui, document: &Document, bake: &mut BakeSettings, requests: &mut Vec<Request>) {
        let asset = document.source.asset();
        let import = &document.source.import;
        let label = self.selected.filter(|&node| asset.role(node) == Role::Drawn).map(|node| asset.label(node));
        let before = label.and_then(|label| bake.parts.get(label)).cloned().unwrap_or_default();
        let mut part = before.clone();
        if label.is_some() {
            ui.add_enabled_ui(!part.exclude, |ui| WEIGHT.row(ui, &mut part.weight, 1.0));
            ui.checkbox(&mut part.apart, "Keep apart").on_hover_text(
                "It is never merged with other parts, so the game can swap it or move it, as it does a weapon",
            );
            ui.checkbox(&mut part.removable, "Removable").on_hover_text(
                "The game may take this part away, so it hides nothing: what is behind it keeps its detail at every level",
            );
        }
        ui.horizontal(|ui| {
            let open = |node: Option<&str>| Request::Open(OpenRequest::Node(import.path.clone(), node.map(str::to_owned)));
            match label {
                Some(_) => _ = ui.checkbox(&mut part.exclude, "Keep whole").on_hover_text("Exclude it from simplifying. Its triangles still count towards each target"),
                None if self.props.len() < 2 && import.node.is_none() => _ = ui.weak("Select a part to weight it or keep it whole."),
                None => {}
            }
            let prop = label.map(lodscope_asset::without_level).filter(|name| self.props.len() > 1 && self.props.contains(name));
            if prop.is_some() && ui.button("Tune it alone").on_hover_text("Open this prop, with its own bounds and its own manifest").clicked() {
                requests.push(open(prop.as_deref()));
            }
            let for_each = format!("Save a chain for each of {} props", self.props.len());
            if label.is_none() && self.props.len() > 1 && ui.button(for_each).on_hover_text("Each gets its own bounds and manifest. One that has a manifest keeps its settings, and the others take these").clicked() {
                requests.push(Request::SaveProps);
            }
            if import.node.is_some() && ui.button("Open the whole file").clicked() {
                requests.push(open(None));
            }
        });
        match label.filter(|_| part != before) {
            Some(label) if part == PartSettings::default() => _ = bake.parts.remove(label),
            Some(label) => _ = bake.parts.insert(label.to_owned(), part),
            None => {}
        }
    }
}

/// What a part's settings are, in a word or two.
fn badge(part: &PartSettings) -> String {
    let weight = if part.exclude {
        Some("whole".to_owned())
    } else {
        (part.weight != 1.0).then(|| format!("{}×", number(part.weight)))
    };
    let marks = [(part.apart, "apart"), (part.removable, "removable")].into_iter().filter(|own| own.0);
    Vec::from_iter(weight.into_iter().chain(marks.map(|own| own.1.to_owned()))).join(", ")
}
