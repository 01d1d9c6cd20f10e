//! Animations: their channels' targets, and their samplers' keys.

use std::sync::Arc;

use lodscope_asset::{Animation, Array, Channel, ChannelTarget, Interpolation, Keys, ObjectKind, Property, limits};
use lodscope_base::error::{Invalid, ensure, invalid};

use super::arrays::SharedArrays;
use crate::gltf::schema;
use crate::gltf::schema::ANIMATION_POINTER;
use crate::repair::Repairs;
use crate::side_files::SideFiles;

/// Limits the total size of the keys. Any number of samplers may name one accessor, and each gets a copy.
pub(crate) fn check_size(animations: &[schema::Animation], arrays: &mut SharedArrays) -> Result<(), Invalid> {
    let mut numbers = 0;
    for animation in animations {
        for sampler in animation.channels.iter().filter_map(|channel| animation.samplers.get(channel.sampler?)) {
            for accessor in [sampler.input, sampler.output].into_iter().flatten() {
                numbers += arrays.get(accessor)?.values.len();
            }
        }
    }
    limits::within(numbers, "numbers in its keys", limits::MAX_KEY_NUMBERS)
}

/// A channel that cannot be played is left out, with a warning.
pub(crate) fn animation(
    entry: schema::Animation,
    node_count: usize,
    arrays: &mut SharedArrays,
    side: &mut SideFiles,
    repairs: &mut Repairs,
) -> Animation {
    let mut keys_of_sampler = vec![None; entry.samplers.len()];
    let mut channels = Vec::new();
    for mut channel in entry.channels {
        let target = target(&mut channel.target);
        let keys = match channel.sampler.filter(|&index| index < entry.samplers.len()) {
            Some(index) => keys_of_sampler[index]
                .get_or_insert_with(|| keys(&entry.samplers[index], arrays, repairs).map(Arc::new))
                .clone(),
            None => Err(invalid!("a sampler does not exist")),
        };
        match keys.and_then(|keys| check_fits(&keys, &target, node_count).map(|()| keys)) {
            Ok(keys) => {
                let target_passthrough = channel.target.passthrough;
                channels.push(Channel { target, keys, passthrough: channel.passthrough, target_passthrough });
            }
            Err(cause) => side.warn(format!("Levels leave out an animation channel that cannot be read: {cause}.")),
        }
    }
    Animation { name: entry.name, channels, passthrough: entry.passthrough }
}

fn target(entry: &mut schema::Target) -> ChannelTarget {
    let body = entry.passthrough.extension(ANIMATION_POINTER);
    if let Some(pointer) = body.and_then(|body| body["pointer"].as_str()?.strip_prefix('/')) {
        let target = match split_pointer(pointer) {
            Some((object, path)) => ChannelTarget::Pointer { object: Some(object), path: path.to_owned() },
            None => ChannelTarget::Pointer { object: None, path: pointer.to_owned() },
        };
        entry.passthrough.take_from_extension(ANIMATION_POINTER, "pointer");
        return target;
    }
    match entry.node.zip(Property::from_name(&entry.path)) {
        Some((node, property)) => ChannelTarget::Node { node, property },
        None => ChannelTarget::Unknown { node: entry.node, path: entry.path.clone() },
    }
}

/// `materials/2/emissiveFactor` gives material 2 and `emissiveFactor`.
fn split_pointer(pointer: &str) -> Option<((ObjectKind, usize), &str)> {
    let (list, rest) = pointer.split_once('/')?;
    let (index, path) = rest.split_once('/')?;
    Some(((ObjectKind::of_list(list)?, index.parse().ok()?), path))
}

/// A sampler's keys, without those that hold NaN or infinity.
fn keys(entry: &schema::AnimationSampler, arrays: &mut SharedArrays, repairs: &mut Repairs) -> Result<Keys, Invalid> {
    let (input, output) =
        entry.input.zip(entry.output).ok_or_else(|| invalid!("a sampler has no input or no output"))?;
    let times_s = arrays.of_width(input, 1)?;
    let output = arrays.get(output)?;
    // A spline's key is an incoming tangent, the value and an outgoing tangent.
    let rows_per_key = if entry.interpolation == "CUBICSPLINE" { 3 } else { 1 };
    let rows = times_s.rows() * rows_per_key;
    ensure!(
        rows > 0 && output.rows() > 0 && output.rows().is_multiple_of(rows),
        "its keys and values differ in number"
    );
    let by_row = Array { width: output.values.len() / rows, ..(*output).clone() };
    let is_valid = |&key: &u32| {
        let key = key as usize;
        times_s.is_finite_at(key) && (0..rows_per_key).all(|row| by_row.is_finite_at(key * rows_per_key + row))
    };
    let valid: Vec<_> = (0..times_s.rows() as u32).filter(is_valid).collect();
    ensure!(!valid.is_empty(), "all its keys hold NaN or infinity");
    repairs.keys += times_s.rows() - valid.len();
    let row_of_each_key =
        |row: usize| by_row.gather(&Vec::from_iter(valid.iter().map(|key| key * rows_per_key as u32 + row as u32)));
    let interpolation = match entry.interpolation.as_str() {
        "CUBICSPLINE" => {
            Interpolation::CubicSpline { in_tangents: row_of_each_key(0), out_tangents: row_of_each_key(2) }
        }
        "STEP" => Interpolation::Step,
        _ => Interpolation::Linear,
    };
    Ok(Keys {
        times_s: times_s.gather(&valid).values,
        values: row_of_each_key(rows_per_key / 2),
        element_width: output.width,
        interpolation,
        passthrough: entry.passthrough.clone(),
    })
}

fn check_fits(keys: &Keys, target: &ChannelTarget, node_count: usize) -> Result<(), Invalid> {
    let Some((node, property)) = target.motion() else { return Ok(()) };
    ensure!(node < node_count, "node {node} does not exist");
    let width = property.element_width();
    ensure!(keys.element_width == width, "it needs data with {width} components");
    ensure!(keys.values.width == width || property == Property::MorphWeights, "its keys and values differ in number");
    Ok(())
}
