//! The open mesh as tiles or as clusters: built, cut and made ready to draw, all in the background.

use std::sync::Arc;

use glam::U8Vec3;
use lodscope_asset::draw_mesh::DrawMesh;
use lodscope_asset::linear_from_srgb;
use lodscope_bake::Source;
use lodscope_base::cancel::{Progress, Task};
use lodscope_base::error::FileError;
use lodscope_base::jobs::{Derived, Job, Shared, Wake};
use lodscope_base::random::random;
use lodscope_base::{jobs, palette};
use lodscope_measure::select::ErrorProjection;
use lodscope_reduce::hierarchy::{Hierarchy, HierarchyKind};

const CURVE_POINTS: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PieceColoring {
    Depth,
    Piece,
    Shaded,
}

pub enum HierarchyBuild {
    Running(Job<Result<Hierarchy, FileError>>),
    Ready(Shared<Hierarchy>),
    /// Holds the error message.
    Failed(String),
}

#[derive(Clone, PartialEq)]
pub struct Cut {
    pub hierarchy: Shared<Hierarchy>,
    pub pieces: Vec<usize>,
    pub coloring: PieceColoring,
}

/// Distances to the centre, each with the triangles of the cut there.
pub type Curve = Vec<[f64; 2]>;

#[derive(Default)]
pub struct Pieces {
    build: Option<((Shared<Source>, HierarchyKind), HierarchyBuild)>,
    drawn: Derived<Cut, Arc<DrawMesh>>,
    curve: Derived<(Shared<Hierarchy>, ErrorProjection, [f64; 2]), Curve>,
    is_behind: bool,
}

impl Pieces {
    /// Starts or polls the build. A build for another source or kind is cancelled.
    pub fn update(&mut self, source: &Arc<Source>, kind: HierarchyKind, wake: &Wake) -> &HierarchyBuild {
        let key = (Shared(source.clone()), kind);
        if self.build.take_if(|build| build.0 != key).is_some() {
            *self = Self::default();
        }
        let (_, build) = self.build.get_or_insert_with(|| {
            let source = source.clone();
            (key, HierarchyBuild::Running(Job::spawn(wake, move |task| Hierarchy::build(&source.import, kind, task))))
        });
        if let HierarchyBuild::Running(job) = build
            && let Some(outcome) = job.poll()
        {
            *build = jobs::or_message(outcome)
                .map_or_else(HierarchyBuild::Failed, |built| HierarchyBuild::Ready(Shared(built.into())));
            wake();
        }
        build
    }

    pub fn hierarchy(&self) -> Option<&Shared<Hierarchy>> {
        if let Some((_, HierarchyBuild::Ready(hierarchy))) = &self.build { Some(hierarchy) } else { None }
    }

    pub(crate) fn progress(&self) -> Option<Progress> {
        if let Some((_, HierarchyBuild::Running(job))) = &self.build { Some(job.progress()) } else { None }
    }

    pub fn is_busy(&self) -> bool {
        self.progress().is_some() || self.is_behind
    }

    /// The newest cut that is ready to draw, relative to the centre of the source's bounds.
    pub fn drawn(&mut self, source: &Source, cut: Cut, wake: &Wake) -> Option<&(Cut, Arc<DrawMesh>)> {
        let worker_cut = cut.clone();
        let center = source.bounds.center;
        let draw = move |_: &Task| {
            let Cut { hierarchy: Shared(hierarchy), pieces, coloring } = &worker_cut;
            let asset = match coloring {
                PieceColoring::Shaded => hierarchy.asset(pieces),
                _ => hierarchy.colored_asset(pieces, |piece| color(hierarchy, piece, *coloring)),
            };
            DrawMesh::new(&asset, asset.rest_pose(), center).into()
        };
        self.drawn.get(cut.clone(), wake, || draw);
        self.is_behind = !self.drawn.is_current(&cut);
        self.drawn.peek()
    }

    /// The triangle count from `near` to `far`, in logarithmic steps.
    pub fn curve(
        &mut self,
        source: &Source,
        projection: ErrorProjection,
        [near, far]: [f64; 2],
        wake: &Wake,
    ) -> Option<&Curve> {
        let hierarchy = self.hierarchy()?.clone();
        let center = source.bounds.center;
        let key = (hierarchy.clone(), projection, [near, far]);
        let distance = move |step: usize| near * (far / near).powf(step as f64 / CURVE_POINTS as f64);
        let point = move |distance: f64| [distance, hierarchy.0.triangles_at(center, distance, projection)];
        self.curve
            .get(key, wake, || move |_: &Task| (0..=CURVE_POINTS).map(distance).map(point).collect())
            .map(|ready| &ready.1)
    }
}

/// A piece's colour, in linear RGB. Neighbours of one depth differ in shade, so that their outlines show.
fn color(hierarchy: &Hierarchy, piece: usize, coloring: PieceColoring) -> [f32; 3] {
    let [hue, shade] = [0, 1].map(|draw| random(piece as u64 * 2 + draw));
    let hue =
        if coloring == PieceColoring::Depth { hierarchy.pieces()[piece].depth } else { 1 + (hue * 12.0) as usize };
    (U8Vec3::from(palette::level(hue)).as_vec3() / 255.0 * (0.74 + 0.26 * shade as f32)).map(linear_from_srgb).into()
}
