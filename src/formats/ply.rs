//! PLY, text and binary, as scanners, Blender and MeshLab write it.

use std::borrow::Cow;
use std::collections::BTreeSet;

use glam::DVec3;
use lodscope_asset::{
    Array, AssetBuilder, Material, Primitive, Semantic, Stream, Topology, images, linear_from_srgb, origin_for,
};
use lodscope_base::error::{Invalid, ensure, invalid};
use lodscope_base::geometry::Aabb;
use ply_rs_bw::parser::{Parser, Reader};
use ply_rs_bw::ply::{Ply, Property, PropertyAccess, PropertyAccessResult, PropertyType, ScalarType};

use super::repair::Repairs;
use super::side_files::SideFiles;
use super::{names, polygon};

/// An element's numbers in the order of the header. A list comes as its length, then its items.
struct PlyRow(Vec<f64>);

impl PropertyAccess for PlyRow {
    fn new() -> Self {
        Self(Vec::new())
    }

    fn set_property(&mut self, _: &str, property: Property) -> PropertyAccessResult {
        fn list<T: Into<f64>>(row: &mut Vec<f64>, items: Vec<T>) {
            row.extend([items.len() as f64].into_iter().chain(items.into_iter().map(T::into)));
        }
        match property {
            Property::Char(value) => self.0.push(value.into()),
            Property::UChar(value) => self.0.push(value.into()),
            Property::Short(value) => self.0.push(value.into()),
            Property::UShort(value) => self.0.push(value.into()),
            Property::Int(value) => self.0.push(value.into()),
            Property::UInt(value) => self.0.push(value.into()),
            Property::Float(value) => self.0.push(value.into()),
            Property::Double(value) => self.0.push(value),
            Property::ListChar(items) => list(&mut self.0, items),
            Property::ListUChar(items) => list(&mut self.0, items),
            Property::ListShort(items) => list(&mut self.0, items),
            Property::ListUShort(items) => list(&mut self.0, items),
            Property::ListInt(items) => list(&mut self.0, items),
            Property::ListUInt(items) => list(&mut self.0, items),
            Property::ListFloat(items) => list(&mut self.0, items),
            Property::ListDouble(items) => list(&mut self.0, items),
        }
        PropertyAccessResult::Set
    }
}

/// All the elements of one kind.
struct PlyElement<'a> {
    columns: Vec<(&'a str, &'a PropertyType)>,
    rows: &'a [PlyRow],
}

impl<'a> PlyElement<'a> {
    fn column(&self, names: &[&str]) -> Option<usize> {
        self.columns.iter().position(|(name, _)| names.contains(name))
    }

    /// The columns of each group of properties that the element has in full.
    fn columns_of(&self, groups: &[&[&[&str]]]) -> Vec<usize> {
        let whole = |group: &&[&[&str]]| group.iter().map(|names| self.column(names)).collect::<Option<Vec<_>>>();
        groups.iter().filter_map(whole).flatten().collect()
    }

    fn columns_but(&self, taken: &[usize]) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(|column| !taken.contains(column))
    }

    /// A list's items, or the one number of any other property.
    fn cell(&self, row: usize, column: usize) -> &'a [f64] {
        let mut rest = self.rows[row].0.as_slice();
        let mut take = |kind: &PropertyType| {
            let length = if matches!(kind, PropertyType::List(..)) {
                rest.split_off_first().map_or(0, |&length| length as usize)
            } else {
                1
            };
            rest.split_off(..length).unwrap_or_default()
        };
        self.columns[..=column].iter().fold(&[][..], |_, (_, kind)| take(kind))
    }

    /// A reader of some properties from any row, if the element has them all. Each property has several possible names.
    fn group<const N: usize>(&self, names: [&[&str]; N]) -> Option<impl Fn(usize) -> [f64; N]> {
        let columns: [usize; N] =
            names.iter().map(|names| self.column(names)).collect::<Option<Vec<_>>>()?.try_into().ok()?;
        Some(move |row| columns.map(|column| self.cell(row, column).first().copied().unwrap_or(0.0)))
    }

    fn colors(&self) -> Option<impl Fn(usize) -> [f32; 4]> {
        let full = match self.columns[self.column(RGB[0])?].1 {
            PropertyType::Scalar(ScalarType::Float | ScalarType::Double) => 1.0,
            PropertyType::Scalar(ScalarType::UShort) => 65_535.0,
            _ => 255.0,
        };
        let rgb = self.group(RGB)?;
        let alpha = self.group([ALPHA]);
        Some(move |row| {
            let unit = |value: f64| (value / full).clamp(0.0, 1.0) as f32;
            let [red, green, blue] = rgb(row).map(unit).map(linear_from_srgb);
            [red, green, blue, alpha.as_ref().map_or(1.0, |alpha| unit(alpha(row)[0]))]
        })
    }
}

