//! Animations: their channels' targets, and a sampler for each set of keys.

use std::sync::Arc;

use foldhash::HashMap;
use lodscope_asset::{Animation, Array, Channel, ChannelTarget, Interpolation, Keys, LISTS};

use super::buffer::{BufferWriter, Usage};
use crate::gltf::schema;
use crate::gltf::schema::{ANIMATION_POINTER, code_of};

pub(crate) fn animation(animation: &Animation, buffer: &mut BufferWriter) -> schema::Animation {
    let mut samplers = Vec::new();
    let mut sampler_of_keys = HashMap::default();
    let mut channels = Vec::new();
    for channel in &animation.channels {
        let index = *sampler_of_keys.entry(Arc::as_ptr(&channel.keys)).or_insert(samplers.len());
        if index == samplers.len() {
            samplers.push(sampler(&channel.keys, buffer));
        }
        let passthrough = channel.passthrough.clone();
        channels.push(schema::Channel { sampler: Some(index), target: target(channel), passthrough });
    }
    schema::Animation { name: animation.name.clone(), channels, samplers, passthrough: animation.passthrough.clone() }
}

fn target(channel: &Channel) -> schema::Target {
    let mut passthrough = channel.target_passthrough.clone();
    let (node, path) = match &channel.target {
        ChannelTarget::Node { node, property } => (Some(*node), property.name()),
        ChannelTarget::Unknown { node, path } => (*node, path.as_str()),
        ChannelTarget::Pointer { object, path } => {
            let start = object.and_then(|(kind, index)| Some(format!("/{}/{index}", code_of(&LISTS, kind)?)));
            let pointer = format!("{}/{path}", start.unwrap_or_default());
            passthrough.add_extension(ANIMATION_POINTER).insert("pointer".to_owned(), pointer.into());
            (None, "pointer")
        }
    };
    schema::Target { node, path: path.to_owned(), passthrough }
}

fn sampler(keys: &Keys, buffer: &mut BufferWriter) -> schema::AnimationSampler {
    let (interpolation, parts) = match &keys.interpolation {
        Interpolation::Step => ("STEP", vec![&keys.values]),
        Interpolation::Linear => ("LINEAR", vec![&keys.values]),
        Interpolation::CubicSpline { in_tangents, out_tangents } => {
            ("CUBICSPLINE", vec![in_tangents, &keys.values, out_tangents])
        }
    };
    let values = (0..keys.times_s.len()).flat_map(|key| parts.iter().flat_map(move |part| part.row(key)));
    let output = Array { values: values.copied().collect(), width: keys.element_width, encoding: keys.values.encoding };
    let input = Array::from_rows(keys.times_s.iter().map(|&time_s| [time_s]));
    schema::AnimationSampler {
        input: Some(buffer.add_shared(&input, Usage::KeyTimes)),
        output: Some(buffer.add_shared(&output, Usage::KeyValues)),
        interpolation: interpolation.to_owned(),
        passthrough: keys.passthrough.clone(),
    }
}
