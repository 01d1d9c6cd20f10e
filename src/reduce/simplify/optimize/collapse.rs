//! Edge collapses, the one with the lowest measured error first.
//!
//! An edge waits in the queue under its quadric's guess. When its turn comes it is measured, and is either collapsed or
//! put back under the error that was found.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use glam::Vec3;
use smallvec::SmallVec;

use super::edit::{Bar, Edit};
use super::mesh::{EditMesh, Few, Line, SourceSample};
use super::quadric::Quadric;
use super::score::area_normal;
use crate::base::cancel::{Cancelled, Task};
use crate::reduce::simplify::ReduceRequest;
use crate::reduce::simplify::cards::MIN_CARD_FACES;

/// A share of the diagonal, under which errors are rounding.
const NO_ERROR: f32 = 2e-6;
/// A collapse within this factor of the costliest so far is made at once: measuring it again would gain nothing.
const SLACK: f32 = 1.04;
/// A target is given up when a sixth fewer faces would cost this many times the error.
const RUNAWAY: f32 = 4.0;
/// A quadric's mean error counts this many times. That is a little under the worst error that goes with it as a rule,
/// so it is a good guess, and it keeps the mean low where the worst would allow more.
const WORST_PER_RMS: f32 = 2.0;
/// What a fit leaves of the errors, as a rule.
const GAIN_OF_FIT: f32 = 0.8;
/// Points with more faces than this shade badly, and make every trial near them slow.
const MAX_VALENCE: usize = 18;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct QueueEntry {
    /// The bits of a positive float sort as it does.
    cost: u32,
    ends: [u32; 2],
    /// The sum of its ends' versions when it was queued.
    version: u32,
}

pub(crate) struct Collapser {
    queue: BinaryHeap<Reverse<QueueEntry>>,
    quadrics: Vec<Quadric>,
    versions: Vec<u32>,
    /// The costliest collapse so far.
    level: f32,
    floor: usize,
    /// Where much of the source is left, keeping its own vertices keeps many of its faces exactly, and so its shading.
    prefers_ends: bool,
    /// Until the first fit, which would be undone by collapses that do not look as closely as it did.
    is_hasty: bool,
    /// Of the faces round a point, in an even mesh of the wanted count. A quadric counts each face three times.
    typical_area: f64,
}

impl Collapser {
    pub(crate) fn new(mesh: &mut EditMesh, request: &ReduceRequest) -> Self {
        let mut quadrics = vec![Quadric::default(); mesh.points.len()];
        let owner = |sample: &SourceSample| {
            let points = mesh.points_of(sample.face);
            points
                [Vec3::from(points.map(|point| mesh.position(point).distance_squared(sample.position))).min_position()]
        };
        let owners: Vec<_> = mesh.samples.list[..mesh.wedge_mesh.wedges.len()].iter().map(owner).collect();
        for &face in &mesh.wedge_mesh.faces {
            let quadric = Quadric::of(&mesh.wedge_mesh.triangle(face));
            for owner in face.map(|wedge| owners[wedge as usize] as usize) {
                quadrics[owner] = quadrics[owner].plus(&quadric);
            }
        }
        let floor =
            request.floor.max(request.wanted * 19 / 20).min(request.wanted.saturating_sub(2).max(request.floor));
        let mut collapser = Self {
            queue: BinaryHeap::new(),
            versions: vec![0; quadrics.len()],
            quadrics,
            level: NO_ERROR,
            floor,
            prefers_ends: request.attribute_weight > 0.0
                || request.wanted as f32 > 0.35 * mesh.prepared.source.counts().triangles as f32,
            is_hasty: true,
            typical_area: f64::from(mesh.edge.powi(2) * 6.0),
        };
        let edges = (0..mesh.points.len() as u32)
            .flat_map(|a| mesh.neighbours(a).into_iter().filter(move |&b| a < b).map(move |b| [a, b]));
        collapser.queue = edges.filter_map(|ends| collapser.guess(mesh, ends)).map(Reverse).collect();
        collapser
    }

    fn version(&self, [a, b]: [u32; 2]) -> u32 {
        self.versions[a as usize] + self.versions[b as usize]
    }

