//! The debug view: a field of instances, coloured by level, to fly through.

use std::sync::Arc;

use eframe::egui::{Align, Grid, Response, RichText, Sense, Ui, vec2};
use glam::{DAffine3, DQuat, DVec3};
use lodscope_asset::draw_mesh::DrawMesh;
use lodscope_base::geometry::Sphere;
use lodscope_base::geometry::camera::ViewCamera;
use lodscope_base::human::{count, percent};
use lodscope_base::quantity::Unit;
use lodscope_document::Document;
use lodscope_document::field::Field;
use lodscope_measure::select::Selector;

use super::flight::{FLIGHT_KEYS, fly};
use crate::canvas::{Canvas, overlay};
use crate::render;
use crate::render::{DrawInstance, DrawItem, DrawStyle, GroundGrid, Shared, View};
use crate::theme::{colors, level_color, to_vec3};
use crate::widgets::{Setting, count_box, figure, level_chip, toggle};

const INSTANCES: std::ops::RangeInclusive<usize> = 1000..=100_000;
const DEFAULT_INSTANCES: usize = 1024;

pub(crate) struct FieldView {
    count: usize,
    /// The field is laid out to fit the chain when first shown, and is then left alone while the chain is tuned.
    flight: Option<Flight>,
    /// Whether to draw the asset's own materials, as a player would see it.
    shaded: bool,
    /// The direction of a flight out and back, if one is on.
    autopilot: Option<f64>,
    disc: Arc<DrawMesh>,
}

struct Flight {
    field: Field,
    camera: ViewCamera,
    switches: usize,
}

impl Default for FieldView {
    fn default() -> Self {
        Self { count: DEFAULT_INSTANCES, flight: None, shaded: false, autopilot: None, disc: Arc::new(render::disc()) }
    }
}

impl FieldView {
    pub(crate) fn frame(&mut self) {
        self.flight = None;
    }

    pub(crate) fn toggle_flight(&mut self) {
        self.autopilot = self.autopilot.xor(Some(1.0));
    }

    pub(crate) fn toolbar(&mut self, ui: &mut Ui, document: &Document) {
        if toggle(ui, &mut self.autopilot.is_some(), "Fly", "Fly out over the field and back (Space)") {
            self.toggle_flight();
        }
        toggle(ui, &mut self.shaded, "Shaded", "Show the asset's materials. The discs keep the levels' colours");
        count_box(ui, "Instances", "instances", &mut self.count, INSTANCES)
            .on_hover_text("How many copies the field has");
        let Some(Flight { field, .. }) = &mut self.flight else { return };
        let metres = document.tuning().units.metres_per_unit;
        let radius = document.source.bounds.radius * metres;
        let mut spacing = field.spacing() * metres;
        let help = "The distance between neighbours. Frame fits it to the chain's switches";
        ui.weak("Spacing");
        Setting {
            name: "Spacing",
            help,
            span: 0.0..=spacing,
            limits: radius / 10.0..=radius * 1e4,
            logarithmic: true,
            unit: Unit::Metres,
        }
        .value_box(ui, &mut spacing);
        if (self.count, spacing) != (field.instances().len(), field.spacing() * metres) {
            *field = Field::new(self.count, spacing / metres);
        }
    }

