//! Rectangles in the space that an asset shuts in. That needs no closed mesh: only that no straight line leads out.

use std::f64::consts::FRAC_PI_2;

use glam::{DMat3, DQuat, DVec3, USizeVec3};
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::geometry::{Aabb, Bvh, Ray, Triangle};
use lodscope_measure::raster::directions;
use rayon::prelude::*;

/// Along each side of the asset's box.
const POINTS: usize = 32;
const RAYS: usize = 96;
const RECTANGLES_PER_SLICE: usize = 3;
const FACINGS: usize = 180;

/// Its columns are across, up and along the walls that have most area.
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

/// Two triangles for each rectangle.
pub(super) fn slices(bvh: &Bvh, up: DVec3, task: &Task) -> Result<Vec<Vec<Triangle>>, Cancelled> {
    let axes = axes(bvh, up);
    let bounds = Aabb::around(bvh.surface().corners().map(|point| axes.transpose() * point));
    // The outermost points lie just inside the box, so that a plain wall loses next to nothing.
    let local = |at: USizeVec3| bounds.min + bounds.size() * (at.as_dvec3() + 0.1) / (POINTS as f64 - 0.8);
    let rays: Vec<_> = directions(RAYS).collect();
    // In an order that soon finds a way out, where there is one.
    let rays: Vec<_> = (0..RAYS).map(|step| rays[step * 37 % RAYS]).collect();
    let is_enclosed = |at: USizeVec3| {
        let point = local(at);
        let is_shut = |&direction: &DVec3| {
            let on_floor = point + direction * ((bounds.min.y - point.y) / direction.y);
            let meets_ground = direction.y < 0.0
                && [0, 2].into_iter().all(|axis| (bounds.min[axis]..=bounds.max[axis]).contains(&on_floor[axis]));
            meets_ground
                || bvh.is_blocked(Ray { origin: axes * point, direction: (axes * direction).as_vec3() }, 0, |_| true)
        };
        rays.iter().all(is_shut)
    };
    let row = |row: usize| {
        task.check().map(|()| {
            (0..POINTS).map(|x| is_enclosed(USizeVec3::new(x, row % POINTS, row / POINTS))).collect::<Vec<_>>()
        })
    };
    let enclosed: Vec<_> = (0..POINTS * POINTS).into_par_iter().map(row).collect::<Result<_, _>>()?;

    let mut rectangles = Vec::new();
    for (axis, depth) in (0..3).flat_map(|axis| (0..POINTS).map(move |depth| (axis, depth))) {
        let at = |[x, y]: [usize; 2]| {
            USizeVec3::AXES[axis] * depth + USizeVec3::AXES[(axis + 1) % 3] * x + USizeVec3::AXES[(axis + 2) % 3] * y
        };
        let is_in = |place| enclosed[at(place).y + at(place).z * POINTS][at(place).x];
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

/// Its first cell, and one past its last.
fn largest_rectangle(cells: &[Vec<bool>]) -> Option<[[usize; 2]; 2]> {
    let mut heights = vec![0; cells[0].len()];
    let mut best = (0, None);
    for (y, row) in cells.iter().enumerate() {
        for (height, &is_in) in heights.iter_mut().zip(row) {
            *height = if is_in { *height + 1 } else { 0 };
        }
        for left in 0..heights.len() {
            let mut height = usize::MAX;
            for (right, &own) in heights.iter().enumerate().skip(left).take_while(|own| *own.1 > 0) {
                height = height.min(own);
                if height * (right + 1 - left) > best.0 {
                    best = (height * (right + 1 - left), Some([[left, y + 1 - height], [right + 1, y + 1]]));
                }
            }
        }
    }
    best.1
}
