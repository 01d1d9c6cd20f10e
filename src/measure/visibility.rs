//! Which faces can be seen from outside an asset, and how well.
//!
//! Rays leave each face as light would, and the share that escapes is its visibility (Zhang and Turk,
//! "Visibility-guided simplification", 2002). Pictures would be quicker, but small faces fall between their pixels.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::sync::LazyLock;

use foldhash::HashMap;
use glam::{DVec3, Vec3};
use lodscope_asset::{Asset, Pose};
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::geometry::{Bvh, Ray, Surface};
use rayon::prelude::*;

use super::raster::directions;
use super::statistics::even_weights;

/// A face counts as unseen once this many rays are blocked, plus its share by area of [`RAYS_BY_AREA`].
const RAYS_BY_FACE: usize = 24;
const RAYS_BY_AREA: usize = 300_000;
const MAX_RAYS: usize = 8192;
/// Rays start this share of the diagonal above their face. Two layers closer than that both show, as they do on a GPU.
const LIFT: f64 = 2e-5;
/// The width of the fringe, as a share of the diagonal: about as far as a level moves what hides it.
const FRINGE: f64 = 0.01;
/// How many times the rays that escaped are passed on to neighbouring faces.
const GUIDED_ROUNDS: usize = 12;
/// The visibility given to a face that was found only by a guided ray, and to one found only in a pose.
const FAINT: f32 = 0.02;
const SEEN_IN_A_POSE: f32 = 0.3;
/// The visibility given to a face that shows only once the game has moved another node.
const SEEN_WHEN_MOVED: f32 = 0.02;

/// Ray directions over the sphere. The count is prime, so that any stride visits them all.
static DIRECTIONS: LazyLock<Vec<Vec3>> =
    LazyLock::new(|| directions(1021).map(|direction| direction.as_vec3()).collect());

/// How visible a face is. The variants are ordered from the least exposed to the most.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Exposure {
    Hidden,
    /// The face would show if its back were drawn, or if another node of its group were moved after all.
    Covered,
    /// Unseen, but so near a seen face that a level may uncover it.
    Fringe,
    /// Seen, with the share of the face's rays that escape.
    Seen(f32),
}

impl Exposure {
    pub fn is_seen(self) -> bool {
        matches!(self, Self::Seen(_))
    }
}

/// The nodes that game code may move or hide by themselves. The rest stay together, as one rigid group.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Movable {
    All,
    Only(BTreeSet<usize>),
}

impl Movable {
    pub const NONE: Self = Self::Only(BTreeSet::new());

    /// A node's rigid group, which is equal for nodes that stay together.
    pub fn group_of(&self, node: usize) -> Option<usize> {
        match self {
            Self::Only(nodes) if !nodes.contains(&node) => None,
            _ => Some(node),
        }
    }
}

/// What counts as hiding a face.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Occluders {
    /// Every face counts as seen.
    None,
    /// A face is hidden by the opaque faces that stay together with it, except those of the `removable` nodes.
    Opaque { removable: BTreeSet<usize>, movable: Movable },
}

/// By default, nothing is ever moved or removed.
impl Default for Occluders {
    fn default() -> Self {
        Self::Opaque { removable: BTreeSet::new(), movable: Movable::NONE }
    }
}

impl Occluders {
    /// The same occluders for an asset with other node numbers. `twins` maps each of its nodes to the matching node
    /// here.
    pub fn renumbered(&self, twins: &[Option<usize>]) -> Self {
        let Self::Opaque { removable, movable } = self else { return Self::None };
        let renumber = |nodes: &BTreeSet<usize>| {
            (0..twins.len()).filter(|&node| twins[node].is_some_and(|twin| nodes.contains(&twin))).collect()
        };
        let movable = if let Movable::Only(nodes) = movable { Movable::Only(renumber(nodes)) } else { Movable::All };
        Self::Opaque { removable: renumber(removable), movable }
    }
}