    pub(crate) fn show(
        &mut self,
        ui: &mut Ui,
        canvas: &Canvas,
        document: &Document,
        rule: Option<&lodscope_store::export::EngineRule>,
        wireframe: bool,
    ) {
        let baked = document.baking.measured();
        let engines = rule.map(|rule| rule.selector().scaled(document.tuning().units.metres_per_unit.recip()));
        let Some(selector) = engines.or(document.selector(baked)).filter(|_| baked.settings.is_some()) else {
            ui.centered_and_justified(|ui| ui.weak("The field appears once the levels are measured."));
            return;
        };
        let (area, response) = ui.allocate_exact_size(ui.available_size(), Sense::drag());
        let flight = self.flight.get_or_insert_with(|| Flight::new(self.count, &selector));
        let is_moving = flight.navigate(ui, &response, &mut self.autopilot);
        flight.switches += flight.field.select(&selector, flight.camera.eye);

        // The view is seldom the shape of the target screen. It shows the target's width, and crops its height.
        let [width, height] = document.selection().resolution.map(f64::from);
        let aspect = f64::from(area.aspect_ratio());
        let half_height = (selector.lens().fov_y_rad / 2.0).tan();
        flight.camera.fov_y_rad = 2.0 * (half_height * (width / height / aspect).min(1.0)).atan();

        let (mut view, level_counts) = flight.view(
            ui,
            document,
            &self.disc,
            if self.shaded { DrawStyle::Shaded } else { DrawStyle::Tinted },
            aspect,
        );
        view.wireframe = wireframe;
        view.antialias = canvas.antialias(ui, is_moving);
        canvas.paint(ui, ui.scope_id().with("field"), area, view);
        overlay(ui, area, Align::Min, |ui| _ = ui.vertical(|ui| legend(ui, document, &level_counts, flight)));
        overlay(ui, area, Align::Max, |ui| _ = ui.label(RichText::new(FLIGHT_KEYS).small().weak()));
    }
}

/// The instances at one level.
#[derive(Clone, Copy, Default)]
struct LevelCount {
    in_field: usize,
    in_view: usize,
}

impl Flight {
    fn new(count: usize, selector: &Selector) -> Self {
        let spacing = lodscope_base::human::rounded(Field::fitting_spacing(count, selector));
        // The camera is low enough for the nearest instances to be fine ones, and high enough to see over them.
        let first_switch = selector.switches().get(1).map_or(0.0, |switch| switch.refine_distance);
        let height = (first_switch * 0.6).clamp(selector.radius() * 2.5, (spacing * 4.0).max(selector.radius() * 2.5));
        let camera =
            ViewCamera { eye: DVec3::new(spacing / 2.0, height, 0.0), yaw_rad: 0.0, pitch_rad: -0.33, fov_y_rad: 1.0 };
        Self { field: Field::new(count, spacing), camera, switches: 0 }
    }

    /// Returns whether the camera is on the move.
    fn navigate(&mut self, ui: &Ui, response: &Response, autopilot: &mut Option<f64>) -> bool {
        let stride = self.field.spacing();
        if let Some(direction) = autopilot {
            let depth = -self.camera.eye.z;
            *direction = if depth <= 0.0 {
                1.0
            } else if depth > self.field.depth() / 2.0 {
                -1.0
            } else {
                *direction
            };
            self.camera.eye.z -= *direction * stride * 1.8 * f64::from(ui.input(|input| input.stable_dt.min(0.25)));
            ui.ctx().request_repaint();
        }
        fly(ui, response, &mut self.camera, stride) || autopilot.is_some()
    }

