//! Scores a change to a few faces without making it, so that many can be tried at once.

use glam::{Vec2, Vec3, Vec3A, Vec4};
use lodscope_base::simd::vectorized;
use smallvec::SmallVec;

use super::error::{
    FaceError, MOST_TEXTURE_CONTRAST, Probes, SHADING_WEIGHT, SLIDE_WEIGHT, SWELLING_CONTRAST, WASTING_CONTRAST,
};
use super::landing::{FlatFace, LANES, Landing, SampleLanes};
use super::mesh::{Change, EditFace, EditMesh, FaceTopology, Move};
use super::objective::Objective;
use crate::simplify::attributes::AttributeKind;
use crate::simplify::contrast::{noticed, noticed_per_squared};

/// The cosine of the largest angle that a face may turn by.
const MIN_FACING: f32 = 0.2;
/// The sine of the least angle between a face of a height field and the vertical.
const MIN_UPWARD: f32 = 0.02;
/// The pull of a normal towards its old value, relative to its samples' weight. It prevents overfitting to a few
/// samples.
const NORMAL_DAMPING: f32 = 0.03;

/// A face lies over one plane of the source if the mean of its samples' plane normals is at least this long.
const ONE_PLANE: f32 = 0.88;

/// A collapse, a move or a flip.
#[derive(Default)]
pub(super) struct Edit {
    /// The removed faces. Their samples are shared out among the changed ones.
    pub removed: SmallVec<[u32; 2]>,
    pub changed: Vec<(u32, FaceTopology)>,
    pub moved: Option<Move>,
}

impl Edit {
    pub(super) fn old_faces(&self) -> impl Iterator<Item = u32> {
        self.removed.iter().copied().chain(self.changed.iter().map(|changed| changed.0))
    }
}

#[inline]
pub(super) fn area_normal([a, b, c]: [Vec3; 3]) -> Vec3 {
    (b - a).cross(c - a)
}

#[inline]
pub(super) fn at([a, b, c]: [Vec3; 3], weights: Vec3) -> Vec3 {
    a + (b - a) * weights.y + (c - a) * weights.z
}

/// Least-squares sums that give the best normal at a face's moved corner, and the error that remains.
#[derive(Clone, Copy, Default)]
struct NormalSums {
    weight: f32,
    squared_shares: f32,
    /// The weighted sum of the residuals, each times the moved corner's share. A facet's share is 1.
    pull: Vec3A,
    squared_residuals: f32,
    /// The weighted sums of the samples' normals: of all, and of those on a plane of the source.
    normals: Vec3A,
    plane_normals: Vec3A,
}

impl NormalSums {
    /// The error that remains if the face gets one flat normal, as the final fit gives it. None unless it lies over one
    /// plane.
    fn left_if_flat(&self) -> Option<f32> {
        let is_flat = self.weight > 0.0 && self.plane_normals.length() >= ONE_PLANE * self.weight;
        is_flat.then(|| 2.0 * (self.weight - self.normals.dot(self.plane_normals.normalize())))
    }
}

/// A face as the edit would leave it.
struct TrialFace {
    topology: FaceTopology,
    positions: [Vec3; 3],
    facing: Vec3,
    area: f32,
    moved_corner: Option<usize>,
    is_facet: bool,
    normal_sums: NormalSums,
    error: FaceError,
    probes: Probes,
}

/// One thread's scratch state for trying edits. After scoring, it holds the result.
pub(super) struct Trial<'a> {
    pub objective: &'a Objective<'a>,
    pub mesh: &'a EditMesh,
    pub edit: Edit,
    faces: Vec<TrialFace>,
    flat_faces: Vec<FlatFace>,
    /// The features at the three corners of each face.
    features: Vec<Vec4>,
    /// The features at the moved point's anchors.
    anchor_features: SmallVec<[Vec4; 2]>,
    /// The samples of the edit's old faces, and the same in lanes.
    gathered: Vec<u32>,
    lanes: Vec<SampleLanes>,
    seen_area: f32,
    /// Each sample, and the face that it would belong to.
    placed: Vec<(u32, u32)>,
    point_distance: f32,
}

