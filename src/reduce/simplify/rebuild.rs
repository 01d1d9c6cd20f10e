//! Turns a reduced mesh back into the asset's own primitives, with every stream.

use foldhash::HashMap;
use glam::Vec3;
use rayon::prelude::*;

use super::PreparedMesh;
use super::blend::Mix;
use super::shading::{ALIKE, VertexBlend};
use super::simplified_mesh::{Point, SimplifiedMesh};
use crate::asset::{Asset, Mesh, Primitive, Semantic, Stream};
use crate::base::geometry::Triangle;
use crate::reduce::welded::Part;

/// Where one corner's values come from.
struct CornerSource {
    point: u32,
    /// UVs, colours and custom attributes.
    surface: VertexBlend,
    /// Normals and tangents.
    shading: VertexBlend,
}

/// One part of a level.
#[derive(Default)]
struct PartPlan {
    recipes: Vec<CornerSource>,
    faces: Vec<[u32; 3]>,
    /// The faces that need their own normal. Each has three vertices to itself.
    facets: Vec<[u32; 3]>,
}

pub(crate) fn rebuild(prepared: &PreparedMesh, reduced: &SimplifiedMesh) -> Asset {
    let PreparedMesh { source, mesh, wedge_mesh, shading, .. } = prepared;
    let mut plans: Vec<PartPlan> = mesh.parts.iter().map(|_| PartPlan::default()).collect();
    // For each corner, its vertex where it is shaded as the source is.
    let mut plain = vec![None; reduced.corners.len()];
    for &face in &reduced.faces {
        let corners = face.map(|corner| reduced.corners[corner as usize]);
        let triangle = reduced.triangle(face);
        let part = wedge_mesh.part_at(corners[0].source_point);
        let PartPlan { recipes, faces, facets } = &mut plans[part];
        let normals =
            [0, 1, 2].map(|corner| shading.corner(mesh, wedge_mesh, corners[corner].source_point, &triangle, corner));
        let is_facet = shading.needs_own_normal(wedge_mesh, corners[0].source_point, &triangle, normals);
        let vertex = |i: usize| {
            let recipe = CornerSource {
                point: corners[i].point,
                surface: VertexBlend::at(mesh, corners[i].source_point),
                shading: normals[i],
            };
            let is_plain = !is_facet && recipe.shading == recipe.surface;
            let add = || {
                recipes.push(recipe);
                recipes.len() as u32 - 1
            };
            if is_plain { *plain[face[i] as usize].get_or_insert_with(add) } else { add() }
        };
        let vertices = if mesh.parts[part].mirrored { [0, 2, 1] } else { [0, 1, 2] }.map(vertex);
        faces.push(vertices);
        if is_facet {
            facets.push(vertices);
        }
    }

    let build = |(index, plan): (usize, PartPlan)| {
        let mut primitive = cooked(prepared, index, reduced, &plan);
        for face in plan.facets {
            give_own_normal(&mut primitive, face);
        }
        primitive.optimized()
    };
    let built = plans.into_par_iter().enumerate().map(build).collect::<Vec<_>>();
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
    PartPlan { recipes, faces, .. }: &PartPlan,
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
                Semantic::Normal | Semantic::Tangent => mix(recipe.shading).of(stream),
                _ if is_label[slot] => stream.array.row(nearest[vertex] as usize).into(),
                _ => mix(recipe.surface).of(stream),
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

/// The face must have three vertices to itself.
fn give_own_normal(primitive: &mut Primitive, face: [u32; 3]) {
    let vertices = face.map(|vertex| vertex as usize);
    let own = Triangle(vertices.map(|vertex| primitive.positions()[vertex].as_dvec3())).normal().as_vec3();
    let stream = |semantic| {
        primitive.streams().iter().position(|stream| stream.semantic == semantic && stream.morph_target.is_none())
    };
    let (Some(normals), tangents, true) = (stream(Semantic::Normal), stream(Semantic::Tangent), own != Vec3::ZERO)
    else {
        return;
    };
    // A normal from the source, where one is close, lets the faces of one plane go on sharing vertices.
    let given = vertices.map(|vertex| primitive.streams()[normals].array.vec3(vertex));
    let normal = given.into_iter().find(|normal| normal.dot(own) > ALIKE).unwrap_or(own);
    for vertex in vertices {
        primitive.set(normals, vertex, normal.as_ref());
        if let Some(tangents) = tangents {
            let tangent = primitive.streams()[tangents].array.vec4(vertex);
            let in_plane = tangent.truncate().reject_from_normalized(normal).normalize_or(own.any_orthonormal_vector());
            primitive.set(tangents, vertex, in_plane.extend(tangent.w).as_ref());
        }
    }
}
