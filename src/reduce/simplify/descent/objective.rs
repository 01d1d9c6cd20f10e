//! The source as the descent sees it: its samples, their attributes, and what may move.

use glam::{Vec3, Vec4};
use lodscope_base::geometry::closest_weights;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::error::FaceError;
use super::mesh::{EditFace, EditMesh, EditPoint, FaceTopology};
use crate::simplify::attributes::AttributeKind;
use crate::simplify::charts::Charts;
use crate::simplify::constraint::VertexConstraint;
use crate::simplify::features::Features;
use crate::simplify::samples::{Sample, Samples};
use crate::simplify::wedge_mesh::{Position, SurfacePoint, WedgeMesh};
use crate::simplify::{PreparedMesh, ReduceRequest, StopReason, motion};

/// Errors under this share of the diagonal are rounding.
pub(super) const NO_ERROR: f32 = 2e-6;
/// The weight of the distance of a level's unseen face. It is higher than for the source's unseen faces, since a face
/// that strays may come into view.
const UNSEEN_FACE_WEIGHT: f32 = 0.5;

pub(super) struct Objective<'a> {
    pub prepared: &'a PreparedMesh,
    pub wedge_mesh: &'a WedgeMesh,
    pub charts: &'a Charts,
    pub samples: &'a Samples,
    /// The samples that the mesh's faces refer to.
    pub active: Vec<Sample>,
    pub request: ReduceRequest<'a>,
    /// These three are the source's [`Features`], copied here to save the hot loops a pointer.
    pub feature_kinds: &'a [AttributeKind],
    width: usize,
    pub wedge_features: &'a [Vec4],
    /// The features of each active sample.
    sample_features: Vec<Vec4>,
    /// The multiplier on a squared error, for each [`AttributeKind`].
    pub attribute_weights: [f32; 4],
    /// Only some faces have their samples. See [`super::steering`].
    pub is_sketch: bool,
}

impl<'a> Objective<'a> {
    pub(super) fn new(prepared: &'a PreparedMesh, samples: &'a Samples, request: &ReduceRequest<'a>) -> Self {
        let Features { kinds, width, of_wedges } = prepared.features();
        Self {
            prepared,
            wedge_mesh: &prepared.wedge_mesh,
            charts: prepared.charts(),
            samples,
            active: Vec::new(),
            request: *request,
            feature_kinds: kinds,
            width: *width,
            wedge_features: of_wedges,
            sample_features: Vec::new(),
            attribute_weights: request.options.attribute_weights.map(|weight| weight * weight),
            is_sketch: false,
        }
    }

    /// Makes a mesh's samples the active ones, and copies the constraints to its points.
    pub(super) fn attach(&mut self, mesh: &mut EditMesh) {
        // Free the previous samples first, to save memory.
        (self.active, self.sample_features) = Default::default();
        self.active = mesh.samples.par_iter().map(|sample| sample.resolve(self.samples)).collect();
        let mut features = vec![Vec4::ZERO; self.active.len() * self.width()];
        features.par_chunks_mut(self.width().max(1)).zip(&self.active).for_each(|(row, sample)| {
            for (slot, value) in row.iter_mut().zip(self.features_near(sample.source_face, sample.position)) {
                *slot = value;
            }
        });
        self.sample_features = features;
        for point in &mut mesh.points {
            let VertexConstraint { weight, lock } = self.request.constraints[point.home as usize];
            point.weight = weight;
            // A crack that is hidden does no harm.
            point.is_pinned = lock == Some(StopReason::TouchingInstances) && point.is_seen;
            point.is_locked = lock.is_some_and(|lock| lock != StopReason::TouchingInstances);
        }
    }

    #[inline]
    pub(super) fn width(&self) -> usize {
        self.width
    }

    #[inline]
    pub(super) fn has_motion(&self) -> bool {
        self.width > self.feature_kinds.len()
    }

    /// How much farther a sample is from another point in the worst pose than at rest, times the weight of motion.
    /// `feature` gives the other point's features by their index.
    #[inline(always)]
    pub(super) fn widening(&self, sample: u32, feature: impl Fn(usize) -> Vec4) -> f32 {
        if !self.has_motion() {
            return 0.0;
        }
        let wanted = self.features_of(sample);
        self.widening_of_gap(|at| feature(at) - wanted[at])
    }

