use glam::DVec3;

use crate::base::geometry::Triangle;
use crate::reduce::simplify::marks::{Position, WedgeMesh};
use crate::reduce::simplify::reduced::{Corner, Point, SimplifiedMesh};

/// A mesh part of the way to a level: the source's wedges, joined up anew.
#[derive(Debug, Clone)]
pub struct IndexedLod {
    pub faces: Vec<[u32; 3]>,
    /// Where each wedge is now. A few are carried from their own site to another, with their attributes.
    pub site_of: Vec<u32>,
}

impl IndexedLod {
    pub fn whole(marks: &WedgeMesh) -> Self {
        Self { faces: marks.faces.clone(), site_of: marks.wedges.iter().map(|wedge| wedge.site).collect() }
    }

    pub fn reduced(&self, marks: &WedgeMesh) -> SimplifiedMesh {
        let corner = |wedge: u32| Corner { point: self.site_of[wedge as usize], anchor: marks.anchor(wedge) };
        SimplifiedMesh::gather(self.faces.iter().copied(), corner, |site| Point {
            position: marks.sites[site as usize].position,
            home: site,
        })
    }

    pub fn site_ids(&self, face: [u32; 3]) -> [u32; 3] {
        face.map(|wedge| self.site_of[wedge as usize])
    }

    pub fn site<'a>(&self, marks: &'a WedgeMesh, wedge: u32) -> &'a Position {
        &marks.sites[self.site_of[wedge as usize] as usize]
    }

    pub fn position(&self, marks: &WedgeMesh, wedge: u32) -> DVec3 {
        self.site(marks, wedge).position.as_dvec3()
    }

    pub fn triangle(&self, marks: &WedgeMesh, face: [u32; 3]) -> Triangle {
        Triangle(face.map(|wedge| self.position(marks, wedge)))
    }
}
