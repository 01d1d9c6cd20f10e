//! The mesh that a descent starts from.

use glam::Vec3;
use lodscope_base::geometry::{Edges, HalfEdge};
use rayon::prelude::*;
use smallvec::SmallVec;

use super::error::{FaceError, Probes};
use super::mesh::{EditFace, EditMesh, EditPoint, FaceTopology, SampleRef};
use super::objective::{NO_ERROR, Objective};
use super::quadric::Quadric;
use crate::simplify::PreparedMesh;
use crate::simplify::samples::seen_share;
use crate::simplify::sift::Sifted;
use crate::simplify::wedge_mesh::{Position, is_chart_border};

/// The source as an editable mesh, without its hidden and dropped faces. If it has been sifted, its faces' errors are
/// still to be scored.
pub(super) fn start(objective: &Objective, sifted: Option<Sifted>) -> EditMesh {
    let Objective { wedge_mesh, samples, .. } = *objective;
    let mut faces = sifted.map_or_else(|| source_faces(objective), |sifted| sifted_faces(objective, sifted));
    let (points, quadrics) = points(objective, &faces);
    if objective.prepared.shading.has_normals() {
        share_normals(&points, &mut faces);
    }
    faces.par_sort_by_cached_key(|face| wedge_mesh.bvh().place_of(face.topology.origin));
    let whole = |id: u32| SampleRef { id, area_gain: 1.0, line_gain: 1.0, layer_gain: 1.0 };
    let mesh = EditMesh {
        points,
        quadrics,
        anchors: (0..wedge_mesh.wedges.len() as u32).map(|wedge| wedge_mesh.source_point(wedge)).collect(),
        features: objective.wedge_features.to_vec(),
        faces,
        samples: Vec::from_iter((0..samples.list.len() as u32).map(whole)).into(),
        inherited_errors: Default::default(),
        tolerance: NO_ERROR,
    };
    mesh.compacted()
}

/// A face with no samples yet. `origin` is the source's face beneath it.
fn face(objective: &Objective, corners: [u32; 3], normals: [Vec3; 3], origin: u32) -> EditFace {
    EditFace {
        topology: FaceTopology {
            points: corners.map(|wedge| objective.wedge_mesh.wedges[wedge as usize].position_id),
            corners,
            normals,
            origin,
            chart: objective.charts.of_face[origin as usize],
            is_facet: objective.prepared.shading.is_facet(origin),
            edge_costs: [0.0; 3],
            is_alive: true,
            is_searched: false,
        },
        samples: SmallVec::new(),
        error: FaceError::default(),
        probes: Probes { distances: [0.0; 4], hints: [origin; 4], movable_weights: Probes::MIDDLE },
    }
}

fn source_faces(objective: &Objective) -> Vec<EditFace> {
    let Objective { wedge_mesh, samples, prepared: PreparedMesh { mesh, shading, .. }, .. } = *objective;
    let of_source = |(&corners, origin): (&[u32; 3], u32)| {
        let mut face = face(objective, corners, shading.normals_of(mesh, origin), origin);
        face.topology.is_alive = objective.request.descends_from(wedge_mesh, samples, origin);
        face
    };
    let mut faces = Vec::from_iter(wedge_mesh.faces.iter().zip(0..).map(of_source));
    for (sample, id) in samples.list.iter().zip(0..) {
        faces[sample.source_face as usize].samples.push(id);
    }
    faces
}

