//! The mesh as tiles or as clusters, chosen anew in each frame for a camera that flies.

use std::time::Duration;

use eframe::egui::{Align, Align2, Button, Color32, FontId, Grid, RichText, Sense, Stroke, Ui, vec2};
use glam::{DAffine3, DQuat, DVec3, Vec3};
use lodscope_base::geometry::camera::ViewCamera;
use lodscope_base::human::{count, number, percent};
use lodscope_document::{Cut, Document, HierarchyBuild, PieceColoring, Pieces};
use lodscope_reduce::hierarchy::HierarchyKind;

use super::flight::{FLIGHT_KEYS, fly};
use super::navigator::{ViewRect, ground, to_asset, to_world};
use crate::canvas::{Canvas, overlay, wake};
use crate::command::{Command, Request};
use crate::figures::cost_plot;
use crate::render::{DrawInstance, DrawItem, DrawStyle, GroundGrid, Shared, View};
use crate::theme::{colors, level_color};
use crate::widgets::{choice, dot, figure, progress_bar, toggle};

const TURN_RAD_PER_S: f64 = 0.25;
const TILE_SIZES: [usize; 6] = [512, 2048, 4096, 8192, 16_384, 65_536];

pub(crate) struct PiecesView {
    kind: HierarchyKind,
    pieces: Pieces,
    coloring: PieceColoring,
    /// The camera, in a space with the asset upright and centred. It is placed when the view is first shown.
    camera: Option<ViewCamera>,
    /// The eye that the cut is for while it is frozen, in asset space.
    frozen: Option<DVec3>,
    is_circling: bool,
    /// The distance of the last cut's eye from the centre, and its triangles.
    present: Option<[f64; 2]>,
}

impl PiecesView {
    pub(crate) fn new(kind: HierarchyKind) -> Self {
        let coloring = if kind == HierarchyKind::Clusters { PieceColoring::Piece } else { PieceColoring::Depth };
        Self {
            kind,
            pieces: Pieces::default(),
            coloring,
            camera: None,
            frozen: None,
            is_circling: false,
            present: None,
        }
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.pieces.is_busy()
    }

    fn names(&self) -> [&'static str; 2] {
        if self.kind == HierarchyKind::Clusters { ["cluster", "Clusters"] } else { ["tile", "Tiles"] }
    }

    pub(crate) fn run(&mut self, command: Command, document: &Document) {
        match command {
            Command::Frame => self.camera = None,
            Command::Play => self.is_circling = !self.is_circling,
            Command::Freeze => self.frozen = self.frozen.xor(self.camera.map(|camera| to_asset(document, camera.eye))),
            _ => {}
        }
    }

    pub(crate) fn toolbar(&mut self, ui: &mut Ui, document: &Document, requests: &mut Vec<Request>) {
        toggle(ui, &mut self.is_circling, "Fly", "Circle the mesh (Space)");
        Command::Freeze.button(ui, self.frozen.is_some(), requests);
        let colorings = [
            (PieceColoring::Depth, "By depth".to_owned()),
            (PieceColoring::Piece, format!("By {}", self.names()[0])),
            (PieceColoring::Shaded, "Shaded".to_owned()),
        ];
        choice(ui, "Colour", "What the colours show", &mut self.coloring, colorings);
        if let HierarchyKind::Tiles(triangles) = &mut self.kind {
            let help = "The most triangles in one of the finest tiles. Smaller ones fit the view more closely, and take more draw calls";
            choice(
                ui,
                "Tile size",
                help,
                triangles,
                TILE_SIZES.map(|size| (size, format!("{} triangles", count(size)))),
            );
        }
        ui.separator();
        let ready = self.pieces.hierarchy().filter(|_| document.manifest_path().is_some());
        let (label, help) = match self.kind {
            HierarchyKind::Tiles(_) => ("Write 3D Tiles", "To a folder below \"export\", beside the mesh"),
            HierarchyKind::Clusters => ("Write the hierarchy", "To one GLB beside the mesh"),
        };
        let button = ui.add_enabled(ready.is_some(), Button::new(label)).on_hover_text(help);
        let disabled_reason = match document.manifest_path() {
            Some(_) => "It is still being built",
            None => "Save the sample first, so that it has a folder",
        };
        if button.on_disabled_hover_text(disabled_reason).clicked() {
            requests.extend(ready.cloned().map(Request::WritePieces));
        }
        ui.label(RichText::new("Of the sliders, only Pixel error counts here").small().weak());
    }

