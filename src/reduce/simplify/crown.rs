//! The order in which a crown gives up its leaf cards: the one that would be missed least goes first.
//!
//! Rays from all round record the layers of leaves that they pass through, so the picture without a card is found by
//! blending those layers again. A card that other cards hide or stand behind is cheap to drop, until they are gone.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use glam::{DVec3, Vec3, Vec4};
use lodscope_asset::Alpha;
use lodscope_asset::draw_mesh::MaterialSet;
use lodscope_base::geometry::{Aabb, Ray, RayHit};
use lodscope_base::random::random;
use lodscope_measure::raster::directions;
use rayon::prelude::*;

use super::PreparedMesh;
use super::contrast::Materials;
use super::wedge_mesh::SurfacePoint;

const RAYS_PER_CARD: usize = 20;
const RAYS: std::ops::RangeInclusive<usize> = 40_000..=200_000;
/// The most layers that one ray records. By the time that this many cards are gone, the rest have been enlarged.
const MOST_LAYERS: usize = 16;
/// The assumed contrast between a gap in the crown and the leaves, since the backdrop is unknown.
const GAP_CONTRAST: f32 = 0.5;

#[derive(Clone, Copy)]
struct Layer {
    /// None for a face that is not on a card.
    card: Option<u32>,
    /// The lit colour, with the opacity in W.
    color: Vec4,
    /// How many times the face is drawn. Rays meet only one of its instances.
    copies: f32,
}

/// Blends the layers from front to back. The result's W is the coverage.
fn blended(layers: &[Layer], is_there: impl Fn(u32) -> bool) -> Vec4 {
    let mut through = 1.0;
    let mut sum = Vec4::ZERO;
    for Layer { color, .. } in layers.iter().filter(|layer| layer.card.is_none_or(&is_there)) {
        sum += color.with_w(1.0) * (through * color.w);
        through *= 1.0 - color.w;
        if through == 0.0 {
            break;
        }
    }
    sum
}

/// The layers that a ray passes through, in the order in which an engine composites them.
fn layers(
    (prepared, textures, materials): (&PreparedMesh, &MaterialSet, &Materials),
    card_of: &HashMap<u32, u32>,
    ray: Ray,
) -> Vec<Layer> {
    let wedge_mesh = &prepared.wedge_mesh;
    let lamp = (Vec3::Y - ray.direction).normalize_or(Vec3::Y);
    let mut found = Vec::new();
    for RayHit { face, distance, facing } in wedge_mesh.bvh().hits(ray, 0, f64::INFINITY) {
        let wedges = wedge_mesh.faces[face as usize];
        let part = &wedge_mesh.parts[wedge_mesh.part_of(wedges)];
        let material = textures.material(part.primitive_of(&prepared.source).material());
        let weights = wedge_mesh.triangle(wedges).closest_weights(ray.at(distance)).as_vec3();
        let at = SurfacePoint { face, weights };
        let color = materials.color(at);
        let opacity = if let Alpha::Mask { cutoff } = material.alpha { f32::from(color.w >= cutoff) } else { color.w };
        if opacity < 0.02 || (facing > 0.0 && !material.double_sided) {
            continue;
        }
        let normal = prepared.shading.normal_at(&prepared.mesh, at);
        let normal = normal.normalize_or(wedge_mesh.triangle(wedges).normal().as_vec3()) * -facing.signum();
        let light = (0.3 + 0.7 * normal.dot(lamp).max(0.0)).sqrt();
        let card = card_of.get(&wedge_mesh.position_of(wedges[0]).component).copied();
        // Engines draw blended faces in index order, over everything opaque.
        let order = Reverse(material.is_blended().then_some(face));
        found.push((order, Layer { card, color: (color * light).with_w(opacity), copies: part.copies as f32 }));
        if found.len() == MOST_LAYERS || (card.is_none() && !material.is_blended()) {
            break;
        }
    }
    found.sort_by_key(|entry| entry.0);
    found.into_iter().map(|entry| entry.1).collect()
}

