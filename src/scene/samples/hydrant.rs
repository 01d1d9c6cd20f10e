//! A cast-iron fire hydrant, 80 cm tall: curved surfaces, hard edges, UV seams, and five parts with a material each.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use glam::{DAffine3, DVec2, DVec3, FloatExt, dvec3};
use image::{DynamicImage, ImageFormat};
use lodscope_asset::{Asset, AssetBuilder, Image, Material, Mesh, Node, images};
use lodscope_base::error::{Invalid, invalid};

use super::patches::{PatchMaterial, Patches};
use super::{noise, smoothstep};

/// For each part: its node's name, its material's name, its metalness and its roughness.
const PARTS: [(&str, &str, f32, f32); 5] = [
    ("Body", "Painted iron", 0.0, 0.42),
    ("Caps", "Enamel", 0.0, 0.3),
    ("Band", "Warning tape", 0.0, 0.6),
    ("Fittings", "Brass", 1.0, 0.38),
    ("Bolts", "Steel", 1.0, 0.5),
];
const RED: PatchMaterial = PatchMaterial { material: 0, paint: |point, _| worn(dvec3(0.78, 0.13, 0.09), point) };
const CREAM: PatchMaterial = PatchMaterial { material: 1, paint: |point, _| worn(dvec3(0.93, 0.89, 0.78), point) };
const DOME: PatchMaterial = PatchMaterial { material: 1, paint: dome_paint };
const HAZARD: PatchMaterial = PatchMaterial { material: 2, paint: hazard_paint };
const BRASS: PatchMaterial =
    PatchMaterial { material: 3, paint: |point, _| dvec3(0.88, 0.68, 0.32) * (0.75 + 0.3 * noise(point * 70.0, 3)) };
const STEEL: PatchMaterial =
    PatchMaterial { material: 4, paint: |point, _| dvec3(0.5, 0.51, 0.54) * (0.7 + 0.4 * noise(point * 120.0, 2)) };
const UPRIGHT: &[DAffine3] = &[DAffine3::IDENTITY];
const ROUND: u32 = 120;

/// Paint that is grimy near the ground, and chipped here and there.
fn worn(color: DVec3, point: DVec3) -> DVec3 {
    let low = smoothstep(0.22, 0.0, point.y);
    let faded = color * (0.88 + 0.2 * noise(point * 14.0, 3)) * (1.0 - 0.3 * low);
    faded.lerp(dvec3(0.27, 0.16, 0.11), smoothstep(0.71, 0.74, noise(point * 38.0, 4) + 0.08 * low))
}

fn hazard_paint(point: DVec3, on: DVec2) -> DVec3 {
    let stripe = smoothstep(-0.15, 0.15, ((on.x * 14.0 + on.y * 0.7) * TAU).sin());
    worn(dvec3(0.1, 0.1, 0.11).lerp(dvec3(0.98, 0.76, 0.12), stripe), point)
}

fn dome_paint(point: DVec3, on: DVec2) -> DVec3 {
    let pinstripe = smoothstep(0.035, 0.025, (on.y - 0.14).abs()).max(smoothstep(0.016, 0.008, (on.y - 0.22).abs()));
    (CREAM.paint)(point, on).lerp((RED.paint)(point, on), pinstripe)
}

pub fn hydrant() -> Result<Asset, Invalid> {
    let mut patches = Patches::new(PARTS.len());
    body(&mut patches);
    bonnet(&mut patches);
    let outward = |turn: f64, scale: f64| {
        DAffine3::from_translation(DVec3::Y * 0.485)
            * DAffine3::from_rotation_y(turn)
            * DAffine3::from_rotation_x(FRAC_PI_2)
            * DAffine3::from_translation(DVec3::Y * 0.08)
            * DAffine3::from_scale(DVec3::splat(scale))
    };
    outlet(&mut patches, &[outward(0.0, 1.25), outward(FRAC_PI_2, 1.0), outward(-FRAC_PI_2, 1.0)]);
    let ring = |radius: f64, height: f64| {
        (0..8).map(move |i| {
            DAffine3::from_rotation_y((f64::from(i) + 0.5) * TAU / 8.0)
                * DAffine3::from_translation(dvec3(radius, height, 0.0))
        })
    };
    nut(&mut patches, &ring(0.143, 0.03).chain(ring(0.134, 0.622)).collect::<Vec<_>>(), STEEL, 6, [0.014, 0.013]);
    nut(&mut patches, &[DAffine3::from_translation(DVec3::Y * 0.765)], BRASS, 5, [0.023, 0.035]);

    let (primitives, atlas) = patches.finish()?;
    let jpeg = images::encode(&DynamicImage::from(atlas), ImageFormat::Jpeg).map_err(|error| invalid!("{error}"))?;
    let mut builder = AssetBuilder::default();
    let texture = builder.add_texture(Image::embedded("paint", jpeg), None);
    let root = builder.add_node(None, Node::named("Hydrant"));
    for ((part, name, metallic, roughness), primitive) in PARTS.into_iter().zip(primitives) {
        builder.add_material(Material {
            base_color_map: Some(texture.clone()),
            metallic,
            roughness,
            ..Material::named(name)
        });
        let mesh = builder.add_mesh(Mesh::new(part, vec![primitive]));
        builder.add_node(Some(root), Node { mesh: Some(mesh), ..Node::named(part) });
    }
    builder.finish()
}