impl<'a> Trial<'a> {
    pub(super) fn new(objective: &'a Objective<'a>, mesh: &'a EditMesh) -> Self {
        Self {
            objective,
            mesh,
            edit: Edit::default(),
            faces: Vec::new(),
            flat_faces: Vec::new(),
            features: Vec::new(),
            anchor_features: SmallVec::new(),
            gathered: Vec::new(),
            lanes: Vec::new(),
            seen_area: 0.0,
            placed: Vec::new(),
            point_distance: 0.0,
        }
    }

    pub(super) fn clear(&mut self) {
        self.edit.removed.clear();
        self.edit.changed.clear();
        self.edit.moved = None;
    }

    /// The error of the edit's faces as they are now.
    pub(super) fn error_before(&self) -> FaceError {
        let faces = self.edit.old_faces().map(|face| self.mesh.face(face));
        let mut error: FaceError = faces.map(|face| self.objective.error_of(self.mesh, face)).sum();
        if let Some(point) = self.edit.moved.as_ref().map(|moved| self.mesh.point(moved.point)) {
            error.add_distance((point.distance * self.objective.weight(point)).powi(2));
        }
        error
    }

    /// The samples' error after the edit, or None if the edit would flip a face. It returns early once a distance is
    /// over `limit`.
    pub(super) fn score(&mut self, limit: f32) -> Option<FaceError> {
        vectorized(
            #[inline(always)]
            || self.score_samples(limit),
        )
    }

    #[inline(always)]
    fn score_samples(&mut self, limit: f32) -> Option<FaceError> {
        self.lay_out_faces()?;
        if self.objective.width() > 0 {
            self.find_anchors();
        }
        self.placed.clear();
        self.gather_samples();
        for first in (0..self.gathered.len()).step_by(LANES) {
            let landings = self.lanes[first / LANES].land_on(&self.flat_faces, self.mesh.tolerance.powi(2));
            for lane in 0..LANES.min(self.gathered.len() - first) {
                let worst_squared = self.place(self.gathered[first + lane], landings.of_lane(lane));
                if worst_squared > limit * limit {
                    return Some(FaceError { worst_squared, ..FaceError::default() });
                }
            }
        }
        if self.objective.prepared.shading.has_normals() {
            self.fit_normals();
        }
        Some(self.faces.iter().map(|face| face.error).sum::<FaceError>() + self.coverage_error())
    }

    /// Reads all the samples in one go, so that the cache misses overlap.
    #[inline(always)]
    fn gather_samples(&mut self) {
        let Self { objective, mesh, .. } = *self;
        self.gathered.clear();
        for face in self.edit.old_faces() {
            for &id in &mesh.face(face).samples {
                self.gathered.push(id);
            }
        }
        self.lanes.resize(self.gathered.len().div_ceil(LANES).max(self.lanes.len()), SampleLanes::default());
        self.seen_area = 0.0;
        for (ids, lanes) in self.gathered.chunks(LANES).zip(&mut self.lanes) {
            for (lane, &id) in ids.iter().enumerate() {
                let sample = &objective.active[id as usize];
                let chart_loss = objective.charts.list[sample.chart as usize].inradius.powi(2);
                lanes.set(lane, [sample.position, sample.facing], sample.chart, chart_loss);
                self.seen_area += sample.area;
            }
        }
    }

    /// The error from a change in area. A rope that thickens or thins stays close to its source, but covers a different
    /// share of its pixels.
    fn coverage_error(&self) -> FaceError {
        let area_of = |face: u32| area_normal(self.mesh.positions(&self.mesh.face(face).topology)).length() / 2.0;
        let seen_area = self.seen_area;
        if seen_area == 0.0 {
            return FaceError::default();
        }
        let before: f32 = self.edit.old_faces().map(area_of).sum();
        let growth = self.faces.iter().map(|face| face.area).sum::<f32>() / before.max(1e-30) - 1.0;
        let contrast = if growth > 0.0 { SWELLING_CONTRAST } else { WASTING_CONTRAST };
        FaceError { color: seen_area.min(before * 4.0) * growth.abs() * contrast, ..FaceError::default() }
    }

