//! What the simplifier is told, and what it says has stopped it.

use std::collections::BTreeSet;

use lodscope_measure::{Movable, Occluders};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::protection::Mask;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Quality {
    /// Measured collapses, by what is seen: the best look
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
    /// No level has fewer.
    pub min_triangles: usize,
    /// Those that thinning leaves.
    pub grow_leaves: bool,
    /// For each of the source's nodes, or empty.
    pub nodes: Vec<NodeOptions>,
    /// How many times over errors in normals, UVs, colours and motion count.
    pub attribute_weights: [f32; 4],
    pub mask: Mask,
    /// How many times over an error counts where the mask is full.
    pub mask_weight: f32,
    pub occluders: Occluders,
    /// No part is removed in favour of one that the game may move away from it.
    pub movable: Movable,
    /// The materials that the game may recolour, and that are never baked.
    pub kept_materials: BTreeSet<usize>,
}

impl SimplifyOptions {
    /// Whether a level that was made by `other` still has all that these would keep, and nothing that they leave out.
    pub fn can_go_on_from(&self, other: &Self) -> bool {
        let follows = |node: usize| {
            let [own, other] = [self, other].map(|options| options.node(node));
            own.is_dropped == other.is_dropped && (other.is_excluded || !own.is_excluded)
        };
        self.border_lock <= other.border_lock
            && self.occluders == other.occluders
            && self.movable == other.movable
            && self.kept_materials == other.kept_materials
            && (0..self.nodes.len().max(other.nodes.len())).all(follows)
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
    /// How many times over its errors count.
    pub weight: f32,
    /// It keeps all its triangles.
    pub is_excluded: bool,
    /// It is not merged with other parts.
    pub is_apart: bool,
    /// It will be cut from the level, and needs no triangles.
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
