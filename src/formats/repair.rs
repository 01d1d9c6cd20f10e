//! Replaces unusable optional vertex data, so that a mesh with a valid shape is not refused.

use glam::{Vec3, Vec4};
use lodscope_asset::{Array, Encoding, Primitive, Semantic, Stream, Topology};
use lodscope_base::error::Invalid;

/// Rebuilt normals are not smoothed across an edge sharper than this.
const CREASE_RAD: f32 = std::f32::consts::FRAC_PI_3;

/// Counts of what a reader repaired. Vertices at one position count once.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Repairs {
    /// Vertices in the file that no mesh uses.
    pub stray_vertices: usize,
    pub normals: usize,
    pub tangents: usize,
    /// UVs, colours, custom attributes and morph offsets.
    pub other_values: usize,
    pub skin_weights: usize,
    pub bind_matrices: usize,
    /// Animation keys that were dropped.
    pub keys: usize,
}

impl Repairs {
    /// Like [`Primitive::new`], but repairs bad values. A reader passes NaN for a value that the file lacks or indexes
    /// wrongly.
    pub(super) fn primitive(
        &mut self,
        topology: Topology,
        indices: Vec<u32>,
        mut streams: Vec<Stream>,
        material: Option<usize>,
    ) -> Result<Primitive, Invalid> {
        streams.sort_by_key(|stream| stream.semantic != Semantic::Position || stream.morph_target.is_some());
        let vertex_count = streams.first().map_or(0, |stream| stream.array.rows());
        let mut damaged: Vec<_> =
            streams.iter_mut().map(|stream| clear_bad_rows(stream, vertex_count)).enumerate().collect();
        let mut primitive = Primitive::new(topology, indices, streams, material)?;
        damaged.retain(|(_, rows)| !rows.is_empty());
        // Tangents are rebuilt last, since they depend on the normals and the UVs.
        damaged.sort_by_key(|&(stream, _)| primitive.streams()[stream].semantic == Semantic::Tangent);
        for (stream, rows) in damaged {
            let Stream { semantic, morph_target, array } = &primitive.streams()[stream];
            let (count, rebuilt) = match (semantic, morph_target) {
                (Semantic::Normal, None) => (&mut self.normals, normals(&primitive)),
                (Semantic::Tangent, None) => (&mut self.tangents, tangents(&primitive)),
                (Semantic::Uv(_) | Semantic::Color(_), None) => {
                    let fallback = f32::from(matches!(semantic, Semantic::Color(_)));
                    (&mut self.other_values, from_neighbours(&primitive, array, &rows, fallback))
                }
                // The vertex's other weights are incomplete, so clear them all. The reader then repairs it as
                // unweighted.
                (Semantic::Joints(_) | Semantic::Weights(_), None) => {
                    clear_weights(&mut primitive, &rows);
                    continue;
                }
                _ => (&mut self.other_values, array.clone()),
            };
            let position = |&row: &usize| primitive.positions()[row].to_array().map(f32::to_bits);
            *count += rows.iter().map(position).collect::<foldhash::HashSet<_>>().len();
            for row in rows {
                primitive.set(stream, row, rebuilt.row(row));
            }
        }
        Ok(primitive)
    }
}

/// Resizes an optional stream to its required shape and zeroes its unusable rows. Returns those rows.
fn clear_bad_rows(stream: &mut Stream, vertex_count: usize) -> Vec<usize> {
    let is_base = stream.morph_target.is_none();
    if is_base && stream.semantic == Semantic::Position {
        return Vec::new();
    }
    let widths = stream.widths();
    let width = stream.array.width.clamp(*widths.start(), *widths.end());
    let is_direction = matches!(stream.semantic, Semantic::Normal | Semantic::Tangent);
    let array = &mut stream.array;
    if array.width != width || array.rows() != vertex_count {
        // Rebuilding normals and tangents is safer than guessing which vertex each row belongs to.
        let usable_rows = if is_direction { 0 } else { array.rows() };
        let is_grey = array.width == 1 && matches!(stream.semantic, Semantic::Color(_));
        let value = |at: usize| match (at / width, if is_grey { 0 } else { at % width }) {
            (row, column) if row < usable_rows => array.row(row).get(column).copied().unwrap_or(0.0),
            _ => f32::NAN,
        };
        let encoding = if is_direction { Encoding::FLOAT } else { array.encoding };
        *array = Array { values: (0..vertex_count * width).map(value).collect(), width, encoding };
    }
    let is_bad = |&row: &usize| {
        !array.is_finite_at(row)
            || is_base && is_direction && (array.vec3(row).try_normalize().is_none() || array.vec4(row).w == 0.0)
    };
    let rows: Vec<_> = (0..array.rows()).filter(is_bad).collect();
    for &row in &rows {
        array.row_mut(row).fill(0.0);
    }
    rows
}

