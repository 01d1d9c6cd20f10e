//! Measures each group against the source, and not against the level below, whose errors would add up.
//!
//! Each source triangle is assigned to one piece. When a group is simplified, its members' source triangles are
//! measured against the result, and reassigned to the new pieces that they lie on. So in any cut, each point of the
//! source is within its piece's error of the cut, and each point of the cut is as near to the source.

use foldhash::HashMap;
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_measure::{ConnectedSurface, Directed, ROUNDING, SubTriangle, directed, uncovered};
use rayon::prelude::*;

use super::drift::drift;
use super::merged::MergedMesh;
use super::{Group, PieceGraph};

/// The source, ready to be measured against.
pub(crate) struct Reference {
    sheet: ConnectedSurface,
    /// Each face's index, by its sorted vertices. Faces on the same vertices measure the same.
    numbers: HashMap<[u32; 3], u32>,
}

fn sorted(mut face: [u32; 3]) -> [u32; 3] {
    face.sort_unstable();
    face
}

impl Reference {
    pub(crate) fn new(merged: &MergedMesh) -> Self {
        Self { sheet: merged.whole(), numbers: merged.faces.iter().copied().map(sorted).zip(0..).collect() }
    }
}

pub(crate) fn measure(
    graph: &mut PieceGraph,
    merged: &MergedMesh,
    source: &Reference,
    task: &Task,
) -> Result<(), Cancelled> {
    let mut assignments = first_assignments(graph, source);
    let mut waves = Vec::<Vec<usize>>::new();
    let mut wave_of = Vec::<usize>::new();
    for (index, group) in graph.groups.iter().enumerate() {
        let wave = finer(graph, group).map(|finer| wave_of[finer] + 1).max().unwrap_or(0);
        waves.resize(waves.len().max(wave + 1), Vec::new());
        waves[wave].push(index);
        wave_of.push(wave);
    }
    for (step, wave) in waves.iter().enumerate() {
        task.report(0.4 + 0.6 * step as f32 / waves.len() as f32, format!("Measuring level {}", step + 1));
        let work: Vec<_> = wave.iter().map(|&group| (group, std::mem::take(&mut assignments[group]))).collect();
        let of_group = |(group, runs): (usize, Vec<Vec<SubTriangle>>)| {
            let mut assignment = Vec::with_capacity(runs.iter().map(Vec::len).sum());
            for mut run in runs {
                assignment.append(&mut run);
            }
            measured(graph, &graph.groups[group], assignment, (merged, &source.sheet), task)
        };
        let found: Vec<_> = work.into_par_iter().map(of_group).collect::<Result<_, _>>()?;
        for (&group, (Directed { upper, landed }, error)) in wave.iter().zip(found) {
            graph.groups[group].surface_error = upper;
            graph.groups[group].error = error;
            for (next, run) in landed {
                assignments[next as usize].push(run);
            }
        }
    }
    Ok(())
}

/// The groups that made a group's members.
fn finer(graph: &PieceGraph, group: &Group) -> impl Iterator<Item = usize> {
    group.members.iter().filter_map(|&member| graph.pieces[member].made_from)
}

/// For each group, the faces of the source that are among its members, in runs.
fn first_assignments(graph: &PieceGraph, Reference { numbers, .. }: &Reference) -> Vec<Vec<Vec<SubTriangle>>> {
    let assignment = |group: &Group| {
        let of_source = group.members.iter().filter(|&&member| graph.pieces[member].made_from.is_none());
        of_source
            .map(|&member| {
                graph.faces_of(member).iter().map(|&face| SubTriangle::Face(numbers[&sorted(face)])).collect()
            })
            .collect()
    };
    graph.groups.par_iter().map(assignment).collect()
}

/// A group's surface error, with the groups that its source triangles pass to, and the error that selection uses.
fn measured(
    graph: &PieceGraph,
    group: &Group,
    assignment: Vec<SubTriangle>,
    (merged, source): (&MergedMesh, &ConnectedSurface),
    task: &Task,
) -> Result<(Directed<u32>, f64), Cancelled> {
    let of_piece = |&piece: &usize| {
        let next = graph.pieces[piece].group.map(|next| next as u32);
        graph.faces_of(piece).iter().map(move |&face| (face, next))
    };
    let (faces, next): (Vec<_>, Vec<_>) = group.made.iter().flat_map(of_piece).unzip();
    let made = merged.sheet(&faces);
    let rounding = source.bvh.aabb().diagonal() * ROUNDING;
    let below =
        |error: fn(&Group) -> f64| finer(graph, group).map(|finer| error(&graph.groups[finer])).fold(0.0, f64::max);
    let known = (below(|finer| finer.surface_error) - rounding).max(rounding);

    let drift = drift(merged, &source.bvh, &assignment, (&made.bvh, &faces));
    let there = directed((assignment, source.bvh.surface()), &made, known, |face| next[face as usize], task)?;
    let to_measure =
        uncovered(made.bvh.surface(), source, known.max(there.upper)).into_iter().map(SubTriangle::Face).collect();
    let back = directed((to_measure, made.bvh.surface()), source, known.max(there.upper), |_| None::<()>, task)?;
    let upper = (known.max(there.upper).max(back.upper) + rounding).max(below(|finer| finer.surface_error));
    let error = upper.max(below(|finer| finer.error)).max(drift);
    Ok((Directed { upper, ..there }, error))
}
