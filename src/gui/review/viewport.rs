//! One screen's view of the scene. Each frame's contents are prepared in the background.

use std::sync::Arc;

use eframe::egui::{Align, Align2, Color32, Grid, Pos2, Rect, RichText, Stroke, Ui, vec2};
use glam::{DAffine3, DQuat, DVec3, U8Vec3};
use indexmap::IndexMap;
use lodscope_asset::draw_mesh::DrawMesh;
use lodscope_base::geometry::camera::ViewCamera;
use lodscope_base::human::{count, counted, shortened};
use lodscope_base::jobs::{Derived, Shared};
use lodscope_base::palette;
use lodscope_scene::{FrameCamera, GROUP_SLOT, MAX_LODS, ObjectView, Review};

use crate::canvas::{Canvas, overlay, wake};
use crate::render;
use crate::render::{DrawInstance, DrawItem, DrawStyle, GroundGrid, View};
use crate::theme::colors;
use crate::widgets::{color_scale, figure, level_chip};

/// The error at the top of the heat scale, as a multiple of the tolerance.
const HOTTEST_ERROR: f64 = 1.5;
/// An orthographic view is approximated from this many times as far away, through a lens as many times longer.
const FLATTENING: f64 = 200.0;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum ObjectColoring {
    #[default]
    Level,
    Error,
    Switches,
    Shaded,
    Group,
}

impl ObjectColoring {
    pub(crate) const ALL: [(Self, &str); 5] = [
        (Self::Level, "By level"),
        (Self::Error, "By pixel error"),
        (Self::Switches, "By switches"),
        (Self::Shaded, "Shaded"),
        (Self::Group, "By group"),
    ];
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum CameraMode {
    OnPath { path: usize, frame: usize },
    Free(FrameCamera),
}

#[derive(Clone, PartialEq)]
pub(crate) struct FrameRequest {
    pub review: Shared<Review>,
    pub screen: usize,
    pub eye: CameraMode,
    pub coloring: ObjectColoring,
}

/// One frame, ready to draw.
pub(crate) struct PreparedFrame {
    pub request: FrameRequest,
    pub frame_camera: FrameCamera,
    /// The level of each instance.
    pub lods: Vec<u8>,
    seen: Vec<ObjectView>,
    items: Vec<DrawItem>,
    /// For each level: its objects in view, and their triangles.
    level_counts: [[usize; 2]; MAX_LODS],
    draw_calls: usize,
    most_switches: u32,
    /// `floor` is the height of the lowest object's origin, and `depth` the distance of the farthest object in view.
    floor: f64,
    depth: f64,
}

impl PreparedFrame {
    /// Prepares a frame. In free flight, selection continues from the levels of the frame `before`.
    fn new(request: FrameRequest, before: Option<Arc<Self>>, disc: Arc<DrawMesh>) -> Self {
        let review = &*request.review.0;
        let setup = &*request.review.0.setup;
        let screen = &setup.screens[request.screen];
        let (frame_camera, lods, run) = match request.eye {
            CameraMode::OnPath { path, frame } => {
                let run = &review.runs[review.run_of(path, request.screen)];
                let path = &setup.scene.paths[path];
                (path.frame_camera(frame, screen.profile.fov_y_deg), setup.lods_at(screen, path, frame), Some(run))
            }
            CameraMode::Free(frame_camera) => (
                frame_camera,
                setup.select(screen, frame_camera, before.as_ref().map(|before| before.lods.as_slice())),
                review.runs.get(request.screen),
            ),
        };
        let seen = setup.seen(screen, frame_camera, &lods);
        let most_switches = run.and_then(|run| run.switches_of.iter().copied().max()).unwrap_or(0);
        let mut groups = IndexMap::<_, Vec<_>>::new();
        let mut discs = Vec::new();
        let mut level_counts = [[0; 2]; MAX_LODS];
        let mut draw_calls = 0;
        let mut depth = 0f64;
        for &ObjectView { instance, prop, level, error_px, tolerance_px } in &seen {
            let proxy_of_group = prop.checked_sub(setup.world.asset_count());
            let color = match request.coloring {
                // An object that draws itself gets a darker shade of its group's colour.
                ObjectColoring::Group => match (proxy_of_group, setup.instances[instance].group) {
                    (Some(group), _) => palette::group(group),
                    (None, group) => {
                        group.map_or(palette::SAVED, |group| palette::group(group).map(|channel| channel / 5 * 3))
                    }
                },
                ObjectColoring::Level if proxy_of_group.is_some() => palette::GROUP,
                ObjectColoring::Level | ObjectColoring::Shaded => palette::level(level),
                ObjectColoring::Error => palette::heat((error_px / tolerance_px / HOTTEST_ERROR) as f32),
                ObjectColoring::Switches => {
                    palette::heat(run.map_or(0.0, |run| run.switches_of[instance] as f32 / most_switches.max(1) as f32))
                }
            };
            let chain = setup.chain(prop);
            let scene_instance = setup.instances[instance];
            let color = U8Vec3::from(color).as_vec3() / 255.0;
            let placed = setup.world.objects[scene_instance.object].world_from_object;
            let world_from_mesh = placed * chain.object_from_mesh();
            let distance = scene_instance.center.distance(frame_camera.camera.eye);
            groups
                .entry((prop, level, placed.matrix3.determinant() < 0.0))
                .or_default()
                .push(DrawInstance { world_from_mesh, color });
            // A far object is a few pixels across, so a disc beneath it shows its colour.
            let least = distance * frame_camera.camera.fov_y_rad * 0.008;
            if request.coloring != ObjectColoring::Shaded && setup.radius(instance) < least {
                let foot = scene_instance.center.with_y(placed.translation.y);
                discs.push(DrawInstance {
                    world_from_mesh: DAffine3::from_scale_rotation_translation(
                        DVec3::splat(least),
                        DQuat::IDENTITY,
                        foot,
                    ),
                    color: color * 0.7,
                });
            }
            let row = &mut level_counts[chain.slot(level)];
            *row = [row[0] + 1, row[1] + chain.lods[level].triangles];
            draw_calls += chain.lods[level].draw_calls;
            depth = depth.max(distance + setup.radius(instance));
        }
        let style = if request.coloring == ObjectColoring::Shaded { DrawStyle::Shaded } else { DrawStyle::Tinted };
        let item = |((prop, level, _), instances): ((usize, usize, bool), _)| {
            let mesh = &setup.chain(prop).level_meshes()[level];
            DrawItem {
                draw_mesh: Shared(mesh.draw_mesh.clone()),
                materials: Shared(mesh.materials.clone()),
                style,
                instances,
            }
        };
        let mut items: Vec<_> = groups.into_iter().map(item).collect();
        items.extend(items.first().map(|first| DrawItem {
            draw_mesh: Shared(disc),
            materials: first.materials.clone(),
            style: DrawStyle::Marker,
            instances: discs,
        }));
        let floor = setup.world.objects[..setup.world.object_count()]
            .iter()
            .map(|object| object.world_from_object.translation.y)
            .reduce(f64::min)
            .unwrap_or(0.0);
        Self {
            request,
            frame_camera,
            lods,
            seen,
            items,
            level_counts,
            draw_calls,
            most_switches,
            floor,
            depth: depth.max(frame_camera.focus_distance).max(1e-3),
        }
    }