    pub(crate) fn plot(&mut self, ui: &mut Ui, document: &Document, requests: &mut Vec<Request>) {
        let name = self.names()[1];
        let asked = cost_plot(ui, document, (name, &mut self.pieces), self.present, requests);
        if let Some((distance, camera)) = asked.zip(self.camera.as_mut()) {
            let center = document.source.bounds.center;
            match &mut self.frozen {
                // Move only the frozen eye, so that the camera shows up close what is drawn from that far.
                Some(eye) => *eye = center + (*eye - center).normalize_or(DVec3::Z) * distance,
                None => {
                    *camera = ViewCamera::looking_at(
                        camera.eye.normalize_or(DVec3::Z) * distance,
                        DVec3::ZERO,
                        camera.fov_y_rad,
                    )
                }
            }
            ui.ctx().request_repaint();
        }
    }

    pub(crate) fn show(&mut self, ui: &mut Ui, canvas: &Canvas, document: &Document, wireframe: bool) {
        let source = &document.source;
        let wake = wake(ui.ctx());
        let name = self.names()[1];
        let hierarchy = match self.pieces.update(source, self.kind, &wake) {
            HierarchyBuild::Ready(hierarchy) => hierarchy.clone(),
            HierarchyBuild::Failed(cause) => {
                ui.centered_and_justified(|ui| ui.colored_label(colors(ui).error, cause));
                return;
            }
            HierarchyBuild::Running(job) => return building(ui, name, job.progress()),
        };
        let (area, response) = ui.allocate_exact_size(ui.available_size(), Sense::drag());
        ui.ctx().accesskit_node_builder(response.id, |node| node.set_label("Pieces view"));
        let projection = document.selection().projection();
        let radius = source.bounds.radius;
        let camera = self.camera.get_or_insert_with(|| first_camera(document));
        camera.fov_y_rad = projection.lens.fov_y_rad;
        if self.is_circling {
            let turn_rad = TURN_RAD_PER_S * f64::from(ui.input(|input| input.stable_dt.min(0.25)));
            camera.eye = DQuat::from_rotation_y(turn_rad) * camera.eye;
            camera.yaw_rad += turn_rad;
            ui.ctx().request_repaint();
        }
        let clearance =
            |camera: &ViewCamera| source.bvh.nearest(to_asset(document, camera.eye), 0).distance.max(radius * 0.002);
        let stride = clearance(camera).max(radius * 0.02) * 0.4;
        let is_moving = fly(ui, &response, camera, stride) || self.is_circling;

        let (camera, eye) = (*camera, self.frozen.unwrap_or_else(|| to_asset(document, camera.eye)));
        let pieces = hierarchy.0.cut(eye, projection);
        let error_px = hierarchy.0.error_px(&pieces, eye, projection);
        let present = [eye.distance(source.bounds.center), hierarchy.0.triangles(&pieces) as f64];
        if self.present.replace(present) != Some(present) {
            // The plot was already drawn with the last frame's cut.
            ui.ctx().request_repaint();
        }
        let Some((cut, draw_mesh)) =
            self.pieces.drawn(source, Cut { hierarchy, pieces, coloring: self.coloring }, &wake)
        else {
            return;
        };
        let item = DrawItem {
            draw_mesh: Shared(draw_mesh.clone()),
            materials: Shared(source.materials.clone()),
            style: if cut.coloring == PieceColoring::Shaded { DrawStyle::Shaded } else { DrawStyle::VertexColors },
            instances: vec![DrawInstance {
                world_from_mesh: DAffine3::from_quat(document.tuning().units.upright()),
                color: Vec3::ONE,
            }],
        };
        let ground = GroundGrid { shadow_radius: 0.0, ..ground(document) };
        let near = clearance(&camera) * 0.2;
        let far = camera.eye.length() + radius * 2.0;
        let backdrop = colors(ui).backdrop(ground);
        let antialias = canvas.antialias(ui, is_moving);
        let view = View {
            camera,
            near,
            far,
            backdrop,
            items: vec![item],
            wireframe,
            antialias,
            wind: None,
            exposure: document.source.materials.exposure(),
        };
        canvas.paint(ui, ui.scope_id().with("pieces"), area, view);
        if let Some(eye) = self.frozen {
            mark_eye(ui, ViewRect { rect: area, camera, document }, eye);
        }
        overlay(ui, area, Align::Min, |ui| _ = ui.vertical(|ui| legend(ui, document, name, cut, error_px)));
        overlay(ui, area, Align::Max, |ui| _ = ui.label(RichText::new(FLIGHT_KEYS).small().weak()));
    }
}

