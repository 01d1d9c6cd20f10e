//! A level while it is being edited.

use std::sync::Arc;

use foldhash::HashMap;
use glam::{I8Vec3, Vec3, Vec4};
use rayon::prelude::*;
use smallvec::SmallVec;

use super::error::{FaceError, Probes};
use super::quadric::Quadric;
use crate::simplify::samples::{Sample, Samples};
use crate::simplify::simplified_mesh::{Corner, Point, SimplifiedMesh};
use crate::simplify::wedge_mesh::SurfacePoint;

pub(super) type Few<T> = SmallVec<[T; 14]>;

/// A point with more faces than this is the hub of a fan. It is left out of edits until its rim has been thinned, and
/// its face list is cleaned only now and then: anything else would take time quadratic in the fan's size.
const HUB_FACES: usize = 64;

#[derive(Clone)]
pub(super) struct EditPoint {
    pub position: Vec3,
    /// The source position that the point started at, or near.
    pub home: u32,
    /// Empty once the point has been collapsed away.
    pub faces: SmallVec<[u32; 8]>,
    /// How many of a hub's listed faces have been removed.
    pub stale_faces: u32,
    /// The point's distance from the source.
    pub distance: f32,
    /// `weight`, `is_locked`, `is_pinned` and `up` are copied from the home position, to save a cache miss.
    pub weight: f32,
    pub is_locked: bool,
    /// Another border runs along this point's border, so the border must keep its course.
    pub is_pinned: bool,
    pub up: I8Vec3,
    pub is_seen: bool,
    /// The point is known to be on no seam and no border.
    pub is_plain: bool,
}

impl EditPoint {
    pub(super) fn is_hub(&self) -> bool {
        self.faces.len() > HUB_FACES
    }
}

/// A face's points, corners and normals, without its samples and errors.
#[derive(Clone, Copy)]
pub(super) struct FaceTopology {
    pub points: [u32; 3],
    pub corners: [u32; 3],
    /// Normals that are equal at a point are shared, and are fitted as one.
    pub normals: [Vec3; 3],
    /// The source face that this face started as, which gives it its chart and part.
    pub origin: u32,
    pub chart: u32,
    pub is_facet: bool,
    /// False once the face is removed. It is here, and not in [`EditFace`], to fill padding.
    pub is_alive: bool,
    /// The face has been searched for its farthest point, and has not changed since.
    pub is_searched: bool,
    /// For the edge from each corner to the next, its collapse cost when it was last tried. A collapse nearby seldom
    /// makes an edge cheaper, so it need not be retried below that tolerance.
    pub edge_costs: [f32; 3],
}

impl FaceTopology {
    #[inline]
    pub(super) fn place_of(&self, point: u32) -> Option<usize> {
        self.points.iter().position(|&other| other == point)
    }

    #[inline]
    fn edge_between(&self, a: u32, b: u32) -> Option<usize> {
        let [at_a, next, previous] = self.turned(a);
        if self.points[next] == b { Some(at_a) } else { (self.points[previous] == b).then_some(previous) }
    }

    /// The face's three corner indices, starting with the one at `point`, which the face must have.
    #[inline]
    pub(super) fn turned(&self, point: u32) -> [usize; 3] {
        [[0, 1, 2], [1, 2, 0], [2, 0, 1]][self.place_of(point).unwrap_or(0)]
    }
}

#[derive(Clone)]
pub(super) struct EditFace {
    pub topology: FaceTopology,
    pub samples: SmallVec<[u32; 4]>,
    pub error: FaceError,
    pub probes: Probes,
}

/// One of the source's samples, with gains that let it stand for thinned-out samples too.
#[derive(Clone, Copy)]
pub(super) struct SampleRef {
    pub id: u32,
    pub area_gain: f32,
    pub line_gain: f32,
    pub layer_gain: f32,
}

