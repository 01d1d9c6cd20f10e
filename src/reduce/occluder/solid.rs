//! Rectangles inside what is solid: a closed shell that faces outward, and has no room in it.

use std::f64::consts::FRAC_PI_2;

use foldhash::HashMap;
use glam::{DMat3, DQuat, DVec3, USizeVec3, Vec3};
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::geometry::{Aabb, Bvh, DisjointSets, Edges, Ray, Surface, Triangle};
use rayon::prelude::*;

/// Grid points along each side of a shell's box.
const POINTS: usize = 32;
const RECTANGLES_PER_SLICE: usize = 3;
const FACINGS: usize = 180;
/// At most this many shells are sliced, the largest first.
const MOST_SHELLS: usize = 6;
/// The contact distance, as a share of the diagonal. Edges this near the lowest point stand on the ground, and faces
/// this near a shell lie on it.
const CONTACT: f64 = 1e-3;
/// A closed piece with this share of its faces inside a shell is furniture in a room. With less, it merely pokes into
/// the shell.
const LEAST_INSIDE: f64 = 0.6;
/// `LEAST_INSIDE` for an open piece, which may be the walls of a room and its porch. With less, it is the stub of a
/// pipe.
const LEAST_INSIDE_IF_OPEN: f64 = 0.25;
/// The weld distance, as a share of the diagonal. It joins corners that differ only by rounding, as where a lathe
/// closes.
const WELD: f64 = 1e-6;
/// How many faces of each piece are tested for lying inside a shell.
const PROBED_FACES: usize = 64;

/// A connected component.
struct Piece {
    surface: Surface,
    /// The enclosed volume. None if the piece is open, and negative if it faces inward.
    volume: Option<f64>,
}

/// Splits a mesh into components. A single-sided one counts as closed even if it has no bottom where it stands on the
/// ground.
fn pieces(draw_mesh: &DrawMesh, materials: &MaterialSet, up: DVec3) -> Vec<Piece> {
    let surface = draw_mesh.surface();
    let mut known = HashMap::default();
    let diagonal = surface.aabb().diagonal();
    let weld =
        |(point, index): (&DVec3, u32)| *known.entry((point / (WELD * diagonal)).round().as_i64vec3()).or_insert(index);
    let welded: Vec<_> = surface.points.iter().zip(0..).map(weld).collect();
    let sides = draw_mesh
        .batches
        .iter()
        .flat_map(|batch| std::iter::repeat_n(materials.material(batch.material).double_sided, batch.faces().len()));
    let faces = surface.faces.iter().map(|face| face.map(|point| welded[point as usize])).zip(sides);
    let faces: Vec<_> = faces.filter(|([a, b, c], _)| a != b && b != c && c != a).collect();
    let mut sets = DisjointSets::new(welded.len());
    for &([a, b, c], _) in &faces {
        sets.join(a, b);
        sets.join(a, c);
    }
    let mut by_piece = indexmap::IndexMap::<_, Vec<_>>::new();
    faces.into_iter().for_each(|face| by_piece.entry(sets.find(face.0[0])).or_default().push(face));
    let floor = surface.corners().map(|point| point.dot(up)).fold(f64::INFINITY, f64::min);
    let ground = floor + CONTACT * diagonal;
    let piece = |faces: Vec<([u32; 3], bool)>| {
        let is_double_sided = faces.iter().any(|face| face.1);
        let is_on_ground = |point: u32| !is_double_sided && surface.points[point as usize].dot(up) <= ground;
        let is_closed = Edges::new(faces.iter().map(|face| face.0)).iter().all(|sides| {
            sides.iter().filter(|side| side.from < side.to).count() * 2 == sides.len()
                || sides[0].ends().into_iter().all(is_on_ground)
        });
        let points: Vec<_> = faces.iter().flat_map(|face| face.0).map(|point| surface.points[point as usize]).collect();
        let faces = (0..faces.len() as u32).map(|face| [0, 1, 2].map(|corner| 3 * face + corner)).collect();
        let surface = Surface { points, faces };
        // Each face adds the column between it and the floor.
        let column = |face: Triangle| face.area_normal().dot(up) / 2.0 * (face.centroid().dot(up) - floor);
        Piece { volume: is_closed.then(|| surface.triangles().map(column).sum()), surface }
    };
    by_piece.into_values().map(piece).collect()
}

/// How far a point lies inside a closed shell. Zero outside it.
fn depth(shell: &Bvh, point: DVec3, up: DVec3) -> f64 {
    if shell.aabb().distance_squared(point) > 0.0 {
        return 0.0;
    }
    // Cast upward, away from any open bottom. A ray through an edge may count it twice, so two rays must agree.
    let is_inside = [Vec3::new(0.11, 0.07, 0.23), Vec3::new(-0.19, 0.13, -0.05)].into_iter().all(|lean| {
        let ray = Ray { origin: point, direction: (up.as_vec3() + lean).normalize() };
        shell.hits(ray, 0, f64::INFINITY).iter().map(|hit| hit.facing.signum()).sum::<f32>() > 0.0
    });
    if is_inside { shell.nearest(point, 0).distance } else { 0.0 }
}

