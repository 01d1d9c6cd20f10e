//! A level ready to draw, and its overlay layers. Making a layer is slow, so do it on a worker thread.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use glam::DVec3;
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_asset::{Asset, LocalPose, without_level};
use lodscope_bake::{Level, Source};
use lodscope_base::cancel::{Task, once};
use lodscope_formats::{LevelFormat, Links};
use lodscope_measure::features::Segment;
use lodscope_measure::{Movable, Occluders, Renderable};
use lodscope_reduce::occluder::{NoOccluder, Occluder};
use lodscope_reduce::simplify::Mask;

use crate::overlay;
use crate::overlay::{EdgeKind, HiddenFaces, MarkedEdges};

#[derive(Clone)]
pub struct DrawableLevel {
    /// In the rest pose, relative to the centre of the source's bounds.
    pub draw_mesh: Arc<DrawMesh>,
    pub materials: Arc<MaterialSet>,
    /// None for the source.
    pub level: Option<Arc<Level>>,
    edges: Arc<OnceLock<MarkedEdges>>,
    heat: Arc<OnceLock<Arc<DrawMesh>>>,
    occluder: Arc<Mutex<Option<LastOccluder>>>,
    file_bytes: Arc<Mutex<Option<LastFileBytes>>>,
}

/// The size of the level's file as it was last written: in a format, and compressed or not.
type LastFileBytes = ((LevelFormat, bool), usize);

/// The last occluder that was built, with its request.
type LastOccluder = (OccluderRequest, Arc<DrawnOccluder>);

/// The up axis, and the parts that the game may move.
type OccluderRequest = (DVec3, Movable);

pub(crate) type DrawnOccluder = Result<(Arc<DrawMesh>, Occluder), NoOccluder>;

/// Compares by identity: equal levels share one draw mesh.
impl PartialEq for DrawableLevel {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.draw_mesh, &other.draw_mesh)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum PoseChoice {
    #[default]
    Rest,
    Animation {
        index: usize,
        time_s: f32,
    },
    Morph {
        target: usize,
        weight: f32,
    },
}

/// The layers to make.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LayerRequest {
    pub pose_choice: PoseChoice,
    /// The heat map is always in the rest pose, as are `held` and `hidden`.
    pub heat: bool,
    pub held: bool,
    /// Asks for the hidden faces. The occluders given here are for the source: a level has its own.
    pub hidden: Option<Occluders>,
    /// Asks for the source's occluder.
    pub occluder: Option<OccluderRequest>,
    pub edges: Vec<EdgeKind>,
    /// A node to highlight. It is named by label, since an artist's level has different node indices.
    pub picked: Option<String>,
    pub mask: Option<Mask>,
}

pub struct Layers {
    pub posed: Arc<DrawMesh>,
    /// None for the source, and until a level has been measured.
    pub heat: Option<Arc<DrawMesh>>,
    pub hidden: Option<HiddenFaces>,
    /// Only the source has an occluder. `ghost` is a see-through copy of the level, drawn over it.
    pub occluder: Option<Arc<DrawnOccluder>>,
    pub ghost: Option<Arc<DrawMesh>>,
    /// The vertices that kept the level above its target.
    pub held: Option<Arc<DrawMesh>>,
    pub edges: Vec<(EdgeKind, Arc<DrawMesh>)>,
    pub picked: Option<Arc<DrawMesh>>,
    pub protected: Option<Arc<DrawMesh>>,
}

impl DrawableLevel {
    pub fn source(source: &Source) -> Self {
        Self {
            draw_mesh: source.draw_mesh.clone(),
            materials: source.materials.clone(),
            level: None,
            edges: Arc::default(),
            heat: Arc::default(),
            occluder: Arc::default(),
            file_bytes: Arc::default(),
        }
    }

    pub fn level(source: &Source, level: &Arc<Level>) -> Self {
        level.materials.decode_all();
        let draw_mesh = level.draw_mesh(source.bounds.center);
        Self { draw_mesh, materials: level.materials.clone(), level: Some(level.clone()), ..Self::source(source) }
    }