/// The exposure of each face of [`Asset::surface`].
pub struct Visibility(Vec<Exposure>);

impl Visibility {
    /// `bvh` is of the rest pose. A face counts as unseen only if it is unseen in all `poses` too.
    pub fn new(
        asset: &Asset,
        bvh: &Bvh,
        poses: impl Iterator<Item = Pose>,
        occluders: &Occluders,
        task: &Task,
    ) -> Result<Self, Cancelled> {
        let count = bvh.surface().faces.len();
        let Some(occlusion) = Occlusion::new(asset, bvh, occluders) else {
            return Ok(Self(vec![Exposure::Seen(1.0); count]));
        };
        let caster = occlusion.caster(bvh);
        let mut exposures = vec![Exposure::Hidden; count];
        let mut escapes = vec![Vec3::ZERO; count];
        // In spatial order, a face's rays find the BVH nodes that the previous face's left in the CPU cache.
        let order = bvh.faces_by_place();
        for (&face, (share, escape)) in order.iter().zip(for_each(order, task, |face| caster.share(face))?) {
            exposures[face as usize] = if share > 0.0 { Exposure::Seen(share) } else { Exposure::Hidden };
            escapes[face as usize] = escape;
        }
        let mut unseen: Vec<_> = (0..count as u32).filter(|&face| !exposures[face as usize].is_seen()).collect();
        if unseen.is_empty() {
            return Ok(Self(exposures));
        }
        let corners = shared_corners(bvh.surface(), &unseen);
        follow_escapes(&caster, &corners, &mut unseen, &mut exposures, &escapes, task)?;
        for pose in poses {
            if unseen.is_empty() {
                break;
            }
            let posed = bvh.reposed(asset.surface(&pose));
            // Cast few rays, as there are many poses.
            let is_seen = for_each(&unseen, task, |face| occlusion.caster(&posed).is_seen(face, 0.125))?;
            expose(&mut unseen, &is_seen, Exposure::Seen(SEEN_IN_A_POSE), &mut exposures);
        }
        if occlusion.traits.iter().any(|face| face.group != occlusion.traits[0].group) {
            let caster = Caster { is_taken_apart: true, ..caster };
            let mut escapes = vec![Vec3::ZERO; count];
            let found = for_each(&unseen, task, |face| caster.share(face).1)?;
            unseen.iter().zip(&found).for_each(|(&face, &escape)| escapes[face as usize] = escape);
            let is_seen: Vec<_> = found.iter().map(|&escape| escape != Vec3::ZERO).collect();
            expose(&mut unseen, &is_seen, Exposure::Seen(SEEN_WHEN_MOVED), &mut exposures);
            follow_escapes(&caster, &corners, &mut unseen, &mut exposures, &escapes, task)?;
        }
        let is_covered = for_each(&unseen, task, |face| caster.escapes_own_node(face))?;
        expose(&mut unseen, &is_covered, Exposure::Covered, &mut exposures);
        for grown in [Exposure::Covered, Exposure::Fringe] {
            grow(bvh, &corners, grown, &mut exposures);
        }
        Ok(Self(exposures))
    }

    pub fn faces(&self) -> &[Exposure] {
        &self.0
    }

    pub fn is_all_seen(&self) -> bool {
        self.0.iter().all(|exposure| exposure.is_seen())
    }
}

/// How each of an asset's faces blocks rays, in any pose.
pub struct Occlusion {
    traits: Vec<FaceTraits>,
    rays_per_area: f64,
}

impl Occlusion {
    /// None if nothing is opaque. `bvh` is of the rest pose.
    pub fn new(asset: &Asset, bvh: &Bvh, occluders: &Occluders) -> Option<Self> {
        let Occluders::Opaque { removable, movable } = occluders else { return None };
        let traits = face_traits(asset, removable, movable);
        let rays_per_area = RAYS_BY_AREA.min(100 * traits.len()) as f64 / bvh.surface().area().max(f64::MIN_POSITIVE);
        traits.iter().any(|face| face.is_opaque).then_some(Self { traits, rays_per_area })
    }

