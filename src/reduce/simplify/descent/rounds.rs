//! Takes the cheapest steps first, many at a time.
//!
//! A step waits in the queue under a guess. When its turn comes it is scored, and is either taken or put back under the
//! cost that was found. The steps of a round share no face, so they are scored on all threads and then taken in order,
//! and the result is the same on any number of them.

use std::collections::VecDeque;

use lodscope_base::cancel::{Cancelled, Task};
use lodscope_measure::Exposure;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::collapse::{RETRY, guess, try_collapse};
use super::components::{Components, Removal};
use super::mesh::{Change, EditMesh, Few};
use super::objective::{NO_ERROR, Objective};
use super::queue::{BucketQueue, Claims};
use super::recorder::Recorder;
use super::trial::Trial;
use crate::simplify::Budget;

const STEPS_PER_ROUND: usize = 2048;
const POINTS_QUEUED_AT_ONCE: usize = 16_384;
/// A target count is given up when removing a sixth of the faces would multiply the tolerance by more than this.
const RUNAWAY: f32 = 4.0;
/// [`RUNAWAY`] when many points are locked or pinned, since the few free ones would take all the damage.
const RUNAWAY_WHEN_HELD: f32 = 1.8;
/// From this tolerance on, faces that only other nodes hide are removed. At 2 px of error, the level then spans under
/// 256 px.
const FAR: f32 = 1.0 / 128.0;
/// The share of an edge's last cost that it is queued under, once the mesh has been fitted.
const COST_AFTER_FIT: f32 = 0.9;
/// An edge's cost is remembered up to this many times the tolerance. By then its neighbours have all changed.
const MOST_REMEMBERED: f32 = 4.0;

#[derive(Clone, Copy)]
enum Step {
    /// An edge, and the sum of its ends' versions when it was queued.
    Collapse([u32; 2], u32),
    Remove(u32),
}

pub(super) struct Rounds<'a> {
    objective: &'a Objective<'a>,
    mesh: EditMesh,
    /// `drawn` and `floor` are triangle counts with instances expanded. No step goes below `floor`.
    pub drawn: usize,
    floor: usize,
    queue: BucketQueue<Step>,
    /// For each point, how often it has been changed.
    versions: Vec<u32>,
    components: Components,
    claims: Claims,
    has_covered_faces: bool,
    pub recorder: Option<&'a mut Recorder>,
    /// A step that costs no more than this is taken as soon as its turn comes.
    free_cost: f32,
    /// The highest guess whose turn has come.
    due_cost: f32,
}

impl<'a> Rounds<'a> {
    pub(super) fn new(objective: &'a Objective<'a>, mesh: EditMesh, floor: usize, free_cost: f32) -> Self {
        let mut rounds = Self {
            objective,
            drawn: objective.drawn(&mesh),
            floor,
            queue: BucketQueue::default(),
            versions: vec![0; mesh.points.len()],
            components: Components::new(objective, &mesh),
            claims: Claims::new(mesh.faces.len()),
            has_covered_faces: objective.samples.exposures.contains(&Exposure::Covered),
            free_cost,
            due_cost: if mesh.tolerance > free_cost { mesh.tolerance } else { NO_ERROR },
            mesh,
            recorder: None,
        };
        let mesh = &rounds.mesh;
        let edges = |a: u32| {
            let others = if mesh.point(a).is_hub() { Few::new() } else { mesh.neighbours(a) };
            let far_ends = others.into_iter().filter(move |&b| a < b || mesh.point(b).is_hub());
            far_ends
                .filter_map(move |b| Some((guess(objective, mesh, [a, b], COST_AFTER_FIT)?, Step::Collapse([a, b], 0))))
        };
        let points = mesh.points.len() as u32;
        // A few points at a time, since a list of all steps would take as much memory again as the queue.
        for first in (0..points).step_by(POINTS_QUEUED_AT_ONCE) {
            let some = first..points.min(first + POINTS_QUEUED_AT_ONCE as u32);
            for (cost, step) in some.into_par_iter().flat_map_iter(edges).collect::<Vec<_>>() {
                rounds.queue.push(cost.max(rounds.due_cost), step);
            }
        }
        for id in rounds.components.removable() {
            rounds.queue.push(rounds.due_cost, Step::Remove(id));
        }
        rounds
    }

    pub(super) fn into_mesh(self) -> EditMesh {
        // Free the other state first, to save memory.
        drop((self.queue, self.components, self.claims, self.versions));
        self.mesh.compacted()
    }