    pub(crate) fn review(&self) -> &Review {
        &self.request.review.0
    }
}

/// A prepared frame, with its rectangle on the screen.
pub(crate) struct PlacedFrame<'a> {
    prepared: &'a PreparedFrame,
    camera: ViewCamera,
    rect: Rect,
}

impl PlacedFrame<'_> {
    /// Where an instance is on the screen, and its radius there.
    fn circle(&self, instance: usize) -> Option<(Pos2, f32)> {
        let setup = &self.prepared.review().setup;
        let center = setup.instances[instance].center;
        let half_height = self.rect.height() / 2.0;
        let place = self.camera.place(center)?;
        let radius = setup.radius(instance) / (center.distance(self.camera.eye) * (self.camera.fov_y_rad / 2.0).tan());
        Some((self.rect.center() + vec2(place.x as f32, -place.y as f32) * half_height, radius as f32 * half_height))
    }

    /// The object at a point on screen. Of several, the one whose centre is nearest relative to its size.
    pub(crate) fn object_at(&self, at: Pos2) -> Option<usize> {
        let miss = |seen: &ObjectView| {
            self.circle(seen.instance).map(|(center, radius)| (center.distance(at) / (radius + 5.0), seen.instance))
        };
        let (_, instance) = self
            .prepared
            .seen
            .iter()
            .filter_map(miss)
            .filter(|miss| miss.0 <= 1.0)
            .min_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(self.prepared.review().setup.instances[instance].object)
    }
}

pub(crate) struct Viewport {
    frames: Derived<FrameRequest, Arc<PreparedFrame>>,
    disc: Arc<DrawMesh>,
    is_busy: bool,
}

impl Default for Viewport {
    fn default() -> Self {
        Self { frames: Derived::default(), disc: render::disc().into(), is_busy: false }
    }
}

impl Viewport {
    pub(crate) fn prepared(&self) -> Option<&PreparedFrame> {
        self.frames.peek().map(|ready| &*ready.1)
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.is_busy
    }

