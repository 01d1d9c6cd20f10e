//! Animations, sampled evenly: FBX blends Euler angles, where the source blends quaternions.

use glam::{DVec3, EulerRot, dvec3};
use indexmap::IndexMap;

use super::mesh::Shape;
use super::tree::number;
use super::{CM_PER_M, Document, Id, Rig, leaf, properties, property};
use crate::asset::{Asset, Property, Stance, Transform};
use crate::error::{Invalid, ensure};

pub const PROPERTIES: [&str; 3] = ["Lcl Translation", "Lcl Rotation", "Lcl Scaling"];
const TICKS_PER_SECOND: f64 = 46_186_158_000.0;
const SAMPLES_PER_SECOND: f64 = 60.0;
const LONGEST_S: f32 = 1800.0;
const LINEAR_KEY: i32 = 0x104;

/// A value for each of [`PROPERTIES`]. Of all the angles that give its rotation, those are taken that lie nearest to `near_deg`.
pub fn place_of(transform: Transform, near_deg: DVec3) -> [DVec3; 3] {
    let (scale, rotation, translation) = match transform {
        Transform::Matrix(matrix) => matrix.to_scale_rotation_translation(),
        Transform::Parts { translation, rotation, scale } => (scale, rotation, translation),
    };
    let (z, y, x) =
        if rotation.is_finite() { rotation.normalize().to_euler(EulerRot::ZYX) } else { Default::default() };
    let own = dvec3(x, y, z).map(f64::to_degrees);
    let [first, second] =
        [own, dvec3(own.x, -own.y, own.z) + 180.0].map(|angles| angles - ((angles - near_deg) / 360.0).round() * 360.0);
    [translation * CM_PER_M, if first.distance(near_deg) <= second.distance(near_deg) { first } else { second }, scale]
}

/// `curves` has the values of each of the property's components.
fn add_track(
    document: &mut Document,
    layer: Id,
    (target, name): (Id, &str),
    ticks: &[i64],
    curves: &[(&str, Vec<f32>)],
) {
    let track = document.add(
        ["AnimationCurveNode", "AnimCurveNode", ""],
        name,
        [properties(curves.iter().map(|(part, values)| number(part, values[0].into())))],
    );
    document.connect(track, layer, None);
    document.connect(track, target, Some(name));
    for (part, values) in curves {
        // A constant curve keeps both ends: Autodesk's SDK drops a clip whose curves have one key each.
        let is_constant = values.iter().all(|&value| value == values[0]);
        let (ticks, values) = match (ticks, is_constant) {
            ([first, .., last], true) => (vec![*first, *last], vec![values[0]; 2]),
            _ => (ticks.to_vec(), values.clone()),
        };
        let keys = values.len();
        let contents = [
            leaf("Default", f64::from(values[0])),
            leaf("KeyVer", 4008),
            leaf("KeyTime", ticks),
            leaf("KeyValueFloat", values),
            leaf("KeyAttrFlags", vec![LINEAR_KEY]),
            leaf("KeyAttrDataFloat", vec![0.0_f32; 4]),
            leaf("KeyAttrRefCount", vec![keys as i32]),
        ];
        let curve = document.add(["AnimationCurve", "AnimCurve", ""], "", contents);
        document.connect(curve, track, Some(part));
    }
}

pub fn add(document: &mut Document, source: &Asset, rig: &Rig, shapes: &[Shape]) -> Result<(), Invalid> {
    for animation in &source.scene().animations {
        let (name, duration_s) = (&animation.name, animation.duration_s());
        ensure!(
            duration_s <= LONGEST_S,
            "the animation \"{name}\" lasts {duration_s} s, and the limit for FBX is {LONGEST_S} s"
        );
        let samples = 0..=(f64::from(duration_s) * SAMPLES_PER_SECOND - 1e-3).ceil() as usize;
        let times_s: Vec<_> =
            samples.map(|sample| (sample as f64 / SAMPLES_PER_SECOND).min(duration_s.into())).collect();
        let ticks: Vec<_> = times_s.iter().map(|time_s| (time_s * TICKS_PER_SECOND).round() as i64).collect();
        let ends = ["LocalStop", "ReferenceStop"]
            .map(|name| property(name, ["KTime", "Time", ""], [ticks[ticks.len() - 1].into()]));
        let stack = document.add(["AnimationStack", "AnimStack", ""], name, [properties(ends)]);
        let layer = document.add(["AnimationLayer", "AnimLayer", ""], name, [properties([])]);
        document.connect(layer, stack, None);

        let driven = |is_morph: bool| {
            animation
                .channels
                .iter()
                .filter(move |channel| (channel.property == Property::MorphWeights) == is_morph)
                .map(|channel| channel.node)
        };
        let mut places: IndexMap<_, Vec<[DVec3; 3]>> = driven(false).map(|node| (node, Vec::new())).collect();
        let mut weights: Vec<_> = shapes
            .iter()
            .filter(|shape| driven(true).any(|node| node == shape.driver.0))
            .map(|shape| (shape, Vec::new()))
            .collect();
        for stance in times_s.iter().map(|&time_s| Stance::animated(source, animation, time_s as f32)) {
            places.iter_mut().for_each(|(&node, own)| {
                own.push(place_of(stance.local(node), own.last().map_or(DVec3::ZERO, |last| last[1])))
            });
            weights
                .iter_mut()
                .for_each(|(shape, own)| own.push(stance.morph_weight(shape.driver.0, shape.driver.1) * 100.0));
        }
        for (model, own) in places.into_iter().filter_map(|(node, own)| Some((rig.models[node]?, own))) {
            for (index, name) in PROPERTIES.into_iter().enumerate() {
                let curves = [(0, "d|X"), (1, "d|Y"), (2, "d|Z")]
                    .map(|(axis, part)| (part, own.iter().map(|place| place[index][axis] as f32).collect()));
                add_track(document, layer, (model, name), &ticks, &curves);
            }
        }
        weights.into_iter().for_each(|(shape, own)| {
            add_track(document, layer, (shape.channel, "DeformPercent"), &ticks, &[("d|DeformPercent", own)])
        });
    }
    Ok(())
}