impl SampleRef {
    pub(super) fn resolve(self, samples: &Samples) -> Sample {
        let mut sample = samples.list[self.id as usize];
        sample.area *= self.area_gain;
        sample.outline *= self.line_gain;
        sample.seam *= self.line_gain;
        sample.layer.harm *= self.layer_gain;
        sample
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
    /// The point that is collapsed into `point`.
    pub absorbed: Option<u32>,
    /// The corners that need new anchors, each with the start of its search, which is later replaced by the result.
    pub anchors: SmallVec<[(u32, SurfacePoint); 2]>,
}

/// An edit that has been scored, with all that is needed to make it.
#[derive(Default)]
pub(super) struct Change {
    pub removed: Vec<u32>,
    pub changed: Vec<(u32, EditFace)>,
    /// The move, the point's new distance from the source, and the features at its anchors.
    pub moved: Option<(Move, f32, SmallVec<[Vec4; 2]>)>,
}

#[derive(Clone)]
pub(crate) struct EditMesh {
    pub(super) points: Vec<EditPoint>,
    pub(super) quadrics: Vec<Quadric>,
    /// For each corner, where on the source its attributes come from.
    pub(super) anchors: Vec<SurfacePoint>,
    /// For each corner, the attribute values at its anchor.
    pub(super) features: Vec<Vec4>,
    pub(super) faces: Vec<EditFace>,
    /// The samples that the faces refer to.
    pub(super) samples: Arc<Vec<SampleRef>>,
    /// For each component, the largest distance to a component that was removed in its favour.
    pub(super) inherited_errors: HashMap<u32, f32>,
    /// The cost of the costliest collapse so far, as a share of the diagonal.
    pub(super) tolerance: f32,
}

impl EditMesh {
    pub(crate) fn tolerance(&self) -> f32 {
        self.tolerance
    }