/// Whether a shell is a room. It is if a piece stands inside it, there to be seen, or if a cavity reaches into it.
fn has_room(shell: &Bvh, pieces: &[Piece], up: DVec3) -> bool {
    pieces.par_iter().any(|Piece { surface, volume }| {
        let probes = (0..surface.faces.len()).step_by(surface.faces.len().div_ceil(PROBED_FACES));
        let is_inside =
            |&face: &usize| depth(shell, surface.triangle(face).centroid(), up) > CONTACT * shell.diagonal();
        let inside = probes.clone().filter(is_inside).count() as f64;
        let least = volume.map_or(LEAST_INSIDE_IF_OPEN, |volume| if volume > 0.0 { LEAST_INSIDE } else { 0.0 });
        inside > least * probes.len() as f64
    })
}

/// Rectangles inside the solid shells, as two triangles each. `opaque` is what can occlude, and `whole` is all that is
/// drawn.
pub(super) fn slices(
    [opaque, whole]: [&DrawMesh; 2],
    materials: &MaterialSet,
    up: DVec3,
    task: &Task,
) -> Result<Vec<Vec<Triangle>>, Cancelled> {
    let mut shells = pieces(opaque, materials, up);
    shells.retain(|piece| piece.volume > Some(0.0));
    shells.sort_by(|a, b| b.volume.unwrap_or(0.0).total_cmp(&a.volume.unwrap_or(0.0)));
    let all = pieces(whole, materials, up);
    let mut rectangles = Vec::new();
    for shell in shells.into_iter().take(MOST_SHELLS).map(|piece| Bvh::new(piece.surface)) {
        if !has_room(&shell, &all, up) {
            rectangles.extend(slices_of(&shell, up, task)?);
        }
    }
    Ok(rectangles)
}

/// A frame whose columns point across, up and along the walls with the most area.
fn axes(bvh: &Bvh, up: DVec3) -> DMat3 {
    let (first, second) = up.any_orthonormal_pair();
    let mut areas = [0.0; FACINGS];
    for face in bvh.surface().triangles().filter(|face| face.normal().dot(up).abs() < 0.1) {
        let angle = face.normal().dot(second).atan2(face.normal().dot(first)).rem_euclid(FRAC_PI_2);
        areas[(angle / FRAC_PI_2 * FACINGS as f64).round() as usize % FACINGS] += face.area();
    }
    let most = (0..FACINGS).max_by(|&a, &b| areas[a].total_cmp(&areas[b])).unwrap_or(0);
    let across = DQuat::from_axis_angle(first.cross(second), most as f64 / FACINGS as f64 * FRAC_PI_2) * first;
    DMat3::from_cols(across, up, across.cross(up))
}

fn slices_of(shell: &Bvh, up: DVec3, task: &Task) -> Result<Vec<Vec<Triangle>>, Cancelled> {
    let axes = axes(shell, up);
    let bounds = Aabb::around(shell.surface().corners().map(|point| axes.transpose() * point));
    let step = bounds.size() / (POINTS + 1) as f64;
    let local = |at: USizeVec3| bounds.min + step * (at + 1).as_dvec3();
    let row = |row: usize| {
        let depth = |x| depth(shell, axes * local(USizeVec3::new(x, row % POINTS, row / POINTS)), up);
        task.check().map(|()| (0..POINTS).map(depth).collect::<Vec<_>>())
    };
    let depths: Vec<_> = (0..POINTS * POINTS).into_par_iter().map(row).collect::<Result<_, _>>()?;

    let mut rectangles = Vec::new();
    for (axis, depth) in (0..3).flat_map(|axis| (0..POINTS).map(move |depth| (axis, depth))) {
        let at = |[x, y]: [usize; 2]| {
            USizeVec3::AXES[axis] * depth + USizeVec3::AXES[(axis + 1) % 3] * x + USizeVec3::AXES[(axis + 2) % 3] * y
        };
        // No surface passes through a cell whose corners all lie this deep, however thin a tunnel it belongs to.
        let half_diagonal = step[(axis + 1) % 3].hypot(step[(axis + 2) % 3]) / 2.0;
        let is_in = |place| depths[at(place).y + at(place).z * POINTS][at(place).x] > half_diagonal;
        let is_cell = |x: usize, y: usize| [[x, y], [x + 1, y], [x, y + 1], [x + 1, y + 1]].into_iter().all(is_in);
        let mut cells: Vec<Vec<_>> =
            (0..POINTS - 1).map(|y| (0..POINTS - 1).map(|x| is_cell(x, y)).collect()).collect();
        for _ in 0..RECTANGLES_PER_SLICE {
            let Some([[left, low], [right, high]]) = largest_rectangle(&cells) else { break };
            cells[low..high].iter_mut().for_each(|row| row[left..right].fill(false));
            let [a, b, c, d] =
                [[left, low], [right, low], [right, high], [left, high]].map(|place| axes * local(at(place)));
            rectangles.push(vec![Triangle([a, b, c]), Triangle([a, c, d])]);
        }
    }
    Ok(rectangles)
}

/// The first cell of the largest rectangle of true cells, and one past its last cell.
fn largest_rectangle(cells: &[Vec<bool>]) -> Option<[[usize; 2]; 2]> {
    let mut heights = vec![0; cells[0].len()];
    let mut best = (0, None);
    for (y, row) in cells.iter().enumerate() {
        for (height, &is_in) in heights.iter_mut().zip(row) {
            *height = if is_in { *height + 1 } else { 0 };
        }
        for left in 0..heights.len() {
            let mut height = usize::MAX;
            for (right, &column_height) in heights.iter().enumerate().skip(left).take_while(|column| *column.1 > 0) {
                height = height.min(column_height);
                if height * (right + 1 - left) > best.0 {
                    best = (height * (right + 1 - left), Some([[left, y + 1 - height], [right + 1, y + 1]]));
                }
            }
        }
    }
    best.1
}
