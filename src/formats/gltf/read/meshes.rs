//! Meshes and their primitives.

use lodscope_asset::{Array, Encoding, Mesh, Primitive, Semantic, Stream, Topology};
use lodscope_base::error::{Invalid, invalid};
use serde::Deserialize;

use crate::gltf::accessors::Accessors;
use crate::gltf::compression::{DRACO, Draco};
use crate::gltf::schema;
use crate::gltf::schema::{TARGET_NAMES, as_index};
use crate::repair::Repairs;

pub(crate) fn mesh(entry: schema::Mesh, accessors: &Accessors, repairs: &mut Repairs) -> Result<Mesh, Invalid> {
    let mut passthrough = entry.passthrough;
    let names = passthrough.extra(TARGET_NAMES).and_then(|names| Vec::<String>::deserialize(names).ok());
    if names.is_some() {
        passthrough.take_extra(TARGET_NAMES);
    }
    Ok(Mesh {
        name: entry.name,
        primitives: entry
            .primitives
            .into_iter()
            .map(|entry| primitive(entry, accessors, repairs))
            .collect::<Result<_, _>>()?,
        morph_weights: entry.weights,
        morph_target_names: names.unwrap_or_default(),
        passthrough,
    })
}

fn primitive(mut entry: schema::Primitive, accessors: &Accessors, repairs: &mut Repairs) -> Result<Primitive, Invalid> {
    let targets = entry.targets.iter().enumerate().map(|(target, attributes)| (Some(target), attributes));
    let packed = entry.passthrough.take_extension(DRACO).unwrap_or_default();
    let draco = as_index(&packed["bufferView"]).map(|view| Draco::decode(accessors.view(view)?)).transpose()?;
    let mut streams = Vec::new();
    for (morph_target, attributes) in [(None, &entry.attributes)].into_iter().chain(targets) {
        for (name, accessor) in attributes {
            let semantic = Semantic::from(name.as_str());
            let packed_id =
                as_index(&packed["attributes"][name]).filter(|_| morph_target.is_none()).map(|id| id as u32);
            let accessor = as_index(accessor).ok_or_else(|| invalid!("{name} names no accessor"));
            let mut array = match accessor.and_then(|accessor| accessors.array(accessor, draco.as_ref().zip(packed_id)))
            {
                // Unreadable normals and tangents are rebuilt by `Repairs`.
                Err(_) if matches!(semantic, Semantic::Normal | Semantic::Tangent) => Array::from_rows::<3>([]),
                outcome => outcome?,
            };
            if semantic == Semantic::Position {
                // Positions are stored as floats, so that no rounding separates what is measured from what is written.
                array.encoding = Encoding::FLOAT;
            }
            streams.push(Stream { semantic, morph_target, array });
        }
    }
    let positions = streams.iter().find(|stream| stream.semantic == Semantic::Position);
    let vertex_count = positions.map_or(0, |stream| stream.array.rows());
    let mode = entry.mode.unwrap_or(4);
    let (topology, indices) = match (draco, entry.indices) {
        (Some(draco), _) => (Topology::Triangles, draco.indices()),
        (None, Some(accessor)) => as_list(mode, accessors.indices(accessor)?)?,
        (None, None) => as_list(mode, (0..vertex_count as u32).collect())?,
    };
    let mut primitive = repairs.primitive(topology, indices, streams, entry.material)?;
    *primitive.passthrough_mut() = entry.passthrough;
    Ok(primitive)
}

/// Turns strips, fans and loops into lists.
fn as_list(mode: u32, mut indices: Vec<u32>) -> Result<(Topology, Vec<u32>), Invalid> {
    if mode == 2 && indices.len() > 1 {
        indices.push(indices[0]);
    }
    let strip = |(i, run): (usize, &[u32])| [run[0], run[1 + i % 2], run[2 - i % 2]];
    // Drop the indices of an incomplete last element, as a GPU does.
    let whole = |mut indices: Vec<u32>, corners: usize| {
        indices.truncate(indices.len() / corners * corners);
        indices
    };
    Ok(match mode {
        0 => (Topology::Points, indices),
        1 => (Topology::Lines, whole(indices, 2)),
        2 | 3 => (Topology::Lines, indices.windows(2).flatten().copied().collect()),
        4 => (Topology::Triangles, whole(indices, 3)),
        5 => (Topology::Triangles, indices.windows(3).enumerate().flat_map(strip).collect()),
        6 => (Topology::Triangles, indices.windows(2).skip(1).flat_map(|rim| [rim[0], rim[1], indices[0]]).collect()),
        _ => return Err(invalid!("{mode} is not a primitive mode")),
    })
}
