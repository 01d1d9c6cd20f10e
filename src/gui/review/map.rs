//! The scene from above: its objects by level, the path, the camera, and the rings at which one asset switches.

use eframe::egui::{Align2, Color32, FontId, Pos2, Rect, Sense, Shape, Stroke, StrokeKind, Ui, Vec2, vec2};
use glam::DVec3;
use lodscope_base::geometry::Aabb;
use lodscope_base::palette;

use super::viewport::PreparedFrame;
use crate::theme::{colors, level_ink};

/// The most objects drawn on the map. More could not be told apart.
const MAX_DOTS: usize = 5000;
const PATH_POINTS: usize = 120;

/// Draws the map. Returns the object that is clicked.
pub(crate) fn show(
    ui: &mut Ui,
    prepared: &PreparedFrame,
    path: Option<usize>,
    selected: Option<usize>,
) -> Option<usize> {
    let (area, response) = ui.allocate_exact_size(ui.available_size(), Sense::click());
    ui.ctx().accesskit_node_builder(response.id, |node| node.set_label("Map"));
    let setup = &prepared.review().setup;
    let camera = prepared.frame_camera.camera;
    let colors = colors(ui);
    let painter = ui.painter_at(area);
    let screen = &setup.screens[prepared.request.screen];
    let objects = setup.instances.partition_point(|instance| instance.object < setup.world.object_count());
    let dots = (0..objects).step_by(objects / MAX_DOTS + 1);
    let trail = path.and_then(|path| setup.scene.paths.get(path)).map(|path| {
        (0..=PATH_POINTS).map(|step| path.frame_camera((path.frames() - 1) * step / PATH_POINTS, 60.0).camera.eye)
    });
    let trail: Vec<_> = trail.into_iter().flatten().collect();
    let bounds = Aabb::around(
        dots.clone().map(|instance| setup.instances[instance].center).chain(trail.iter().copied()).chain([camera.eye]),
    );
    let scale = f64::from(area.size().min_elem() - 24.0) / bounds.size().x.max(bounds.size().z).max(1e-6);
    let place = |point: DVec3| {
        area.center()
            + vec2(((point.x - bounds.center().x) * scale) as f32, ((point.z - bounds.center().z) * scale) as f32)
    };

    let proxies = setup.proxies_shown(|instance| prepared.lods[instance]);
    for (index, group) in setup.world.groups.iter().enumerate() {
        let places = group
            .objects
            .iter()
            .step_by(group.objects.len() / 256 + 1)
            .map(|&object| place(setup.world.objects[object].world_from_object.translation));
        let [red, green, blue] = palette::group(index);
        let ink = Color32::from_rgb(red, green, blue);
        let is_shown = proxies[index] == Some(index);
        let stroke = Stroke::new(1.0, ink.gamma_multiply(if is_shown { 1.0 } else { 0.35 }));
        let fill = ink.gamma_multiply(if is_shown { 0.35 } else { 0.0 });
        painter.rect(Rect::from_points(&Vec::from_iter(places)).expand(2.0), 2, fill, stroke, StrokeKind::Outside);
    }
    for instance in
        dots.clone().filter(|&index| setup.instances[index].group.is_none_or(|group| proxies[group].is_none()))
    {
        let lod = usize::from(prepared.lods[instance]);
        let color = if lod < setup.chain(setup.prop_of(instance)).lods.len() {
            level_ink(ui, lod)
        } else {
            colors.weak.gamma_multiply(0.4)
        };
        painter.rect_filled(
            Rect::from_center_size(
                place(setup.instances[instance].center),
                Vec2::splat(if setup.instances.len() < 300 { 4.0 } else { 2.0 }),
            ),
            0,
            color,
        );
    }
    painter.add(Shape::line(trail.into_iter().map(place).collect(), Stroke::new(1.0, colors.weak)));
    let eye = place(camera.eye);
    let selected = selected.and_then(|object| setup.instance_of(object));
    let ringed = selected.or(dots.clone().next()).filter(|_| !screen.profile.orthographic);
    if let Some(instance) = ringed {
        let placed = setup.instances[instance];
        let selector = setup.selector(setup.prop_of(instance), screen, camera.fov_y_rad.to_degrees());
        for (level, switch) in selector.switches().iter().enumerate().skip(1) {
            // The ring is where the switch's sphere about the eye crosses the object's height.
            let squared = (switch.refine_distance * placed.scale).powi(2) - (camera.eye.y - placed.center.y).powi(2);
            painter.circle_stroke(
                eye,
                (squared.max(0.0).sqrt() * scale) as f32,
                Stroke::new(1.0, level_ink(ui, level)),
            );
        }
        let caption = format!("Rings of {}", setup.world.label(placed.object));
        painter.text(
            area.left_bottom() + vec2(4.0, -1.0),
            Align2::LEFT_BOTTOM,
            caption,
            FontId::proportional(10.0),
            colors.weak,
        );
    }
    let aspect = f64::from(screen.profile.resolution[0]) / f64::from(screen.profile.resolution[1]);
    let edge = |side: f64| -> Pos2 {
        let ray = camera.ray(glam::DVec2::new(side * aspect, 0.0));
        eye + vec2(ray.x as f32, ray.z as f32).normalized() * 26.0
    };
    painter.add(Shape::convex_polygon(
        vec![eye, edge(-1.0), edge(1.0)],
        colors.strong.gamma_multiply(0.3),
        Stroke::new(1.0, colors.strong),
    ));
    if let Some(instance) = selected {
        _ = painter.circle_stroke(place(setup.instances[instance].center), 5.0, Stroke::new(1.5, colors.strong));
    }

    let click = response.interact_pointer_pos().filter(|_| response.clicked())?;
    let nearest = dots
        .map(|instance| (place(setup.instances[instance].center).distance(click), instance))
        .min_by(|a, b| a.0.total_cmp(&b.0))?;
    (nearest.0 < 10.0).then_some(setup.instances[nearest.1].object)
}