/// Lathes an outline of straight runs through points of radius and height, with a hard edge at each point.
fn turned(patches: &mut Patches, at: &[DAffine3], finish: PatchMaterial, sides: u32, outline: &[[f64; 2]]) {
    for run in outline.windows(2) {
        patches.lathe(at, finish, [sides, 1], |_, t| DVec2::from(run[0]).lerp(run[1].into(), t).into());
    }
}

/// A half-round moulding, between two heights.
fn bead(patches: &mut Patches, at: &[DAffine3], finish: PatchMaterial, sides: u32, radius: f64, [low, high]: [f64; 2]) {
    let half = (high - low) / 2.0;
    patches.lathe(at, finish, [sides, 8], |_, t| [radius + half * (t * PI).sin(), low + half * (1.0 - (t * PI).cos())]);
}

fn body(patches: &mut Patches) {
    // The large islands come first, so that the small ones fill the atlas beside them.
    patches.lathe(UPRIGHT, RED, [ROUND, 34], |angle, t| {
        let flute = (angle * 6.0).sin().powi(2) * smoothstep(0.03, 0.16, t) * smoothstep(0.97, 0.84, t);
        [0.102.lerp(0.092, t) - 0.011 * flute, 0.095.lerp(0.345, t)]
    });
    patches.lathe(UPRIGHT, RED, [ROUND, 20], |_, t| [0.098 + 0.014 * (t * PI).sin(), 0.395.lerp(0.59, t)]);
    turned(patches, UPRIGHT, RED, ROUND, &[[0.0, 0.0], [0.168, 0.0], [0.168, 0.024], [0.162, 0.03], [0.124, 0.03]]);
    patches.lathe(UPRIGHT, RED, [ROUND, 7], |_, t| {
        [0.124 - 0.022 * (t * FRAC_PI_2).sin(), 0.03 + 0.045 * t * (0.2 + 0.8 * t)]
    });
    bead(patches, UPRIGHT, CREAM, ROUND, 0.102, [0.075, 0.095]);
    turned(patches, UPRIGHT, RED, ROUND, &[[0.092, 0.345], [0.11, 0.352]]);
    patches.lathe(UPRIGHT, HAZARD, [ROUND, 4], |_, t| [0.11 + 0.002 * (t * PI).sin(), 0.352.lerp(0.388, t)]);
    turned(patches, UPRIGHT, RED, ROUND, &[[0.11, 0.388], [0.098, 0.395]]);
}

fn bonnet(patches: &mut Patches) {
    turned(patches, UPRIGHT, RED, ROUND, &[[0.098, 0.59], [0.154, 0.594], [0.154, 0.606]]);
    turned(patches, UPRIGHT, CREAM, ROUND, &[[0.154, 0.606], [0.154, 0.617], [0.149, 0.622], [0.114, 0.622]]);
    let top = (0.036f64 / 0.114).acos();
    patches.lathe(UPRIGHT, DOME, [ROUND, 28], |angle, t| {
        let rib = (angle * 4.0).cos().powi(6) * smoothstep(0.26, 0.42, t) * smoothstep(1.0, 0.85, t);
        let swell = 1.0 + 0.07 * rib;
        [0.114 * (t * top).cos() * swell, 0.622 + 0.125 * (t * top).sin() / top.sin() * swell]
    });
    bead(patches, UPRIGHT, BRASS, ROUND, 0.036, [0.747, 0.765]);
    turned(patches, UPRIGHT, BRASS, ROUND, &[[0.036, 0.765], [0.0, 0.765]]);
}

/// A pipe along Y, with a ribbed cap.
fn outlet(patches: &mut Patches, at: &[DAffine3]) {
    const SIDES: u32 = 48;
    patches.lathe(at, RED, [SIDES, 6], |_, t| [0.043 + 0.013 * (1.0 - t).powi(3), 0.058 * t]);
    turned(patches, at, BRASS, SIDES, &[[0.043, 0.058], [0.049, 0.06], [0.049, 0.068]]);
    turned(patches, at, CREAM, SIDES, &[[0.049, 0.068], [0.054, 0.068]]);
    patches.lathe(at, CREAM, [SIDES, 6], |angle, t| {
        [0.054 + 0.004 * (angle * 4.0).cos().powi(4) * (t * PI).sin(), 0.068.lerp(0.094, t)]
    });
    patches.lathe(at, CREAM, [SIDES, 6], |_, t| [0.054 * (1.0 - t), 0.094 + 0.011 * t * (2.0 - t)]);
    let on_cap: Vec<_> = at.iter().map(|at| *at * DAffine3::from_translation(DVec3::Y * 0.102)).collect();
    nut(patches, &on_cap, BRASS, 5, [0.018, 0.022]);
}

/// A prism with a chamfered top, standing on the XZ plane. It is open below, where it is sunk into another part.
fn nut(patches: &mut Patches, at: &[DAffine3], finish: PatchMaterial, sides: u32, [radius, height]: [f64; 2]) {
    let step = TAU / f64::from(sides);
    let turn = |side: u32| DAffine3::from_rotation_y(f64::from(side) * step);
    let around: Vec<_> = at.iter().flat_map(|at| (0..sides).map(move |side| *at * turn(side))).collect();
    let outline = [[radius, -0.001], [radius, height * 0.8], [radius * 0.8, height], [0.0, height]];
    for run in outline.windows(2) {
        patches.patch(&around, finish, [1, 1], |on| {
            let DVec2 { x: radius, y } = DVec2::from(run[0]).lerp(run[1].into(), on.y);
            dvec3(0.0, y, radius).lerp(dvec3(radius * step.sin(), y, radius * step.cos()), on.x)
        });
    }
}
