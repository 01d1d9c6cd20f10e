use glam::DVec3;
use lodscope_base::geometry::Triangle;

use crate::simplify::simplified_mesh::SimplifiedMesh;
use crate::simplify::wedge_mesh::{Position, WedgeMesh};

/// A partly reduced mesh, whose faces index the source's wedges.
#[derive(Debug, Clone)]
pub(crate) struct IndexedLod {
    pub faces: Vec<[u32; 3]>,
    /// The current position of each wedge. A few wedges are moved to another position, and keep their attributes.
    pub position_id_of: Vec<u32>,
}

impl IndexedLod {
    pub(crate) fn whole(wedge_mesh: &WedgeMesh) -> Self {
        Self {
            faces: wedge_mesh.faces.clone(),
            position_id_of: wedge_mesh.wedges.iter().map(|wedge| wedge.position_id).collect(),
        }
    }

    pub(crate) fn reduced(&self, wedge_mesh: &WedgeMesh) -> SimplifiedMesh {
        SimplifiedMesh::of_wedges(wedge_mesh, self.faces.iter().copied(), |wedge| self.position_id_of[wedge as usize])
    }

    /// The triangle count, with instances expanded.
    pub(crate) fn drawn(&self, wedge_mesh: &WedgeMesh) -> usize {
        self.faces.iter().map(|&face| wedge_mesh.parts[wedge_mesh.part_of(face)].copies).sum()
    }

    pub(crate) fn position_ids(&self, face: [u32; 3]) -> [u32; 3] {
        face.map(|wedge| self.position_id_of[wedge as usize])
    }

    pub(crate) fn position_of<'a>(&self, wedge_mesh: &'a WedgeMesh, wedge: u32) -> &'a Position {
        &wedge_mesh.positions[self.position_id_of[wedge as usize] as usize]
    }

    pub(crate) fn position(&self, wedge_mesh: &WedgeMesh, wedge: u32) -> DVec3 {
        self.position_of(wedge_mesh, wedge).position.as_dvec3()
    }

    pub(crate) fn triangle(&self, wedge_mesh: &WedgeMesh, face: [u32; 3]) -> Triangle {
        Triangle(face.map(|wedge| self.position(wedge_mesh, wedge)))
    }
}