const XYZ: [&[&str]; 3] = [&["x"], &["y"], &["z"]];
const NORMAL: [&[&str]; 3] = [&["nx"], &["ny"], &["nz"]];
const UV: [&[&str]; 2] = [&["s", "u", "texture_u"], &["t", "v", "texture_v"]];
const RGB: [&[&str]; 3] =
    [&["red", "diffuse_red", "r"], &["green", "diffuse_green", "g"], &["blue", "diffuse_blue", "b"]];
const INDICES: &[&str] = &["vertex_indices", "vertex_index"];
const ALPHA: &[&str] = &["alpha", "a"];
const PAGE: &[&str] = &["texnumber", "texture_index"];

fn parse(bytes: &[u8]) -> Result<Ply<PlyRow>, Invalid> {
    // Keep only the first line of the parser's message. The rest is its internal state.
    let unreadable = |error: &dyn std::fmt::Display| {
        invalid!("it is truncated or is not valid PLY: {}", error.to_string().lines().next().unwrap_or_default())
    };
    let parser = Parser::<PlyRow>::new();
    let header = parser.read_header(&mut Reader::new(bytes)).map_err(|error| unreadable(&error))?;
    for (name, element) in &header.elements {
        ensure!(
            element.count <= bytes.len(),
            "it is truncated: it claims {} of \"{name}\", far more than the file holds",
            element.count
        );
    }
    parser.read_ply(&mut &*bytes).map_err(|error| unreadable(&error))
}

/// Normalises a text PLY, so that it may have a byte order mark or comments in any encoding. None for a binary file.
fn as_text(bytes: &[u8]) -> Option<String> {
    if !lodscope_base::files::text(&bytes[..bytes.len().min(256)]).contains("format ascii") {
        return None;
    }
    let text = names::text(bytes);
    let mut plain = String::with_capacity(text.len());
    let mut is_data = false;
    for line in text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty()) {
        if is_data {
            plain.extend(line.split_whitespace().flat_map(|word| [plain_number(word), " ".into()]));
        } else {
            plain += &line.replace(char::is_whitespace, " ");
        }
        plain.push('\n');
        is_data |= line == "end_header";
    }
    Some(plain)
}

/// Rewrites a number for the parser, which wants digits on both sides of a point and has no NaN. NaN becomes an
/// overflow, which it does read.
fn plain_number(word: &str) -> Cow<'_, str> {
    let digits = word.trim_start_matches(['-', '+']);
    let starts_with = |start: &str| digits.get(..start.len()).is_some_and(|prefix| prefix.eq_ignore_ascii_case(start));
    if ["nan", "inf", "1.#"].into_iter().any(starts_with) {
        return "1e999".into();
    }
    let has_bare_point = digits.starts_with('.') || digits.ends_with('.');
    has_bare_point.then(|| word.parse::<f64>().ok()).flatten().map_or(word.into(), |number| number.to_string().into())
}

