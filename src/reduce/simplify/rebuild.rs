//! Turns a reduced mesh back into the asset's own primitives, with every stream.

use foldhash::{HashMap, HashMapExt};
use glam::{Vec3, Vec4};
use lodscope_asset::{Asset, Mesh, Primitive, Semantic, Stream};
use rayon::prelude::*;
use smallvec::SmallVec;

use super::PreparedMesh;
use super::blend::Mix;
use super::shading::VertexBlend;
use super::simplified_mesh::{Point, SimplifiedMesh};
use crate::welded::Part;

/// What mixing can add to a colour, at the most.
const ROUNDING: f32 = 1e-5;

/// Where one vertex's values come from.
struct CornerSource {
    corner: u32,
    point: u32,
    /// UVs, colours and custom attributes.
    surface: VertexBlend,
    /// Tangents, and the morph targets of normals.
    shading: VertexBlend,
    /// In asset space, where it is not the one that `shading` gives.
    normal: Option<Vec3>,
}

/// One part of a level.
struct PartPlan {
    recipes: Vec<CornerSource>,
    faces: Vec<[u32; 3]>,
}

/// Of one part, which has the level's faces with those numbers.
fn plan(prepared: &PreparedMesh, reduced: &SimplifiedMesh, part: usize, faces: &[usize]) -> PartPlan {
    let PreparedMesh { mesh, wedge_mesh, shading, .. } = prepared;
    let mut recipes = Vec::new();
    // For each corner, the normal that it last had, and its vertex then. Equal vertices are merged in the end.
    let mut latest = HashMap::<u32, (Vec3, u32)>::with_capacity(faces.len());
    let mut vertex = |face: usize, at: usize| {
        let corner = reduced.faces[face][at];
        let normal = reduced.normals.get(face).map_or(Vec3::ZERO, |normals| normals[at]);
        if let Some(&(_, vertex)) = latest.get(&corner).filter(|known| known.0 == normal) {
            return vertex;
        }
        let own = reduced.corners[corner as usize];
        let side = shading.side(mesh, wedge_mesh, own.source_point, normal);
        let vertex = recipes.len() as u32;
        recipes.push(CornerSource {
            corner,
            point: own.point,
            surface: VertexBlend::at(mesh, own.source_point),
            shading: side,
            normal: Some(normal).filter(|&own| own != Vec3::ZERO && !own.abs_diff_eq(shading.normal(side), 1e-6)),
        });
        latest.insert(corner, (normal, vertex));
        vertex
    };
    let turn = if mesh.parts[part].mirrored { [0, 2, 1] } else { [0, 1, 2] };
    let faces = faces.iter().map(|&face| turn.map(|at| vertex(face, at))).collect();
    PartPlan { recipes, faces }
}

pub(crate) fn rebuild(prepared: &PreparedMesh, reduced: &SimplifiedMesh) -> Asset {
    let PreparedMesh { source, mesh, wedge_mesh, .. } = prepared;
    let mut faces_of = vec![Vec::new(); mesh.parts.len()];
    for (index, &face) in reduced.faces.iter().enumerate() {
        faces_of[reduced.part_of(wedge_mesh, face)].push(index);
    }
    let build = |(index, faces): (usize, Vec<usize>)| {
        let mut plan = plan(prepared, reduced, index, &faces);
        let material = mesh.parts[index].primitive_of(source).material();
        if !material.is_some_and(|material| source.resolved_materials()[material].is_blended()) {
            return cooked(prepared, index, reduced, &plan).optimized();
        }
        // Engines blend faces in the order that they come in, which is then part of the look.
        let source_face =
            |vertex: u32| reduced.corners[plan.recipes[vertex as usize].corner as usize].source_point.face;
        plan.faces.sort_by_key(|face| face.map(source_face).into_iter().max());
        cooked(prepared, index, reduced, &plan).compacted()
    };
    let built = faces_of.into_par_iter().with_max_len(1).enumerate().map(build).collect::<Vec<_>>();
    let mut built: HashMap<_, _> =
        mesh.parts.iter().map(|part| (part.placement.mesh, part.primitive)).zip(built).collect();
    let remade = |(index, own): (usize, &Mesh)| {
        let primitive = |(slot, own): (usize, &Primitive)| built.remove(&(index, slot)).unwrap_or_else(|| own.clone());
        own.with_primitives(own.primitives.iter().enumerate().map(primitive).collect())
    };
    source.with_meshes(source.meshes().iter().enumerate().map(remade).collect())
}

