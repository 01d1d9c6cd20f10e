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

/// The largest rounding error that interpolation can add to a colour.
const ROUNDING: f32 = 1e-5;

/// Where one vertex's values come from.
struct CornerSource {
    corner: u32,
    point: u32,
    /// The blend for UVs, colours and custom attributes.
    surface: VertexBlend,
    /// The blend for tangents, and for the morph targets of normals.
    shading: VertexBlend,
    /// The normal in asset space, if it differs from the one that `shading` gives.
    normal: Option<Vec3>,
}

/// One part of a level.
struct PartPlan {
    sources: Vec<CornerSource>,
    faces: Vec<[u32; 3]>,
}

/// Plans the vertices of one part. `faces` are the indices of the level's faces in that part.
fn plan(prepared: &PreparedMesh, reduced: &SimplifiedMesh, part: usize, faces: &[usize]) -> PartPlan {
    let PreparedMesh { mesh, wedge_mesh, shading, .. } = prepared;
    let mut sources = Vec::new();
    // For each corner, its latest normal and the vertex made for that. Equal vertices are merged at the end.
    let mut latest = HashMap::<u32, (Vec3, u32)>::with_capacity(faces.len());
    let mut vertex = |face: usize, at: usize| {
        let corner = reduced.faces[face][at];
        let normal = reduced.normals.get(face).map_or(Vec3::ZERO, |normals| normals[at]);
        if let Some(&(_, vertex)) = latest.get(&corner).filter(|known| known.0 == normal) {
            return vertex;
        }
        let level_corner = reduced.corners[corner as usize];
        let side = shading.side(mesh, wedge_mesh, level_corner.source_point, normal);
        let vertex = sources.len() as u32;
        sources.push(CornerSource {
            corner,
            point: level_corner.point,
            surface: VertexBlend::at(mesh, level_corner.source_point),
            shading: side,
            normal: Some(normal)
                .filter(|&fitted| fitted != Vec3::ZERO && !fitted.abs_diff_eq(shading.normal(side), 1e-6)),
        });
        latest.insert(corner, (normal, vertex));
        vertex
    };
    let turn = if mesh.parts[part].mirrored { [0, 2, 1] } else { [0, 1, 2] };
    let faces = faces.iter().map(|&face| turn.map(|at| vertex(face, at))).collect();
    PartPlan { sources, faces }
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
            return build_primitive(prepared, index, reduced, &plan).optimized();
        }
        // Engines draw blended faces in index order, so keep the source's order.
        let source_face =
            |vertex: u32| reduced.corners[plan.sources[vertex as usize].corner as usize].source_point.face;
        plan.faces.sort_by_key(|face| face.map(source_face).into_iter().max());
        build_primitive(prepared, index, reduced, &plan).compacted()
    };
    let built = faces_of.into_par_iter().with_max_len(1).enumerate().map(build).collect::<Vec<_>>();
    let mut built: HashMap<_, _> =
        mesh.parts.iter().map(|part| (part.placement.mesh, part.primitive)).zip(built).collect();
    let remade = |(index, source_mesh): (usize, &Mesh)| {
        let primitive =
            |(slot, original): (usize, &Primitive)| built.remove(&(index, slot)).unwrap_or_else(|| original.clone());
        source_mesh.with_primitives(source_mesh.primitives.iter().enumerate().map(primitive).collect())
    };
    source.with_meshes(source.meshes().iter().enumerate().map(remade).collect())
}