    /// Where the quadric would put a point that is free to go anywhere.
    fn optimum(&self, mesh: &EditMesh, [a, b]: [u32; 2]) -> Vec3 {
        let quadric = self.quadrics[a as usize].plus(&self.quadrics[b as usize]);
        let from = mesh.position(a);
        let to = mesh.position(b);
        let middle = from.midpoint(to);
        middle + (quadric.minimum(middle.as_dvec3()).as_vec3() - middle).clamp_length_max(from.distance(to))
    }

    fn guess(&self, mesh: &EditMesh, ends @ [a, b]: [u32; 2]) -> Option<QueueEntry> {
        // On a flat, where all cost nothing, short edges go first. Otherwise one point would swallow all the others.
        let tie_breaker = mesh.position(a).distance(mesh.position(b)) * 1e-4;
        let quadric = self.quadrics[a as usize].plus(&self.quadrics[b as usize]);
        let rms = |at: Vec3| quadric.rms(at.as_dvec3(), self.typical_area) as f32;
        let rms = if self.prefers_ends {
            rms(mesh.position(a)).min(rms(mesh.position(b)))
        } else {
            rms(self.optimum(mesh, ends))
        };
        let cost = rms * WORST_PER_RMS * mesh.weight(a).min(mesh.weight(b)) + tie_breaker;
        (!(mesh.is_locked(a) && mesh.is_locked(b))).then(|| QueueEntry {
            cost: cost.to_bits(),
            ends,
            version: self.version(ends),
        })
    }

    fn queue_edges_of(&mut self, mesh: &EditMesh, point: u32) {
        self.versions[point as usize] += 1;
        for other in mesh.neighbours(point) {
            self.queue.extend(self.guess(mesh, [point, other]).map(Reverse));
        }
    }

    /// Takes in the points that splits have made, each with the ends of the edge that it split.
    pub(crate) fn add_points(&mut self, mesh: &EditMesh, added: &[(u32, [u32; 2])]) {
        self.quadrics.resize(mesh.points.len(), Quadric::default());
        self.versions.resize(mesh.points.len(), 0);
        for &(point, [a, b]) in added {
            self.quadrics[point as usize] = self.quadrics[a as usize].plus(&self.quadrics[b as usize]);
            self.queue_edges_of(mesh, point);
        }
    }

    /// After a fit, errors are lower than they were measured to be.
    pub(crate) fn relax(&mut self) {
        self.level *= GAIN_OF_FIT;
        self.is_hasty = false;
        let entries =
            std::mem::take(&mut self.queue).into_iter().filter(|entry| entry.0.version == self.version(entry.0.ends));
        self.queue = entries
            .map(|Reverse(entry)| {
                Reverse(QueueEntry { cost: (f32::from_bits(entry.cost) * GAIN_OF_FIT).to_bits(), ..entry })
            })
            .collect();
    }

    /// Stops early where the error runs away: a level that cannot be had is not worth wrecking the mesh for.
    pub(crate) fn collapse_to(&mut self, mesh: &mut EditMesh, wanted: usize, task: &Task) -> Result<(), Cancelled> {
        // When the count last stood a fifth higher, and what a collapse cost then.
        let mut milestone = (mesh.drawn, self.level.max(mesh.worst()));
        while mesh.drawn > wanted
            && let Some(Reverse(entry)) = self.queue.pop()
        {
            task.check()?;
            let cost = f32::from_bits(entry.cost);
            let [a, b] = entry.ends;
            if entry.version != self.version(entry.ends) || mesh.faces_between(a, b).is_empty() {
                continue;
            }
            if cost > (milestone.1 * RUNAWAY).clamp(0.03, 2.0) {
                self.queue.push(Reverse(entry));
                break;
            }
            self.level = self.level.max(cost);
            match self.try_edge(mesh, entry.ends) {
                Ok((gone, kept)) => {
                    mesh.points[gone as usize].faces.clear();
                    self.quadrics[kept as usize] = self.quadrics[kept as usize].plus(&self.quadrics[gone as usize]);
                    self.versions[gone as usize] += 1;
                    self.queue_edges_of(mesh, kept);
                    if mesh.drawn * 6 <= milestone.0 * 5 {
                        milestone = (mesh.drawn, self.level);
                    }
                }
                Err(cost) => self.queue.push(Reverse(QueueEntry { cost: cost.to_bits(), ..entry })),
            }
        }
        Ok(())
    }

