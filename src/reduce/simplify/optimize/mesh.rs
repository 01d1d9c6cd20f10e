//! A level while it is being edited.

use foldhash::HashMap;
use glam::Vec3;
use smallvec::SmallVec;

use super::SourceCharts;
use crate::base::geometry::TrianglePacket;
use crate::reduce::simplify::attributes::AttributeKind;
use crate::reduce::simplify::simplified_mesh::{Corner, SimplifiedMesh};
use crate::reduce::simplify::wedge_mesh::{SurfacePoint, WedgeMesh};
use crate::reduce::simplify::{PreparedMesh, Quality, ReduceRequest, simplified_mesh};

pub(crate) type Few<T> = SmallVec<[T; 12]>;

#[derive(Clone)]
pub(crate) struct EditPoint {
    pub position: Vec3,
    pub home: u32,
    /// Empty once it has been collapsed away.
    pub faces: SmallVec<[u32; 8]>,
    /// Its weighted distance from the source.
    pub error: f32,
    /// Nothing round it has changed since a move was last found to be of no use.
    pub is_settled: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct EditFace {
    pub corners: [u32; 3],
    pub is_alive: bool,
    /// The head of its list of samples.
    pub first_sample: u32,
    /// The worst of those.
    pub sample_error: f32,
    pub probes: Probes,
}

/// The weighted distances from the source of a point on each edge, and of one inside.
#[derive(Clone, Copy)]
pub(crate) struct Probes {
    pub errors: [f32; 4],
    /// The middle, until a worse place is found.
    pub inner_weights: Vec3,
    /// The source's face that was nearest to each.
    pub hints: [u32; 4],
}

impl Probes {
    /// Off the middle of an edge, so that the faces on its two sides probe different places.
    pub(crate) fn weights(&self) -> [Vec3; 4] {
        [Vec3::new(0.6, 0.4, 0.0), Vec3::new(0.0, 0.6, 0.4), Vec3::new(0.4, 0.0, 0.6), self.inner_weights]
    }
}

impl EditFace {
    pub(crate) fn new(corners: [u32; 3], hint: u32) -> Self {
        let probes = Probes { errors: [0.0; 4], inner_weights: Vec3::splat(1.0 / 3.0), hints: [hint; 4] };
        Self { corners, is_alive: true, first_sample: NONE, sample_error: 0.0, probes }
    }

    pub(crate) fn error(&self) -> f32 {
        self.probes.errors.into_iter().fold(self.sample_error, f32::max)
    }
}

/// A seam or a border that leaves a point.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Line {
    pub to: u32,
    pub is_open: bool,
}

pub(crate) struct EditMesh<'a> {
    pub prepared: &'a PreparedMesh,
    pub wedge_mesh: &'a WedgeMesh,
    pub source_charts: &'a SourceCharts,
    pub request: ReduceRequest<'a>,
    pub points: Vec<EditPoint>,
    pub corners: Vec<Corner>,
    /// The attributes at each corner, scaled so that their differences count as lengths.
    pub features: Vec<f32>,
    /// For each attribute, what it is scaled by. A UV is scaled by its chart's length as well.
    scales: Vec<f32>,
    pub faces: Vec<EditFace>,
    pub samples: Samples,
    /// The live faces, with instances expanded.
    pub drawn: usize,
    /// The edge of an even mesh with the wanted count.
    pub edge: f32,
    /// Of the mesh that this one began as.
    pub made_at: Quality,
    /// The faces left in each leaf card.
    pub card_faces: HashMap<u32, usize>,
    pub scratch: Scratch,
}