pub(crate) fn read(bytes: &[u8], side: &mut SideFiles, repairs: &mut Repairs) -> Result<AssetBuilder, Invalid> {
    let text = as_text(bytes);
    let ply = parse(text.as_ref().map_or(bytes, String::as_bytes))?;
    let table = |name: &str| {
        let columns = ply
            .header
            .elements
            .get(name)?
            .properties
            .values()
            .map(|property| (property.name.as_str(), &property.data_type));
        Some(PlyElement { columns: columns.collect(), rows: ply.payload.get(name)? })
    };
    let vertices = table("vertex").ok_or_else(|| invalid!("it has no vertices"))?;
    let position = vertices.group(XYZ).ok_or_else(|| invalid!("its vertices have no x, y and z"))?;
    let points: Vec<_> = (0..vertices.rows.len()).map(|row| DVec3::from(position(row))).collect();
    let faces = table("face").filter(|faces| !faces.rows.is_empty());
    if table("edge").is_some() || table("tristrips").is_some() {
        side.warn("Its edges and triangle strips are not read.".to_owned());
    }

    let corners = match &faces {
        Some(faces) => corners(faces, &points)?,
        None => (0..points.len()).map(|vertex| PlyCorner { vertex, face: 0, place: 0 }).collect(),
    };
    let origin = origin_for(Aabb::around(points.iter().copied()));
    let mut streams =
        vec![stream(Semantic::Position, &corners, |corner| (points[corner.vertex] - origin).as_vec3().to_array())];
    streams.extend(attributes(&vertices, faces.as_ref(), &corners));
    streams.extend(custom_attributes(&vertices, faces.as_ref(), &corners, side));

    let mut is_used = vec![false; points.len()];
    for corner in &corners {
        is_used[corner.vertex] = true;
    }
    repairs.stray_vertices = is_used.iter().filter(|&&is_used| !is_used).count();

    let mut builder = AssetBuilder::default();
    let topology = if faces.is_some() { Topology::Triangles } else { Topology::Points };
    let whole = repairs.primitive(topology, (0..corners.len() as u32).collect(), streams, None)?;
    let primitives = textured(whole, &ply.header.comments, faces.as_ref(), &corners, &mut builder, side)?;
    builder.add_object("mesh", origin, primitives);
    Ok(builder)
}

/// The streams of normals, UVs and colours.
fn attributes(vertices: &PlyElement, faces: Option<&PlyElement>, corners: &[PlyCorner]) -> Vec<Stream> {
    let mut streams = Vec::new();
    streams.extend(vertices.group(NORMAL).map(|normal| {
        stream(Semantic::Normal, corners, |corner| {
            DVec3::from(normal(corner.vertex)).normalize_or(DVec3::NAN).as_vec3().to_array()
        })
    }));
    let flipped = |u: f64, v: f64| [u as f32, 1.0 - v as f32];
    if let Some((faces, column)) = faces.and_then(|faces| Some((faces, faces.column(&["texcoord"])?))) {
        let uv = |corner: &PlyCorner| {
            faces.cell(corner.face, column).as_chunks().0.get(corner.place).map_or([0.0; 2], |&[u, v]| flipped(u, v))
        };
        streams.push(stream(Semantic::Uv(0), corners, uv));
    } else if let Some(uv) = vertices.group(UV) {
        streams.push(stream(Semantic::Uv(0), corners, |corner| flipped(uv(corner.vertex)[0], uv(corner.vertex)[1])));
    }
    if let Some(color) = vertices.colors() {
        streams.push(stream(Semantic::Color(0), corners, |corner| color(corner.vertex)));
    } else if let Some(color) = faces.and_then(PlyElement::colors) {
        streams.push(stream(Semantic::Color(0), corners, |corner| color(corner.face)));
    }
    streams
}

/// A custom stream for every other property. A face's value goes to each of its corners.
fn custom_attributes(
    vertices: &PlyElement,
    faces: Option<&PlyElement>,
    corners: &[PlyCorner],
    side: &mut SideFiles,
) -> Vec<Stream> {
    let colors = [RGB[0], RGB[1], RGB[2], ALPHA];
    let has_vertex_colors = vertices.colors().is_some();
    let mut taken = vertices.columns_of(&[&XYZ, &NORMAL, &UV, &RGB, &colors]);
    let mut properties: Vec<_> = vertices.columns_but(&taken).map(|column| (vertices, column, false)).collect();
    if let Some(faces) = faces {
        // A face's normal only repeats its winding.
        taken = faces.columns_of(&[&[INDICES], &[&["texcoord"]], &[PAGE], &NORMAL]);
        if !has_vertex_colors {
            taken.extend(faces.columns_of(&[&RGB, &colors]));
        }
        properties.extend(faces.columns_but(&taken).map(|column| (faces, column, true)));
    }
    let mut used_names = foldhash::HashSet::default();
    let mut streams = Vec::new();
    for (element, column, is_of_faces) in properties {
        let (property, kind) = element.columns[column];
        let is_shared = is_of_faces && vertices.column(&[property]).is_some();
        let mut name = format!("{}_{}", if is_shared { "_FACE" } else { "" }, property.to_uppercase());
        while !used_names.insert(name.clone()) {
            name.push('_');
        }
        let value = |corner: &PlyCorner| {
            let given = element.cell(if is_of_faces { corner.face } else { corner.vertex }, column).first();
            // A scanner marks a value that it does not have with NaN, which glTF forbids.
            given.copied().filter(|&value| (value as f32).is_finite()).unwrap_or(0.0)
        };
        let is_rounded = |corner| f64::from(value(corner) as f32) != value(corner);
        if matches!(kind, PropertyType::Scalar(ScalarType::Int | ScalarType::UInt)) && corners.iter().any(is_rounded) {
            // glTF has no 32-bit integer attributes, and a float holds only 24 bits.
            side.warn(format!("Property \"{property}\" needs 32 bits, and is kept as {name}_LOW and {name}_HIGH."));
            for (half, shift) in [("LOW", 0), ("HIGH", 16)] {
                let bits = |corner: &PlyCorner| [f32::from((value(corner) as i64 >> shift) as u16)];
                streams.push(stream(Semantic::Custom(format!("{name}_{half}")), corners, bits));
            }
        } else {
            streams.push(stream(Semantic::Custom(name), corners, |corner| [value(corner) as f32]));
        }
    }
    streams
}

