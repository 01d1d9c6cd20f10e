//! An STL reader. The existing crates stop at the first of several solids, and take a binary file for text if its
//! header begins with "solid", as SolidWorks's headers do.

use glam::DVec3;
use lodscope_asset::{Array, AssetBuilder, Primitive, Semantic, Stream, Topology, linear_from_srgb, origin_for};
use lodscope_base::error::{Invalid, ensure, invalid};
use lodscope_base::files;
use lodscope_base::geometry::Aabb;

use super::names;
use super::obj::lines::{numbers, statements};

const HEADER_BYTES: usize = 84;
const FACET_BYTES: usize = 50;

/// In the header, this tag precedes the whole part's colour, and marks Materialise's convention.
const COLOR_TAG: &[u8] = b"COLOR=";
const TOP_BIT: u16 = 1 << 15;

struct StlSolid {
    name: String,
    corners: Vec<DVec3>,
    /// Each facet's colour in sRGB. Empty if the file has none.
    colors: Vec<[f32; 3]>,
}

pub(crate) fn read(bytes: &[u8]) -> Result<AssetBuilder, Invalid> {
    let claimed = bytes.get(80..).and_then(<[u8]>::first_chunk).map(|count| u32::from_le_bytes(*count) as usize);
    let is_binary = claimed.is_some_and(|count| HEADER_BYTES + count * FACET_BYTES == bytes.len());
    let start = files::text(&bytes[..bytes.len().min(1024)]).to_lowercase();
    let is_text = !is_binary && start.trim_start().starts_with("solid") && !start.contains('\0');
    let solids = if is_text { text(&names::text(bytes))? } else { vec![binary(bytes, claimed)?] };

    let origin = origin_for(Aabb::around(solids.iter().flat_map(|solid| &solid.corners).copied()));
    let mut builder = AssetBuilder::default();
    for StlSolid { name, corners, colors } in solids.iter().filter(|solid| !solid.corners.is_empty()) {
        // A facet's normal only repeats its winding, and a mesh with no normals is drawn faceted anyway.
        let positions = Array::from_rows(corners.iter().map(|corner| (corner - origin).as_vec3().to_array()));
        let mut streams = vec![Stream::new(Semantic::Position, positions)];
        if !colors.is_empty() {
            let rows = colors.iter().flat_map(|color| [color.map(linear_from_srgb); 3]);
            streams.push(Stream::new(Semantic::Color(0), Array::from_rows(rows)));
        }
        let primitive = Primitive::new(Topology::Triangles, (0..corners.len() as u32).collect(), streams, None)?;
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
    let corners = facets.iter().flat_map(|facet| facet[12..48].as_chunks().0.iter().map(corner)).collect();
    let attributes: Vec<_> = facets.iter().map(|facet| u16::from_le_bytes([facet[48], facet[49]])).collect();
    Ok(StlSolid { name: "solid".to_owned(), corners, colors: facet_colors(&bytes[..80], &attributes) })
}

/// Facet colours have five bits a channel. Materialise puts red lowest, and sets the top bit on a facet that has the
/// part's colour. VisCAM and SolidView put blue lowest, and set the top bit on a facet that has a colour.
fn facet_colors(header: &[u8], attributes: &[u16]) -> Vec<[f32; 3]> {
    let unpack = |bits: u16, shifts: [u16; 3]| shifts.map(|shift| f32::from((bits >> shift) & 31) / 31.0);
    let part_color = header.windows(COLOR_TAG.len() + 3).find_map(|run| run.strip_prefix(COLOR_TAG)?.first_chunk());
    match part_color.map(|color: &[u8; 3]| color.map(|channel| f32::from(channel) / 255.0)) {
        // Some CAD programs colour the part, and leave every facet's field at zero.
        Some(part) if attributes.iter().all(|&bits| bits == 0) => vec![part; attributes.len()],
        Some(part) => {
            attributes.iter().map(|&bits| if bits & TOP_BIT == 0 { unpack(bits, [0, 5, 10]) } else { part }).collect()
        }
        None if attributes.iter().all(|bits| bits & TOP_BIT == 0) => Vec::new(),
        None => attributes
            .iter()
            .map(|&bits| if bits & TOP_BIT == 0 { [1.0; 3] } else { unpack(bits, [10, 5, 0]) })
            .collect(),
    }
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
                "endsolid" => solids.push(StlSolid {
                    name: name.take().unwrap_or_default(),
                    corners: std::mem::take(&mut corners),
                    colors: Vec::new(),
                }),
                _ => {}
            }
            Ok(())
        };
        take().map_err(|cause: Invalid| cause.within(format!("line {}", statement.line)))?;
    }
    ensure!(name.is_none(), "the file is truncated: its last solid has no end");
    Ok(solids)
}
