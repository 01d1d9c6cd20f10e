//! Removes the faces of a height field that have come to point down. They would be culled, and show the sky.

use foldhash::HashMap;

use super::indexed_lod::IndexedLod;
use crate::simplify::constraint::VertexConstraint;
use crate::simplify::wedge_mesh::WedgeMesh;

/// Removing one overhang can free another's vertex.
const MAX_SWEEPS: usize = 4;

/// Collapses one corner of each overhang into the nearest neighbour that leaves fewer overhangs.
pub(crate) fn remove_overhangs(wedge_mesh: &WedgeMesh, constraints: &[VertexConstraint], mesh: &mut IndexedLod) {
    for _ in 0..MAX_SWEEPS {
        let overhangs = mesh.faces.iter().filter(|&&face| is_overhang(wedge_mesh, mesh, face));
        let overhangs: Vec<_> = overhangs.copied().collect();
        if overhangs.is_empty() {
            return;
        }
        let mut fans = Fans::default();
        for (index, &face) in mesh.faces.iter().enumerate() {
            for position_id in mesh.position_ids(face) {
                fans.entry(position_id).or_default().push(index);
            }
        }
        let mut is_gone = vec![false; mesh.faces.len()];
        for face in overhangs {
            let is_free = |wedge: &u32| constraints[mesh.position_id_of[*wedge as usize] as usize].lock.is_none();
            let moves = face.into_iter().filter(is_free).flat_map(|wedge| collapses(wedge_mesh, mesh, &fans, wedge));
            let place = |wedge: u32| mesh.position_of(wedge_mesh, wedge).position;
            let length = |&[from, to]: &[u32; 2]| place(from).distance(place(to));
            let Some([from, to]) = moves.min_by(|a, b| length(a).total_cmp(&length(b))) else { continue };
            for index in fans[&mesh.position_id_of[from as usize]].clone() {
                // A fan that has changed is left for the next sweep.
                for position_id in mesh.position_ids(mesh.faces[index]) {
                    fans.remove(&position_id);
                }
                is_gone[index] = mesh.faces[index].contains(&to);
                mesh.faces[index] = mesh.faces[index].map(|wedge| if wedge == from { to } else { wedge });
            }
        }
        let kept = mesh.faces.iter().zip(is_gone).filter(|(_, is_gone)| !is_gone);
        mesh.faces = kept.map(|(&face, _)| face).collect();
    }
}

/// The faces round each position.
type Fans = HashMap<u32, Vec<usize>>;

fn is_overhang(wedge_mesh: &WedgeMesh, mesh: &IndexedLod, face: [u32; 3]) -> bool {
    mesh.position_of(wedge_mesh, face[0]).is_overhang(|| mesh.triangle(wedge_mesh, face))
}

/// The collapses of one wedge that keep the topology and leave fewer overhangs. None for a wedge on a seam.
fn collapses(wedge_mesh: &WedgeMesh, mesh: &IndexedLod, fans: &Fans, from: u32) -> Vec<[u32; 2]> {
    let fan_of = |wedge: u32| {
        let indices = fans.get(&mesh.position_id_of[wedge as usize])?;
        Some(Vec::from_iter(indices.iter().map(|&index| mesh.faces[index])))
    };
    let Some(fan) = fan_of(from).filter(|fan| fan.iter().all(|face| face.contains(&from))) else { return Vec::new() };
    let ring =
        |fan: &[[u32; 3]]| std::collections::BTreeSet::from_iter(fan.iter().flat_map(|&face| mesh.position_ids(face)));
    let before = fan.iter().filter(|&&face| is_overhang(wedge_mesh, mesh, face)).count();
    // A border may only shorten along itself.
    let faces_on_edge = if mesh.position_of(wedge_mesh, from).on_border { 1 } else { 2 };
    let is_sound = |&to: &u32| {
        let (gone, left): (Vec<_>, Vec<_>) = fan.iter().partition(|face| face.contains(&to));
        let moved = left.iter().map(|face: &&[u32; 3]| face.map(|wedge| if wedge == from { to } else { wedge }));
        let is_bad = |&face: &[u32; 3]| is_overhang(wedge_mesh, mesh, face);
        gone.len() == faces_on_edge
            && fan_of(to).is_some_and(|other| ring(&fan).intersection(&ring(&other)).count() == faces_on_edge + 2)
            && moved.filter(is_bad).count() < before
    };
    fan.as_flattened().iter().copied().filter(|&to| to != from).filter(is_sound).map(|to| [from, to]).collect()
}
