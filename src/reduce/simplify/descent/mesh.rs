//! A level while it is being edited.

use std::sync::Arc;

use foldhash::HashMap;
use glam::{I8Vec3, Vec3, Vec4};
use smallvec::SmallVec;

use super::error::{FaceError, Probes};
use super::quadric::Quadric;
use crate::simplify::samples::{Sample, Samples};
use crate::simplify::simplified_mesh::{Corner, Point, SimplifiedMesh};
use crate::simplify::wedge_mesh::SurfacePoint;

pub(super) type Few<T> = SmallVec<[T; 14]>;

/// A point with more faces is the hub of a fan. It takes no part in edits until its rim has been thinned, and its list
/// of faces is tidied only now and then: anything else would take time by the square of the fan's size.
const HUB_FACES: usize = 64;

#[derive(Clone)]
pub(super) struct EditPoint {
    pub position: Vec3,
    /// The position of the source that it began at, or near.
    pub home: u32,
    /// Empty once it has been collapsed away.
    pub faces: SmallVec<[u32; 8]>,
    /// How many of a hub's faces are gone.
    pub stale_faces: u32,
    /// From the source.
    pub distance: f32,
    /// These four are its home's, and are kept here to save a trip to memory.
    pub weight: f32,
    pub is_locked: bool,
    /// Another border runs along its own, which must keep its course.
    pub is_pinned: bool,
    pub up: I8Vec3,
    pub is_seen: bool,
    /// It is known to be on no seam and no border.
    pub is_plain: bool,
}

impl EditPoint {
    pub(super) fn is_hub(&self) -> bool {
        self.faces.len() > HUB_FACES
    }
}

/// How a face is made up.
#[derive(Clone, Copy)]
pub(super) struct Outline {
    pub points: [u32; 3],
    pub corners: [u32; 3],
    /// Those that are equal at a point are one normal, and are fitted as one.
    pub normals: [Vec3; 3],
    /// The face of the source that it began as, whose chart and part it has.
    pub origin: u32,
    pub chart: u32,
    pub is_facet: bool,
    /// It is here, and not in [`EditFace`], to fill padding.
    pub is_alive: bool,
    /// From each corner to the next, what that edge cost to collapse when it was last tried. A collapse nearby seldom
    /// makes it cheaper, so it need not be tried again before then.
    pub edge_costs: [f32; 3],
}

impl Outline {
    #[inline]
    pub(super) fn place_of(&self, point: u32) -> Option<usize> {
        self.points.iter().position(|&own| own == point)
    }

    #[inline]
    fn edge_between(&self, a: u32, b: u32) -> Option<usize> {
        let [own, next, previous] = self.turned(a);
        if self.points[next] == b { Some(own) } else { (self.points[previous] == b).then_some(previous) }
    }

    /// Which corner is at a point that the face is known to have, and the next two.
    #[inline]
    pub(super) fn turned(&self, point: u32) -> [usize; 3] {
        [[0, 1, 2], [1, 2, 0], [2, 0, 1]][self.place_of(point).unwrap_or(0)]
    }
}

#[derive(Clone)]
pub(super) struct EditFace {
    pub outline: Outline,
    pub samples: SmallVec<[u32; 4]>,
    pub error: FaceError,
    pub probes: Probes,
}

/// One of the source's samples, which may have come to stand for others too.
#[derive(Clone, Copy)]
pub(super) struct SampleRef {
    pub id: u32,
    pub area_gain: f32,
    pub line_gain: f32,
}

impl SampleRef {
    pub(super) fn resolve(self, samples: &Samples) -> Sample {
        let own = samples.list[self.id as usize];
        Sample {
            area: own.area * self.area_gain,
            outline: own.outline * self.line_gain,
            seam: own.seam * self.line_gain,
            ..own
        }
    }
}

/// A seam or a border that leaves a point.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Line {
    pub to: u32,
    pub is_open: bool,
}

/// A point that an edit puts somewhere.
#[derive(Clone)]
pub(super) struct Move {
    pub point: u32,
    pub to: Vec3,
    /// The point that is collapsed into it.
    pub absorbed: Option<u32>,
    /// Its corners that need new anchors, each with the place from which to look, and later with the one that was found.
    pub anchors: SmallVec<[(u32, SurfacePoint); 2]>,
}

/// An edit that has been scored, with all that is needed to make it.
#[derive(Default)]
pub(super) struct Change {
    pub removed: Vec<u32>,
    pub changed: Vec<(u32, EditFace)>,
    /// With its distance from the source, and the features at its anchors.
    pub moved: Option<(Move, f32, SmallVec<[Vec4; 2]>)>,
}

