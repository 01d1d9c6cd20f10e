//! Collapses junctions: the points where three seams meet, or a seam meets a border.
//!
//! meshopt never moves junctions. On a prop with many small UV islands they would take the whole budget, and the large
//! shapes would be crushed to pay for them. Here a junction slides along one of its seams, and an island that does not
//! reach the far end has its corner carried there, so that no face ever spans two islands.

use foldhash::HashMap;
use glam::DVec3;
use lodscope_base::geometry::Triangle;

use super::indexed_lod::IndexedLod;
use crate::simplify::constraint::VertexConstraint;
use crate::simplify::wedge_mesh::WedgeMesh;

/// The cosine of the largest angle that a face may turn by in one collapse. It is the same as meshopt's.
const MIN_FACING: f64 = 0.25;

#[derive(Clone, Copy)]
pub(crate) struct CollapseLimits<'a> {
    /// How far the surface may move.
    pub shape: f64,
    /// How far a seam may move across the surface.
    pub seam: f64,
    pub constraints: &'a [VertexConstraint],
}

/// The faces round a position, each rotated so that the position's wedge comes first.
type Fan = Vec<(usize, [u32; 3])>;

/// One sweep of junction collapses, the cheapest first. Returns whether anything was collapsed.
pub(crate) fn collapse(wedge_mesh: &WedgeMesh, mesh: &mut IndexedLod, target: usize, limits: CollapseLimits) -> bool {
    let mut fans: HashMap<u32, Fan> = HashMap::default();
    for (index, &[a, b, c]) in mesh.faces.iter().enumerate() {
        for turned in [[a, b, c], [b, c, a], [c, a, b]]
            .into_iter()
            .filter(|turned| mesh.position_of(wedge_mesh, turned[0]).on_seam())
        {
            fans.entry(mesh.position_id_of[turned[0] as usize]).or_default().push((index, turned));
        }
    }
    let mut moves: Vec<_> =
        fans.iter().filter_map(|(&from, fan)| Some((cheapest(wedge_mesh, mesh, from, fan, limits)?, from))).collect();
    moves.sort_by(|a, b| a.0.0.total_cmp(&b.0.0).then(a.1.cmp(&b.1)));

    let mut touched = vec![false; mesh.faces.len()];
    let mut left = mesh.faces.len();
    for ((_, to), from) in moves {
        let fan = &fans[&from];
        // A fan that has changed in this sweep no longer has the cost that it was sorted by.
        if left <= target || fan.iter().any(|&(index, _)| touched[index]) {
            continue;
        }
        let at_target =
            |turned: &[u32; 3]| turned[1..].iter().copied().find(|&wedge| mesh.position_id_of[wedge as usize] == to);
        let merges: Vec<_> = fan.iter().filter_map(|(_, turned)| Some((turned[0], at_target(turned)?))).collect();
        left -= merges.len();
        for &(index, [wedge, ..]) in fan {
            touched[index] = true;
            match merges.iter().find(|merge| merge.0 == wedge) {
                Some(&(_, into)) => {
                    mesh.faces[index] = mesh.faces[index].map(|corner| if corner == wedge { into } else { corner })
                }
                None => mesh.position_id_of[wedge as usize] = to,
            }
        }
    }
    let has_area = |face: &&[u32; 3]| matches!(mesh.position_ids(**face), [a, b, c] if a != b && b != c && c != a);
    mesh.faces = mesh.faces.iter().filter(has_area).copied().collect();
    touched.contains(&true)
}

/// A junction's cheapest collapse: its cost as a share of the limits, and the position that it leads to.
fn cheapest(
    wedge_mesh: &WedgeMesh,
    mesh: &IndexedLod,
    from: u32,
    fan: &Fan,
    limits: CollapseLimits,
) -> Option<(f64, u32)> {
    if fan.len() > 64 || limits.constraints[from as usize].lock.is_some() {
        return None;
    }
    // Each seam or border that leaves the position: where it leads, and whether it is open.
    let mut lines: Vec<(u32, bool)> = Vec::new();
    for &(_, [wedge, next, previous]) in fan {
        for (end, opposite) in [(next, 2), (previous, 1)] {
            let position_id = mesh.position_id_of[end as usize];
            let mut across = fan
                .iter()
                .map(|(_, other)| other)
                .filter(|other| mesh.position_id_of[other[opposite] as usize] == position_id)
                .peekable();
            let is_open = across.peek().is_none();
            if !across.any(|other| other[0] == wedge && other[opposite] == end)
                && !lines.contains(&(position_id, is_open))
            {
                lines.push((position_id, is_open));
            }
        }
    }
    let position = |position_id: u32| wedge_mesh.positions[position_id as usize].position.as_dvec3();
    let start = position(from);
    let on_border = lines.iter().any(|line| line.1);
    let cost = |&(to, _): &(u32, bool)| {
        let step = position(to) - start;
        let mut cost: f64 = 0.0;
        for &(end, is_open) in lines.iter().filter(|line| line.0 != to) {
            // The distance from the removed corner to the line that replaces it.
            let drift = Triangle([position(to), position(end), position(end)]).distance_squared(start).sqrt();
            cost = cost.max(drift / if is_open { limits.shape } else { limits.seam });
        }
        for &(_, face) in fan.iter().filter(|(_, face)| !mesh.position_ids(*face).contains(&to)) {
            let before = mesh.triangle(wedge_mesh, face);
            let after = Triangle([start + step, before.0[1], before.0[2]]);
            let has_area = before.normal() != DVec3::ZERO;
            if (has_area && before.normal().dot(after.normal()) < MIN_FACING)
                || !wedge_mesh.may_carry(wedge_mesh.part_of(face), to)
            {
                return None;
            }
            cost = cost.max(before.normal().dot(step).abs() / limits.shape);
        }
        // With no face left over, the position's whole neighbourhood vanishes.
        let vanishes = fan.iter().all(|(_, face)| mesh.position_ids(*face).contains(&to));
        Some((if vanishes { cost.max(step.length() / limits.shape) } else { cost }, to))
            .filter(|found| found.0 * f64::from(limits.constraints[from as usize].weight) <= 1.0)
    };
    // meshopt has a better measure for a plain point on a seam.
    let is_junction = lines.len() != 2 || on_border;
    lines
        .iter()
        .filter(|line| is_junction && (line.1 || !on_border))
        .filter_map(cost)
        .min_by(|a, b| a.0.total_cmp(&b.0))
}