/// Splits the mesh into a primitive for each texture in use. Header comments name the textures, and each face has its
/// texture's number.
fn textured(
    whole: Primitive,
    comments: &[String],
    faces: Option<&PlyElement>,
    corners: &[PlyCorner],
    builder: &mut AssetBuilder,
    side: &mut SideFiles,
) -> Result<Vec<Primitive>, Invalid> {
    let named = comments.iter().filter_map(|comment| comment.trim().split_once(char::is_whitespace));
    let files: Vec<_> =
        named.filter(|comment| comment.0.eq_ignore_ascii_case("TextureFile")).map(|comment| comment.1.trim()).collect();
    let number_of = faces.and_then(|faces| faces.group([PAGE])).filter(|_| !files.is_empty());
    if files.len() > 1 && number_of.is_none() {
        side.warn("It names several textures, but its faces have no texnumber, so only the first is used.".to_owned());
    }
    let mut pages = Vec::new();
    for corner in corners.iter().step_by(3) {
        let [number] = number_of.as_ref().map_or([0.0], |number_of| number_of(corner.face));
        let count = files.len();
        ensure!(
            count == 0 || number < count as f64,
            "face {}: it is on texture {number}, and the file names {count}",
            corner.face
        );
        // MeshLab writes -1 for a face with no texture.
        pages.push((number >= 0.0).then_some(number as usize));
    }
    let folder = side.folder().to_owned();
    let mut material = |page: usize| {
        let image = images::as_png_or_jpeg(&side.image(&folder, files.get(page)?))?;
        let base_color_map = Some(builder.add_texture(image, None));
        Some(builder.add_material(Material { base_color_map, metallic: 0.0, ..Material::default() }))
    };
    let of_page = |page: Option<usize>| {
        let mut primitive = whole.with_faces(|face| pages[face] == page).compacted();
        primitive.set_material(page.and_then(&mut material));
        primitive
    };
    Ok(pages.iter().copied().collect::<BTreeSet<_>>().into_iter().map(of_page).collect())
}

struct PlyCorner {
    vertex: usize,
    face: usize,
    /// The corner's index in its face.
    place: usize,
}

fn stream<const N: usize>(semantic: Semantic, corners: &[PlyCorner], value: impl Fn(&PlyCorner) -> [f32; N]) -> Stream {
    Stream::new(semantic, Array::from_rows(corners.iter().map(value)))
}

/// Triangulates the faces, and returns three corners for each triangle.
fn corners(faces: &PlyElement, points: &[DVec3]) -> Result<Vec<PlyCorner>, Invalid> {
    let column = faces.column(INDICES).ok_or_else(|| invalid!("its faces have no vertex_indices"))?;
    let mut corners = Vec::new();
    for face in 0..faces.rows.len() {
        let indices = faces.cell(face, column);
        let in_range = indices.iter().all(|index| (0.0..points.len() as f64).contains(index));
        ensure!(in_range, "face {face}: an index is out of range: there are {} vertices", points.len());
        let outline: Vec<_> = indices.iter().map(|&index| points[index as usize]).collect();
        corners.extend(polygon::triangulate(&outline).as_flattened().iter().map(|&place| PlyCorner {
            vertex: indices[place] as usize,
            face,
            place,
        }));
    }
    Ok(corners)
}
