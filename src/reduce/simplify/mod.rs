//! Fewer triangles, at two qualities, with seams, creases, borders and every vertex stream looked after.

mod attributes;
mod blend;
mod cards;
mod fine;
mod guard;
mod marks;
mod motion;
mod preview;
mod protection;
mod rebuild;
mod reduced;
mod shading;

use std::sync::OnceLock;

use attributes::Attributes;
pub use blend::limit_influences;
use cards::Cards;
use glam::DVec3;
use guard::Guard;
use marks::Marks;
pub use marks::wedge_faces;
pub use preview::vertex_data;
use preview::{Coarse, Costs};
pub use protection::{ColorChannel, Dab, Mask};
use reduced::Reduced;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shading::Shading;

use crate::asset::flat::{Finishes, Flat};
use crate::asset::{Asset, Stance};
use crate::base::cancel::{Cancelled, Task};
use crate::base::geometry::Sphere;
use crate::measure::raster::Silhouette;
use crate::reduce::working::WorkingMesh;

/// Changes whenever the same settings could give other levels.
pub const VERSION: &str = "meshoptimizer 1.3, method 2";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Quality {
    /// Measured collapses and a fit: about half the error
    #[default]
    Final,
    /// meshopt alone: several times faster
    Preview,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Rules {
    pub feature_angle_deg: f64,
    pub seam_penalty: f64,
    pub lock_border: bool,
    /// No level has fewer.
    pub min_triangles: usize,
    /// For each of the source's nodes, or empty.
    pub nodes: Vec<NodeRule>,
    /// How many times over errors in normals, UVs, colours and motion count.
    pub attribute_weights: [f32; 4],
    pub mask: Mask,
    /// How many times over an error counts where the mask is full.
    pub mask_weight: f32,
}

impl Rules {
    /// Whether these keep something whole that a level made by `other` may have lost already.
    pub fn lock_more_than(&self, other: &Self) -> bool {
        let was_excluded = |node: usize| other.nodes.get(node).is_some_and(|rule| rule.is_excluded);
        (self.lock_border && !other.lock_border)
            || self.nodes.iter().enumerate().any(|(node, rule)| rule.is_excluded && !was_excluded(node))
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct NodeRule {
    /// How many times over its errors count.
    pub weight: f32,
    /// It keeps all its triangles.
    pub is_excluded: bool,
}

impl Default for NodeRule {
    fn default() -> Self {
        Self { weight: 1.0, is_excluded: false }
    }
}

/// What kept a level above its target.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    TriangleFloor,
    LockedBorder,
    ExcludedParts,
    TouchingInstances,
    LeafCards,
    Seams,
    Attributes,
    Topology,
}

impl Hold {
    pub fn cause(self) -> &'static str {
        match self {
            Self::TriangleFloor => "the triangle floor",
            Self::LockedBorder => "the locked border",
            Self::ExcludedParts => "the excluded parts",
            Self::TouchingInstances => "the edges where its instances meet",
            Self::LeafCards => "its last few leaf cards",
            Self::Seams => "UV seams and material borders",
            Self::Attributes => "detail in its normals, UVs, colours or motion",
            Self::Topology => "its topology (holes, handles and separate pieces)",
        }
    }
}

/// What one reduction is to do. Counts have instances expanded.
#[derive(Clone, Copy)]
struct Order<'a> {
    wanted: usize,
    floor: usize,
    /// How much of the gain in the worst error to give up, for the sake of shading and mapping. Zero for none.
    care: f32,
    rules: &'a Rules,
    guards: &'a [Guard],
}

/// A level's geometry, and what the next level of its quality can go on from.
pub struct Reduction {
    pub asset: Asset,
    pub held_by: Option<Hold>,
    /// The vertices that it holds, in asset space.
    pub held_at: Vec<DVec3>,
    state: State,
    care: f32,
}

/// Before any leaf cards were thinned.
#[derive(Clone)]
enum State {
    Preview(Coarse),
    Final(Reduced),
}