    pub(crate) fn show(
        &mut self,
        ui: &mut Ui,
        canvas: &Canvas,
        (slot, room): (usize, Rect),
        request: FrameRequest,
        selected: Option<usize>,
        is_moving: bool,
    ) -> Option<PlacedFrame<'_>> {
        let job_request = request.clone();
        let before = self.frames.peek().map(|ready| ready.1.clone());
        let disc = self.disc.clone();
        let was_shown = before.as_ref().map(|before| before.request.clone());
        self.frames.get(request.clone(), &wake(ui.ctx()), || {
            move |_: &_| PreparedFrame::new(job_request, before, disc).into()
        });
        self.is_busy = !self.frames.is_current(&request);
        let prepared = self.prepared()?;
        if was_shown.as_ref() != Some(&prepared.request) {
            // The panels drawn earlier in this pass used the previous frame, so they need a repaint.
            ui.ctx().request_repaint();
        }
        let setup = &prepared.review().setup;
        let FrameCamera { mut camera, focus_distance } = prepared.frame_camera;
        let profile = &setup.screens[prepared.request.screen].profile;
        // Use the screen's aspect ratio, so that what it culls is exactly what is out of sight here.
        let shape = vec2(profile.resolution[0] as f32, profile.resolution[1] as f32);
        // Leave any spare room at the top, where the legend is.
        let rect = Align2::CENTER_BOTTOM.align_size_within_rect(shape * (room.size() / shape).min_elem(), room);
        let back = if profile.orthographic { focus_distance * FLATTENING } else { 0.0 };
        if profile.orthographic {
            camera.eye -= camera.forward() * back;
            camera.fov_y_rad = prepared.frame_camera.view_height() / (back + focus_distance).max(1e-9);
        }
        let step = 10f64.powf(
            (prepared.frame_camera.camera.eye.y - prepared.floor).abs().max(prepared.depth / 100.0).log10().round(),
        );
        let center = (prepared.frame_camera.camera.eye / (step * 10.0)).round().with_y(0.0) * step * 10.0
            + DVec3::Y * prepared.floor;
        let backdrop =
            colors(ui).backdrop(GroundGrid { center, step, reach: prepared.depth * 2.0, shadow_radius: 0.0 });
        let near = back + prepared.depth * 2e-4;
        let far = back + prepared.depth * 1.1;
        let view = View {
            camera,
            near,
            far,
            backdrop,
            items: prepared.items.clone(),
            wireframe: false,
            wind: None,
            antialias: canvas.antialias(ui, is_moving),
            exposure: 1.0,
        };
        canvas.paint(ui, ui.scope_id().with(("scene", slot)), rect, view);

        let port = PlacedFrame { prepared, camera, rect };
        if let Some((center, radius)) = selected.and_then(|object| port.circle(setup.instance_of(object)?)) {
            for (width, color) in [(3.5, Color32::BLACK), (1.5, Color32::WHITE)] {
                ui.painter_at(rect).circle_stroke(center, radius + 6.0, Stroke::new(width, color));
            }
        }
        overlay(ui, room, Align::Min, |ui| _ = ui.vertical(|ui| legend(ui, slot, prepared)));
        Some(port)
    }
}

fn legend(ui: &mut Ui, slot: usize, prepared: &PreparedFrame) {
    let review = prepared.review();
    let total = [0, 1].map(|column| prepared.level_counts.iter().map(|row| row[column]).sum::<usize>());
    ui.spacing_mut().item_spacing.y = 1.0;
    ui.spacing_mut().interact_size.y = 15.0;
    let cells = |ui: &mut Ui, texts: [RichText; 2]| {
        for (text, width) in texts.into_iter().zip([40.0, 60.0]) {
            _ = figure(ui, width, text.small());
        }
        ui.end_row();
    };
    Grid::new(("census", slot)).min_col_width(0.0).min_row_height(15.0).spacing(vec2(4.0, 1.0)).show(ui, |ui| {
        ui.label(
            RichText::new(shortened(&review.setup.screens[prepared.request.screen].profile.name, 20)).small().strong(),
        );
        cells(ui, ["In view", "Triangles"].map(|title| RichText::new(title).weak()));
        for (level, row) in prepared.level_counts.iter().enumerate().take(lodscope_scene::report::level_count(review)) {
            level_chip(ui, level);
            cells(ui, row.map(|number| count(number).into()));
        }
        if !review.setup.world.groups.is_empty() {
            ui.small("Groups");
            cells(ui, prepared.level_counts[GROUP_SLOT].map(|number| count(number).into()));
        }
        let is_over = review.setup.scene.budget.triangles.is_some_and(|budget| total[1] as u64 > budget);
        ui.small("Total");
        cells(
            ui,
            total.map(|number| {
                RichText::new(count(number)).color(if is_over { colors(ui).error } else { colors(ui).strong })
            }),
        );
    });
    ui.label(RichText::new(counted(prepared.draw_calls, "draw call", "draw calls")).small().weak());
    let hottest = match prepared.request.coloring {
        ObjectColoring::Error => format!("{HOTTEST_ERROR} × the tolerance"),
        ObjectColoring::Switches => counted(prepared.most_switches as usize, "switch", "switches"),
        _ => return,
    };
    ui.horizontal(|ui| color_scale(ui, palette::heat, ["0", &hottest]));
}