    #[inline(always)]
    fn lay_out_faces(&mut self) -> Option<()> {
        let mesh = self.mesh;
        self.faces.clear();
        self.flat_faces.clear();
        for &(slot, topology) in &self.edit.changed {
            let old = mesh.face(slot);
            let mut positions = mesh.positions(&topology);
            let mut moved_corner = None;
            if let Some(moved) = &self.edit.moved
                && let Some(corner) = topology.place_of(moved.point)
            {
                positions[corner] = moved.to;
                moved_corner = Some(corner);
            }
            let normal = area_normal(positions);
            let before = mesh.positions(&old.topology);
            if positions != before && !self.is_upright(&topology, positions, before) {
                return None;
            }
            let facing = normal.normalize_or_zero();
            self.flat_faces.push(FlatFace::new(positions, facing, topology.chart));
            self.faces.push(TrialFace {
                topology,
                positions,
                facing,
                area: normal.length() / 2.0,
                moved_corner,
                is_facet: topology.is_facet,
                normal_sums: NormalSums::default(),
                error: FaceError::default(),
                probes: old.probes,
            });
        }
        (!self.faces.is_empty()).then_some(())
    }

    /// Whether a face's new shape is allowed. It may not turn far in one step, nor over many steps end up edge-on to
    /// the source or as a sliver.
    #[inline(always)]
    fn is_upright(&self, topology: &FaceTopology, after: [Vec3; 3], before: [Vec3; 3]) -> bool {
        let shape = |corners @ [a, b, c]: [Vec3; 3]| {
            let normal = area_normal(corners);
            let length = normal.length();
            let sides = a.distance_squared(b) + b.distance_squared(c) + c.distance_squared(a);
            (length / (sides + 1e-30), normal / length.max(1e-30))
        };
        let (old_aspect, old) = shape(before);
        let (new_aspect, new) = shape(after);
        let turn = old.dot(new);
        if new_aspect <= (old_aspect * 0.2).min(2e-3) || (old_aspect > 1e-5 && turn < MIN_FACING) {
            return false;
        }
        // A height field has no overhangs. One that a level made would be back-face culled, and show the sky.
        let up = self.mesh.point(topology.points[0]).up.as_vec3();
        if up.dot(new) < up.dot(old).min(MIN_UPWARD) {
            return false;
        }
        let facing = |normal: Vec3| {
            let beneath = topology.corners.iter().map(|&corner| self.mesh.anchors[corner as usize].face);
            beneath.map(|face| self.objective.samples.facings[face as usize].dot(normal)).fold(-1.0, f32::max)
        };
        turn > 0.98 || facing(new) > MIN_FACING || facing(new) >= facing(old)
    }

    /// Walks the moved point's anchors to its new place, and gathers the features at every corner.
    fn find_anchors(&mut self) {
        let Self { objective, mesh, .. } = *self;
        let width = objective.width();
        self.anchor_features.clear();
        let mut anchors: &[_] = &[];
        if let Some(moved) = &mut self.edit.moved {
            for (_, anchor) in &mut moved.anchors {
                *anchor = objective.wedge_mesh.walk(anchor.face, moved.to);
                self.anchor_features.extend(objective.features_at(*anchor));
            }
            anchors = &moved.anchors;
        }
        self.features.clear();
        for corner in self.faces.iter().flat_map(|face| face.topology.corners).filter(|_| width > 0) {
            self.features.extend_from_slice(match anchors.iter().position(|anchor| anchor.0 == corner) {
                Some(index) => &self.anchor_features[index * width..][..width],
                None => &mesh.features[corner as usize * width..][..width],
            });
        }
    }