fn clear_weights(primitive: &mut Primitive, vertices: &[usize]) {
    for stream in 0..primitive.streams().len() {
        if matches!(primitive.streams()[stream].semantic, Semantic::Weights(_)) {
            for &vertex in vertices {
                primitive.set(stream, vertex, &[0.0; 4]);
            }
        }
    }
}

/// For each vertex, the sum of the values at its corners.
fn summed_by_vertex(primitive: &Primitive, by_corner: impl IntoIterator<Item = Vec4>) -> Vec<Vec4> {
    let mut sums = vec![Vec4::ZERO; primitive.vertex_count()];
    for (&vertex, value) in primitive.indices().iter().zip(by_corner).filter(|(_, value)| value.is_finite()) {
        sums[vertex as usize] += value;
    }
    sums
}

fn normals(primitive: &Primitive) -> Array {
    let positions: &[[f32; 3]] = bytemuck::cast_slice(primitive.positions());
    let by_corner = match primitive.faces() {
        [] => Vec::new(),
        faces => meshopt::generate_normals_decoder(Some(faces.as_flattened()), positions, CREASE_RAD, 0.0),
    };
    let sums = summed_by_vertex(primitive, by_corner.into_iter().map(|normal| Vec3::from(normal).extend(0.0)));
    Array::from_rows(sums.into_iter().map(|sum| sum.truncate().normalize_or(Vec3::Y).to_array()))
}

/// MikkTSpace tangents, which normal maps are baked for. With no UVs, any direction along the surface is used.
fn tangents(primitive: &Primitive) -> Array {
    let given = primitive.stream(&Semantic::Normal).cloned().unwrap_or_else(|| normals(primitive));
    let normals: Vec<_> = (0..given.rows()).map(|row| given.vec3(row).normalize_or(Vec3::Y)).collect();
    let generated = |uvs: &Array| {
        // MikkTSpace's V runs up the image.
        let uvs: Vec<_> = (0..uvs.rows()).map(|row| [uvs.vec2(row).x, 1.0 - uvs.vec2(row).y]).collect();
        let [positions, normals] = [primitive.positions(), &normals].map(bytemuck::cast_slice);
        let options = meshopt::TangentOptions::Compatible;
        meshopt::generate_tangents(Some(primitive.indices()), positions, normals, &uvs, options)
    };
    let by_corner = primitive.stream(&Semantic::Uv(0)).filter(|_| !primitive.faces().is_empty()).map(generated);
    let sums = summed_by_vertex(primitive, by_corner.into_iter().flatten().map(Vec4::from));
    let tangent = |(sum, normal): (Vec4, &Vec3)| {
        let along = sum.truncate().reject_from_normalized(*normal).normalize_or(normal.any_orthonormal_vector());
        along.extend(sum.w.signum()).to_array()
    };
    Array::from_rows(sums.into_iter().zip(&normals).map(tangent))
}

/// Replaces each of the sorted `bad_rows` with the mean of the valid corners of its faces, or else with `fallback`.
fn from_neighbours(primitive: &Primitive, array: &Array, bad_rows: &[usize], fallback: f32) -> Array {
    let mut neighbours = vec![Vec::new(); bad_rows.len()];
    for face in primitive.faces() {
        let slots = face.map(|vertex| bad_rows.binary_search(&(vertex as usize)).ok());
        for slot in slots.into_iter().flatten() {
            neighbours[slot]
                .extend(face.iter().zip(slots).filter(|(_, bad_slot)| bad_slot.is_none()).map(|(&vertex, _)| vertex));
        }
    }
    let mut rebuilt = array.clone();
    for (&row, valid) in bad_rows.iter().zip(neighbours) {
        for (column, value) in rebuilt.row_mut(row).iter_mut().enumerate() {
            let sum: f64 = valid.iter().map(|&vertex| f64::from(array.row(vertex as usize)[column])).sum();
            *value = if valid.is_empty() { fallback } else { (sum / valid.len() as f64) as f32 };
        }
    }
    rebuilt
}
