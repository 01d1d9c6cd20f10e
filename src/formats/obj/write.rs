//! Writes the rest pose in asset space, as OBJ has no transforms.

use std::fmt::Write;

use foldhash::HashMap;
use glam::{Affine2, DVec3};
use indexmap::IndexSet;
use lodscope_asset::{
    Alpha, Asset, MtlStatement, Posed, ResolvedMaterial, Semantic, TextureMap, Topology, Wrap, srgb_from_linear,
};

use crate::gltf::extensions_used;
use crate::links::Links;
use crate::signature::OBJ_SIGNATURE;

/// Numbers the distinct lines of one kind, so that faces that touch share their vertices.
#[derive(Default)]
struct ValueTable(HashMap<String, usize>);

impl ValueTable {
    fn index(&mut self, line: String, text: &mut String) -> usize {
        let next = self.0.len() + 1;
        *self.0.entry(line).or_insert_with_key(|line| {
            text.extend([line, "\n"]);
            next
        })
    }
}

pub(crate) fn write(asset: &Asset, links: &Links) -> String {
    let names = material_names(asset);
    let mut text = String::from(OBJ_SIGNATURE);
    if !names.is_empty() {
        text.extend(["mtllib ", &links.material_library, "\n"]);
    }
    // Enough decimals for 32-bit precision across the asset, wherever it lies.
    let decimals = (9.0 - asset.rest_surface().aabb().diagonal().log10()).clamp(0.0, 30.0) as usize;
    let mut tables = <[ValueTable; 3]>::default();
    let mut object = None;
    let mut material = None;
    for posed in asset.posed_with_helpers(asset.rest_pose()) {
        if object.replace(posed.placement) != Some(posed.placement) {
            text.extend(["o ", &one_line(asset.node_name(posed.placement.node)), "\n"]);
        }
        let corners = vertices(asset, &posed, decimals, &mut tables, &mut text);
        if std::mem::replace(&mut material, posed.primitive.material()) != material || material.is_some() {
            text.extend(["usemtl ", material.map_or("(null)", |index| &names[index]), "\n"]);
        }
        let topology = posed.primitive.topology();
        let (keyword, indices) = match topology {
            Topology::Triangles => ("f", posed.faces().flatten().collect()),
            Topology::Lines => ("l", posed.primitive.indices().to_vec()),
            Topology::Points => ("p", posed.primitive.indices().to_vec()),
        };
        for element in indices.chunks(topology.corners()) {
            text.push_str(keyword);
            for &vertex in element {
                text.extend([" ", &corners[vertex as usize]]);
            }
            text.push('\n');
        }
    }
    text
}

/// Writes a primitive's vertices, and returns how a face names each.
fn vertices(
    asset: &Asset,
    posed: &Posed,
    decimals: usize,
    tables: &mut [ValueTable; 3],
    text: &mut String,
) -> Vec<String> {
    let primitive = posed.primitive;
    // An MTL material keeps its UV scale and offset. Any other material's are baked into the UVs.
    let map = primitive
        .material()
        .filter(|&index| asset.scene().materials[index].mtl.is_none())
        .and_then(|index| asset.resolved_materials()[index].base_color_map);
    let is_surface = primitive.topology() == Topology::Triangles;
    let uvs = primitive.stream(&Semantic::Uv(map.map_or(0, |map| map.uv_set))).filter(|_| is_surface);
    let normals = posed.normals().filter(|_| is_surface);
    let colors = primitive.stream(&Semantic::Color(0));
    let corner = |(vertex, position): (usize, DVec3)| {
        let [x, y, z] = position.to_array().map(|value| coordinate(value, decimals));
        let mut line = format!("v {x} {y} {z}");
        if let Some([r, g, b]) = colors.map(|colors| colors.vec3(vertex).to_array().map(srgb_from_linear)) {
            let _ = write!(line, " {r:.5} {g:.5} {b:.5}");
        }
        let position = tables[0].index(line, text);
        let uv = uvs.map(|uvs| map.map_or(Affine2::IDENTITY, |map| map.transform).transform_point2(uvs.vec2(vertex)));
        let uv = uv.map(|uv| tables[1].index(format!("vt {} {}", uv.x, 1.0 - uv.y), text));
        let normal = normals.as_ref().map(|normals| normals[vertex]);
        match (uv, normal.map(|n| tables[2].index(format!("vn {:.6} {:.6} {:.6}", n.x, n.y, n.z), text))) {
            (None, None) => format!("{position}"),
            (Some(uv), None) => format!("{position}/{uv}"),
            (None, Some(normal)) => format!("{position}//{normal}"),
            (Some(uv), Some(normal)) => format!("{position}/{uv}/{normal}"),
        }
    };
    posed.positions().into_iter().enumerate().map(corner).collect()
}

/// Formats a coordinate. The shorter 32-bit spelling is used if it is exact enough for `decimals`, since it reproduces
/// the source file's text.
fn coordinate(value: f64, decimals: usize) -> String {
    let short = (value as f32).to_string();
    let is_close = short.parse().is_ok_and(|read: f64| (read - value).abs() < 100.0 * 0.1f64.powi(decimals as i32));
    if is_close { short } else { format!("{value:.decimals$}") }
}

