//! One call of meshopt's simplifier, and the buffers that it reads.

use glam::Vec3;
use meshopt::{SimplifyOptions, SimplifyVertex, VertexDataAdapter};

use super::coarse::Coarse;
use super::marks::Marks;
use crate::asset::{Asset, Semantic};
use crate::working::WorkingMesh;

/// Sparse, or wedges that are no longer used would still count as sides of their sites. Folds are the rims of
/// two-sided sheets, which have no open edge to hold them.
const OPTIONS: SimplifyOptions = SimplifyOptions::Sparse
    .union(SimplifyOptions::ErrorAbsolute)
    .union(SimplifyOptions::Permissive)
    .union(SimplifyOptions::PreserveFolds);

/// Normal, texture coordinate and colour.
const ATTRIBUTES: usize = 3 + 2 + 4;
/// Normals count for little: any more costs distance, which sets the switches, for shading that looks the same.
const WEIGHTS: [f32; ATTRIBUTES] = [0.1, 0.1, 0.1, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0];

pub struct Outcome {
    pub faces: Vec<[u32; 3]>,
    /// meshopt's own figure. It orders collapses well, but is no bound, and is never shown or saved.
    pub estimate: f32,
}

pub struct Buffers {
    attributes: Vec<[f32; ATTRIBUTES]>,
    weights: [f32; ATTRIBUTES],
}

impl Buffers {
    pub fn new(asset: &Asset, mesh: &WorkingMesh, marks: &Marks) -> Self {
        let normals = smooth_normals(asset, mesh, marks);
        let mut attributes = vec![[0.0; ATTRIBUTES]; marks.wedges.len()];
        for ((values, wedge), normal) in attributes.iter_mut().zip(&marks.wedges).zip(normals) {
            let part = &mesh.parts[wedge.part as usize];
            let (primitive, vertex) = (part.primitive_of(asset), (wedge.vertex - part.first_vertex) as usize);
            normal.write_to_slice(values);
            primitive.stream(&Semantic::Uv(0)).inspect(|uvs| uvs.vec2(vertex).write_to_slice(&mut values[3..]));
            primitive
                .stream(&Semantic::Color(0))
                .inspect(|colors| colors.vec4(vertex).write_to_slice(&mut values[5..]));
        }
        let mut weights = WEIGHTS;
        // meshopt spends no time on an attribute with no weight.
        for (index, weight) in weights.iter_mut().enumerate() {
            if attributes.iter().all(|values| values[index] == attributes[0][index]) {
                *weight = 0.0;
            }
        }
        Self { attributes, weights }
    }

    /// Whether there is nothing to keep but the shape.
    pub fn is_bare(&self, marks: &Marks) -> bool {
        self.weights == [0.0; ATTRIBUTES] && !marks.sites.iter().any(|site| site.on_seam())
    }

    /// Collapses edges until `target` faces are left, or the next would cost more than `limit`.
    pub fn simplify(
        &self,
        marks: &Marks,
        mesh: &Coarse,
        flags: &[SimplifyVertex],
        target: usize,
        limit: f32,
    ) -> Outcome {
        self.call(marks, mesh, &self.weights, flags, target, limit)
    }

    /// The shape alone, with no attributes, seams or locks.
    pub fn simplify_bare(&self, marks: &Marks, mesh: &Coarse, target: usize) -> Outcome {
        let mut first_wedge = vec![None; marks.sites.len()];
        let mut merge = |wedge: u32| *first_wedge[mesh.site_of[wedge as usize] as usize].get_or_insert(wedge);
        let merged = Coarse {
            faces: mesh.faces.iter().map(|face| face.map(&mut merge)).collect(),
            site_of: mesh.site_of.clone(),
        };
        self.call(marks, &merged, &[], &vec![SimplifyVertex::None; self.attributes.len()], target, f32::MAX)
    }

    fn call(
        &self,
        marks: &Marks,
        mesh: &Coarse,
        weights: &[f32],
        flags: &[SimplifyVertex],
        target: usize,
        limit: f32,
    ) -> Outcome {
        let faces = &mesh.faces;
        if faces.len() <= target {
            return Outcome { faces: faces.clone(), estimate: 0.0 };
        }
        let positions: Vec<_> = mesh.site_of.iter().map(|&site| marks.sites[site as usize].position).collect();
        // meshopt does not check these, and reads past a list that is too short.
        assert!(flags.len() == positions.len() && self.attributes.len() == positions.len());
        let positions = VertexDataAdapter::new(bytemuck::cast_slice(&positions), size_of::<Vec3>(), 0)
            .expect("the stride is that of the slice");
        let mut estimate = 0.0;
        let indices = meshopt::simplify_with_attributes_and_locks(
            faces.as_flattened(),
            &positions,
            self.attributes.as_flattened(),
            weights,
            size_of::<[f32; ATTRIBUTES]>(),
            flags,
            target * 3,
            limit,
            OPTIONS,
            Some(&mut estimate),
        );
        Outcome { faces: indices.as_chunks().0.to_vec(), estimate }
    }
}

/// Each wedge's normal, but zero throughout a shell with hard edges. A wedge on one has no single normal, and any
/// compromise would make meshopt keep useless vertices on the flat faces beside it.
fn smooth_normals(asset: &Asset, mesh: &WorkingMesh, marks: &Marks) -> Vec<Vec3> {
    let normals = mesh.normals(asset);
    let of_wedge = |wedge: u32| normals[marks.wedges[wedge as usize].vertex as usize];
    let mut corners = vec![(0usize, 0usize); marks.sites.len()];
    for (face, wedges) in mesh.faces.iter().zip(&marks.faces) {
        for (vertex, &wedge) in face.vertices.into_iter().zip(wedges) {
            let (all, split) = &mut corners[marks.site(wedge).shell as usize];
            *all += 1;
            *split += usize::from(normals[vertex as usize].distance_squared(of_wedge(wedge)) > 1e-3);
        }
    }
    let normal = |wedge: u32| {
        let (all, split) = corners[marks.site(wedge).shell as usize];
        if split * 1000 <= all { of_wedge(wedge) } else { Vec3::ZERO }
    };
    (0..marks.wedges.len() as u32).map(normal).collect()
}
