//! Groups leaves that lie near one plane, face its way and are lit alike. Lengths are in bounding radii.

use glam::{DMat3, DVec3, Vec3, Vec4};
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::geometry::{Aabb, Triangle, WideVec3, outer, principal_axis};
use lodscope_measure::raster::{Fragment, Opacity};
use rayon::prelude::*;

use super::sorting::Sorting;

/// What it costs to put a leaf on a plane, relative to its distance from that plane.
#[derive(Clone, Copy)]
pub(super) struct Costs {
    /// For its distance from the plane's centre.
    spread: f32,
    /// For turning it onto the plane.
    turn: f32,
    /// For lighting it with the plane's normal.
    shading: f32,
}

impl Costs {
    /// A card's texture keeps each leaf in its place, so spread only adds overdraw.
    pub(super) const OF_CARDS: Self = Self { spread: 0.1, turn: 0.02, shading: 0.004 };
    /// A chip gathers its leaves into one patch, so where they were matters more. It also has one normal for all of them.
    pub(super) const OF_CHIPS: Self = Self { spread: 0.4, turn: 0.015, shading: 0.02 };
}

/// A face is part of a rod if the solid behind it is thicker than this share of the face's width.
const LEAST_ROUNDNESS: f64 = 0.4;
/// The weight of a rod's facing, which is low since a rod looks the same from all sides. At zero, all its cards would
/// face one way.
const ROD_FLATNESS: f32 = 0.3;
/// The weight of a leaf deep in the crown, relative to one in plain sight.
const HIDDEN_SHARE: f32 = 0.03;
/// A split is tried on at most this many of a group's leaves.
const TRIAL_LEAVES: usize = 256;
const ROUNDS: usize = 6;
/// A leaf may move to any of this many cards nearest to its current one.
const NEIGHBOURS: usize = 16;
/// Barycentric weights, in ninths, at which a face's opacity is sampled to find how much of it is cut away.
pub(super) const PROBES: [[f32; 3]; 7] =
    [[3.0; 3], [7.0, 1.0, 1.0], [1.0, 7.0, 1.0], [1.0, 1.0, 7.0], [1.0, 4.0, 4.0], [4.0, 1.0, 4.0], [4.0, 4.0, 1.0]];

/// One face that goes on a card.
pub(super) struct LeafTriangle {
    pub batch: usize,
    pub face: u32,
    pub corners: [Vec3; 3],
    pub center: Vec3,
    pub facing: Vec3,
    shading: Vec3,
    /// The visible area: cut-out parts do not count, and parts that other leaves hide count for little.
    pub area: f32,
    pub is_double_sided: bool,
    /// The weight of the face's facing: 1, or [`ROD_FLATNESS`] on a rod.
    flatness: f32,
}

impl LeafTriangle {
    pub(super) fn all(
        draw_mesh: &DrawMesh,
        materials: &MaterialSet,
        sorting: &Sorting,
        thickest: f64,
        radius: f64,
    ) -> Vec<Self> {
        let mut leaves = Vec::new();
        for (slot, (batch, thicknesses)) in draw_mesh.batches.iter().zip(&sorting.thicknesses).enumerate() {
            let (material, of_batch) = (materials.material(batch.material), Opacity::new(batch, materials));
            for (vertices, face) in
                batch.faces().iter().zip(0..).filter(|entry| f64::from(thicknesses[entry.1 as usize]) <= thickest)
            {
                let triangle = Triangle(vertices.map(|vertex| batch.positions[vertex as usize].as_dvec3() / radius));
                let probes = PROBES.map(|weights| Fragment::on(batch, face, Vec3::from(weights) / 9.0));
                let opacity = probes.iter().map(|probe| of_batch.at(probe)).sum::<f32>() / PROBES.len() as f32;
                let [a, b, c] = triangle.0;
                let width = 2.0 * triangle.area() / a.distance(b).max(b.distance(c)).max(c.distance(a));
                let is_rod = f64::from(thicknesses[face as usize]) / radius > LEAST_ROUNDNESS * width;
                leaves.push(Self {
                    batch: slot,
                    face,
                    corners: triangle.0.map(|corner| corner.as_vec3()),
                    center: triangle.centroid().as_vec3(),
                    facing: triangle.normal().as_vec3(),
                    shading: probes[0].normal(batch),
                    area: triangle.area() as f32 * opacity.max(0.05) * HIDDEN_SHARE
                        + sorting.seen_areas[slot][face as usize] / (radius * radius) as f32,
                    is_double_sided: material.double_sided || is_rod,
                    flatness: if is_rod { ROD_FLATNESS } else { 1.0 },
                });
            }
        }
        leaves.retain(|leaf| leaf.area > 0.0 && leaf.facing != Vec3::ZERO);
        leaves
    }
}

