//! How the source is shaded: its normals, its hard edges and its flat faces.

use foldhash::HashMap;
use glam::{DVec3, Vec3};
use lodscope_asset::Asset;
use lodscope_base::geometry::{DisjointSets, Triangle};
use rayon::prelude::*;

use super::simplified_mesh::SimplifiedMesh;
use super::wedge_mesh::{SurfacePoint, WedgeMesh};
use crate::welded::WeldedMesh;

/// The cosine of 2°. Normals closer than that shade alike.
pub(crate) const ALIKE: f32 = 0.9994;

/// The most normals listed for one wedge. The hub of a faceted fan has one for each face, and this many are enough to
/// choose from.
const MOST_SIDES: usize = 64;

/// Some of the welded mesh's vertices, and how much of each to take.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct VertexBlend {
    pub vertices: [u32; 3],
    pub weights: Vec3,
}

impl VertexBlend {
    pub(crate) fn at(mesh: &WeldedMesh, source_point: SurfacePoint) -> Self {
        Self { vertices: mesh.faces[source_point.face as usize].vertices, weights: source_point.weights }
    }

    pub(crate) fn only(vertex: u32) -> Self {
        Self { vertices: [vertex; 3], weights: Vec3::X }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Facets {
    None,
    Some,
    All,
}

pub(crate) struct Shading {
    /// The asset-space normal of each of the welded mesh's vertices.
    normals: Vec<Vec3>,
    /// For each wedge on a hard edge, one vertex for each of its normals.
    choices: HashMap<u32, Vec<u32>>,
    /// For each component, whether more than 0.1% of its corners are on hard edges.
    is_hard: Vec<bool>,
    /// For each of the welded mesh's faces, whether its three normals are equal, and close to its geometric normal.
    is_flat: Vec<bool>,
    /// For each face, whether it is a facet: it is flat, and so is every face that it shares a normal with.
    is_facet: Vec<bool>,
    has_normals: bool,
    /// Whether some faces are flat but not facets.
    has_planes: bool,
    part_facets: Vec<Facets>,
}

impl Shading {
    pub(crate) fn new(asset: &Asset, mesh: &WeldedMesh, wedge_mesh: &WedgeMesh) -> Self {
        let normals = mesh.normals(asset);
        let mut choices: HashMap<u32, Vec<u32>> = HashMap::default();
        let mut flats = Vec::with_capacity(mesh.faces.len());
        let mut patches = DisjointSets::new(normals.len());
        let mut areas = vec![(0.0, 0.0); mesh.parts.len()];
        let mut corners = vec![(0usize, 0usize); wedge_mesh.positions.len()];
        for (face, wedges) in mesh.faces.iter().zip(&wedge_mesh.faces) {
            for (vertex, &wedge) in face.vertices.into_iter().zip(wedges) {
                let first = wedge_mesh.wedges[wedge as usize].vertex;
                let (all, split) = &mut corners[wedge_mesh.position_of(wedge).component as usize];
                *all += 1;
                if normals[vertex as usize].distance_squared(normals[first as usize]) > 1e-5 {
                    *split += 1;
                    let choices = choices.entry(wedge).or_insert_with(|| vec![first]);
                    if choices.len() < MOST_SIDES && !choices.contains(&vertex) {
                        choices.push(vertex);
                    }
                }
            }
            let triangle = mesh.triangle(face);
            let [a, b, c] = face.vertices.map(|vertex| normals[vertex as usize]);
            // The normals must be equal, since every face of a dense smooth mesh has similar ones. They need only be
            // near the geometric normal, which on a warped quad they do not quite match.
            let is_flat =
                a.abs_diff_eq(b, 1e-3) && a.abs_diff_eq(c, 1e-3) && triangle.normal().as_vec3().dot(a).abs() > 0.95;
            flats.push(is_flat);
            patches.join(face.vertices[0], face.vertices[1]);
            patches.join(face.vertices[0], face.vertices[2]);
            let (all, flat_area) = &mut areas[face.part as usize];
            *all += triangle.area();
            *flat_area += if is_flat { triangle.area() } else { 0.0 };
        }
        let facets = |(all, flat_area): (f64, f64)| match flat_area / all {
            0.999.. => Facets::All,
            0.01.. => Facets::Some,
            _ => Facets::None,
        };
        let is_hard = corners.into_iter().map(|(all, split)| split * 1000 > all).collect();
        let patch_of = patches.into_labels();
        let patch = |face: &crate::welded::Face| patch_of[face.vertices[0] as usize] as usize;
        let mut is_curved = vec![false; normals.len()];
        for (face, &is_flat) in mesh.faces.iter().zip(&flats) {
            is_curved[patch(face)] |= !is_flat;
        }
        let is_facet: Vec<_> = mesh.faces.iter().map(|face| !is_curved[patch(face)]).collect();
        Self {
            has_planes: flats != is_facet,
            has_normals: normals.iter().any(|&normal| normal != Vec3::ZERO),
            normals,
            choices,
            is_hard,
            is_flat: flats,
            is_facet,
            part_facets: areas.into_iter().map(facets).collect(),
        }
    }

    pub(crate) fn has_normals(&self) -> bool {
        self.has_normals
    }

    /// Whether a face is flat, and is shaded smoothly into a curve, as a wall is into its bevel.
    #[inline]
    pub(crate) fn is_on_plane(&self, face: u32) -> bool {
        self.has_planes && self.is_flat[face as usize]
    }

    pub(crate) fn is_flat(&self, face: u32) -> bool {
        self.is_flat[face as usize]
    }

    #[inline]
    pub(crate) fn is_facet(&self, face: u32) -> bool {
        self.is_facet[face as usize]
    }

    pub(crate) fn normals_of(&self, mesh: &WeldedMesh, face: u32) -> [Vec3; 3] {
        mesh.faces[face as usize].vertices.map(|vertex| self.normals[vertex as usize])
    }

    pub(crate) fn normal_at(&self, mesh: &WeldedMesh, source_point: SurfacePoint) -> Vec3 {
        self.normal(VertexBlend::at(mesh, source_point))
    }

    /// The normals of a level that keeps the source's vertices, read off the source.
    pub(crate) fn read_normals(
        &self,
        mesh: &WeldedMesh,
        wedge_mesh: &WedgeMesh,
        level: &SimplifiedMesh,
    ) -> Vec<[Vec3; 3]> {
        let of_face = |&face: &[u32; 3]| {
            let triangle = level.triangle(face);
            let source_points = face.map(|corner| level.corners[corner as usize].source_point);
            let blends =
                [0, 1, 2].map(|corner| self.corner(mesh, wedge_mesh, source_points[corner], &triangle, corner));
            let normals = blends.map(|blend| self.normal(blend));
            if !self.needs_own_normal(wedge_mesh, source_points[0], &triangle, blends) {
                return normals;
            }
            // A normal from the source, where one is close, lets the faces of one plane go on sharing vertices.
            let geometric = triangle.normal().as_vec3();
            [normals.into_iter().find(|normal| normal.dot(geometric) > ALIKE).unwrap_or(geometric); 3]
        };
        if self.has_normals {
            level.faces.par_iter().map(of_face).collect()
        } else {
            vec![[Vec3::ZERO; 3]; level.faces.len()]
        }
    }

    /// The blend at a source point whose normal is most like `normal`, from either side of any hard edge there.
    pub(crate) fn side(
        &self,
        mesh: &WeldedMesh,
        wedge_mesh: &WedgeMesh,
        source_point: SurfacePoint,
        normal: Vec3,
    ) -> VertexBlend {
        let at_point = VertexBlend::at(mesh, source_point);
        if self.choices.is_empty() {
            return at_point;
        }
        let wedges = wedge_mesh.faces[source_point.face as usize];
        let near = wedges.iter().zip(source_point.weights.to_array()).filter(|(_, weight)| *weight > 0.0);
        let sides = near.filter_map(|(wedge, _)| self.choices.get(wedge)).flatten();
        let best =
            sides.map(|&vertex| (self.normals[vertex as usize].dot(normal), vertex)).max_by(|a, b| a.0.total_cmp(&b.0));
        // Another side must be better by more than the rounding of a blend.
        best.filter(|best| best.0 > self.normal(at_point).dot(normal) + 1e-6)
            .map_or(at_point, |best| VertexBlend::only(best.1))
    }

    /// Each wedge's normal, but zero throughout a component with hard edges and flat faces. A wedge on a hard edge has
    /// no single normal, and any compromise would make a simplifier keep useless vertices on the flat faces beside it.
    pub(crate) fn smooth_normals(&self, wedge_mesh: &WedgeMesh) -> Vec<Vec3> {
        let mut areas = HashMap::<u32, [f64; 2]>::default();
        for (&face, &is_facet) in wedge_mesh
            .faces
            .iter()
            .zip(&self.is_flat)
            .filter(|(face, _)| self.is_hard[wedge_mesh.position_of(face[0]).component as usize])
        {
            areas.entry(wedge_mesh.position_of(face[0]).component).or_default()[usize::from(is_facet)] +=
                wedge_mesh.triangle(face).area();
        }
        let normal = |(wedge, index): (&super::wedge_mesh::Wedge, u32)| match (
            areas.get(&wedge_mesh.positions[wedge.position_id as usize].component),
            self.choices.get(&index),
        ) {
            (Some([curved, flat_area]), _) if *flat_area > curved * 0.1 => Vec3::ZERO,
            (Some(_), Some(sides)) => {
                sides.iter().map(|&vertex| self.normals[vertex as usize]).sum::<Vec3>() / sides.len() as f32
            }
            _ => self.normals[wedge.vertex as usize],
        };
        wedge_mesh.wedges.iter().zip(0..).map(normal).collect()
    }

    pub(crate) fn normal(&self, blend: VertexBlend) -> Vec3 {
        let [a, b, c] = blend.vertices.map(|vertex| self.normals[vertex as usize]);
        (a * blend.weights.x + b * blend.weights.y + c * blend.weights.z).normalize_or_zero()
    }

    /// Where one corner of a face takes its normal from: its source point, unless that is on the wrong side of a hard
    /// edge.
    fn corner(
        &self,
        mesh: &WeldedMesh,
        wedge_mesh: &WedgeMesh,
        source_point: SurfacePoint,
        face: &Triangle,
        corner: usize,
    ) -> VertexBlend {
        let wedges = wedge_mesh.faces[source_point.face as usize];
        let normal = face.normal().as_vec3();
        let fit = |blend: &VertexBlend| self.normal(*blend).dot(normal);
        let best = self.side(mesh, wedge_mesh, source_point, normal);
        if fit(&best) > 0.8 || !self.is_hard[wedge_mesh.position_of(wedges[0]).component as usize] {
            return best;
        }
        // The corner has strayed past the hard edge that the face should end at, so look where the face itself lies.
        let inside = VertexBlend::at(
            mesh,
            wedge_mesh.walk(source_point.face, face.0[corner].lerp(face.centroid(), 0.5).as_vec3()),
        );
        if fit(&inside) > fit(&best) + 0.2 { inside } else { best }
    }

    /// Whether a face must be given its own normal, because the source is faceted there and `corners` are not.
    /// Otherwise a wall takes on the shading of the bevel that it has swallowed.
    fn needs_own_normal(
        &self,
        wedge_mesh: &WedgeMesh,
        source_point: SurfacePoint,
        face: &Triangle,
        corners: [VertexBlend; 3],
    ) -> bool {
        let facets = self.part_facets[wedge_mesh.part_at(source_point)];
        if facets == Facets::None {
            return false;
        }
        let normal = face.normal().as_vec3();
        let [a, b, c] = corners.map(|blend| self.normal(blend));
        let is_flat_already = a.abs_diff_eq(b, 1e-3) && a.abs_diff_eq(c, 1e-3) && a.dot(normal) > ALIKE;
        let over_facet = |weights: [f64; 3]| {
            // Any face close beneath will do, and is found much sooner than the nearest.
            let point = face.at(DVec3::from(weights) / 12.0);
            self.is_flat(wedge_mesh.bvh().below(point, source_point.face, 0.0, face.area().sqrt() * 0.05).face)
        };
        let probes = [[4.0; 3], [6.0, 3.0, 3.0], [3.0, 6.0, 3.0], [3.0, 3.0, 6.0]];
        !is_flat_already && normal != Vec3::ZERO && (facets == Facets::All || probes.into_iter().all(over_facet))
    }
}