    pub fn subject(&self) -> Renderable<'_> {
        Renderable { draw_mesh: &self.draw_mesh, materials: &self.materials }
    }

    /// The size of a level's file, without its textures. Zero for the source.
    pub(crate) fn file_bytes(&self, format: LevelFormat, is_compressed: bool) -> usize {
        let Some(level) = &self.level else { return 0 };
        let last = || self.file_bytes.lock().unwrap_or_else(PoisonError::into_inner);
        let known = last().filter(|known| known.0 == (format, is_compressed));
        let write = || {
            let images = level.asset.scene().images.iter().map(|image| Some(image.name())).collect();
            let written = format.write(&level.asset, &Links { images, is_compressed, ..Links::default() });
            *last().insert(((format, is_compressed), written.map_or(0, |bytes| bytes.len())))
        };
        known.unwrap_or_else(write).1
    }

    pub fn visible_error(&self) -> Option<f64> {
        Some(self.level.as_ref()?.measured()?.visible_error)
    }

    /// The edges of one kind, in the rest pose. `source` must be the one that the level was made from.
    pub(crate) fn segments(&self, kind: EdgeKind, source: &Source) -> Vec<Segment> {
        let asset = self.level.as_ref().map_or(source.asset(), |level| &level.asset);
        once(&self.edges, || MarkedEdges::new(asset)).segments(kind, asset, asset.rest_pose())
    }

    pub fn known_occluder(&self) -> Option<Arc<DrawnOccluder>> {
        Some(self.occluder.lock().ok()?.as_ref()?.1.clone())
    }

    fn occluder(
        &self,
        source: &Source,
        request @ (up, movable): &OccluderRequest,
        task: &Task,
    ) -> Option<Arc<DrawnOccluder>> {
        if self.occluder.lock().ok()?.as_ref().is_none_or(|known| known.0 != *request) {
            let drawn = |occluder: Occluder| {
                (Arc::new(overlay::both_sides(&occluder.triangles, source.bounds.center)), occluder)
            };
            let made = Arc::new(Occluder::new(source.asset(), movable, *up, task).ok()?.map(drawn));
            *self.occluder.lock().ok()? = Some((request.clone(), made));
        }
        self.known_occluder()
    }

    /// `source` must be the one that the level was made from.
    pub fn layers(&self, source: &Source, wanted: &LayerRequest, task: &Task) -> Layers {
        let origin = source.bounds.center;
        let source_asset = source.asset();
        let asset: &Asset = self.level.as_ref().map_or(source_asset, |level| &level.asset);
        let local_pose = match wanted.pose_choice {
            PoseChoice::Rest => None,
            PoseChoice::Animation { index, time_s } => source_asset
                .scene()
                .animations
                .get(index)
                .map(|animation| LocalPose::animated(source_asset, animation, time_s)),
            PoseChoice::Morph { target, weight } => Some(LocalPose::rest(source_asset).with_morph(target, weight)),
        };
        let pose = local_pose.map(|local_pose| local_pose.pose(source_asset, asset));
        let posed =
            pose.as_ref().map_or_else(|| self.draw_mesh.clone(), |pose| Arc::new(DrawMesh::new(asset, pose, origin)));
        let pose = pose.as_ref().unwrap_or(asset.rest_pose());

        let heat = |level: &Arc<Level>| {
            let worst = self.visible_error()?;
            let seen = source.visibility(&level.occluders, task).ok()?;
            let make = || Arc::new(overlay::heat_map(&source.bvh, &seen, &level.bvh(), worst, origin));
            Some(once(&self.heat, make).clone())
        };
        let hidden = |occluders: &Occluders| {
            Some(match &self.level {
                None => {
                    HiddenFaces::new(source.bvh.surface(), &*source.visibility(occluders, task).ok()?, true, origin)
                }
                Some(level) => {
                    HiddenFaces::new(level.bvh().surface(), &source.visibility_of(level, task).ok()?, false, origin)
                }
            })
        };
        let missed = self.level.as_ref().filter(|level| wanted.held && level.missed().is_some());
        let lines =
            |&kind| (kind, Arc::new(once(&self.edges, || MarkedEdges::new(asset)).lines(kind, asset, pose, origin)));
        let picked = |label: &String| {
            let is_named = |&node: &usize| without_level(asset.label(node)) == without_level(label);
            let is_picked = asset.subtree_mask(&(0..asset.hierarchy().len()).filter(is_named).collect::<Vec<_>>());
            Arc::new(DrawMesh::of_nodes(asset, pose, origin, |node| is_picked[node]))
        };
        Layers {
            posed,
            heat: self.level.as_ref().filter(|_| wanted.heat).and_then(heat),
            hidden: wanted.hidden.as_ref().and_then(hidden),
            occluder: wanted
                .occluder
                .as_ref()
                .filter(|_| self.level.is_none())
                .and_then(|request| self.occluder(source, request, task)),
            ghost: wanted.occluder.as_ref().map(|_| Arc::new(overlay::ghost(&self.draw_mesh))),
            held: missed
                .and_then(|level| level.reduction())
                .map(|reduction| Arc::new(overlay::dots(&reduction.held_at, origin))),
            edges: wanted.edges.iter().map(lines).collect(),
            picked: wanted.picked.as_ref().map(picked),
            protected: wanted.mask.as_ref().map(|mask| Arc::new(overlay::protected(asset, pose, origin, mask))),
        }
    }
}