#[derive(Clone, Copy)]
pub(super) struct Plane {
    pub center: Vec3,
    pub facing: Vec3,
    /// The mean shading normal of the plane's leaves, on its front side.
    pub shading: Vec3,
}

/// Four planes in SIMD lanes, so that a leaf is scored against all of them at once.
struct Planes {
    centers: WideVec3,
    facings: WideVec3,
    shadings: WideVec3,
}

impl Planes {
    /// With fewer than four planes, the last is repeated.
    fn new(planes: &[Plane]) -> Self {
        let four = [0, 1, 2, 3].map(|lane| planes[lane.min(planes.len() - 1)]);
        Self {
            centers: WideVec3::new(four.map(|plane| plane.center)),
            facings: WideVec3::new(four.map(|plane| plane.facing)),
            shadings: WideVec3::new(four.map(|plane| plane.shading)),
        }
    }
}

struct Fitter<'a> {
    leaves: &'a [LeafTriangle],
    costs: Costs,
    /// Whether cards are double-sided, so that a leaf may lie on one back to front.
    is_double_sided: bool,
    /// The crown's radius squared. It scales the turning and shading costs, which are tuned for a radius of 1.
    crown_scale: f32,
}

impl Fitter<'_> {
    fn members<'a>(&'a self, group: &'a [u32]) -> impl Iterator<Item = &'a LeafTriangle> + Clone {
        group.iter().map(|&leaf| &self.leaves[leaf as usize])
    }

    /// 1, or -1 for a leaf that lies on the plane with its back to the front.
    fn side(&self, leaf: &LeafTriangle, facing: Vec3) -> f32 {
        if self.is_double_sided { leaf.facing.dot(facing).signum() } else { 1.0 }
    }

    #[inline(always)]
    fn leaf_costs(&self, leaf: &LeafTriangle, planes: &Planes) -> Vec4 {
        let [facing, shading] = [WideVec3::splat(leaf.facing), WideVec3::splat(leaf.shading)];
        let sides = if self.is_double_sided { facing.dot(planes.facings).signum() } else { Vec4::ONE };
        let turned = |vector: WideVec3| vector.zip(vector, |axis, _| axis * sides);
        let offset = |corner: usize| WideVec3::splat(leaf.corners[corner]).minus(planes.centers).dot(planes.facings);
        let [a, b, c] = [offset(0), offset(1), offset(2)];
        let off_plane = (a * a + b * b + c * c + (a + b + c) * (a + b + c)) * (1.0 / 12.0);
        let unlike = self.costs.turn * turned(facing).distances_squared(planes.facings)
            + self.costs.shading * turned(shading).distances_squared(planes.shadings);
        off_plane
            + self.costs.spread * WideVec3::splat(leaf.center).distances_squared(planes.centers)
            + self.crown_scale * leaf.flatness * unlike
    }

    fn total_cost(&self, group: &[u32]) -> f32 {
        let plane = Planes::new(&[self.plane(group)]);
        self.members(group).map(|leaf| leaf.area * self.leaf_costs(leaf, &plane).x).sum()
    }

    fn plane(&self, group: &[u32]) -> Plane {
        let members = self.members(group).map(|leaf| (leaf, f64::from(leaf.area)));
        let area = members.clone().map(|member| member.1).sum::<f64>().max(f64::MIN_POSITIVE);
        let mean = |value: &dyn Fn(&LeafTriangle) -> Vec3| {
            members.clone().map(|(leaf, weight)| value(leaf).as_dvec3() * weight).sum::<DVec3>() / area
        };
        let center = mean(&|leaf| leaf.center);
        let [mut spread, mut facings] = [DMat3::ZERO; 2];
        for (leaf, weight) in members.clone() {
            spread += outer(leaf.center.as_dvec3() - center) * weight;
            facings += outer(leaf.facing.as_dvec3()) * weight * f64::from(leaf.flatness);
        }
        let thinness = DMat3::IDENTITY * spread.diagonal().element_sum() - spread;
        let axis = principal_axis(thinness + facings * f64::from(self.costs.turn * self.crown_scale));
        let facing = (axis * axis.dot(mean(&|leaf| leaf.facing)).signum()).as_vec3();
        let shading = mean(&|leaf| leaf.shading * self.side(leaf, facing)).as_vec3();
        Plane { center: center.as_vec3(), facing, shading }
    }

    fn partitioned(&self, group: &[u32], halves: &[Plane; 2]) -> [Vec<u32>; 2] {
        let planes = Planes::new(halves);
        let is_first = |&&leaf: &&u32| {
            let costs = self.leaf_costs(&self.leaves[leaf as usize], &planes);
            costs.x <= costs.y
        };
        <(Vec<u32>, Vec<u32>)>::into(group.iter().partition(is_first))
    }

    /// Splits a group by position or by facing, whichever costs less. None if neither separates its leaves.
    fn split(&self, group: &[u32]) -> Option<[Vec<u32>; 2]> {
        let trial: Vec<_> = group.iter().copied().step_by(group.len().div_ceil(TRIAL_LEAVES)).collect();
        let plane = self.plane(&trial);
        let by = |offset: &dyn Fn(&LeafTriangle) -> Vec3| {
            let axis = principal_axis(
                self.members(&trial).map(|leaf| outer(offset(leaf).as_dvec3()) * f64::from(leaf.area)).sum(),
            )
            .as_vec3();
            let mut halves: [Vec<u32>; 2] = trial
                .iter()
                .partition::<Vec<u32>, _>(|&&leaf| offset(&self.leaves[leaf as usize]).dot(axis) > 0.0)
                .into();
            for _ in 0..3 {
                halves = self.partitioned(&trial, &halves.each_ref().map(|half| self.plane(half)));
            }
            let cost = self.total_cost(&halves[0]) + self.total_cost(&halves[1]);
            halves.iter().all(|half| !half.is_empty()).then_some((cost, halves))
        };
        let tries = [
            by(&|leaf| leaf.center - plane.center),
            by(&|leaf| leaf.facing * self.side(leaf, plane.facing) - plane.facing),
        ];
        let (_, halves) = tries.into_iter().flatten().min_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(self.partitioned(group, &halves.each_ref().map(|half| self.plane(half))))
            .filter(|halves| halves.iter().all(|half| !half.is_empty()))
    }

    /// One round of Lloyd's algorithm.
    fn relaxed(&self, groups: &[Vec<u32>]) -> Vec<Vec<u32>> {
        let planes: Vec<_> = groups.par_iter().map(|group| self.plane(group)).collect();
        let spread = Aabb::around(planes.iter().map(|plane| plane.center.as_dvec3()));
        let axis = spread.size().max_position();
        let mut centers = Vec::from_iter(planes.iter().map(|plane| plane.center).zip(0..));
        centers.sort_by(|a, b| a.0[axis].total_cmp(&b.0[axis]));
        let moves = |(group, plane): (&Vec<u32>, &Plane)| {
            let near = nearest_centers(&centers, axis, plane.center);
            let nearby = Vec::from_iter(near.iter().map(|&(_, other): &(f32, usize)| planes[other]));
            let fours = Vec::from_iter(nearby.chunks(4).map(Planes::new));
            let best = |leaf: &LeafTriangle| {
                let (mut least, mut firsts) = (Vec4::INFINITY, Vec4::ZERO);
                for (index, four) in fours.iter().enumerate() {
                    let costs = self.leaf_costs(leaf, four);
                    firsts = Vec4::select(costs.cmplt(least), Vec4::splat(4.0 * index as f32), firsts);
                    least = least.min(costs);
                }
                let lane = least.cmpeq(Vec4::splat(least.min_element())).bitmask().trailing_zeros() as usize % 4;
                near[(firsts.to_array()[lane] as usize + lane).min(near.len() - 1)].1
            };
            self.members(group).map(best).collect::<Vec<_>>()
        };
        let moves: Vec<_> = groups.par_iter().zip(&planes).map(moves).collect();
        let mut moved = vec![Vec::new(); groups.len()];
        for (&leaf, &to) in groups.iter().flatten().zip(moves.iter().flatten()) {
            moved[to].push(leaf);
        }
        moved.retain(|group| !group.is_empty());
        moved
    }

    /// Splits the costliest group until there are `count` groups.
    fn split_up_to(&self, groups: &mut Vec<Vec<u32>>, count: usize) {
        // A float that is not negative sorts as its bits do.
        let entry = |groups: &[Vec<u32>], at: usize| (self.total_cost(&groups[at]).to_bits(), at);
        let mut queue: std::collections::BinaryHeap<_> = (0..groups.len()).map(|at| entry(groups, at)).collect();
        while groups.len() < count
            && let Some((_, at)) = queue.pop()
        {
            if let Some([first, second]) = self.split(&groups[at]) {
                groups[at] = first;
                groups.push(second);
                queue.extend([entry(groups, at), entry(groups, groups.len() - 1)]);
            }
        }
    }
}