    fn view(
        &self,
        ui: &Ui,
        document: &Document,
        disc: &Arc<DrawMesh>,
        style: DrawStyle,
        aspect: f64,
    ) -> (View, Vec<LevelCount>) {
        let radius = document.source.bounds.radius;
        let spacing = self.field.spacing();
        let colors = colors(ui);
        let floor = DVec3::NEG_Y * (document.size().y / 2.0 + radius * 0.02);
        let item = |draw_mesh: &Arc<DrawMesh>, materials: &Arc<_>, style| DrawItem {
            draw_mesh: Shared(draw_mesh.clone()),
            materials: Shared(Arc::clone(materials)),
            style,
            instances: Vec::new(),
        };
        let mut levels: Vec<_> = document
            .baking
            .measured()
            .drawn
            .iter()
            .map(|drawn| item(&drawn.draw_mesh, &drawn.materials, style))
            .collect();
        // An object at its last level is a few pixels across, so a disc beneath each shows its colour from afar.
        let mut discs = item(disc, &document.source.materials, DrawStyle::Marker);
        let mut level_counts = vec![LevelCount::default(); levels.len()];
        let is_in_view = self.camera.frustum(aspect);
        for instance in self.field.instances().iter().filter(|instance| !instance.is_culled) {
            let center = instance.center;
            let level = instance.level.unwrap_or(0);
            level_counts[level].in_field += 1;
            if is_in_view(Sphere { center, radius }) {
                level_counts[level].in_view += 1;
                let world_from_mesh =
                    DAffine3::from_rotation_translation(instance.rotation * document.tuning().units.upright(), center);
                levels[level].instances.push(DrawInstance { world_from_mesh, color: to_vec3(level_color(level)) });
            }
            if is_in_view(Sphere { center: center + floor, radius: spacing }) {
                let world_from_mesh = DAffine3::from_scale_rotation_translation(
                    DVec3::splat(spacing * 0.4),
                    DQuat::IDENTITY,
                    center + floor,
                );
                discs.instances.push(DrawInstance {
                    world_from_mesh,
                    color: to_vec3(level_color(level).lerp_to_gamma(colors.control, 0.55)),
                });
            }
        }
        levels.push(discs);
        let depth = self.field.depth();
        let ground = GroundGrid {
            center: floor + DVec3::new(0.5, 0.0, 0.5 - (depth / spacing / 2.0).round()) * spacing,
            step: spacing,
            reach: depth * 1.2,
            shadow_radius: 0.0,
        };
        let far = self.camera.eye.length() + depth * 1.5;
        let view = View {
            camera: self.camera,
            near: (radius * 0.1).max(far * 1e-4),
            far,
            backdrop: colors.backdrop(ground),
            items: levels,
            wireframe: false,
            antialias: true,
            exposure: document.source.materials.exposure(),
            wind: None,
        };
        (view, level_counts)
    }
}

fn legend(ui: &mut Ui, document: &Document, level_counts: &[LevelCount], Flight { field, switches, .. }: &Flight) {
    let baked = document.baking.measured();
    let each = [document.source.counts]
        .into_iter()
        .chain(baked.chain.levels().map(|level| level.counts))
        .map(|counts| counts.triangles);
    let rows: Vec<_> = level_counts
        .iter()
        .zip(each)
        .map(|(tally, each)| [tally.in_field, tally.in_view, tally.in_view * each])
        .collect();
    let total = [0, 1, 2].map(|column| rows.iter().map(|row| row[column]).sum::<usize>());
    let cells = |ui: &mut Ui, texts: [RichText; 3]| {
        for (text, width) in texts.into_iter().zip([46.0, 42.0, 70.0]) {
            _ = figure(ui, width, text);
        }
        ui.end_row();
    };
    Grid::new("legend").min_col_width(0.0).min_row_height(16.0).spacing(vec2(6.0, 2.0)).show(ui, |ui| {
        ui.label("");
        cells(ui, ["Objects", "In view", "Triangles"].map(|title| RichText::new(title).small().weak()));
        for (level, row) in rows.iter().enumerate() {
            level_chip(ui, level);
            cells(ui, row.map(|number| RichText::new(count(number))));
        }
        ui.strong("Total");
        cells(ui, total.map(|number| RichText::new(count(number)).strong()));
    });
    if total[0] < field.instances().len() {
        ui.label(RichText::new(format!("{} culled", count(field.instances().len() - total[0]))).small());
    }
    let share = total[2] as f64 / (total[1] * document.source.counts.triangles).max(1) as f64;
    ui.label(
        RichText::new(format!(
            "{} of full detail · {}",
            percent(share),
            lodscope_base::human::counted(*switches, "switch", "switches")
        ))
        .small()
        .weak(),
    );
    if document.is_out_of_date(baked) {
        ui.label(RichText::new("Out of date").small().color(colors(ui).warning));
    }
}
