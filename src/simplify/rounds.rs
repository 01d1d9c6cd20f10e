//! Makes seams and creases dear to move, which meshopt has no setting for.
//!
//! In a round with a budget B, a point with penalty P may go only while collapses cost less than B over the fourth
//! root of P. It is then locked, and the rest go on to B. The first budget comes from what the bare shape would
//! cost. While the target is missed the budget grows, so a penalty makes a collapse late but never impossible.

use foldhash::{HashMap, HashSet};
use meshopt::SimplifyVertex;

use super::coarse::Coarse;
use super::marks::{Marks, Site};
use super::pass::Buffers;
use super::{Hold, Rules, junctions};
use crate::cancel::{Cancelled, Task};
use crate::geometry::Aabb;

/// A share of the diagonal. A flat mesh costs nothing at first, and growing from nothing would take for ever.
const SMALLEST_BUDGET: f32 = 1e-5;
/// A budget up to this share of the diagonal wrecks nothing, whatever the bare shape would have cost.
const HARMLESS_BUDGET: f32 = 0.01;
/// Past this many times the bare shape's cost, a target is given up.
const RUNAWAY: f32 = 8.0;
/// Of the bare shape's cost. Each pass measures from where the last one ended, so starting at all of it overspends.
const FIRST_BUDGET: f32 = 0.6;
/// Not more, since a low feature angle also catches facets and noise, which must not starve the rest.
const CREASE_PENALTY: f32 = 50.0;
/// A junction's drift is a worst case, where meshopt's cost for a seam is a mean that is about a quarter of that.
const JUNCTION_DRIFT: f32 = 4.0;
/// Of the budget. A part that vanishes is seen more than a surface that moves as far.
const PRUNED_RADIUS: f32 = 0.7;
const JUNCTION_SWEEPS: usize = 4;

pub struct Rounds<'a> {
    marks: &'a Marks,
    buffers: &'a Buffers,
    rules: Rules,
    /// Each pass's share of the budget, and its flags.
    passes: Vec<(f32, Vec<SimplifyVertex>)>,
}

fn share(penalty: f32) -> f32 {
    penalty.sqrt().sqrt().recip()
}

impl<'a> Rounds<'a> {
    pub fn new(marks: &'a Marks, buffers: &'a Buffers, rules: Rules) -> Self {
        let feature_angle_rad = rules.feature_angle_deg.to_radians() as f32;
        let penalty = |site: &Site| {
            let seam = if site.on_seam() { rules.seam_penalty as f32 } else { 1.0 };
            seam.max(if site.sharpness_rad > feature_angle_rad { CREASE_PENALTY } else { 1.0 })
        };
        let sites = || marks.wedges.iter().map(|wedge| &marks.sites[wedge.site as usize]);
        let mut penalties = vec![1.0];
        for penalty in sites().map(penalty) {
            if !penalties.contains(&penalty) {
                penalties.push(penalty);
            }
        }
        penalties.sort_by(|a, b| b.total_cmp(a));
        let pass = |movable: f32| {
            let flags = |site: &Site| {
                let mut flags = SimplifyVertex::None;
                flags.set(SimplifyVertex::Protect, site.on_seam());
                flags.set(SimplifyVertex::Lock, penalty(site) > movable || (rules.lock_border && site.on_border));
                flags
            };
            (share(movable), sites().map(flags).collect())
        };
        Self { marks, buffers, rules, passes: penalties.into_iter().map(pass).collect() }
    }

