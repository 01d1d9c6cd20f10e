//! Fewer triangles: marks seams, creases and borders, runs meshopt in passes, and rebuilds the asset.

mod coarse;
mod junctions;
mod marks;
mod pass;
mod rebuild;
mod rounds;
mod shading;
mod unfold;

use coarse::Coarse;
use marks::Marks;
use pass::Buffers;
use rounds::Rounds;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shading::Shading;

use crate::asset::Asset;
use crate::cancel::{Cancelled, Task};
use crate::working::WorkingMesh;

/// Changes whenever the same settings could give other levels.
pub const VERSION: &str = "meshoptimizer 1.3, method 1";

/// Tries at a count, when instances or the floor make the first one miss.
const MAX_TRIES: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rules {
    pub feature_angle_deg: f64,
    pub seam_penalty: f64,
    pub lock_border: bool,
    /// No level has fewer.
    pub min_triangles: usize,
}

/// What kept a level above its target.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    TriangleFloor,
    LockedBorder,
    Seams,
    Attributes,
    Topology,
}

impl Hold {
    pub fn cause(self) -> &'static str {
        match self {
            Self::TriangleFloor => "the triangle floor",
            Self::LockedBorder => "the locked border",
            Self::Seams => "UV seams and material borders",
            Self::Attributes => "detail in its normals, UVs or colours",
            Self::Topology => "its topology (holes, handles and separate pieces)",
        }
    }
}

/// Some of the working mesh's faces, joined up anew.
#[derive(Debug, Clone)]
pub struct Reduction {
    mesh: Coarse,
    pub held_by: Option<Hold>,
}

pub struct Simplifier {
    source: Asset,
    mesh: WorkingMesh,
    marks: Marks,
    buffers: Buffers,
    shading: Shading,
}

impl Simplifier {
    /// `mesh` is the source's working mesh, repaired.
    pub fn new(source: Asset, mesh: WorkingMesh) -> Self {
        let marks = Marks::new(&source, &mesh);
        let (buffers, shading) =
            rayon::join(|| Buffers::new(&source, &mesh, &marks), || Shading::new(&source, &mesh, &marks));
        Self { source, mesh, marks, buffers, shading }
    }

    /// Reduces an earlier result, or the source, to at most `triangles` drawn ones, and never far under that.
    pub fn reduce(
        &self,
        from: Option<&Reduction>,
        triangles: usize,
        rules: Rules,
        task: &Task,
    ) -> Result<Reduction, Cancelled> {
        let start = &from.map_or_else(|| Coarse::whole(&self.marks), |from| from.mesh.clone());
        let floor = rules.min_triangles.max(1);
        let wanted = triangles.max(floor);
        let rounds = Rounds::new(&self.marks, &self.buffers, rules);

        // meshopt counts a mesh once however often it is drawn, and a collapse can take more faces than were asked
        // for, so search for the count that gives the right number drawn.
        let (mut too_few, mut too_many) = (0, start.faces.len());
        let mut target = (start.faces.len() as f64 * wanted as f64 / self.drawn(start) as f64) as usize;
        let mut best = start.clone();
        let miss = |drawn: usize| (drawn > wanted || drawn * 10 < wanted * 7, drawn.abs_diff(wanted));
        for _ in 0..MAX_TRIES {
            if too_few + 1 >= too_many {
                break;
            }
            target = target.clamp(too_few + 1, too_many - 1);
            let (mut mesh, held_by) = rounds.run(start, target, task)?;
            unfold::unfold(&self.marks, &mut mesh);
            let drawn = self.drawn(&mesh);
            if held_by.is_some() && drawn > wanted {
                return Ok(Reduction { mesh, held_by });
            }
            if drawn >= floor && miss(drawn) < miss(self.drawn(&best)) {
                best = mesh;
            }
            if drawn > wanted {
                too_many = target;
            } else if drawn < floor || (drawn + 2) * 20 < wanted * 19 {
                too_few = target;
            } else {
                break;
            }
            let in_proportion = (target as f64 * wanted as f64 / drawn.max(1) as f64).round() as usize;
            target =
                if (too_few..=too_many).contains(&in_proportion) { in_proportion } else { too_few.midpoint(too_many) };
        }
        let held_by = match self.drawn(&best) {
            drawn if drawn <= triangles => None,
            _ if wanted <= floor + 2 => Some(Hold::TriangleFloor),
            _ => Some(Hold::Topology),
        };
        Ok(Reduction { mesh: best, held_by })
    }

    fn drawn(&self, mesh: &Coarse) -> usize {
        mesh.faces.iter().map(|&face| self.mesh.parts[self.marks.part_of(face)].copies).sum()
    }

    /// The reduction as an asset, with the source's hierarchy, materials and vertex streams.
    pub fn rebuild(&self, reduction: &Reduction) -> Asset {
        rebuild::rebuild(self, &reduction.mesh)
    }
}