    fn caster<'a>(&'a self, bvh: &'a Bvh) -> Caster<'a> {
        Caster { bvh, traits: &self.traits, rays_per_area: self.rays_per_area, is_taken_apart: false }
    }

    /// Splits `faces` into those that are seen in the pose of `bvh`, and those that are not.
    pub fn partition(&self, bvh: &Bvh, faces: &[u32], task: &Task) -> Result<[Vec<u32>; 2], Cancelled> {
        let caster = Caster { is_taken_apart: true, ..self.caster(bvh) };
        let are_seen = for_each(faces, task, |face| caster.is_seen(face, 2.0))?;
        Ok([true, false]
            .map(|wanted| faces.iter().zip(&are_seen).filter(|pair| *pair.1 == wanted).map(|pair| *pair.0).collect()))
    }
}

fn for_each<T: Send>(faces: &[u32], task: &Task, work: impl Fn(u32) -> T + Sync) -> Result<Vec<T>, Cancelled> {
    let chunk = |faces: &[u32]| task.check().map(|()| faces.iter().map(|&face| work(face)).collect::<Vec<_>>());
    Ok(faces.par_chunks(64).map(chunk).collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
}

/// Gives `exposure` to the unseen faces that were found, and takes them off the list.
fn expose(unseen: &mut Vec<u32>, is_found: &[bool], exposure: Exposure, exposures: &mut [Exposure]) {
    for (&face, _) in unseen.iter().zip(is_found).filter(|(_, is_found)| **is_found) {
        exposures[face as usize] = exposure;
    }
    unseen.retain(|&face| exposures[face as usize] == Exposure::Hidden);
}

#[derive(Clone, Copy)]
struct FaceTraits {
    node: u32,
    /// See [`Movable::group_of`].
    group: Option<u32>,
    is_opaque: bool,
    is_double_sided: bool,
}

fn face_traits(asset: &Asset, removable: &BTreeSet<usize>, movable: &Movable) -> Vec<FaceTraits> {
    let nodes = &asset.scene().nodes;
    let hideable: Vec<_> = (0..nodes.len()).filter(|&node| nodes[node].visible.is_some()).collect();
    let may_vanish = asset.subtree_mask(&hideable);
    let mut traits = Vec::new();
    for (placement, primitive) in asset.placed_primitives() {
        let materials = || primitive.all_materials().filter_map(|index| asset.resolved_materials().get(index));
        let shared = FaceTraits {
            node: placement.node as u32,
            group: movable.group_of(placement.node).map(|node| node as u32),
            is_opaque: materials().all(|material| material.is_opaque())
                && !may_vanish[placement.node]
                && !removable.contains(&placement.node),
            is_double_sided: materials().any(|material| material.double_sided),
        };
        traits.extend(std::iter::repeat_n(shared, primitive.faces().len()));
    }
    traits
}

#[derive(Clone, Copy)]
struct Caster<'a> {
    bvh: &'a Bvh,
    traits: &'a [FaceTraits],
    rays_per_area: f64,
    /// Whether the groups count as moved apart, so that only faces of its own group can hide a face.
    is_taken_apart: bool,
}