    /// For each face, the largest distance from the source that was found on it, plus how far it has moved since.
    pub(crate) fn probed_distances(&self, moved: &SimplifiedMesh) -> Vec<f32> {
        let of_face = |face: &EditFace| {
            let corners = face.topology.points.map(|point| self.point(point).distance);
            let moves =
                face.topology.points.map(|point| self.position(point).distance(moved.points[point as usize].position));
            corners.into_iter().chain(face.probes.distances).fold(face.error.worst_squared.sqrt(), f32::max)
                + moves.into_iter().fold(0.0, f32::max)
        };
        self.faces.iter().map(of_face).collect()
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
    pub(super) fn positions(&self, topology: &FaceTopology) -> [Vec3; 3] {
        let [a, b, c] = topology.points;
        [self.position(a), self.position(b), self.position(c)]
    }

    pub(super) fn live_faces(&self) -> impl Iterator<Item = u32> {
        (0..self.faces.len() as u32).filter(|&face| self.face(face).topology.is_alive)
    }

    /// The points that share an edge with `point`, which must not be a hub.
    pub(super) fn neighbours(&self, point: u32) -> Few<u32> {
        let mut found = Few::new();
        for &face in &self.point(point).faces {
            for other in self.face(face).topology.points {
                if other != point && !found.contains(&other) {
                    found.push(other);
                }
            }
        }
        found
    }

    /// The faces on an edge. `a` must not be a hub.
    pub(super) fn faces_between(&self, a: u32, b: u32) -> SmallVec<[u32; 4]> {
        self.point(a).faces.iter().copied().filter(|&face| self.face(face).topology.points.contains(&b)).collect()
    }

    /// The seams and borders that leave `point`, which must not be a hub.
    pub(super) fn lines(&self, point: u32) -> SmallVec<[Line; 4]> {
        let mut lines = SmallVec::new();
        if self.point(point).is_plain {
            return lines;
        }
        let turned = |&face: &u32| {
            let topology = &self.face(face).topology;
            topology.turned(point).map(|corner| (topology.corners[corner], topology.points[corner]))
        };
        let fan: Few<_> = self.point(point).faces.iter().map(turned).collect();
        for &[center, next, previous] in &fan {
            for (end, opposite) in [(next, 2), (previous, 1)] {
                if !fan.iter().any(|other| other[0] == center && other[opposite] == end) {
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
        let outlines = self.point(a).faces.iter().map(|&face| &self.face(face).topology);
        outlines.filter_map(|topology| Some(topology.edge_costs[topology.edge_between(a, b)?])).fold(0.0, f32::max)
    }

    pub(super) fn set_edge_cost(&mut self, [a, b]: [u32; 2], cost: f32) {
        for &face in &self.points[a as usize].faces {
            let topology = &mut self.faces[face as usize].topology;
            if let Some(edge) = topology.edge_between(a, b) {
                topology.edge_costs[edge] = cost;
            }
        }
    }

    fn unlist(&mut self, point: u32, face: u32) {
        let entry = &mut self.points[point as usize];
        if !entry.is_hub() {
            entry.faces.retain(|listed| *listed != face);
            return;
        }
        entry.stale_faces += 1;
        if entry.faces.len() - entry.stale_faces as usize <= HUB_FACES.max(entry.faces.len() / 2) {
            entry.faces.retain(|listed| self.faces[*listed as usize].topology.is_alive);
            entry.stale_faces = 0;
        }
    }

    pub(super) fn commit(&mut self, Change { removed, changed, moved }: Change) {
        for face in removed {
            let dead = &mut self.faces[face as usize];
            dead.topology.is_alive = false;
            dead.samples = SmallVec::new();
            for point in dead.topology.points {
                self.unlist(point, face);
                // Only a collapse closes the gap that a face leaves.
                self.points[point as usize].is_plain &= moved.is_some();
            }
        }
        for (face, new) in changed {
            let [before, after] = [&self.faces[face as usize], &new].map(|version| version.topology.points);
            self.faces[face as usize] =
                EditFace { topology: FaceTopology { is_searched: false, ..new.topology }, ..new };
            for point in before.into_iter().filter(|point| !after.contains(point)) {
                self.points[point as usize].faces.retain(|listed| *listed != face);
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

    /// The mesh without its removed faces, points and corners.
    pub(super) fn compacted(mut self) -> Self {
        let mut faces = std::mem::take(&mut self.faces);
        faces.retain(|face| face.topology.is_alive);
        self = self.with_faces(faces);
        self.faces.shrink_to_fit();
        self
    }

    /// A compacted copy.
    pub(super) fn copied(&self) -> Self {
        let live = Vec::from_iter(self.live_faces());
        self.with_faces(live.into_par_iter().with_min_len(1024).map(|face| self.face(face).clone()).collect())
    }

    /// A mesh of `faces`, which are numbered as this one's are, with only the points and corners that they use.
    pub(super) fn with_faces(&self, mut faces: Vec<EditFace>) -> Self {
        let width = self.features.len() / self.anchors.len().max(1);
        // Reserve the capacity now: a list that grows by doubling is copied, and a large mesh has no memory to spare
        // for that.
        let points = self.points.iter().filter(|point| !point.faces.is_empty()).count();
        let corners = self.anchors.len().min(3 * faces.len());
        let mut kept = Self {
            points: Vec::with_capacity(points),
            quadrics: Vec::with_capacity(points),
            anchors: Vec::with_capacity(corners),
            features: Vec::with_capacity(corners * width),
            faces: Vec::new(),
            samples: self.samples.clone(),
            inherited_errors: self.inherited_errors.clone(),
            tolerance: self.tolerance,
        };
        let mut new_points = vec![None; self.points.len()];
        let mut new_corners = vec![None; self.anchors.len()];
        for (face, index) in faces.iter_mut().zip(0..) {
            for point in &mut face.topology.points {
                let old = *point as usize;
                *point = *new_points[old].get_or_insert_with(|| {
                    kept.points.push(EditPoint { faces: SmallVec::new(), stale_faces: 0, ..self.points[old] });
                    kept.quadrics.push(self.quadrics[old]);
                    kept.points.len() as u32 - 1
                });
                kept.points[*point as usize].faces.push(index);
            }
            for corner in &mut face.topology.corners {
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

    /// Converts to a [`SimplifiedMesh`]. The mesh must be compacted first.
    pub(crate) fn simplified(&self) -> SimplifiedMesh {
        let mut corners: Vec<_> = self.anchors.iter().map(|&source_point| Corner { point: 0, source_point }).collect();
        for FaceTopology { points, corners: face_corners, .. } in self.faces.iter().map(|face| &face.topology) {
            for (&corner, &point) in face_corners.iter().zip(points) {
                corners[corner as usize].point = point;
            }
        }
        SimplifiedMesh {
            points: self.points.iter().map(|point| Point { position: point.position, home: point.home }).collect(),
            corners,
            faces: self.faces.iter().map(|face| face.topology.corners).collect(),
            normals: self.faces.iter().map(|face| face.topology.normals).collect(),
            offsets: Vec::new(),
        }
    }
}