impl State {
    fn reduced(&self, marks: &Marks) -> Reduced {
        match self {
            Self::Preview(mesh) => mesh.reduced(marks),
            Self::Final(mesh) => mesh.clone(),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Method<'a> {
    /// From the source, or from an earlier result of the same quality. Final's is rough until it is mended.
    Collapse(Quality, Option<&'a Reduction>),
    /// As Final's collapse from the source, but with shading and mapping counting for more.
    CollapseCarefully { care: f32 },
    /// Lowers the worst error of a level, and leaves the rest of it as it is.
    Mend(&'a Reduction),
}

pub struct Simplifier {
    source: Asset,
    mesh: WorkingMesh,
    marks: Marks,
    shading: Shading,
    attributes: Attributes,
    cards: Cards,
    area: f64,
    /// Only Preview needs them.
    costs: Costs,
    /// Only Final needs it.
    ground: OnceLock<fine::Ground>,
}

impl Simplifier {
    /// `mesh` is the source's working mesh, repaired. `stances` are its animation poses, then its morph targets.
    pub fn new(source: Asset, mesh: WorkingMesh, stances: [&[Stance]; 2]) -> Self {
        let marks = Marks::new(&source, &mesh);
        let (shading, cards) = rayon::join(|| Shading::new(&source, &mesh, &marks), || Cards::find(&source, &marks));
        let motion = motion::sketch(&source, &mesh, &marks, stances);
        let attributes = Attributes::new(&source, &mesh, &marks, &shading.smooth_normals(&marks), &motion);
        let area = mesh.faces.iter().map(|face| mesh.triangle(face).area()).sum();
        Self { source, mesh, marks, shading, attributes, cards, area, costs: Costs::default(), ground: OnceLock::new() }
    }

    /// The edge of an even mesh with this many faces, as a share of the diagonal.
    fn edge_length(&self, faces: usize) -> f32 {
        (2.3 * self.area / faces.max(1) as f64).sqrt().max(1e-6) as f32
    }

    /// Gives at most `triangles`, and never far under that, unless something holds it.
    pub fn reduce(
        &self,
        method: Method,
        triangles: usize,
        rules: &Rules,
        finishes: &Finishes,
        task: &Task,
    ) -> Result<Reduction, Cancelled> {
        let from = match method {
            Method::Collapse(_, from) => from,
            Method::CollapseCarefully { .. } => None,
            Method::Mend(level) => Some(level),
        };
        let start = from.map_or_else(|| State::Preview(Coarse::whole(&self.marks)), |from| from.state.clone());
        // meshopt cannot be told to leave a card two faces, so it leaves them all.
        let cards_stay_whole = matches!(
            (method, &start),
            (Method::Collapse(Quality::Preview, _), _) | (Method::Mend(_), State::Preview(_))
        );
        let (guards, floor) = (guard::guards(self, rules, cards_stay_whole), rules.min_triangles.max(1));
        let wanted = triangles.max(floor);
        // A shell is named after one of its sites.
        let is_kept = |shell: u32| guards[shell as usize].lock == Some(Hold::ExcludedParts);
        let surplus = self.cards.surplus(self.source.counts().triangles, wanted, cards_stay_whole, is_kept);
        let care = match method {
            Method::CollapseCarefully { care } | Method::Mend(&Reduction { care, .. }) => care,
            // Mending is to leave the shading of Preview's level as good as it found it.
            Method::Collapse(quality, _) => f32::from(quality == Quality::Preview),
        };
        let order = Order { wanted: wanted + surplus, floor, care, rules, guards: &guards };

        let (state, held_by) = match (method, &start) {
            (Method::Collapse(Quality::Preview, _), State::Preview(start)) => {
                preview::reduce(self, start, &order, task).map(|(mesh, hold)| (State::Preview(mesh), hold))?
            }
            (Method::Collapse(..) | Method::CollapseCarefully { .. }, _) => {
                fine::collapse(self, &start.reduced(&self.marks), &order, task)
                    .map(|(mesh, hold)| (State::Final(mesh), hold))?
            }
            (Method::Mend(level), _) => {
                let made_at = if cards_stay_whole { Quality::Preview } else { Quality::Final };
                (State::Final(fine::mend(self, &start.reduced(&self.marks), made_at, &order, task)?), level.held_by)
            }
        };
        let mut mesh = state.reduced(&self.marks);
        if !self.cards.is_empty() {
            let Sphere { center, radius } = self.source.bounds().1;
            let coverage = |crown: &Reduced| {
                let crown = rebuild::rebuild(self, crown);
                Silhouette::new(&Flat::new(&crown, crown.rest_pose(), center), finishes, radius).covered_px as f64
            };
            let whole = Coarse::whole(&self.marks).reduced(&self.marks);
            mesh = self.cards.thin(&self.marks, [&whole, &mesh], wanted.max(floor + 1), is_kept, coverage);
        }
        let held_by = match mesh.drawn(&self.marks) {
            drawn if drawn <= triangles => None,
            drawn if triangles <= floor + 2 && (held_by.is_none() || drawn <= floor + 2) => Some(Hold::TriangleFloor),
            _ => held_by.or(Some(if surplus > 0 { Hold::LeafCards } else { Hold::Topology })),
        };
        let held_at = held_by.map(|hold| guard::held_points(self, &guards, &mesh, hold)).unwrap_or_default();
        Ok(Reduction { asset: rebuild::rebuild(self, &mesh), held_by, held_at, state, care })
    }
}