/// Builds one part's primitive, with a vertex for each [`CornerSource`].
fn build_primitive(
    prepared: &PreparedMesh,
    index: usize,
    reduced: &SimplifiedMesh,
    PartPlan { sources, faces }: &PartPlan,
) -> Primitive {
    let PreparedMesh { source, mesh, wedge_mesh, .. } = prepared;
    let part = &mesh.parts[index];
    let from = part.primitive_of(source);
    let mix = |blend: VertexBlend| Mix {
        rows: blend.vertices.map(|vertex| (vertex - part.first_vertex) as usize),
        weights: blend.weights,
    };
    let nearest: Vec<_> = sources.iter().map(|corner_source| mix(corner_source.surface).strongest() as u32).collect();
    let mut primitive = from.gather(&nearest, faces.as_flattened().to_vec());
    let is_label: Vec<_> = from.streams().iter().map(Stream::is_label).collect();
    let offsets_of = |stream: &Stream| {
        let found = reduced.offsets.iter().find(|entry| entry.0 == stream.semantic && stream.morph_target.is_none());
        found.map(|entry| entry.1.as_slice())
    };
    let offsets: Vec<_> = from.streams().iter().map(offsets_of).collect();
    let mut motions = HashMap::default();
    for (vertex, corner_source) in sources.iter().enumerate() {
        let point = reduced.points[corner_source.point as usize];
        // All corners of a point must move alike, or a seam would open in motion.
        let motion = || {
            let host = wedge_mesh.host(point.home, index as u32);
            let is_home = point.position == wedge_mesh.positions[point.home as usize].position;
            mix(if is_home && host.part as usize == index {
                VertexBlend::only(host.vertex)
            } else {
                corner_source.surface
            })
        };
        let motion = if part.deforms {
            *motions.entry(corner_source.point).or_insert_with(motion)
        } else {
            mix(corner_source.surface)
        };
        let influences =
            if part.deforms && !motion.is_one_vertex() { motion.influences(from, usize::MAX) } else { Vec::new() };
        primitive.set(0, vertex, position(prepared, index, point).as_ref());
        let normal = corner_source.normal.and_then(|normal| {
            let transforms = &part.asset_from_vertices;
            let asset_from_part = transforms[mix(corner_source.surface).strongest().min(transforms.len() - 1)].matrix3;
            (asset_from_part.transpose() * normal.as_dvec3()).try_normalize().map(|unit| unit.as_vec3())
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
                    let tangent = Vec4::from_slice(&mix(corner_source.shading).of(stream));
                    let across =
                        tangent.truncate().reject_from_normalized(normal).normalize_or(normal.any_orthonormal_vector());
                    across.extend(tangent.w).as_ref()[..].into()
                }
                Semantic::Normal | Semantic::Tangent => mix(corner_source.shading).of(stream),
                _ if is_label[slot] => stream.array.row(nearest[vertex] as usize).into(),
                _ => {
                    let offset = offsets[slot].map_or(Vec4::ZERO, |offsets| offsets[corner_source.corner as usize]);
                    let mut value: SmallVec<_> = mix(corner_source.surface).of(stream);
                    for (channel, offset) in value.iter_mut().zip(offset.to_array()) {
                        *channel += offset;
                    }
                    // Rounding can take an interpolated colour out of range, and glTF allows none over 1.
                    if matches!(stream.semantic, Semantic::Color(_)) && stream.morph_target.is_none() {
                        for channel in value.iter_mut().filter(|channel| (-ROUNDING..1.0 + ROUNDING).contains(*channel))
                        {
                            *channel = channel.clamp(0.0, 1.0);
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

/// A point's position in a part's local space. It is computed as an offset from a source vertex, so that an unmoved
/// point stays bit-exact.
fn position(PreparedMesh { source, mesh, wedge_mesh, .. }: &PreparedMesh, part: usize, point: Point) -> Vec3 {
    let moved = (point.position - wedge_mesh.positions[point.home as usize].position).as_dvec3() * mesh.size;
    // Parts that share a moved point all start from the same vertex, and so end at the same place.
    let host = wedge_mesh.host(point.home, if moved == glam::DVec3::ZERO { part as u32 } else { u32::MAX });
    let target = &mesh.parts[part];
    let other = &mesh.parts[host.part as usize];
    let row = (host.vertex - other.first_vertex) as usize;
    let start = other.primitive_of(source).positions()[row];
    if moved == glam::DVec3::ZERO && host.part as usize == part {
        return start;
    }
    let asset_from = |part: &Part| part.asset_from_vertices[row.min(part.asset_from_vertices.len() - 1)];
    let local = start.as_dvec3() + asset_from(other).matrix3.inverse() * moved;
    let position = if asset_from(target) == asset_from(other) {
        local
    } else {
        (asset_from(target).inverse() * asset_from(other)).transform_point3(local)
    };
    // A node that is scaled flat has no inverse.
    Some(position.as_vec3()).filter(|position| position.is_finite()).unwrap_or(start)
}