    #[inline(always)]
    fn widening_of_gap(&self, gap: impl Fn(usize) -> Vec4) -> f32 {
        let gap = std::array::from_fn(|row| gap(self.feature_kinds.len() + row));
        motion::widening(gap) * self.request.options.attribute_weights[AttributeKind::Motion as usize]
    }

    /// [`Self::widening`] from a point near a face of the source, to a point of a face with the features `corners`.
    pub(super) fn widening_on(&self, (face, position): (u32, Vec3), corners: [&[Vec4]; 3], weights: Vec3) -> f32 {
        if !self.has_motion() {
            return 0.0;
        }
        let [a, b, c] = corners;
        self.widening_near(face, position, |at| a[at] * weights.x + b[at] * weights.y + c[at] * weights.z)
    }

    #[inline(always)]
    fn widening_near(&self, face: u32, position: Vec3, feature: impl Fn(usize) -> Vec4) -> f32 {
        let wanted = SmallVec::<[Vec4; 12]>::from_iter(self.features_near(face, position));
        self.widening_of_gap(|at| feature(at) - wanted[at])
    }

    /// [`Self::widening`] to the nearest point on a face of the source.
    pub(super) fn widening_to(&self, sample: u32, face: u32) -> f32 {
        if !self.has_motion() {
            return 0.0;
        }
        self.widening_near(face, self.active[sample as usize].position, |at| self.features_of(sample)[at])
    }

    /// The features at the point of a source face that is nearest to `position`.
    fn features_near(&self, face: u32, position: Vec3) -> impl Iterator<Item = Vec4> {
        let corners = self.wedge_mesh.faces[face as usize].map(|wedge| self.wedge_mesh.position_of(wedge).position);
        self.features_at(SurfacePoint { face, weights: closest_weights(corners, position) })
    }

    #[inline]
    pub(super) fn features_of(&self, sample: u32) -> &[Vec4] {
        &self.sample_features[sample as usize * self.width()..][..self.width()]
    }

    pub(super) fn features_at(&self, SurfacePoint { face, weights }: SurfacePoint) -> impl Iterator<Item = Vec4> {
        let row = |wedge: u32| &self.wedge_features[wedge as usize * self.width()..][..self.width()];
        let [a, b, c] = self.wedge_mesh.faces[face as usize].map(row);
        (0..self.width()).map(move |at| a[at] + (b[at] - a[at]) * weights.y + (c[at] - a[at]) * weights.z)
    }

    #[inline]
    pub(super) fn home(&self, point: &EditPoint) -> &Position {
        &self.wedge_mesh.positions[point.home as usize]
    }

    /// The multiplier on a point's distance from the source.
    #[inline]
    pub(super) fn weight(&self, point: &EditPoint) -> f32 {
        point.weight * if point.is_seen { 1.0 } else { UNSEEN_FACE_WEIGHT }
    }

    /// The multiplier on a face's distance from the source. A face is seen if any of its points is.
    pub(super) fn face_weight(&self, mesh: &EditMesh, topology: &FaceTopology) -> f32 {
        let points = topology.points.map(|point| mesh.point(point));
        let least = points.iter().map(|point| point.weight).fold(f32::MAX, f32::min);
        least * if points.iter().any(|point| point.is_seen) { 1.0 } else { UNSEEN_FACE_WEIGHT }
    }

    /// Whether a point cannot be moved, though it may still be removed. Where deforming parts meet, only the source's
    /// vertices are known to move alike.
    pub(super) fn is_fixed(&self, point: &EditPoint) -> bool {
        point.is_locked || point.is_pinned || self.home(point).joins_deforming_parts
    }

    /// How many times a face is drawn.
    pub(super) fn copies(&self, topology: &FaceTopology) -> usize {
        self.wedge_mesh.parts[self.prepared.mesh.faces[topology.origin as usize].part as usize].copies
    }

    pub(super) fn drawn(&self, mesh: &EditMesh) -> usize {
        mesh.live_faces().map(|face| self.copies(&mesh.face(face).topology)).sum()
    }

    /// A face's error from both its samples and its probes.
    pub(super) fn error_of(&self, mesh: &EditMesh, face: &EditFace) -> FaceError {
        face.error + face.probes.error(self.face_weight(mesh, &face.topology))
    }
}