/// What is seen of a crown from all round.
pub(super) struct Crown {
    /// The cards' components, with the last to go first.
    pub cards: Vec<u32>,
    /// The share of the whole asset's picture that is of other faces, such as the trunk's.
    pub share_of_others: f32,
}

impl Crown {
    pub(super) fn new(prepared: &PreparedMesh, textures: &MaterialSet) -> Self {
        let cards = prepared.cards.components();
        let card_of: HashMap<_, _> = cards.iter().copied().zip(0..).collect();
        let materials = Materials::new(prepared, textures);
        let bvh = prepared.wedge_mesh.bvh();
        let rays_through = |bounds: Aabb, count: usize| -> Vec<_> {
            let cast = |(index, direction): (usize, DVec3)| {
                let inside = DVec3::from_array([0, 1, 2].map(|axis| random(3 * index as u64 + axis)));
                let origin = bounds.min + bounds.size() * inside - direction * bvh.diagonal();
                layers((prepared, textures, &materials), &card_of, Ray { origin, direction: direction.as_vec3() })
            };
            directions(count).enumerate().map(cast).filter(|layers| !layers.is_empty()).collect()
        };
        let leaves = prepared.wedge_mesh.positions.iter().filter(|position| card_of.contains_key(&position.component));
        let count = (cards.len() * RAYS_PER_CARD).clamp(*RAYS.start(), *RAYS.end());
        let rays = rays_through(Aabb::around(leaves.map(|leaf| leaf.position.as_dvec3())), count);
        let order = by_importance(&rays, cards.len()).into_iter();
        // Cards are painted green and the rest red, as brightly as they have copies. The blend says how much of each
        // shows.
        let painted = |layer: Layer| {
            let paint = if layer.card.is_some() { Vec3::Y } else { Vec3::X };
            Layer { color: (paint * layer.copies).extend(layer.color.w), ..layer }
        };
        let shown = |layers: Vec<Layer>| blended(&Vec::from_iter(layers.into_iter().map(painted)), |_| true);
        let whole: Vec4 = rays_through(bvh.aabb(), RAYS.start() / 4).into_iter().map(shown).sum();
        Self {
            cards: order.map(|card| cards[card as usize]).collect(),
            share_of_others: whole.x / (whole.x + whole.y).max(1e-9),
        }
    }
}

/// The cards from the most to the least missed. Of two that would be missed equally, the later is dropped first.
fn by_importance(rays: &[Vec<Layer>], card_count: usize) -> Vec<u32> {
    let mut rays_of = vec![Vec::new(); card_count];
    for (ray, layers) in rays.iter().enumerate() {
        for card in layers.iter().filter_map(|layer| layer.card) {
            if rays_of[card as usize].last() != Some(&ray) {
                rays_of[card as usize].push(ray);
            }
        }
    }
    let wholes: Vec<_> = rays.iter().map(|layers| blended(layers, |_| true)).collect();
    let mean = wholes.iter().sum::<Vec4>();
    let mean = mean.truncate() / mean.w.max(1e-9);
    let loss = |card: u32, is_there: &[bool]| {
        let rise = |&ray: &usize| {
            let miss = |shown: Vec4| {
                let off = shown - wholes[ray];
                (off.truncate() - mean * off.w).extend(off.w * GAP_CONTRAST).length()
            };
            let with = blended(&rays[ray], |other| is_there[other as usize]);
            let without = blended(&rays[ray], |other| other != card && is_there[other as usize]);
            if with == without { 0.0 } else { miss(without) - miss(with) }
        };
        // A float that is not negative sorts as its bits do.
        rays_of[card as usize].iter().map(rise).sum::<f32>().max(0.0).to_bits()
    };
    // A card's loss seldom falls as other cards go, so only the smallest needs to be computed again.
    let mut is_there = vec![true; card_count];
    let mut queue: BinaryHeap<_> = (0..card_count as u32).map(|card| (Reverse(0), card)).collect();
    let mut order = Vec::new();
    while let Some((Reverse(known), card)) = queue.pop() {
        let now = loss(card, &is_there);
        if now > known {
            queue.push((Reverse(now), card));
        } else {
            is_there[card as usize] = false;
            order.push(card);
        }
    }
    order.reverse();
    order
}