    /// Takes steps until the budget is met. Returns false if the count cannot be reached, or only by wrecking the mesh.
    pub(super) fn run(&mut self, budget: Budget, task: &Task) -> Result<bool, Cancelled> {
        // The count and the tolerance at the last milestone. A new one is set each time that the count falls by a
        // sixth.
        let mut milestone = (self.drawn, self.mesh.tolerance);
        // Leaf cards are thinned afterwards, so they count neither as held points nor towards progress.
        let cards = &self.objective.prepared.cards;
        let of_cards = cards.fewest_triangles();
        let held = self.mesh.points.iter().filter(|point| point.is_locked || point.is_pinned);
        let held = held.filter(|point| !cards.has(self.objective.home(point).component)).count();
        // A mesh has about half as many points as faces.
        let runaway = if held * 8 > budget.triangles.max(self.drawn / 8) { RUNAWAY_WHEN_HELD } else { RUNAWAY };
        while self.drawn > budget.triangles {
            let ceiling = (milestone.1 * runaway).clamp(0.03, 2.0);
            let Some(cost) = self.queue.next_cost().filter(|&cost| cost <= ceiling) else { return Ok(false) };
            if self.mesh.tolerance >= budget.tolerance as f32
                || self.recorder.as_ref().is_some_and(|recorder| recorder.is_done())
            {
                break;
            }
            if let Some(recorder) = &mut self.recorder {
                recorder.before_tolerance(&self.mesh, self.drawn, cost);
            }
            self.due_cost = cost.min(budget.tolerance as f32).max(NO_ERROR);
            self.mesh.tolerance = self.due_cost.max(self.free_cost);
            if self.has_covered_faces && self.mesh.tolerance >= FAR {
                self.remove_covered(budget);
            }
            let mut waiting = VecDeque::from(self.queue.take());
            waiting.retain(|step| !self.is_stale(step));
            while !waiting.is_empty() && self.drawn > budget.triangles {
                task.check()?;
                self.round(&mut waiting, budget);
            }
            if self.drawn.saturating_sub(of_cards) * 6 <= milestone.0.saturating_sub(of_cards) * 5 {
                milestone = (self.drawn, self.mesh.tolerance);
            }
        }
        Ok(true)
    }

    fn is_stale(&self, step: &Step) -> bool {
        matches!(*step, Step::Collapse([a, b], version) if self.versions[a as usize] + self.versions[b as usize] != version)
    }

    /// Takes steps that share no face off the front of `waiting`. Steps that clash go to the back.
    fn choose(&mut self, waiting: &mut VecDeque<Step>) -> Vec<Step> {
        let mesh = &self.mesh;
        let mut chosen = Vec::new();
        self.claims.next_round();
        for _ in 0..waiting.len().min(STEPS_PER_ROUND) {
            let Some(step) = waiting.pop_front() else { break };
            let is_free = match step {
                _ if self.is_stale(&step) => continue,
                Step::Collapse([a, b], _) if mesh.point(a).is_hub() || mesh.point(b).is_hub() => {
                    self.queue.push(mesh.tolerance * RETRY, step);
                    continue;
                }
                Step::Collapse([a, b], _) => {
                    self.claims.claim(mesh.point(a).faces.iter().chain(&mesh.point(b).faces).copied())
                }
                // A removal is checked again when it is taken, so it need not block collapses on its faces.
                Step::Remove(_) => true,
            };
            if is_free { chosen.push(step) } else { waiting.push_back(step) }
        }
        // Points are numbered in spatial order, so sorting keeps much of each step's faces in a thread's cache.
        chosen.sort_unstable_by_key(|step| match *step {
            Step::Collapse(ends, _) => ends,
            Step::Remove(id) => [u32::MAX, id],
        });
        chosen
    }

    fn try_step(&self, trial: &mut Trial, step: Step) -> Result<(f32, Removal), f32> {
        match step {
            Step::Remove(id) if self.components.live_faces(&self.mesh, id).next().is_none() => Err(f32::INFINITY),
            Step::Remove(id) => self.components.try_removal(self.objective, &self.mesh, id),
            Step::Collapse(ends @ [a, b], _) => {
                let shared = self.mesh.faces_between(a, b).len();
                let component = self.objective.home(self.mesh.point(a)).component;
                if shared == 0 || !self.components.can_spare(self.objective, component, shared) {
                    return Err(f32::INFINITY);
                }
                try_collapse(trial, ends).map(|(cost, change)| (cost, Removal { change, inherited_errors: Vec::new() }))
            }
        }
    }

