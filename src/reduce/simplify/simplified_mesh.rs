//! A simplified mesh in the form that every method ends in, and that levels are rebuilt from.

use glam::{Vec3, Vec4};
use lodscope_asset::Semantic;
use lodscope_base::geometry::{Surface, Triangle};

use super::wedge_mesh::{SurfacePoint, WedgeMesh};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Point {
    pub position: Vec3,
    /// The source position that the point started at, or near.
    pub home: u32,
}

/// A point as seen from one side of every seam through it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Corner {
    pub point: u32,
    /// Where on the source the corner's attributes come from.
    pub source_point: SurfacePoint,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct SimplifiedMesh {
    pub points: Vec<Point>,
    pub corners: Vec<Corner>,
    pub faces: Vec<[u32; 3]>,
    /// Each face's three normals, in asset space. They are zero where the source has none.
    pub normals: Vec<[Vec3; 3]>,
    /// For some streams, what each corner adds to the value at its source point.
    pub offsets: Vec<(Semantic, Vec<Vec4>)>,
}

impl SimplifiedMesh {
    /// Builds a mesh with only the corners and points that `faces` use. `corner` and `point` look them up by their old
    /// indices.
    pub(crate) fn gather(
        faces: impl Iterator<Item = [u32; 3]>,
        corner: impl Fn(u32) -> Corner,
        point: impl Fn(u32) -> Point,
    ) -> Self {
        fn place<T>(places: &mut Vec<Option<u32>>, old: u32, items: &mut Vec<T>, make: impl FnOnce() -> T) -> u32 {
            places.resize(places.len().max(old as usize + 1), None);
            *places[old as usize].get_or_insert_with(|| {
                items.push(make());
                items.len() as u32 - 1
            })
        }
        let mut points = Vec::new();
        let mut corners = Vec::new();
        let mut point_places = Vec::new();
        let mut corner_places = Vec::new();
        let mut keep = |old: u32| {
            place(&mut corner_places, old, &mut corners, || {
                let found = corner(old);
                Corner { point: place(&mut point_places, found.point, &mut points, || point(found.point)), ..found }
            })
        };
        let faces = faces.map(|face| face.map(&mut keep)).collect();
        Self { points, corners, faces, ..Self::default() }
    }

    /// A mesh of faces that index the source's wedges, with no normals. `position_id_of` says where each wedge is.
    pub(crate) fn of_wedges(
        wedge_mesh: &WedgeMesh,
        faces: impl Iterator<Item = [u32; 3]>,
        position_id_of: impl Fn(u32) -> u32,
    ) -> Self {
        let corner = |wedge: u32| Corner { point: position_id_of(wedge), source_point: wedge_mesh.source_point(wedge) };
        Self::gather(faces, corner, |home| Point { position: wedge_mesh.positions[home as usize].position, home })
    }

    pub(crate) fn with_faces(&self, is_kept: impl Fn(&[u32; 3]) -> bool) -> Self {
        let kept = || (0..self.faces.len()).filter(|&face| is_kept(&self.faces[face]));
        let faces = kept().map(|face| self.faces[face]);
        let mut mesh = Self::gather(faces, |corner| self.corners[corner as usize], |point| self.points[point as usize]);
        mesh.normals = kept().filter_map(|face| self.normals.get(face).copied()).collect();
        for (semantic, offsets) in &self.offsets {
            let mut kept_offsets = vec![Vec4::ZERO; mesh.corners.len()];
            for (new, old) in mesh.faces.iter().flatten().zip(kept().flat_map(|face| self.faces[face])) {
                kept_offsets[*new as usize] = offsets[old as usize];
            }
            mesh.offsets.push((semantic.clone(), kept_offsets));
        }
        mesh
    }

    /// Adds a mesh that has no offsets.
    pub(crate) fn append(&mut self, other: Self) {
        let (points, corners) = (self.points.len() as u32, self.corners.len() as u32);
        self.points.extend(other.points);
        self.corners.extend(other.corners.into_iter().map(|corner| Corner { point: points + corner.point, ..corner }));
        self.faces.extend(other.faces.into_iter().map(|face| face.map(|corner| corners + corner)));
        self.normals.extend(other.normals);
        for (_, offsets) in &mut self.offsets {
            offsets.resize(self.corners.len(), Vec4::ZERO);
        }
    }

    pub(crate) fn point(&self, corner: u32) -> &Point {
        &self.points[self.corners[corner as usize].point as usize]
    }

    pub(crate) fn triangle(&self, face: [u32; 3]) -> Triangle {
        Triangle(face.map(|corner| self.point(corner).position.as_dvec3()))
    }

    pub(crate) fn part_of(&self, wedge_mesh: &WedgeMesh, face: [u32; 3]) -> usize {
        wedge_mesh.part_at(self.corners[face[0] as usize].source_point)
    }

    /// The triangle count, with instances expanded.
    pub(crate) fn drawn(&self, wedge_mesh: &WedgeMesh) -> usize {
        self.faces.iter().map(|&face| wedge_mesh.parts[self.part_of(wedge_mesh, face)].copies).sum()
    }

    pub(crate) fn surface(&self) -> Surface {
        let faces = self.faces.iter().map(|face| face.map(|corner| self.corners[corner as usize].point));
        Surface { points: self.points.iter().map(|point| point.position.as_dvec3()).collect(), faces: faces.collect() }
    }
}