/// Cleans a name, so that it cannot start a new statement or continue into the next line.
fn one_line(name: &str) -> String {
    name.replace(char::is_control, " ").replace(" # ", " _ ").trim_end_matches(['\\', ' ']).to_owned()
}

/// Unique names for the materials. glTF tells materials apart by index, and OBJ only by name.
fn material_names(asset: &Asset) -> IndexSet<String> {
    let mut names = IndexSet::new();
    for material in asset.resolved_materials() {
        let mut name = one_line(material.name.trim_start());
        while name.is_empty() || !names.insert(name.clone()) {
            name = format!("{name}_{}", names.len());
        }
    }
    names
}

fn statements(asset: &Asset, index: usize) -> Vec<MtlStatement> {
    asset.scene().materials[index].mtl.clone().unwrap_or_else(|| translate(&asset.resolved_materials()[index]))
}

fn translate(material: &ResolvedMaterial) -> Vec<MtlStatement> {
    let color = material.base_color;
    let emissive = material.emissive;
    let values = [
        format!("Kd {} {} {}", color.x, color.y, color.z),
        format!("Ke {} {} {}", emissive.x, emissive.y, emissive.z),
        format!("d {}", if material.alpha == Alpha::Blend { color.w } else { 1.0 }),
        format!("Ns {}", (1.0 - material.roughness).powi(2) * 1000.0),
        format!("Pr {}", material.roughness),
        // With a map, the metallic factor is only a maximum, and is usually left at 1.
        format!("Pm {}", if material.metallic_roughness_map.is_some() { 0.0 } else { material.metallic }),
    ];
    let maps = [
        ("map_Kd", material.base_color_map),
        ("map_d", material.base_color_map.filter(|_| material.alpha != Alpha::Opaque)),
        ("map_Bump", material.normal_map),
        ("map_Ke", material.emissive_map),
    ];
    let map = |(keyword, map): (&str, Option<TextureMap>)| {
        let options = if map?.sampled.wrap == [Wrap::Clamp; 2] { " -clamp on" } else { "" };
        Some(MtlStatement {
            text: format!("{keyword}{options}"),
            image: Some(map?.sampled.image),
            is_normal_map: keyword == "map_Bump",
        })
    };
    values
        .into_iter()
        .map(|text| MtlStatement { text, image: None, is_normal_map: false })
        .chain(maps.into_iter().filter_map(map))
        .collect()
}

pub(crate) fn write_library(asset: &Asset, links: &Links) -> String {
    let mut text = String::from(OBJ_SIGNATURE);
    for (index, name) in material_names(asset).iter().enumerate() {
        text.extend(["\nnewmtl ", name, "\n"]);
        for statement in statements(asset, index) {
            text += &statement.text;
            if let Some(image) = statement.image {
                let path = links.image(image).map_or_else(|| asset.scene().images[image].name(), str::to_owned);
                text.extend([" ", &one_line(&path)]);
            }
            text.push('\n');
        }
    }
    text
}

pub(crate) fn images_used(asset: &Asset) -> Vec<usize> {
    let all = (0..asset.scene().materials.len()).flat_map(|index| statements(asset, index));
    all.filter_map(|statement| statement.image).collect::<IndexSet<_>>().into_iter().collect()
}

/// What the asset has that OBJ cannot hold.
pub(crate) fn losses(asset: &Asset) -> Vec<String> {
    let scene = asset.scene();
    let mut lost = IndexSet::new();
    for stream in asset.meshes().iter().flat_map(|mesh| &mesh.primitives).flat_map(|primitive| primitive.streams()) {
        lost.extend(match &stream.semantic {
            _ if stream.morph_target.is_some() => Some("morph targets".to_owned()),
            Semantic::Color(0) if stream.array.width == 4 => {
                (0..stream.array.rows()).any(|row| stream.array.vec4(row).w < 1.0).then(|| "vertex alpha".to_owned())
            }
            Semantic::Position | Semantic::Normal | Semantic::Uv(0) | Semantic::Color(0) => None,
            Semantic::Tangent => Some("tangents".to_owned()),
            Semantic::Joints(_) | Semantic::Weights(_) => Some("skins".to_owned()),
            other => Some(other.to_string()),
        });
    }
    let is_translated = !scene.has_mtl();
    let has_extras = scene.nodes.iter().any(|node| node.passthrough.has_extras())
        || scene.materials.iter().any(|material| material.passthrough.has_extras())
        || asset.meshes().iter().any(|mesh| mesh.passthrough.has_extras() || !mesh.morph_target_names.is_empty());
    let has_more_maps = images_used(asset).len() < scene.images.len();
    let others = [
        ("animations", !scene.animations.is_empty()),
        ("the node hierarchy", scene.nodes.iter().any(|node| !node.children.is_empty() || node.mesh.is_none())),
        ("instancing", scene.nodes.iter().any(|node| !node.instances.is_empty())),
        ("cameras", !scene.cameras.is_empty()),
        ("other scenes", scene.root_sets.len() > 1),
        ("textures other than colour, normal and emission", is_translated && has_more_maps),
        ("double-sidedness", scene.materials.iter().any(|material| material.double_sided)),
        ("glTF extensions", is_translated && !extensions_used(scene).is_empty()),
        ("extras", has_extras),
    ];
    lost.extend(others.into_iter().filter(|(_, has)| *has).map(|(name, _)| name.to_owned()));
    lost.into_iter().collect()
}