    fn round(&mut self, waiting: &mut VecDeque<Step>, budget: Budget) {
        let chosen = self.choose(waiting);
        let chunk = |steps: &[Step]| {
            let mut trial = Trial::new(self.objective, &self.mesh);
            steps.iter().map(|&step| self.try_step(&mut trial, step)).collect::<Vec<_>>()
        };
        let outcomes: Vec<_> = chosen.par_chunks(chosen.len().div_ceil(16).clamp(4, 32)).map(chunk).collect();
        let mut affordable = Vec::new();
        for (step, outcome) in chosen.into_iter().zip(outcomes.into_iter().flatten()) {
            match outcome {
                Ok((cost, removal)) => affordable.push((cost, step, removal)),
                // Requeue past the current bucket, which would otherwise never empty.
                Err(cost) => {
                    self.queue.push(cost.max(self.mesh.tolerance * 1.001), step);
                    if let Step::Collapse(ends, _) = step {
                        self.mesh.set_edge_cost(ends, cost.min(self.mesh.tolerance * MOST_REMEMBERED));
                    }
                }
            }
        }
        let mut order: Vec<_> = (0..affordable.len()).collect();
        order.sort_by(|&a, &b| affordable[a].0.total_cmp(&affordable[b].0));
        let mut moved = Vec::new();
        for index in order {
            let (_, step, removal) = &mut affordable[index];
            let Removal { mut change, inherited_errors } = std::mem::take(removal);
            if let Step::Remove(id) = *step {
                change.removed = self.components.live_faces(&self.mesh, id).collect();
            }
            if self.drawn <= budget.triangles
                || !change.removed.iter().all(|&face| self.mesh.face(face).topology.is_alive)
            {
                continue;
            }
            let point = change.moved.as_ref().map(|moved| moved.0.point);
            if !self.take(change) {
                self.queue.push(self.mesh.tolerance * RETRY, *step);
                continue;
            }
            moved.extend(point);
            for (id, distance) in inherited_errors {
                let inherited_error = self.mesh.inherited_errors.entry(id).or_default();
                *inherited_error = inherited_error.max(distance);
            }
        }
        self.queue_edges_of(&moved, waiting);
    }

    /// Commits a change. Returns false, and does nothing, if it would leave too few faces.
    fn take(&mut self, change: Change) -> bool {
        let Self { objective, .. } = *self;
        let Some(&first) = change.removed.first() else { return true };
        let saved: usize = change.removed.iter().map(|&face| objective.copies(&self.mesh.face(face).topology)).sum();
        let component = objective.home(self.mesh.point(self.mesh.face(first).topology.points[0])).component;
        if self.drawn - saved < self.floor || !self.components.can_spare(objective, component, change.removed.len()) {
            return false;
        }
        if let Some(recorder) = &mut self.recorder {
            recorder.before_step(&self.mesh, self.drawn, saved);
        }
        self.drawn -= saved;
        self.components.count_removed(component, change.removed.len());
        if let Some((moved, ..)) = &change.moved {
            for point in [Some(moved.point), moved.absorbed].into_iter().flatten() {
                self.versions[point as usize] += 1;
            }
        }
        self.mesh.commit(change);
        true
    }

    fn queue_edges_of(&mut self, points: &[u32], waiting: &mut VecDeque<Step>) {
        let Self { objective, ref mesh, ref versions, .. } = *self;
        let edges = |&a: &u32| {
            let step = |b: u32| {
                Some((
                    guess(objective, mesh, [a, b], 1.0)?,
                    Step::Collapse([a, b], versions[a as usize] + versions[b as usize]),
                ))
            };
            mesh.neighbours(a).into_iter().filter_map(step).collect::<SmallVec<[_; 8]>>()
        };
        let steps: Vec<_> = points.par_iter().with_min_len(32).map(edges).collect();
        for (cost, step) in steps.into_iter().flatten() {
            if cost <= self.due_cost { waiting.push_back(step) } else { self.queue.push(cost, step) }
        }
    }

    /// Removes the faces whose source faces are all hidden by other nodes.
    fn remove_covered(&mut self, budget: Budget) {
        let Self { objective, .. } = *self;
        let samples = objective.samples;
        self.has_covered_faces = false;
        for index in 0..self.mesh.faces.len() as u32 {
            let face = self.mesh.face(index);
            let origins =
                face.samples.iter().map(|&id| objective.active[id as usize].source_face).chain([face.topology.origin]);
            let is_covered = origins.into_iter().all(|origin| samples.exposures[origin as usize] == Exposure::Covered);
            let is_kept =
                face.topology.points.iter().any(|&point| objective.request.keeps_all_at(self.mesh.point(point).home));
            if face.topology.is_alive && is_covered && !is_kept && self.drawn > budget.triangles {
                self.take(Change { removed: vec![index], ..Change::default() });
            }
        }
    }
}
