//! A level ready to draw, and what can be drawn on it. Making a layer is slow: for a worker.

use std::sync::{Arc, OnceLock};

use crate::app::overlay;
use crate::app::overlay::{EdgeKind, MarkedEdges};
use crate::asset::flat::{Finishes, Flat};
use crate::asset::{Asset, Stance, split_lod_suffix};
use crate::bake::{Level, Source};
use crate::base::cancel::once;
use crate::measure::Subject;
use crate::reduce::simplify::Mask;

#[derive(Clone)]
pub struct Drawn {
    /// In the rest pose, about the centre of the source's bounds.
    pub flat: Arc<Flat>,
    pub finishes: Arc<Finishes>,
    /// None for the source.
    pub level: Option<Arc<Level>>,
    edges: Arc<OnceLock<MarkedEdges>>,
    heat: Arc<OnceLock<Arc<Flat>>>,
}

/// Being the same level is being equal.
impl PartialEq for Drawn {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.flat, &other.flat)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Posture {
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
pub struct Wanted {
    pub posture: Posture,
    /// It is of the rest pose, as is `held`.
    pub heat: bool,
    pub held: bool,
    pub edges: Vec<EdgeKind>,
    /// A node to pick out, by its label. An artist's level has nodes of its own.
    pub picked: Option<String>,
    pub mask: Option<Mask>,
}

pub struct Layers {
    pub posed: Arc<Flat>,
    /// None for the source, and until a level has been measured.
    pub heat: Option<Arc<Flat>>,
    /// The vertices that kept it above its target.
    pub held: Option<Arc<Flat>>,
    pub edges: Vec<(EdgeKind, Arc<Flat>)>,
    pub picked: Option<Arc<Flat>>,
    pub protected: Option<Arc<Flat>>,
}

impl Drawn {
    pub fn source(source: &Source) -> Self {
        Self {
            flat: source.flat.clone(),
            finishes: source.finishes.clone(),
            level: None,
            edges: Arc::default(),
            heat: Arc::default(),
        }
    }

    pub fn level(source: &Source, level: &Arc<Level>) -> Self {
        level.finishes.decode_all();
        let flat = level.flat(source.bounds.center);
        Self { flat, finishes: level.finishes.clone(), level: Some(level.clone()), ..Self::source(source) }
    }

    pub fn subject(&self) -> Subject<'_> {
        Subject { flat: &self.flat, finishes: &self.finishes }
    }

    pub fn surface_error(&self) -> Option<f64> {
        self.level.as_ref()?.surface_error()
    }

    /// `source` is the one that it was made from.
    pub fn layers(&self, source: &Source, wanted: &Wanted) -> Layers {
        let (origin, own) = (source.bounds.center, source.asset());
        let asset: &Asset = self.level.as_ref().map_or(own, |level| &level.asset);
        let stance = match wanted.posture {
            Posture::Rest => None,
            Posture::Animation { index, time_s } => {
                own.scene().animations.get(index).map(|animation| Stance::animated(own, animation, time_s))
            }
            Posture::Morph { target, weight } => Some(Stance::rest(own).with_morph(target, weight)),
        };
        let pose = stance.map(|stance| stance.pose(own, asset));
        let posed = pose.as_ref().map_or_else(|| self.flat.clone(), |pose| Arc::new(Flat::new(asset, pose, origin)));
        let pose = pose.as_ref().unwrap_or(asset.rest_pose());

        let heat = |level: &Arc<Level>| {
            let worst = level.surface_error()?;
            Some(once(&self.heat, || Arc::new(overlay::heat_map(&source.tree, &level.tree(), worst, origin))).clone())
        };
        let missed = self.level.as_ref().filter(|level| wanted.held && level.missed().is_some());
        let lines =
            |&kind| (kind, Arc::new(once(&self.edges, || MarkedEdges::new(asset)).lines(kind, asset, pose, origin)));
        let picked = |label: &String| {
            let is_named = |&node: &usize| split_lod_suffix(asset.label(node)).0 == split_lod_suffix(label).0;
            let below = asset.below(&(0..asset.hierarchy().len()).filter(is_named).collect::<Vec<_>>());
            Arc::new(Flat::of_nodes(asset, pose, origin, |node| below[node]))
        };
        Layers {
            posed,
            heat: self.level.as_ref().filter(|_| wanted.heat).and_then(heat),
            held: missed
                .and_then(|level| level.reduction())
                .map(|reduction| Arc::new(overlay::dots(&reduction.held_at, origin))),
            edges: wanted.edges.iter().map(lines).collect(),
            picked: wanted.picked.as_ref().map(picked),
            protected: wanted.mask.as_ref().map(|mask| Arc::new(overlay::protected(asset, pose, origin, mask))),
        }
    }
}