    /// The point that went and the one that stays, or the cost at which to try again.
    fn try_edge(&self, mesh: &mut EditMesh, ends @ [a, b]: [u32; 2]) -> Result<(u32, u32), f32> {
        let allowed = self.level * SLACK;
        // A collapse that is barred now may be free once its neighbours have changed.
        let mut retry = self.level * 1.5;
        let shared = mesh.faces_between(a, b);
        let penalty = penalty(mesh, ends, &shared);
        if penalty > allowed {
            return Err(penalty.min(self.level * 2.0));
        }
        if mesh.drawn.saturating_sub(shared.iter().map(|&face| mesh.copies(mesh.faces[face as usize].corners)).sum())
            < self.floor
        {
            return Err(retry);
        }
        // A leaf card goes whole, when the crown is thinned, or not at all.
        if mesh.card_of(a).is_some_and(|card| mesh.card_faces[&card] < shared.len() + MIN_CARD_FACES) {
            return Err(f32::MAX);
        }
        for (gone, kept, position) in self.placements(mesh, ends) {
            let mean_cost = self.quadrics[a as usize]
                .plus(&self.quadrics[b as usize])
                .rms(position.as_dvec3(), self.typical_area) as f32
                * WORST_PER_RMS;
            if mean_cost * mesh.weight(a).min(mesh.weight(b)) > allowed {
                retry = retry.min(mean_cost * mesh.weight(a).min(mesh.weight(b)));
                continue;
            }
            let Some(edit) = edit(mesh, gone, kept, position, &shared) else { continue };
            let penalty = area_penalty(mesh, &edit, [gone, kept], position);
            if penalty > allowed {
                retry = retry.min(penalty);
                continue;
            }
            match mesh.attempt(
                &edit,
                Bar { limit: retry, enough: allowed, is_hasty: self.is_hasty && !mesh.is_small() },
                |worst, _, _| worst <= allowed,
            ) {
                Some((_, true)) => return Ok((gone, kept)),
                Some((worst, false)) => retry = retry.min(worst),
                None => {}
            }
        }
        Err(retry)
    }

    /// Which end may go, and where the other may then be. A point on a seam or a border stays on it.
    fn placements(&self, mesh: &EditMesh, ends @ [a, b]: [u32; 2]) -> SmallVec<[(u32, u32, Vec3); 3]> {
        let lines = ends.map(|end| mesh.lines(end));
        let is_along = |lines: &[Line], to: u32, is_open: bool| lines.contains(&Line { to, is_open });
        let may_go = |end: usize| {
            let own = &lines[end];
            let to = ends[1 - end];
            let is_on_fold = mesh.wedge_mesh.positions[mesh.points[ends[end] as usize].home as usize].on_fold;
            let may_leave = match own.iter().any(|line| line.is_open) {
                true => is_along(own, to, true),
                // A thin island can only go by zipping its two sides together.
                false => own.is_empty() || is_along(own, to, false) || (!lines[1 - end].is_empty() && !is_on_fold),
            };
            may_leave && !mesh.is_locked(ends[end]) && (!is_on_fold || is_along(own, to, false))
        };
        let mut options = SmallVec::new();
        let is_fixed = mesh.is_fixed(a) || mesh.is_fixed(b);
        if lines.iter().all(SmallVec::is_empty) && !is_fixed {
            options.push((a, b, self.optimum(mesh, ends)));
            // The optimum can fold a face at the tip of a thin part, or lie too far from a corner that must stay.
            if mesh.points[a as usize].faces.len().min(mesh.points[b as usize].faces.len()) > 4
                && !mesh.is_small()
                && !self.prefers_ends
            {
                return options;
            }
        } else if may_go(0) && may_go(1) && !is_fixed {
            options.push((a, b, mesh.position(a).midpoint(mesh.position(b))));
        }
        let quadric = self.quadrics[a as usize].plus(&self.quadrics[b as usize]);
        let first =
            usize::from(quadric.rms(mesh.position(a).as_dvec3(), 1.0) < quadric.rms(mesh.position(b).as_dvec3(), 1.0));
        let stays = [first, 1 - first]
            .into_iter()
            .filter(|&end| may_go(end))
            .take(if mesh.is_small() { 2 } else { 1 })
            .map(|end| (ends[end], ends[1 - end], mesh.position(ends[1 - end])));
        // On a line its own points come first: they keep a corner where the middle would cut it.
        options.insert_many(
            if lines.iter().all(SmallVec::is_empty) && !self.prefers_ends { options.len() } else { 0 },
            stays,
        );
        options
    }
}