fn sifted_faces(objective: &Objective, Sifted { lod, owners }: Sifted) -> Vec<EditFace> {
    let Objective { wedge_mesh, samples, prepared: PreparedMesh { mesh, shading, .. }, .. } = *objective;
    let of_lod = |(&corners, normals): (&[u32; 3], [Vec3; 3])| {
        let middle = wedge_mesh.triangle(corners).centroid().as_vec3();
        face(objective, corners, normals, wedge_mesh.walk(wedge_mesh.source_point(corners[0]).face, middle).face)
    };
    let normals = shading.read_normals(mesh, wedge_mesh, &lod.reduced(wedge_mesh));
    let mut faces: Vec<_> = lod.faces.par_iter().zip(normals).map(of_lod).collect();
    let is_seen = |face: u32| samples.exposures[face as usize].is_seen();
    for ((owner, sample), id) in owners.into_iter().zip(&samples.list).zip(0..) {
        let Some(face) = owner.map(|owner| &mut faces[owner as usize]) else { continue };
        face.samples.push(id);
        // A face is seen if any part of it is.
        if !is_seen(face.topology.origin) && is_seen(sample.source_face) {
            face.topology.origin = sample.source_face;
        }
    }
    faces
}

/// A point and a quadric for each position of the source.
fn points(objective: &Objective, faces: &[EditFace]) -> (Vec<EditPoint>, Vec<Quadric>) {
    let Objective { wedge_mesh, samples, prepared, .. } = *objective;
    let point = |(source, home): (&Position, u32)| EditPoint {
        position: source.position,
        home,
        faces: SmallVec::new(),
        stale_faces: 0,
        distance: 0.0,
        weight: 1.0,
        is_locked: false,
        is_pinned: false,
        up: source.up,
        is_seen: false,
        is_plain: true,
    };
    let mut points: Vec<_> = wedge_mesh.positions.iter().zip(0..).map(point).collect();
    let mut quadrics = vec![Quadric::default(); points.len()];
    for (EditFace { topology, .. }, index) in faces.iter().zip(0..).filter(|(face, _)| face.topology.is_alive) {
        let exposure = samples.exposures[topology.origin as usize];
        let triangle = wedge_mesh.triangle(topology.corners);
        let weight = triangle.area() * f64::from(seen_share(exposure));
        let quadric = Quadric::of_plane(triangle.0[0], triangle.normal(), weight);
        for point in topology.points.map(|point| point as usize) {
            points[point].faces.push(index);
            points[point].is_seen |= exposure.is_seen();
            quadrics[point] = quadrics[point].plus(&quadric);
        }
    }
    let topology = |side: &HalfEdge| &faces[side.face as usize].topology;
    for sides in Edges::new(faces.iter().map(|face| face.topology.points)).iter() {
        let is_cut = sides.iter().any(|side| !topology(side).is_alive);
        let is_line = is_chart_border(sides, |side| topology(side).corners);
        for side in sides.iter().filter(|_| is_cut || is_line) {
            // A plane through the edge, perpendicular to the face, keeps the edge's ends from sliding across it.
            let [from, to] = side.ends().map(|end| wedge_mesh.positions[end as usize].position.as_dvec3());
            let across = (to - from).cross(wedge_mesh.triangle(topology(side).corners).normal());
            let contrast = match sides {
                [a, b] if is_line => samples.contrast_between(prepared, [a, b].map(|side| topology(side).origin)),
                _ => 1.0,
            };
            let seen = seen_share(samples.exposures[topology(side).origin as usize]);
            let quadric = Quadric::of_plane(
                from,
                across.normalize_or_zero(),
                from.distance_squared(to) * f64::from(contrast * seen),
            );
            for end in side.ends().map(|end| end as usize) {
                points[end].is_plain = false;
                quadrics[end] = quadrics[end].plus(&quadric);
            }
        }
    }
    (points, quadrics)
}

/// Makes the normals at a point equal where they differ by rounding alone, since those make no hard edge.
fn share_normals(points: &[EditPoint], faces: &mut [EditFace]) {
    for (point, index) in points.iter().zip(0..).filter(|(point, _)| !point.is_hub()) {
        let mut known = SmallVec::<[Vec3; 8]>::new();
        for &face in &point.faces {
            let topology = &mut faces[face as usize].topology;
            let normal = &mut topology.normals[topology.turned(index)[0]];
            match known.iter().find(|other| other.distance_squared(*normal) < 1e-5) {
                Some(other) => *normal = *other,
                None => known.push(*normal),
            }
        }
    }
}