    /// What is left, and what held it if that is more than `target` faces.
    pub fn run(&self, start: &Coarse, target: usize, task: &Task) -> Result<(Coarse, Option<Hold>), Cancelled> {
        let bare = self.buffers.simplify_bare(self.marks, start, target);
        if self.passes.len() == 1
            && self.buffers.is_bare(self.marks)
            && !self.rules.lock_border
            && bare.faces.len() <= target
        {
            return Ok((Coarse { faces: bare.faces, site_of: start.site_of.clone() }, None));
        }
        // Unchecked, meshopt spends everything on the few points that are free, and wrecks the mesh.
        let ceiling = HARMLESS_BUDGET.max(bare.estimate * RUNAWAY);
        let mut budget = (bare.estimate * FIRST_BUDGET).max(SMALLEST_BUDGET);
        let (mut mesh, mut modest) = (start.clone(), start.clone());
        while budget <= ceiling {
            let before = mesh.faces.len();
            self.round(&mut mesh, target, budget, task)?;
            if mesh.faces.len() <= target {
                return Ok((mesh, None));
            }
            // If the target is missed in the end, rounds that bought few triangles for their error are taken back.
            if mesh.faces.len() * 11 <= modest.faces.len() * 10 {
                modest.clone_from(&mesh);
            }
            // Faces fall about as the inverse of the budget, unless they are held.
            budget *= if mesh.faces.len() == before {
                2.0
            } else {
                (mesh.faces.len() as f32 / target as f32).clamp(1.3, 2.0)
            };
        }
        let hold = if bare.faces.len() > target { Hold::Topology } else { self.likeliest_hold(&mesh) };
        Ok((modest, Some(hold)))
    }

    fn round(&self, mesh: &mut Coarse, target: usize, budget: f32, task: &Task) -> Result<(), Cancelled> {
        let (shape, seam) = (budget, budget * JUNCTION_DRIFT * share(self.rules.seam_penalty as f32));
        let limits = junctions::Limits { shape: shape.into(), seam: seam.into(), lock_border: self.rules.lock_border };
        for (index, (share, flags)) in self.passes.iter().enumerate() {
            task.check()?;
            mesh.faces = self.buffers.simplify(self.marks, mesh, flags, target, budget * share).faces;
            // After the first pass, which has shortened the seams between junctions, and before the dear ones.
            if index == 0 {
                self.prune(mesh, target, budget);
                let _ = (0..JUNCTION_SWEEPS)
                    .all(|_| mesh.faces.len() > target && junctions::collapse(self.marks, mesh, target, limits));
            }
        }
        Ok(())
    }

    /// Blames whichever constraint has the most of the points that are left.
    fn likeliest_hold(&self, mesh: &Coarse) -> Hold {
        let sites = || mesh.faces.as_flattened().iter().map(|&wedge| mesh.site(self.marks, wedge));
        let border = sites().filter(|site| self.rules.lock_border && site.on_border).count();
        match sites().filter(|site| site.on_seam()).count() {
            seams if seams > border => Hold::Seams,
            _ if border > 0 => Hold::LockedBorder,
            _ => Hold::Attributes,
        }
    }

    /// Drops whole shells that are smaller than the budget, the smallest first. meshopt's own pruning takes all of
    /// one size at once, locked or not, and overshoots the target.
    fn prune(&self, mesh: &mut Coarse, target: usize, budget: f32) {
        let shell_of = |face: &[u32; 3]| self.marks.site(face[0]).shell;
        let mut shells: HashMap<u32, (Aabb, usize, bool)> = HashMap::default();
        for run in mesh.faces.chunk_by(|a, b| shell_of(a) == shell_of(b)) {
            let (bounds, count, is_locked) = shells.entry(shell_of(&run[0])).or_insert((Aabb::EMPTY, 0, false));
            let sites = run.as_flattened().iter().map(|&wedge| mesh.site(self.marks, wedge));
            *bounds = sites.clone().map(|site| site.position.as_dvec3()).fold(*bounds, Aabb::with);
            *count += run.len();
            *is_locked |= self.rules.lock_border && sites.clone().any(|site| site.on_border);
        }
        let sized =
            shells.iter().filter(|(_, shell)| !shell.2).map(|(&id, shell)| (shell.0.diagonal() / 2.0, id, shell.1));
        let largest = f64::from(budget * PRUNED_RADIUS);
        let mut small: Vec<_> = sized.filter(|shell| shell.0 <= largest).collect();
        small.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let (mut left, mut dropped) = (mesh.faces.len(), HashSet::default());
        for (_, id, count) in small {
            if left > target && (left - count) * 20 >= target * 19 {
                left -= count;
                dropped.insert(id);
            }
        }
        mesh.faces.retain(|face| !dropped.contains(&shell_of(face)));
    }
}