/// What a collapse costs for the change that it makes to the mesh's structure, which distance does not show.
fn penalty(mesh: &EditMesh, [a, b]: [u32; 2], shared: &[u32]) -> f32 {
    let around_a = mesh.neighbours(a);
    let around_b = mesh.neighbours(b);
    let common = around_a.iter().filter(|point| around_b.contains(point)).count();
    let [faces_a, faces_b] = [a, b].map(|end| mesh.points[end as usize].faces.len());
    let reach = || {
        around_a
            .iter()
            .chain(&around_b)
            .map(|&point| mesh.position(point).distance(mesh.position(a)))
            .fold(0.0, f32::max)
    };
    let is_tetrahedron = faces_a == 3 && faces_b == 3 && around_a.len() == 3 && around_b.len() == 3;
    if common > shared.len() || is_tetrahedron {
        // It pinches a tube shut, or flattens a solid. A rope would cost only its radius, and be lost all along.
        reach() * 0.15
    } else if faces_a + faces_b - 2 * shared.len() > MAX_VALENCE.max(faces_a).max(faces_b) {
        reach() * 0.01
    } else {
        0.0
    }
}

/// What a collapse costs in ways that distance does not show: a rope of no width is still in its place, and a tilted
/// face catches other light.
fn area_penalty(mesh: &EditMesh, edit: &Edit, ends: [u32; 2], position: Vec3) -> f32 {
    let before = |face: u32| area_normal(mesh.positions(mesh.faces[face as usize].corners));
    let moved = |corner: u32| {
        if ends.contains(&mesh.point_at(corner)) { position } else { mesh.position(mesh.point_at(corner)) }
    };
    let after = || edit.new.iter().map(|(face, corners)| (before(*face), area_normal(corners.map(moved))));
    let (area, facing) = edit
        .old
        .iter()
        .map(|&face| before(face))
        .fold((0.0, Vec3::ZERO), |(area, facing), normal| (area + normal.length(), facing + normal));
    // Faces that look all ways go round something thin.
    let wasted =
        if facing.length() < 0.6 * area { area * 0.9 - after().map(|(_, new)| new.length()).sum::<f32>() } else { 0.0 };
    let tilt =
        |(old, new): (Vec3, Vec3)| new.length() * old.normalize_or_zero().distance_squared(new.normalize_or_zero());
    let tilted = if mesh.request.attribute_weight > 0.0 { after().map(tilt).sum() } else { 0f32 };
    (wasted.max(0.0).sqrt() * 0.5).max(tilted.sqrt() * 0.5 * mesh.request.attribute_weight)
}

/// None if a corner would have to go where its part cannot say how to move.
fn edit(mesh: &EditMesh, gone: u32, kept: u32, position: Vec3, shared: &[u32]) -> Option<Edit> {
    let merges: Few<_> = shared.iter().map(|&face| (mesh.turned(face, gone)[0], mesh.turned(face, kept)[0])).collect();
    let has_moved = position != mesh.position(kept);
    let mut edit = Edit { moved: Some((kept, position)), ..Edit::default() };
    edit.old.extend(
        mesh.points[gone as usize]
            .faces
            .iter()
            .chain(mesh.points[kept as usize].faces.iter().filter(|face| !shared.contains(face)))
            .copied(),
    );
    for &face in edit.old.iter().filter(|face| !shared.contains(face)) {
        let corners = mesh.faces[face as usize]
            .corners
            .map(|corner| merges.iter().find(|merge| merge.0 == corner).map_or(corner, |merge| merge.1));
        edit.new.push((face, corners));
        for corner in corners {
            let own = mesh.corners[corner as usize];
            if own.point == gone
                && !mesh
                    .wedge_mesh
                    .may_carry(mesh.wedge_mesh.part_at(own.source_point), mesh.points[kept as usize].home)
            {
                return None;
            }
            if (own.point == gone || (own.point == kept && has_moved))
                && edit.corners.iter().all(|known| known.0 != corner)
            {
                edit.corners.push((corner, own.source_point.face));
            }
        }
    }
    Some(edit)
}