    /// Adds a sample's error to its best face, and returns its weighted squared distance.
    #[inline(always)]
    fn place(&mut self, id: u32, landing: Landing) -> f32 {
        let objective = self.objective;
        let Landing { face: index, weights, distance_squared: distance, nearest_squared: nearest } = landing;
        let sample = &objective.active[id as usize];
        let chart = &objective.charts.list[sample.chart as usize];
        let chart_loss = chart.inradius * chart.inradius;
        self.placed.push((id, index as u32));
        let face = &mut self.faces[index];
        let is_own_chart = face.topology.chart == sample.chart;
        let width = objective.width();
        let has_normal = sample.normal != Vec3::ZERO && sample.area > 0.0;
        let corners = &self.features[index * 3 * width..][..3 * width];
        let feature = |at: usize| {
            let [a, b, c] = [corners[at], corners[width + at], corners[2 * width + at]];
            a + (b - a) * weights.y + (c - a) * weights.z
        };

        // Squared differences, by kind of attribute.
        let mut missed = [0.0; 4];
        if is_own_chart && sample.area > 0.0 {
            for (at, (&kind, wanted)) in objective.feature_kinds.iter().zip(objective.features_of(id)).enumerate() {
                let difference = feature(at) - wanted;
                missed[kind as usize] += difference.length_squared() * objective.attribute_weights[kind as usize];
            }
        }
        if has_normal {
            let per_turn =
                sample.contrast.per_turn * objective.attribute_weights[AttributeKind::Normal as usize] * SHADING_WEIGHT;
            let [a, b, c] = face.topology.normals;
            let blend = Vec3A::from(a) * weights.x + Vec3A::from(b) * weights.y + Vec3A::from(c) * weights.z;
            let shaded = if face.is_facet { face.facing.into() } else { blend / blend.length().max(1e-6) };
            let residual = Vec3A::from(sample.normal) - shaded;
            let weight = sample.area * per_turn * noticed_per_squared(per_turn * residual.length_squared());
            let share =
                if face.is_facet { 1.0 } else { face.moved_corner.map_or(0.0, |corner| weights.to_array()[corner]) };
            let sums = &mut face.normal_sums;
            sums.weight += weight;
            sums.squared_shares += weight * share * share;
            sums.pull += residual * (weight * share);
            sums.squared_residuals += weight * residual.length_squared();
            let normal = Vec3A::from(sample.normal) * weight;
            sums.normals += normal;
            if !face.is_facet && objective.prepared.shading.is_on_plane(sample.source_face) {
                sums.plane_normals += normal;
            }
        }
        let [_, uv, color, _] = missed;
        // Seen at a slant, a surface that has moved off the source shifts its texture as well.
        let uv_shift = uv + 0.5 * distance * chart.uv_per_length * chart.uv_per_length;
        let mut wrong_color = (uv_shift * sample.contrast.per_uv).min(MOST_TEXTURE_CONTRAST) + color * 0.3;
        let mut seam_shift = distance;
        if !is_own_chart {
            wrong_color +=
                objective.samples.contrast_between(objective.prepared, [sample.source_face, face.topology.origin]);
            seam_shift += chart_loss;
        }
        face.error.color +=
            sample.area * noticed(wrong_color) + sample.outline * distance.sqrt() + sample.seam * seam_shift.sqrt();
        if sample.layer.harm > 0.0 {
            face.error.color += sample.layer.error((at(face.positions, weights) - sample.position).dot(sample.facing));
        }
        face.error.surface += sample.area * (distance + uv * chart.uv_length * chart.uv_length * SLIDE_WEIGHT);
        let widening = objective.widening(id, feature);
        let posed = if widening > 0.0 { (nearest.sqrt() + widening).powi(2) } else { nearest };
        let worst = posed * sample.weight * sample.weight;
        face.error.add_distance(worst);
        worst
    }