impl<'a> EditMesh<'a> {
    pub(crate) fn new(
        prepared: &'a PreparedMesh,
        start: &SimplifiedMesh,
        made_at: Quality,
        request: &ReduceRequest<'a>,
    ) -> Self {
        let wedge_mesh = &prepared.wedge_mesh;
        let source_charts = crate::base::cancel::once(request.source_charts, || SourceCharts::new(prepared));
        let drawn = start.drawn(wedge_mesh);
        let target_faces = (start.faces.len() as f64 * request.wanted as f64 / drawn as f64) as usize;
        let edge = prepared.edge_length(target_faces);
        // Sliding along the surface shows less than leaving it, and a wrong colour more than wrong shading.
        let attribute_weight = 1.0 + 3.0 * request.attribute_weight;
        let scale = |kind: &AttributeKind| match kind {
            AttributeKind::Normal => edge * 0.03 * attribute_weight,
            AttributeKind::Uv => 0.4 * attribute_weight,
            AttributeKind::Color => edge * 0.3,
            AttributeKind::Motion => 0.7,
        };
        let point = |point: &simplified_mesh::Point| EditPoint {
            position: point.position,
            home: point.home,
            faces: SmallVec::new(),
            error: 0.0,
            is_settled: false,
        };
        let mut mesh = Self {
            prepared,
            wedge_mesh,
            source_charts,
            request: *request,
            points: start.points.iter().map(point).collect(),
            corners: start.corners.clone(),
            features: Vec::new(),
            scales: prepared
                .attributes
                .kinds
                .iter()
                .map(|kind| scale(kind) * request.options.attribute_weights[*kind as usize])
                .collect(),
            faces: start
                .faces
                .iter()
                .map(|&corners| EditFace::new(corners, start.corners[corners[0] as usize].source_point.face))
                .collect(),
            samples: Samples::default(),
            drawn,
            made_at,
            card_faces: HashMap::default(),
            edge,
            scratch: Scratch::default(),
        };
        mesh.features = mesh.corners.iter().flat_map(|corner| mesh.features_at(corner.source_point)).collect();
        for face in 0..mesh.faces.len() as u32 {
            for point in mesh.points_of(face) {
                mesh.points[point as usize].faces.push(face);
            }
            if let Some(card) = mesh.card_of(mesh.points_of(face)[0]) {
                *mesh.card_faces.entry(card).or_default() += 1;
            }
        }
        mesh.sample_source(start, target_faces);
        mesh
    }

    /// Whether it is worth trying more, as that takes no time that anybody would notice.
    pub(crate) fn is_small(&self) -> bool {
        self.drawn < 8000
    }

    pub(crate) fn reduced(&self) -> SimplifiedMesh {
        let point = |point: u32| simplified_mesh::Point {
            position: self.position(point),
            home: self.points[point as usize].home,
        };
        SimplifiedMesh::gather(
            self.live_faces().map(|face| self.faces[face as usize].corners),
            |corner| self.corners[corner as usize],
            point,
        )
    }

    pub(crate) fn live_faces(&self) -> impl Iterator<Item = u32> {
        (0..self.faces.len() as u32).filter(|&face| self.faces[face as usize].is_alive)
    }

    pub(crate) fn worst(&self) -> f32 {
        let points = self.points.iter().filter(|point| !point.faces.is_empty()).map(|point| point.error);
        self.faces.iter().filter(|face| face.is_alive).map(EditFace::error).chain(points).fold(0.0, f32::max)
    }

    #[inline]
    pub(crate) fn position(&self, point: u32) -> Vec3 {
        self.points[point as usize].position
    }

    #[inline]
    pub(crate) fn point_at(&self, corner: u32) -> u32 {
        self.corners[corner as usize].point
    }

    #[inline]
    pub(crate) fn points_of(&self, face: u32) -> [u32; 3] {
        let [a, b, c] = self.faces[face as usize].corners;
        [self.point_at(a), self.point_at(b), self.point_at(c)]
    }

    #[inline]
    pub(crate) fn positions(&self, [a, b, c]: [u32; 3]) -> [Vec3; 3] {
        [self.position(self.point_at(a)), self.position(self.point_at(b)), self.position(self.point_at(c))]
    }

    /// A face's corners, beginning with the one at `point`.
    #[inline]
    pub(crate) fn turned(&self, face: u32, point: u32) -> [u32; 3] {
        match self.faces[face as usize].corners {
            [a, b, c] if self.point_at(a) == point => [a, b, c],
            [a, b, c] if self.point_at(b) == point => [b, c, a],
            [a, b, c] => [c, a, b],
        }
    }

    pub(crate) fn neighbours(&self, point: u32) -> Few<u32> {
        let mut found = Few::new();
        for other in self.points[point as usize].faces.iter().flat_map(|&face| self.points_of(face)) {
            if other != point && !found.contains(&other) {
                found.push(other);
            }
        }
        found
    }

    /// The faces on an edge.
    pub(crate) fn faces_between(&self, a: u32, b: u32) -> Few<u32> {
        let others = &self.points[b as usize].faces;
        self.points[a as usize].faces.iter().copied().filter(|face| others.contains(face)).collect()
    }

