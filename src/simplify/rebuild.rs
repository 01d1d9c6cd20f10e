//! Turns what is left of the working mesh back into the asset's own primitives, with every stream.

use glam::Vec3;

use super::Simplifier;
use super::coarse::Coarse;
use super::marks::Wedge;
use super::shading::ALIKE;
use crate::asset::{Asset, Mesh, Primitive, Semantic};
use crate::geometry::Triangle;

/// One part's faces. Every corner is a vertex of its own until the end.
#[derive(Clone, Default)]
struct Gathered {
    /// The source primitive's vertex for each corner.
    vertices: Vec<u32>,
    /// The corners that have left their own site, and the sites that they are at.
    carried: Vec<(usize, u32)>,
    /// The faces that need their own normal.
    facets: Vec<usize>,
}

pub fn rebuild(simplifier: &Simplifier, coarse: &Coarse) -> Asset {
    let Simplifier { source, mesh, marks, shading, .. } = simplifier;
    let mut parts = vec![Gathered::default(); mesh.parts.len()];
    for &face in &coarse.faces {
        let (gathered, part) = (&mut parts[marks.part_of(face)], &mesh.parts[marks.part_of(face)]);
        let triangle = coarse.triangle(marks, face);
        let vertices = shading.vertices(marks, face, &triangle);
        if shading.needs_own_normal(marks, marks.part_of(face), &triangle, vertices) {
            gathered.facets.push(gathered.vertices.len() / 3);
        }
        for corner in if part.mirrored { [0, 2, 1] } else { [0, 1, 2] } {
            let (wedge, site) = (face[corner] as usize, coarse.site_of[face[corner] as usize]);
            if site != marks.wedges[wedge].site {
                gathered.carried.push((gathered.vertices.len(), site));
            }
            gathered.vertices.push(vertices[corner] - part.first_vertex);
        }
    }

    let mut meshes: Vec<Mesh> = source.meshes().to_vec();
    for (index, (part, Gathered { vertices, carried, facets })) in mesh.parts.iter().zip(parts).enumerate() {
        let mut primitive = part.primitive_of(source).gather(&vertices, (0..vertices.len() as u32).collect());
        carried.into_iter().for_each(|(vertex, site)| {
            carry(simplifier, index, &mut primitive, vertex, marks.host(site, index as u32))
        });
        facets.into_iter().for_each(|face| give_own_normal(&mut primitive, face));
        meshes[part.placement.mesh].primitives[part.primitive] = primitive.optimized();
    }
    source.with_meshes(meshes)
}

/// Moves a vertex to where `host` is, and makes it move as that does, so that the two never part.
fn carry(
    Simplifier { source, mesh, .. }: &Simplifier,
    part: usize,
    primitive: &mut Primitive,
    vertex: usize,
    host: Wedge,
) {
    let (own, other) = (&mesh.parts[part], &mesh.parts[host.part as usize]);
    let (from, row) = (other.primitive_of(source), (host.vertex - other.first_vertex) as usize);
    if host.part as usize == part {
        for (index, stream) in from.streams().iter().enumerate() {
            if matches!(stream.semantic, Semantic::Position | Semantic::Joints(_) | Semantic::Weights(_)) {
                primitive.set(index, vertex, stream.array.row(row));
            }
        }
        return;
    }
    let [asset_from_own, asset_from_other] =
        [own, other].map(|part| source.rest_pose().asset_from_mesh(source, &part.placement));
    let position = match asset_from_own == asset_from_other {
        true => from.positions()[row],
        false => {
            (asset_from_own.inverse() * asset_from_other).transform_point3(from.positions()[row].as_dvec3()).as_vec3()
        }
    };
    // A node that is scaled flat has no inverse, and nothing to show either.
    if position.is_finite() {
        primitive.set(0, vertex, position.as_ref());
    }
}

/// The face must have three vertices to itself.
fn give_own_normal(primitive: &mut Primitive, face: usize) {
    let vertices = [0, 1, 2].map(|corner| face * 3 + corner);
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