#[derive(Clone)]
pub(crate) struct EditMesh {
    pub(super) points: Vec<EditPoint>,
    pub(super) quadrics: Vec<Quadric>,
    /// For each corner, where on the source its attributes come from.
    pub(super) anchors: Vec<SurfacePoint>,
    /// For each corner, the attributes there.
    pub(super) features: Vec<Vec4>,
    pub(super) faces: Vec<EditFace>,
    /// Those that the faces refer to.
    pub(super) samples: Arc<Vec<SampleRef>>,
    /// For each component, how far from it the components were that have been removed in its favour.
    pub(super) debts: HashMap<u32, f32>,
    /// The cost of the costliest collapse so far, as a share of the diagonal.
    pub(super) tolerance: f32,
}

impl EditMesh {
    pub(crate) fn tolerance(&self) -> f32 {
        self.tolerance
    }

    #[inline]
    pub(super) fn point(&self, point: u32) -> &EditPoint {
        &self.points[point as usize]
    }

    #[inline]
    pub(super) fn position(&self, point: u32) -> Vec3 {
        self.point(point).position
    }

    #[inline]
    pub(super) fn face(&self, face: u32) -> &EditFace {
        &self.faces[face as usize]
    }

    #[inline]
    pub(super) fn positions(&self, outline: &Outline) -> [Vec3; 3] {
        let [a, b, c] = outline.points;
        [self.position(a), self.position(b), self.position(c)]
    }

    pub(super) fn live_faces(&self) -> impl Iterator<Item = u32> {
        (0..self.faces.len() as u32).filter(|&face| self.face(face).outline.is_alive)
    }

    /// Not for a hub.
    pub(super) fn neighbours(&self, point: u32) -> Few<u32> {
        let mut found = Few::new();
        for &face in &self.point(point).faces {
            for other in self.face(face).outline.points {
                if other != point && !found.contains(&other) {
                    found.push(other);
                }
            }
        }
        found
    }

    /// The faces on an edge. `a` must not be a hub.
    pub(super) fn faces_between(&self, a: u32, b: u32) -> SmallVec<[u32; 4]> {
        self.point(a).faces.iter().copied().filter(|&face| self.face(face).outline.points.contains(&b)).collect()
    }

    /// Not for a hub.
    pub(super) fn lines(&self, point: u32) -> SmallVec<[Line; 4]> {
        let mut lines = SmallVec::new();
        if self.point(point).is_plain {
            return lines;
        }
        let turned = |&face: &u32| {
            let outline = &self.face(face).outline;
            outline.turned(point).map(|corner| (outline.corners[corner], outline.points[corner]))
        };
        let fan: Few<_> = self.point(point).faces.iter().map(turned).collect();
        for &[own, next, previous] in &fan {
            for (end, opposite) in [(next, 2), (previous, 1)] {
                if !fan.iter().any(|other| other[0] == own && other[opposite] == end) {
                    let line = Line { to: end.1, is_open: !fan.iter().any(|other| other[opposite].1 == end.1) };
                    if !lines.contains(&line) {
                        lines.push(line);
                    }
                }
            }
        }
        lines
    }

    /// What an edge is known to cost. `a` must not be a hub.
    pub(super) fn edge_cost(&self, [a, b]: [u32; 2]) -> f32 {
        let outlines = self.point(a).faces.iter().map(|&face| &self.face(face).outline);
        outlines.filter_map(|outline| Some(outline.edge_costs[outline.edge_between(a, b)?])).fold(0.0, f32::max)
    }

    pub(super) fn set_edge_cost(&mut self, [a, b]: [u32; 2], cost: f32) {
        for &face in &self.points[a as usize].faces {
            let outline = &mut self.faces[face as usize].outline;
            if let Some(edge) = outline.edge_between(a, b) {
                outline.edge_costs[edge] = cost;
            }
        }
    }

    fn unlist(&mut self, point: u32, face: u32) {
        let own = &mut self.points[point as usize];
        if !own.is_hub() {
            own.faces.retain(|own| *own != face);
            return;
        }
        own.stale_faces += 1;
        if own.faces.len() - own.stale_faces as usize <= HUB_FACES.max(own.faces.len() / 2) {
            own.faces.retain(|own| self.faces[*own as usize].outline.is_alive);
            own.stale_faces = 0;
        }
    }