    pub(crate) fn lines(&self, point: u32) -> SmallVec<[Line; 4]> {
        let fan: Few<_> = self.points[point as usize].faces.iter().map(|&face| self.turned(face, point)).collect();
        let mut lines = SmallVec::new();
        for &[own, next, previous] in &fan {
            for (end, opposite) in [(next, 2), (previous, 1)] {
                if !fan.iter().any(|other| other[0] == own && other[opposite] == end) {
                    let to = self.point_at(end);
                    let line = Line { to, is_open: !fan.iter().any(|other| self.point_at(other[opposite]) == to) };
                    if !lines.contains(&line) {
                        lines.push(line);
                    }
                }
            }
        }
        lines
    }

    pub(crate) fn card_of(&self, point: u32) -> Option<u32> {
        Some(self.wedge_mesh.positions[self.points[point as usize].home as usize].component)
            .filter(|&component| self.prepared.cards.has(component))
    }

    pub(crate) fn weight(&self, point: u32) -> f32 {
        self.request.constraints[self.points[point as usize].home as usize].weight
    }

    pub(crate) fn is_locked(&self, point: u32) -> bool {
        self.request.constraints[self.points[point as usize].home as usize].lock.is_some()
    }

    /// Whether it may be removed, but not moved: between parts that deform, only the source says how to move alike.
    pub(crate) fn is_fixed(&self, point: u32) -> bool {
        self.is_locked(point)
            || self.wedge_mesh.positions[self.points[point as usize].home as usize].joins_deforming_parts
    }

    pub(crate) fn copies(&self, corners: [u32; 3]) -> usize {
        self.wedge_mesh.parts[self.wedge_mesh.part_at(self.corners[corners[0] as usize].source_point)].copies
    }

    #[inline]
    pub(crate) fn chart_at(&self, source_point: SurfacePoint) -> u32 {
        self.source_charts.chart_of[self.wedge_mesh.faces[source_point.face as usize][0] as usize]
    }

    /// How many features a corner or a sample has.
    #[inline]
    pub(crate) fn width(&self) -> usize {
        self.scales.len()
    }

    pub(crate) fn features_at(&self, source_point: SurfacePoint) -> impl Iterator<Item = f32> + use<'_, 'a> {
        let attributes = &self.prepared.attributes;
        let [a, b, c] = self.wedge_mesh.faces[source_point.face as usize].map(|wedge| attributes.row(wedge));
        let uv_length = self.source_charts.charts[self.chart_at(source_point) as usize].uv_length;
        (0..self.width()).map(move |i| {
            source_point.weights.dot(Vec3::new(a[i], b[i], c[i]))
                * self.scales[i]
                * if attributes.kinds[i] == AttributeKind::Uv { uv_length } else { 1.0 }
        })
    }

    pub(crate) fn set_source_point(&mut self, corner: u32, source_point: SurfacePoint) {
        self.corners[corner as usize].source_point = source_point;
        let mut features = std::mem::take(&mut self.features);
        let width = self.width();
        features.resize(self.corners.len() * width, 0.0);
        for (slot, value) in features[corner as usize * width..].iter_mut().zip(self.features_at(source_point)) {
            *slot = value;
        }
        self.features = features;
    }
}

/// Ends a list of samples.
pub(crate) const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(crate) struct SourceSample {
    pub position: Vec3,
    pub chart: u32,
    /// The square of how many times over its error counts.
    pub weight_squared: f32,
    pub is_on_seam: bool,
    /// Only its distance counts. Its attributes were lost before this fit began, and would drown every other error.
    pub is_bare: bool,
    /// The surface that it stands for, beside that of the average sample.
    pub area: f32,
    pub face: u32,
    /// The next sample of the same face.
    pub next: u32,
    /// Weighted.
    pub error: f32,
}

/// The first are the source's wedges, in order.
#[derive(Default)]
pub(crate) struct Samples {
    pub list: Vec<SourceSample>,
    pub features: Vec<f32>,
}

/// What the last trial found, kept so that making the edit need not work it out again.
#[derive(Default)]
pub(crate) struct Scratch {
    pub trials: Vec<Trial>,
    pub(super) packs: Vec<TrianglePacket>,
    /// Each sample, the face that it would belong to, and its error there.
    pub placed: Vec<(u32, u32, f32)>,
    pub point_error: f32,
}

/// A face as an edit would leave it.
#[derive(Clone, Copy)]
pub(crate) struct Trial {
    pub face: u32,
    pub corners: [u32; 3],
    pub positions: [Vec3; 3],
    pub chart: u32,
    pub probes: Probes,
}
