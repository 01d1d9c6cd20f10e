//! Puts split normals back on a simplified mesh.

use std::sync::OnceLock;

use foldhash::HashMap;
use glam::{DVec3, Vec3};

use super::marks::Marks;
use crate::asset::Asset;
use crate::geometry::{Triangle, TriangleTree};
use crate::working::WorkingMesh;

/// The cosine of 2°. Normals closer than that shade alike.
pub const ALIKE: f32 = 0.9994;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Facets {
    None,
    Some,
    All,
}

pub struct Shading {
    /// In asset space, for each of the working mesh's vertices.
    normals: Vec<Vec3>,
    /// For wedges with more than one vertex.
    choices: HashMap<u32, Vec<u32>>,
    /// For each of the working mesh's faces: all its normals are its own.
    is_facet: Vec<bool>,
    part_facets: Vec<Facets>,
    tree: OnceLock<TriangleTree>,
}

impl Shading {
    pub fn new(asset: &Asset, mesh: &WorkingMesh, marks: &Marks) -> Self {
        let normals = mesh.normals(asset);
        let mut choices: HashMap<u32, Vec<u32>> = HashMap::default();
        let mut is_facet = Vec::with_capacity(mesh.faces.len());
        let mut areas = vec![(0.0, 0.0); mesh.parts.len()];
        for (face, wedges) in mesh.faces.iter().zip(&marks.faces) {
            for (vertex, &wedge) in face.vertices.into_iter().zip(wedges) {
                let first = marks.wedges[wedge as usize].vertex;
                if vertex != first {
                    let choices = choices.entry(wedge).or_insert_with(|| vec![first]);
                    if !choices.contains(&vertex) {
                        choices.push(vertex);
                    }
                }
            }
            let (triangle, [a, b, c]) = (mesh.triangle(face), face.vertices.map(|vertex| normals[vertex as usize]));
            // Equal, not merely alike: every face of a dense smooth mesh has normals that are alike. They need only
            // be near the face's own, which on a warped quad they are not quite.
            let is_flat =
                a.abs_diff_eq(b, 1e-3) && a.abs_diff_eq(c, 1e-3) && triangle.normal().as_vec3().dot(a).abs() > 0.95;
            is_facet.push(is_flat);
            let (all, flat) = &mut areas[face.part as usize];
            *all += triangle.area();
            *flat += if is_flat { triangle.area() } else { 0.0 };
        }
        let facets = |(all, flat): (f64, f64)| match flat / all {
            0.999.. => Facets::All,
            0.01.. => Facets::Some,
            _ => Facets::None,
        };
        Self { normals, choices, is_facet, part_facets: areas.into_iter().map(facets).collect(), tree: OnceLock::new() }
    }

    /// For each corner, the wedge's vertex whose normal suits the face best.
    pub fn vertices(&self, marks: &Marks, face: [u32; 3], triangle: &Triangle) -> [u32; 3] {
        let normal = triangle.normal().as_vec3();
        let fit = |vertex: &u32| self.normals[*vertex as usize].dot(normal);
        face.map(|wedge| {
            let best =
                self.choices.get(&wedge).and_then(|choices| choices.iter().max_by(|a, b| fit(a).total_cmp(&fit(b))));
            best.copied().unwrap_or(marks.wedges[wedge as usize].vertex)
        })
    }

    /// Whether a face must be given its own normal, because the source is faceted there and `vertices` are not.
    /// Otherwise a wall takes on the shading of the bevel that it has swallowed.
    pub fn needs_own_normal(&self, marks: &Marks, part: usize, triangle: &Triangle, vertices: [u32; 3]) -> bool {
        let facets = self.part_facets[part];
        let (normal, [a, b, c]) = (triangle.normal().as_vec3(), vertices.map(|vertex| self.normals[vertex as usize]));
        let is_flat_already = a.abs_diff_eq(b, 1e-3) && a.abs_diff_eq(c, 1e-3) && a.dot(normal) > ALIKE;
        if facets == Facets::None || is_flat_already || normal == Vec3::ZERO {
            return false;
        }
        let over_facet = |weights: [f64; 3]| {
            let tree = self.tree.get_or_init(|| TriangleTree::new(marks.surface()));
            self.is_facet[tree.nearest(triangle.at(DVec3::from(weights) / 12.0), 0).face as usize]
        };
        facets == Facets::All
            || [[4.0; 3], [6.0, 3.0, 3.0], [3.0, 6.0, 3.0], [3.0, 3.0, 6.0]].into_iter().all(over_facet)
    }
}
