//! The simplifier's options, and its reasons for stopping.

use std::collections::BTreeSet;

use lodscope_measure::{Movable, Occluders};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::protection::Mask;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Quality {
    /// Edge collapses ranked by their measured visible error: the best look
    #[default]
    Final,
    /// meshopt alone: several times faster
    Preview,
}

/// Which open edges keep their vertices, from the fewest to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum BorderLock {
    None,
    Tile,
    All,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SimplifyOptions {
    pub feature_angle_deg: f64,
    pub seam_penalty: f64,
    pub border_lock: BorderLock,
    /// No level has fewer triangles than this.
    pub min_triangles: usize,
    /// Whether to enlarge the leaves that remain after thinning, to keep their coverage.
    pub grow_leaves: bool,
    /// One entry for each of the source's nodes, or empty.
    pub nodes: Vec<NodeOptions>,
    /// The multipliers on errors in normals, UVs, colours and motion.
    pub attribute_weights: [f32; 4],
    pub mask: Mask,
    /// The multiplier on errors where the mask is 1.
    pub mask_weight: f32,
    pub occluders: Occluders,
    /// No part is removed in favour of one that the game may move away from it.
    pub movable: Movable,
    /// The materials that the game may recolour, and that are never baked.
    pub kept_materials: BTreeSet<usize>,
}

impl SimplifyOptions {
    /// Whether a reduction with these options can continue from a level made with `other`. That level must have all
    /// that these options keep, and nothing that they leave out.
    pub fn can_go_on_from(&self, other: &Self) -> bool {
        let follows = |node: usize| {
            let [this, other] = [self, other].map(|options| options.node(node));
            this.is_dropped == other.is_dropped && (other.is_excluded || !this.is_excluded)
        };
        self.border_lock <= other.border_lock
            && self.occluders == other.occluders
            && self.movable == other.movable
            && self.kept_materials == other.kept_materials
            && (0..self.nodes.len().max(other.nodes.len())).all(follows)
    }

    /// Whether the options differ only in the feature angle and the seam penalty, if at all.
    pub fn differs_only_in_features(&self, other: &Self) -> bool {
        *self == Self { feature_angle_deg: self.feature_angle_deg, seam_penalty: self.seam_penalty, ..other.clone() }
    }

    /// The factor by which the seam penalty raises the cost of moving a seam, over the default's.
    pub(super) fn seam_gain(&self) -> f32 {
        (self.seam_penalty as f32 / 100.0).sqrt().sqrt()
    }

    pub fn kept_apart(&self) -> BTreeSet<usize> {
        (0..self.nodes.len()).filter(|&node| self.nodes[node].is_apart).collect()
    }

    pub fn node(&self, node: usize) -> NodeOptions {
        self.nodes.get(node).copied().unwrap_or_default()
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct NodeOptions {
    /// The multiplier on the node's errors.
    pub weight: f32,
    /// The node keeps all its triangles.
    pub is_excluded: bool,
    /// The node is not merged with other parts.
    pub is_apart: bool,
    /// The node will be cut from the level, and needs no triangles.
    pub is_dropped: bool,
}

impl Default for NodeOptions {
    fn default() -> Self {
        Self { weight: 1.0, is_excluded: false, is_apart: false, is_dropped: false }
    }
}

/// What kept a level above its target.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    TriangleFloor,
    LockedBorder,
    ExcludedParts,
    TouchingInstances,
    LeafCards,
    Seams,
    Attributes,
    Topology,
}

impl StopReason {
    pub fn cause(self) -> &'static str {
        match self {
            Self::TriangleFloor => "the triangle floor",
            Self::LockedBorder => "the locked border",
            Self::ExcludedParts => "the excluded parts",
            Self::TouchingInstances => "the edges where its parts or instances meet",
            Self::LeafCards => "its last few leaf cards",
            Self::Seams => "UV seams and material borders",
            Self::Attributes => "detail in its normals, UVs, colours or motion",
            Self::Topology => "its topology (holes, handles and separate pieces)",
        }
    }
}