impl Caster<'_> {
    fn rays_by_area(&self, face: u32) -> usize {
        ((self.bvh.triangle(face).area() * self.rays_per_area) as usize).min(MAX_RAYS)
    }

    fn ray(&self, point: DVec3, normal: Vec3, direction: Vec3) -> Ray {
        Ray { origin: point + normal.as_dvec3() * (LIFT * self.bvh.diagonal()), direction }
    }

    /// Endless rays, spread over a face with cosine-weighted directions. With `both_sides`, every other ray leaves the
    /// back.
    fn rays(&self, face: u32, both_sides: bool) -> impl Iterator<Item = Ray> {
        let triangle = self.bvh.triangle(face);
        let front = triangle.normal().as_vec3();
        (0..).map(move |index| {
            let normal = if both_sides && index % 2 == 1 { -front } else { front };
            let scatter = DIRECTIONS[(face as usize * 211 + index * 389) % DIRECTIONS.len()];
            let point = triangle.at(even_weights(face as usize + index));
            self.ray(point, normal, (normal * 1.01 + scatter).normalize_or(Vec3::Y))
        })
    }

    /// Whether a ray from `face` gets out. The viewer is at the ray's far end, so a one-sided face that the ray meets
    /// from the front is culled, and does not block.
    fn escapes(&self, face: u32, ray: Ray, may_block: impl Fn(FaceTraits) -> bool) -> bool {
        !self.bvh.is_blocked(ray, face, |hit| {
            let blocker = self.traits[hit.face as usize];
            let is_there = !self.is_taken_apart || blocker.group == self.traits[face as usize].group;
            blocker.is_opaque && (blocker.is_double_sided || hit.facing > 0.0) && is_there && may_block(blocker)
        })
    }

    /// The share of a face's rays that escape, and the direction of one that does.
    fn share(&self, face: u32) -> (f32, Vec3) {
        // Keep a face with no area: it may have area in another pose, or stitch two faces together.
        if self.bvh.triangle(face).normal() == DVec3::ZERO {
            return (FAINT, Vec3::ZERO);
        }
        let both_sides = self.traits[face as usize].is_double_sided;
        let by_area = self.rays_by_area(face);
        let enough = (1 + by_area / 8).min(48);
        let mut cast = 0;
        let mut escaped = 0;
        let mut escape = Vec3::ZERO;
        for ray in self.rays(face, both_sides).take(RAYS_BY_FACE + by_area) {
            cast += 1;
            if self.escapes(face, ray, |_| true) {
                escaped += 1;
                escape = ray.direction;
            }
            if escaped == enough {
                break;
            }
        }
        ((escaped as f32 / cast as f32 * if both_sides { 2.0 } else { 1.0 }).min(1.0), escape)
    }

    /// Tries a direction that escaped from a neighbouring face, starting at the shared corner and along its two edges.
    fn follow(&self, face: u32, corner: usize, direction: Vec3) -> Option<Vec3> {
        let triangle = self.bvh.triangle(face);
        let front = triangle.normal().as_vec3();
        let is_behind = self.traits[face as usize].is_double_sided && front.dot(direction) < 0.0;
        let normal = if is_behind { -front } else { front };
        let [start, next, previous] = [0, 1, 2].map(|step| triangle.0[(corner + step) % 3]);
        let starts = [start, start.lerp(next, 0.3), start.lerp(previous, 0.3)];
        let ray = |index: usize| {
            let scatter = DIRECTIONS[(face as usize * 211 + index * 389) % DIRECTIONS.len()];
            let turned = direction + (scatter + normal) * (0.15 * (index / 3) as f32);
            self.ray(starts[index % 3].lerp(triangle.centroid(), 0.02), normal, turned.normalize_or(normal))
        };
        let mut rays = (0..6).map(ray).filter(|ray| ray.direction.dot(normal) > 0.02);
        rays.find(|&ray| self.escapes(face, ray, |_| true)).map(|ray| ray.direction)
    }

    /// Whether any ray escapes from a face. `effort` multiplies the usual number of rays.
    fn is_seen(&self, face: u32, effort: f32) -> bool {
        let rays = self.rays(face, self.traits[face as usize].is_double_sided);
        rays.take(((RAYS_BY_FACE + self.rays_by_area(face)) as f32 * effort) as usize)
            .any(|ray| self.escapes(face, ray, |_| true))
    }

    fn escapes_own_node(&self, face: u32) -> bool {
        let node = self.traits[face as usize].node;
        let rays = self.rays(face, true);
        rays.take((RAYS_BY_FACE + self.rays_by_area(face)) / 3)
            .any(|ray| self.escapes(face, ray, |other| other.node == node))
    }
}