    pub(super) fn commit(&mut self, Change { removed, changed, moved }: Change) {
        for face in removed {
            let own = &mut self.faces[face as usize];
            own.outline.is_alive = false;
            own.samples = SmallVec::new();
            for point in own.outline.points {
                self.unlist(point, face);
                // Only a collapse closes the gap that a face leaves.
                self.points[point as usize].is_plain &= moved.is_some();
            }
        }
        for (face, new) in changed {
            let [before, after] = [&self.faces[face as usize], &new].map(|own| own.outline.points);
            self.faces[face as usize] = new;
            for point in before.into_iter().filter(|point| !after.contains(point)) {
                self.points[point as usize].faces.retain(|own| *own != face);
            }
            for point in after.into_iter().filter(|point| !before.contains(point)) {
                self.points[point as usize].faces.push(face);
            }
        }
        let Some((Move { point, to, absorbed, anchors }, distance, features)) = moved else { return };
        let width = self.features.len() / self.anchors.len();
        for (index, &(corner, anchor)) in anchors.iter().enumerate() {
            self.anchors[corner as usize] = anchor;
            self.features[corner as usize * width..][..width].copy_from_slice(&features[index * width..][..width]);
        }
        if let Some(gone) = absorbed {
            self.quadrics[point as usize] = self.quadrics[point as usize].plus(&self.quadrics[gone as usize]);
            let EditPoint { is_seen, is_plain, .. } = *self.point(gone);
            self.points[point as usize].is_seen |= is_seen;
            self.points[point as usize].is_plain &= is_plain;
        }
        self.points[point as usize].position = to;
        self.points[point as usize].distance = distance;
    }

    /// Without what has been removed.
    pub(super) fn compacted(mut self) -> Self {
        let mut faces = std::mem::take(&mut self.faces);
        faces.retain(|face| face.outline.is_alive);
        self = self.with_faces(faces);
        self.faces.shrink_to_fit();
        self
    }

    /// A compacted copy.
    pub(super) fn copied(&self) -> Self {
        let mut faces = Vec::with_capacity(self.live_faces().count());
        faces.extend(self.faces.iter().filter(|face| face.outline.is_alive).cloned());
        self.with_faces(faces)
    }

    fn with_faces(&self, mut faces: Vec<EditFace>) -> Self {
        let width = self.features.len() / self.anchors.len().max(1);
        // Lists that grew by doubling would be copied, and a large mesh has no memory to spare for that.
        let points = self.points.iter().filter(|point| !point.faces.is_empty()).count();
        let corners = self.anchors.len().min(3 * faces.len());
        let mut kept = Self {
            points: Vec::with_capacity(points),
            quadrics: Vec::with_capacity(points),
            anchors: Vec::with_capacity(corners),
            features: Vec::with_capacity(corners * width),
            faces: Vec::new(),
            samples: self.samples.clone(),
            debts: self.debts.clone(),
            tolerance: self.tolerance,
        };
        let mut new_points = vec![None; self.points.len()];
        let mut new_corners = vec![None; self.anchors.len()];
        for (face, index) in faces.iter_mut().zip(0..) {
            for point in &mut face.outline.points {
                let old = *point as usize;
                *point = *new_points[old].get_or_insert_with(|| {
                    kept.points.push(EditPoint { faces: SmallVec::new(), stale_faces: 0, ..self.points[old] });
                    kept.quadrics.push(self.quadrics[old]);
                    kept.points.len() as u32 - 1
                });
                kept.points[*point as usize].faces.push(index);
            }
            for corner in &mut face.outline.corners {
                let old = *corner as usize;
                *corner = *new_corners[old].get_or_insert_with(|| {
                    kept.anchors.push(self.anchors[old]);
                    kept.features.extend_from_slice(&self.features[old * width..][..width]);
                    kept.anchors.len() as u32 - 1
                });
            }
        }
        Self { faces, ..kept }
    }

    /// It must be compacted.
    pub(crate) fn simplified(&self) -> SimplifiedMesh {
        let mut corners: Vec<_> = self.anchors.iter().map(|&source_point| Corner { point: 0, source_point }).collect();
        for Outline { points, corners: own, .. } in self.faces.iter().map(|face| &face.outline) {
            for (&corner, &point) in own.iter().zip(points) {
                corners[corner as usize].point = point;
            }
        }
        SimplifiedMesh {
            points: self.points.iter().map(|own| Point { position: own.position, home: own.home }).collect(),
            corners,
            faces: self.faces.iter().map(|face| face.outline.corners).collect(),
            normals: self.faces.iter().map(|face| face.outline.normals).collect(),
            offsets: Vec::new(),
        }
    }
}
