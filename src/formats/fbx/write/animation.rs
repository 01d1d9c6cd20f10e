//! Animations, sampled at even steps, because FBX interpolates Euler angles and the source quaternions.

use glam::DVec3;
use indexmap::IndexMap;
use lodscope_asset::{Asset, LocalPose, Property};
use lodscope_base::error::{Invalid, ensure};

use super::mesh::Shape;
use super::model::{LocalTransform, PROPERTIES, local_transform};
use super::rig::Rig;
use super::tree::{FbxDocument, Id, leaf, number, properties, property};

const TICKS_PER_SECOND: f64 = 46_186_158_000.0;
const SAMPLES_PER_SECOND: f64 = 60.0;
const LONGEST_S: f32 = 1800.0;
const LINEAR_KEY: i32 = 0x104;

/// `curves` has the values of each of the property's components.
fn add_track(
    document: &mut FbxDocument,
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

pub(crate) fn add(document: &mut FbxDocument, source: &Asset, rig: &Rig, shapes: &[Shape]) -> Result<(), Invalid> {
    for (index, animation) in source.scene().animations.iter().enumerate() {
        let name = &source.scene().animation_name(index);
        let duration_s = animation.duration_s();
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
            let of_kind =
                animation.motions().filter(move |(_, property, _)| (*property == Property::MorphWeights) == is_morph);
            of_kind.map(|(node, ..)| node)
        };
        let mut transforms: IndexMap<_, Vec<LocalTransform>> = driven(false).map(|node| (node, Vec::new())).collect();
        let is_driven = |shape: &&Shape| driven(true).any(|node| node == shape.driver.0);
        let mut percents: Vec<_> = shapes.iter().filter(is_driven).map(|shape| (shape, Vec::new())).collect();
        for &time_s in &times_s {
            let local_pose = LocalPose::animated(source, animation, time_s as f32);
            for (&node, samples) in &mut transforms {
                let previous_deg = samples.last().map_or(DVec3::ZERO, |last| last[1]);
                samples.push(local_transform(local_pose.local(node), previous_deg));
            }
            for (shape, samples) in &mut percents {
                samples.push(local_pose.morph_weight(shape.driver.0, shape.driver.1) * 100.0);
            }
        }
        for (node, samples) in transforms {
            let Some(model) = rig.models[node] else { continue };
            for (index, name) in PROPERTIES.into_iter().enumerate() {
                let curves = [(0, "d|X"), (1, "d|Y"), (2, "d|Z")]
                    .map(|(axis, part)| (part, samples.iter().map(|local| local[index][axis] as f32).collect()));
                add_track(document, layer, (model, name), &ticks, &curves);
            }
        }
        for (shape, samples) in percents {
            add_track(document, layer, (shape.channel, "DeformPercent"), &ticks, &[("d|DeformPercent", samples)]);
        }
    }
    Ok(())
}
