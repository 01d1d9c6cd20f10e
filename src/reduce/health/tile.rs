//! Recognises a terrain tile or a modular piece: a surface that ends in flat cuts, where its neighbours go on.

use foldhash::{HashMap, HashSet};
use glam::{DQuat, DVec3};
use lodscope_base::geometry::{DisjointSets, Edges, HalfEdge};

use crate::welded::WeldedMesh;

/// Cuts are looked for at multiples of this about each axis, which covers squares, hexagons, triangles and octagons.
const STEP_DEG: usize = 15;
/// How far a cut's points may be from its plane, as a share of the diagonal. It allows for quantised positions.
const FLATNESS: f64 = 3e-4;
/// The share of a border's length that one cut may have. A shorter one is part of a curve, and a longer one is a flat
/// rim.
const CUT_SHARE: std::ops::Range<f64> = 0.04..0.9;
/// The share of a border's length that all cuts must have together. The rest may be windows and other holes.
const LEAST_CUT: f64 = 0.6;
/// A component with a smaller share of the total area is a leaf card or a floor, not a tile.
const LEAST_AREA: f64 = 0.25;
/// A plane is not a cut if the asset extends past it by this share of its diagonal, as a crown does above a trunk.
const MOST_OVERHANG: f64 = 0.1;

/// A closed piece must have this share of a sheet's area to count as the sheet's support.
const LEAST_SUPPORT: f64 = 0.5;
/// A piece with less than this share of its area below a sheet stands on the sheet, even if it is partly sunk in.
const MOST_SUNK: f64 = 1.0 / 3.0;

/// The open edges of each component that looks like a tile. Deforming parts never count, since a cape is square too.
pub(super) fn tile_border(mesh: &WeldedMesh, edges: &Edges) -> Vec<HalfEdge> {
    let mut sets = DisjointSets::new(mesh.points.len());
    for [a, b, c] in mesh.faces.iter().map(|face| mesh.corners(face)) {
        sets.join(a, b);
        sets.join(a, c);
    }
    let component_of = sets.into_labels();
    let mut areas = HashMap::<u32, f64>::default();
    let mut total_area = 0.0;
    for face in &mesh.faces {
        let part = &mesh.parts[face.part as usize];
        let area = mesh.triangle(face).area();
        total_area += area * part.copies as f64;
        if !part.deforms {
            *areas.entry(component_of[mesh.corners(face)[0] as usize]).or_default() += area;
        }
    }
    let mut large: Vec<_> =
        areas.into_iter().filter(|entry| entry.1 > total_area * LEAST_AREA).map(|entry| entry.0).collect();
    large.sort_unstable();
    let border = |component| Vec::from_iter(edges.open().filter(|edge| component_of[edge.from as usize] == component));
    let tiles = large.into_iter().map(border).filter(|border| ends_in_cuts(mesh, border));
    tiles.filter(|border| !rests_on_a_solid(mesh, edges, border)).flatten().collect()
}

/// Whether the sheet with this border is only the cloth, the sail or the sign of something larger.
fn rests_on_a_solid(mesh: &WeldedMesh, edges: &Edges, border: &[HalfEdge]) -> bool {
    // Pieces end at non-manifold edges, so a sheet that is sewn onto a solid is a separate piece.
    let mut sets = DisjointSets::new(mesh.faces.len());
    for sides in edges.iter() {
        if let [a, b] = sides {
            sets.join(a.face, b.face);
        }
    }
    let piece_of = sets.into_labels();
    let pieces_at =
        |edges: &mut dyn Iterator<Item = HalfEdge>| HashSet::from_iter(edges.map(|edge| piece_of[edge.face as usize]));
    let [open, sheet] = [pieces_at(&mut edges.open()), pieces_at(&mut border.iter().copied())];
    let faces = || mesh.faces.iter().map(|face| mesh.triangle(face)).zip(&piece_of);
    let of_sheet = || faces().filter(|entry| sheet.contains(entry.1)).map(|entry| entry.0);
    let sheet_area: f64 = of_sheet().map(|face| face.area()).sum();
    let middle = of_sheet().map(|face| face.centroid() * face.area()).sum::<DVec3>() / sheet_area;
    // Find the sheet's upper side, whatever its winding and whichever axis is up.
    let normal: DVec3 = of_sheet().map(|face| face.area_normal()).sum();
    let above = normal * normal[normal.abs().max_position()].signum();
    let mut solids = HashMap::<u32, [f64; 2]>::default();
    for (face, &piece) in faces().filter(|entry| !open.contains(entry.1)) {
        let [area, below] = solids.entry(piece).or_default();
        *area += face.area();
        *below += face.area() * f64::from((face.centroid() - middle).dot(above) < 0.0);
    }
    solids.values().any(|&[area, below]| area > LEAST_SUPPORT * sheet_area && below > MOST_SUNK * area)
}

fn ends_in_cuts(mesh: &WeldedMesh, border: &[HalfEdge]) -> bool {
    let segments: Vec<_> = border.iter().map(|edge| edge.ends().map(|point| mesh.points[point as usize])).collect();
    let length =
        |indices: &[usize]| indices.iter().map(|&index| segments[index][0].distance(segments[index][1])).sum::<f64>();
    let mut uncut: Vec<_> = (0..segments.len()).collect();
    let total = length(&uncut);
    let mut cuts = 0;
    for angle_deg in (0..360).step_by(STEP_DEG) {
        for axis in 0..3 {
            let outward = DQuat::from_axis_angle(DVec3::AXES[axis], (angle_deg as f64).to_radians())
                * DVec3::AXES[(axis + 1) % 3];
            let farthest = segments.as_flattened().iter().map(|end| end.dot(outward)).fold(f64::MIN, f64::max);
            // A cut goes across a surface. The rim of a face that lies in the plane, such as a gable, is not a cut.
            let lies_in_cut = |&index: &usize| {
                let is_in_plane = |point: &DVec3| point.dot(outward) > farthest - FLATNESS;
                let normal = || mesh.triangle(&mesh.faces[border[index].face as usize]).normal();
                segments[index].iter().all(is_in_plane) && normal().dot(outward).abs() < 0.999
            };
            let all: Vec<_> = (0..segments.len()).filter(lies_in_cut).collect();
            // A cut needs two edges that meet. Otherwise it has no inner vertex for a lock to keep.
            let starts: HashSet<_> = all.iter().map(|&index| border[index].from).collect();
            let has_inner_vertex = all.iter().any(|&index| starts.contains(&border[index].to));
            let is_cut = has_inner_vertex && CUT_SHARE.contains(&(length(&all) / total));
            let is_outermost = || mesh.points.iter().all(|point| point.dot(outward) < farthest + MOST_OVERHANG);
            if is_cut && uncut.iter().any(lies_in_cut) && is_outermost() {
                uncut.retain(|index| !lies_in_cut(index));
                cuts += 1;
            }
        }
    }
    cuts > 1 && length(&uncut) <= total * (1.0 - LEAST_CUT)
}