    /// Gives the moved point the normals that suit its samples best, and counts what error they leave.
    fn fit_normals(&mut self) {
        let normal_of =
            |face: &TrialFace| face.moved_corner.filter(|_| !face.is_facet).map(|corner| face.topology.normals[corner]);
        let mut groups = SmallVec::<[(Vec3, NormalSums); 4]>::new();
        for face in &self.faces {
            let Some(normal) = normal_of(face) else { continue };
            let known = groups.iter().position(|group| group.0 == normal).unwrap_or_else(|| {
                groups.push((normal, NormalSums::default()));
                groups.len() - 1
            });
            let sums = &mut groups[known].1;
            sums.weight += face.normal_sums.weight;
            sums.squared_shares += face.normal_sums.squared_shares;
            sums.pull += face.normal_sums.pull;
        }
        for face in &mut self.faces {
            let sums = face.normal_sums;
            let mut turn = Vec3A::ZERO;
            if let Some((corner, (old, all))) =
                face.moved_corner.zip(groups.iter().find(|group| Some(group.0) == normal_of(face)))
            {
                turn = all.pull / (all.squared_shares + NORMAL_DAMPING * all.weight).max(1e-30);
                if turn.length_squared() > 1e-10 {
                    face.topology.normals[corner] = (old + Vec3::from(turn)).normalize_or(*old);
                }
            }
            let left = sums.squared_residuals - 2.0 * turn.dot(sums.pull) + turn.length_squared() * sums.squared_shares;
            face.error.color += sums.left_if_flat().map_or(left, |flat| flat.min(left)).max(0.0);
        }
    }

    /// Measures the rest of the error, which is the new faces' distance from the source in any pose. Call it after
    /// [`Self::score`]. A sketch does without.
    pub(super) fn probe(&mut self) -> FaceError {
        let Self { objective, mesh, .. } = *self;
        if objective.width() == 0 {
            self.find_anchors();
        }
        if objective.is_sketch {
            return FaceError::default();
        }
        let probe = |point: Vec3, weight: f32, hint: u32| {
            let enough = mesh.tolerance * Probes::NEAR / weight;
            objective.wedge_mesh.bvh().near_enough(point.as_dvec3(), hint, enough.into())
        };
        let mut total = FaceError::default();
        let width = objective.width();
        for (slot, face) in self.faces.iter_mut().enumerate() {
            let corners = [0, 1, 2].map(|corner| &self.features[(slot * 3 + corner) * width..]);
            let weight = objective.face_weight(mesh, &face.topology);
            if self.edit.moved.as_ref().is_none_or(|moved| moved.absorbed.is_some()) {
                face.probes.movable_weights = Probes::MIDDLE;
            }
            for (index, weights) in face.probes.weights().into_iter().enumerate() {
                if face.moved_corner.is_none_or(|corner| weights.to_array()[corner] > 0.0) {
                    let point = at(face.positions, weights);
                    let found = probe(point, weight, face.probes.hints[index]);
                    let widening = objective.widening_on((found.face, point), corners, weights);
                    // A sum would overstate it, since the face that was found need not be the nearest.
                    face.probes.distances[index] = Vec2::new(found.distance as f32, widening).length();
                    face.probes.hints[index] = found.face;
                }
            }
            total = total + face.probes.error(weight);
        }
        if let Some(moved) = &self.edit.moved {
            let point = mesh.point(moved.point);
            let weight = objective.weight(point);
            let hint = moved.anchors.first().map_or(self.faces[0].probes.hints[3], |anchor| anchor.1.face);
            self.point_distance =
                if moved.to == point.position { point.distance } else { probe(moved.to, weight, hint).distance as f32 };
            total.add_distance((self.point_distance * weight).powi(2));
        }
        total
    }

    /// The edit as it was last scored and probed.
    pub(super) fn change(&self) -> Change {
        let made = |(face, &(slot, _)): (&TrialFace, &(u32, FaceTopology))| {
            let TrialFace { topology, error, probes, .. } = *face;
            let samples = SmallVec::with_capacity(self.placed.len() / self.faces.len() * 3 / 2);
            (slot, EditFace { topology, samples, error, probes })
        };
        let mut changed: Vec<_> = self.faces.iter().zip(&self.edit.changed).map(made).collect();
        for &(sample, face) in &self.placed {
            changed[face as usize].1.samples.push(sample);
        }
        Change {
            removed: self.edit.removed.to_vec(),
            changed,
            moved: self.edit.moved.clone().map(|moved| (moved, self.point_distance, self.anchor_features.clone())),
        }
    }
}