/// The starting camera: low over a corner of a flat asset, and beside any other.
fn first_camera(document: &Document) -> ViewCamera {
    let size = document.size();
    let radius = document.source.bounds.radius;
    if size.y < 0.4 * size.x.min(size.z) {
        ViewCamera::looking_at(
            size * DVec3::new(0.42, 0.5, 0.46) + DVec3::Y * radius * 0.15,
            size * DVec3::new(0.13, -0.5, 0.13),
            1.0,
        )
    } else {
        ViewCamera::looking_at(DVec3::new(0.95, 0.55, 1.4) * radius, DVec3::ZERO, 1.0)
    }
}

fn building(ui: &mut Ui, name: &str, progress: lodscope_base::cancel::Progress) {
    ui.vertical_centered(|ui| {
        ui.add_space(ui.available_height() * 0.4);
        ui.label(format!("Building the {}", name.to_lowercase()));
        progress_bar(ui, progress.fraction, 200.0);
        ui.weak(progress.stage);
    });
    ui.ctx().request_repaint_after(Duration::from_millis(200));
}

/// `eye` is in asset space.
fn mark_eye(ui: &Ui, port: ViewRect, eye: DVec3) {
    let is_apart = port.camera.eye.distance(to_world(port.document, eye)) > port.camera.eye.length() * 1e-6;
    let Some(at) = port.position(eye).filter(|_| is_apart) else { return };
    let painter = ui.painter_at(port.rect);
    painter.circle(at, 5.0, Color32::WHITE, Stroke::new(1.5, Color32::BLACK));
    let label = painter.layout_no_wrap("Frozen here".to_owned(), FontId::proportional(11.5), colors(ui).strong);
    let card = Align2::LEFT_CENTER.anchor_size(at + vec2(12.0, 0.0), label.size());
    painter.rect_filled(card.expand(3.0), 3, colors(ui).card().fill);
    painter.galley(card.min, label, colors(ui).strong);
}

fn legend(
    ui: &mut Ui,
    document: &Document,
    name: &str,
    Cut { hierarchy: Shared(hierarchy), pieces, coloring }: &Cut,
    error_px: f64,
) {
    ui.spacing_mut().item_spacing.y = 1.0;
    ui.spacing_mut().interact_size.y = 15.0;
    let cells = |ui: &mut Ui, texts: [RichText; 2]| {
        for (text, width) in texts.into_iter().zip([46.0, 62.0]) {
            _ = figure(ui, width, text);
        }
        ui.end_row();
    };
    let figures =
        |pieces: &[usize]| [pieces.len(), hierarchy.triangles(pieces)].map(|number| RichText::new(count(number)));
    Grid::new("depths").min_col_width(0.0).min_row_height(15.0).spacing(vec2(6.0, 1.0)).show(ui, |ui| {
        ui.label(
            RichText::new(if hierarchy.kind == HierarchyKind::Clusters { "0 is finest" } else { "0 is coarsest" })
                .small()
                .weak(),
        );
        cells(ui, [name, "Triangles"].map(|title| RichText::new(title).small().weak()));
        for (depth, pieces) in hierarchy.by_depth(pieces) {
            ui.horizontal(|ui| {
                (
                    (*coloring == PieceColoring::Depth).then(|| dot(ui, level_color(depth))),
                    ui.label(format!("Depth {depth}")),
                )
            });
            cells(ui, figures(&pieces));
        }
        ui.strong("Total");
        cells(ui, figures(pieces).map(RichText::strong));
    });
    let share = hierarchy.triangles(pieces) as f64 / document.source.counts.triangles as f64;
    ui.label(
        RichText::new(format!("{} of full detail · at most {} px off", percent(share), number(error_px)))
            .small()
            .weak(),
    );
}