/// One part, with a vertex for every recipe.
fn cooked(
    prepared: &PreparedMesh,
    index: usize,
    reduced: &SimplifiedMesh,
    PartPlan { recipes, faces }: &PartPlan,
) -> Primitive {
    let PreparedMesh { source, mesh, wedge_mesh, .. } = prepared;
    let part = &mesh.parts[index];
    let from = part.primitive_of(source);
    let mix = |blend: VertexBlend| Mix {
        rows: blend.vertices.map(|vertex| (vertex - part.first_vertex) as usize),
        weights: blend.weights,
    };
    let nearest: Vec<_> = recipes.iter().map(|recipe| mix(recipe.surface).strongest() as u32).collect();
    let mut primitive = from.gather(&nearest, faces.as_flattened().to_vec());
    let is_label: Vec<_> = from.streams().iter().map(Stream::is_label).collect();
    let offsets_of = |stream: &Stream| {
        let own = reduced.offsets.iter().find(|own| own.0 == stream.semantic && stream.morph_target.is_none());
        own.map(|own| own.1.as_slice())
    };
    let offsets: Vec<_> = from.streams().iter().map(offsets_of).collect();
    let mut motions = HashMap::default();
    for (vertex, recipe) in recipes.iter().enumerate() {
        let point = reduced.points[recipe.point as usize];
        // All corners of a point must move alike, or a seam would open in motion.
        let motion = || {
            let host = wedge_mesh.host(point.home, index as u32);
            let is_home = point.position == wedge_mesh.positions[point.home as usize].position;
            mix(if is_home && host.part as usize == index { VertexBlend::only(host.vertex) } else { recipe.surface })
        };
        let motion =
            if part.deforms { *motions.entry(recipe.point).or_insert_with(motion) } else { mix(recipe.surface) };
        let influences =
            if part.deforms && !motion.is_one_vertex() { motion.influences(from, usize::MAX) } else { Vec::new() };
        primitive.set(0, vertex, position(prepared, index, point).as_ref());
        let normal = recipe.normal.and_then(|normal| {
            let transforms = &part.asset_from_vertices;
            let asset_from_part = transforms[mix(recipe.surface).strongest().min(transforms.len() - 1)].matrix3;
            (asset_from_part.transpose() * normal.as_dvec3()).try_normalize().map(|own| own.as_vec3())
        });
        for (slot, stream) in from.streams().iter().enumerate().skip(1) {
            let of_set = |set: u32| influences.as_chunks::<4>().0.get(set as usize);
            let value = match stream.semantic {
                Semantic::Joints(set) if let Some(four) = of_set(set) => {
                    four.iter().map(|influence| influence.0).collect()
                }
                Semantic::Weights(set) if let Some(four) = of_set(set) => {
                    four.iter().map(|influence| influence.1).collect()
                }
                Semantic::Joints(_) | Semantic::Weights(_) => stream.array.row(motion.strongest()).into(),
                Semantic::Position => motion.of(stream),
                Semantic::Normal if let (Some(normal), None) = (normal, stream.morph_target) => {
                    normal.as_ref()[..].into()
                }
                Semantic::Tangent if let (Some(normal), None) = (normal, stream.morph_target) => {
                    let tangent = Vec4::from_slice(&mix(recipe.shading).of(stream));
                    let across =
                        tangent.truncate().reject_from_normalized(normal).normalize_or(normal.any_orthonormal_vector());
                    across.extend(tangent.w).as_ref()[..].into()
                }
                Semantic::Normal | Semantic::Tangent => mix(recipe.shading).of(stream),
                _ if is_label[slot] => stream.array.row(nearest[vertex] as usize).into(),
                _ => {
                    let offset = offsets[slot].map_or(Vec4::ZERO, |offsets| offsets[recipe.corner as usize]);
                    let mut value: SmallVec<_> = mix(recipe.surface).of(stream);
                    for (own, offset) in value.iter_mut().zip(offset.to_array()) {
                        *own += offset;
                    }
                    // Rounding can take a colour past those that it is mixed from, and glTF allows none over 1.
                    if matches!(stream.semantic, Semantic::Color(_)) && stream.morph_target.is_none() {
                        for own in value.iter_mut().filter(|own| (-ROUNDING..1.0 + ROUNDING).contains(*own)) {
                            *own = own.clamp(0.0, 1.0);
                        }
                    }
                    value
                }
            };
            primitive.set(slot, vertex, &value);
        }
    }
    primitive
}

/// In a part's own space. It is found as a move from a source vertex, so that what has not moved keeps its very bits.
fn position(PreparedMesh { source, mesh, wedge_mesh, .. }: &PreparedMesh, part: usize, point: Point) -> Vec3 {
    let moved = (point.position - wedge_mesh.positions[point.home as usize].position).as_dvec3() * mesh.size;
    // Parts that share a moved point all start from the same vertex, and so end at the same place.
    let host = wedge_mesh.host(point.home, if moved == glam::DVec3::ZERO { part as u32 } else { u32::MAX });
    let own = &mesh.parts[part];
    let other = &mesh.parts[host.part as usize];
    let row = (host.vertex - other.first_vertex) as usize;
    let start = other.primitive_of(source).positions()[row];
    if moved == glam::DVec3::ZERO && host.part as usize == part {
        return start;
    }
    let asset_from = |part: &Part| part.asset_from_vertices[row.min(part.asset_from_vertices.len() - 1)];
    let local = start.as_dvec3() + asset_from(other).matrix3.inverse() * moved;
    let position = if asset_from(own) == asset_from(other) {
        local
    } else {
        (asset_from(own).inverse() * asset_from(other)).transform_point3(local)
    };
    // A node that is scaled flat has no inverse.
    Some(position.as_vec3()).filter(|position| position.is_finite()).unwrap_or(start)
}