/// The [`NEIGHBOURS`] of `centers` that are nearest to `point`, each with its squared distance. `centers` are sorted
/// along `axis`, so the search goes outward both ways until that coordinate alone is too far.
fn nearest_centers(centers: &[(Vec3, usize)], axis: usize, point: Vec3) -> Vec<(f32, usize)> {
    let (below, above) = centers.split_at(centers.partition_point(|center| center.0[axis] < point[axis]));
    let mut near = Vec::<(f32, usize)>::with_capacity(NEIGHBOURS + 1);
    let mut reach_squared = f32::INFINITY;
    for step in 0.. {
        let pair = [above.get(step), below.iter().nth_back(step)];
        let pair = pair.map(|center| center.filter(|center| (center.0[axis] - point[axis]).powi(2) < reach_squared));
        if pair == [None; 2] {
            break;
        }
        for &(center, plane) in pair.into_iter().flatten() {
            let squared = center.distance_squared(point);
            if squared < reach_squared {
                near.insert(near.partition_point(|known| known.0 <= squared), (squared, plane));
                near.truncate(NEIGHBOURS);
                reach_squared = near.get(NEIGHBOURS - 1).map_or(f32::INFINITY, |last| last.0);
            }
        }
    }
    near
}

/// At most `count` planes, each with the indices of its leaves.
pub(super) fn planes(
    leaves: &[LeafTriangle],
    count: usize,
    costs: Costs,
    is_double_sided: bool,
    crown_radius: f32,
    task: &Task,
) -> Result<Vec<(Plane, Vec<u32>)>, Cancelled> {
    let fitter = Fitter { leaves, costs, is_double_sided, crown_scale: crown_radius * crown_radius };
    let mut groups = vec![(0..leaves.len() as u32).collect()];
    for round in 0..ROUNDS {
        task.check()?;
        // Early splits are poor guesses at late ones, so the count grows between rounds.
        fitter.split_up_to(&mut groups, count >> 2usize.saturating_sub(round));
        groups = fitter.relaxed(&groups);
    }
    Ok(groups.into_iter().map(|group| (fitter.plane(&group), group)).collect())
}