/// The corners of unseen faces, welded by position.
struct SharedCorners {
    /// For each point of the surface, the shared corner that it lies at, if any.
    of_point: Vec<Option<u32>>,
    positions: Vec<DVec3>,
}

impl SharedCorners {
    fn of_face(&self, surface: &Surface, face: u32) -> impl Iterator<Item = usize> {
        surface.faces[face as usize].into_iter().filter_map(|point| Some(self.of_point[point as usize]? as usize))
    }
}

fn shared_corners(surface: &Surface, unseen: &[u32]) -> SharedCorners {
    let key = |point: DVec3| (point + 0.0).to_array().map(f64::to_bits);
    let mut positions = Vec::new();
    let mut known = HashMap::default();
    for point in unseen.iter().flat_map(|&face| surface.triangle(face as usize).0) {
        known.entry(key(point)).or_insert_with(|| {
            positions.push(point);
            positions.len() as u32 - 1
        });
    }
    SharedCorners {
        of_point: surface.points.par_iter().map(|&point| known.get(&key(point)).copied()).collect(),
        positions,
    }
}

/// Retries escaped directions on unseen neighbours: a gap that few rays find is likely to show those too.
fn follow_escapes(
    caster: &Caster,
    corners: &SharedCorners,
    unseen: &mut Vec<u32>,
    exposures: &mut [Exposure],
    escapes: &[Vec3],
    task: &Task,
) -> Result<(), Cancelled> {
    let surface = caster.bvh.surface();
    let mut found: Vec<_> = (0..).zip(escapes.iter().copied()).filter(|(_, escape)| *escape != Vec3::ZERO).collect();
    for _ in 0..GUIDED_ROUNDS {
        let mut leads = vec![None; corners.positions.len()];
        for &(face, escape) in &found {
            for corner in corners.of_face(surface, face) {
                leads[corner] = Some(escape);
            }
        }
        let follow = |face: u32| {
            corners
                .of_face(surface, face)
                .zip(0..)
                .find_map(|(shared, corner)| caster.follow(face, corner, leads[shared]?))
        };
        let followed = for_each(unseen, task, follow)?;
        found = unseen.iter().zip(&followed).filter_map(|(&face, &escape)| Some((face, escape?))).collect();
        expose(unseen, &Vec::from_iter(followed.iter().map(Option::is_some)), Exposure::Seen(FAINT), exposures);
        if found.is_empty() {
            break;
        }
    }
    Ok(())
}

/// Raises to `grown` the faces that lie within [`FRINGE`], along the surface, of one that is at least that exposed.
fn grow(bvh: &Bvh, corners: &SharedCorners, grown: Exposure, exposures: &mut [Exposure]) {
    let surface = bvh.surface();
    let reach = FRINGE * bvh.diagonal();
    let mut depths = vec![f64::INFINITY; corners.positions.len()];
    let mut faces_at = vec![Vec::new(); depths.len()];
    for (face, &exposure) in (0..).zip(&*exposures) {
        for corner in corners.of_face(surface, face) {
            if exposure >= grown {
                depths[corner] = 0.0;
            } else {
                faces_at[corner].push(face);
            }
        }
    }
    // Dijkstra's search. The bits of a positive float sort as it does.
    let mut queue: BinaryHeap<_> =
        (0..depths.len()).filter(|&corner| depths[corner] == 0.0).map(|corner| Reverse((0, corner))).collect();
    while let Some(Reverse((_, corner))) = queue.pop() {
        let from = corners.positions[corner];
        for face in std::mem::take(&mut faces_at[corner]) {
            if depths[corner] + from.distance(bvh.triangle(face).centroid()) <= reach {
                exposures[face as usize] = grown;
            }
            for other in corners.of_face(surface, face) {
                let depth = depths[corner] + from.distance(corners.positions[other]);
                if depth < depths[other].min(reach) {
                    depths[other] = depth;
                    queue.push(Reverse((depth.to_bits(), other)));
                }
            }
        }
    }
}
