//! STL. The crates for it stop at the first of several solids, and take a binary file for text if its header begins
//! with "solid", as SolidWorks's do.

use glam::DVec3;

use super::obj::lines::{numbers, statements};
use crate::asset::{Array, AssetBuilder, Primitive, Semantic, Stream, Topology, origin_for};
use crate::base::error::{Invalid, ensure, invalid};
use crate::base::files;
use crate::base::geometry::Aabb;

const HEADER_BYTES: usize = 84;
const FACET_BYTES: usize = 50;

type StlSolid = (String, Vec<DVec3>);

pub(crate) fn read(bytes: &[u8]) -> Result<AssetBuilder, Invalid> {
    let claimed = bytes.get(80..).and_then(<[u8]>::first_chunk).map(|count| u32::from_le_bytes(*count) as usize);
    let is_binary = claimed.is_some_and(|count| HEADER_BYTES + count * FACET_BYTES == bytes.len());
    let start = files::text(&bytes[..bytes.len().min(1024)]).to_lowercase();
    let is_text = !is_binary && start.trim_start().starts_with("solid") && !start.contains('\0');
    let solids = if is_text { text(&files::text(bytes))? } else { vec![binary(bytes, claimed)?] };

    let origin = origin_for(Aabb::around(solids.iter().flat_map(|(_, corners)| corners).copied()));
    let mut builder = AssetBuilder::default();
    for (name, corners) in solids.iter().filter(|(_, corners)| !corners.is_empty()) {
        // A facet's normal only repeats its winding, and a mesh with no normals is drawn faceted anyway.
        let positions = Array::from_rows(corners.iter().map(|corner| (corner - origin).as_vec3().to_array()));
        let primitive = Primitive::new(
            Topology::Triangles,
            (0..corners.len() as u32).collect(),
            vec![Stream::new(Semantic::Position, positions)],
            None,
        )?;
        builder.add_object(name, origin, vec![primitive.compacted()]);
    }
    Ok(builder)
}

fn binary(bytes: &[u8], claimed: Option<usize>) -> Result<StlSolid, Invalid> {
    let facets = bytes.get(HEADER_BYTES..).unwrap_or_default().as_chunks::<FACET_BYTES>().0;
    let facets = claimed
        .and_then(|count| facets.get(..count))
        .ok_or_else(|| invalid!("the file is truncated, or is not STL"))?;
    let corner = |bytes: &[u8; 12]| {
        DVec3::from_array([0, 1, 2].map(|axis| f32::from_le_bytes(bytes.as_chunks().0[axis]).into()))
    };
    Ok(("solid".to_owned(), facets.iter().flat_map(|facet| facet[12..48].as_chunks().0.iter().map(corner)).collect()))
}

fn text(text: &str) -> Result<Vec<StlSolid>, Invalid> {
    let mut solids = Vec::new();
    let mut corners = Vec::new();
    let mut name = None;
    for statement in statements(text) {
        let mut take = || {
            match statement.keyword.to_ascii_lowercase().as_str() {
                "solid" => {
                    name = Some(if statement.rest.is_empty() { "solid".to_owned() } else { statement.rest.to_string() })
                }
                "vertex" => corners.push(
                    <[f64; 3]>::try_from(numbers(&statement.rest)?)
                        .map_err(|_| invalid!("a vertex needs three numbers"))?
                        .into(),
                ),
                "endloop" => {
                    ensure!(corners.len().is_multiple_of(3), "a facet needs three vertices");
                }
                "endsolid" => solids.push((name.take().unwrap_or_default(), std::mem::take(&mut corners))),
                _ => {}
            }
            Ok(())
        };
        take().map_err(|cause: Invalid| cause.within(format!("line {}", statement.line)))?;
    }
    ensure!(name.is_none(), "the file is truncated: its last solid has no end");
    Ok(solids)
}
