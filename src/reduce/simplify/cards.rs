//! Leaf cards. A card soon has no triangle to spare, so a crown is thinned, and the remaining cards are enlarged to
//! keep its coverage.
//!
//! After Cook, Halstead, Planck and Ryu, "Stochastic simplification of aggregate detail" (2007).

use foldhash::{HashMap, HashSet};
use glam::DVec3;
use lodscope_asset::{Alpha, Asset};
use lodscope_base::geometry::{Aabb, Bvh};

use super::simplified_mesh::SimplifiedMesh;
use super::wedge_mesh::WedgeMesh;
use crate::foliage::Sheets;

pub(crate) const MIN_CARD_FACES: usize = 2;
const MAX_CARD_FACES: usize = 32;
/// A material with fewer cards has decals or flags, not foliage, and each of those would be missed.
const MIN_CARDS: usize = 16;
/// Thinning leaves at least this many cards, since an empty crown cannot be enlarged to keep its coverage.
const FEWEST_CARDS: usize = 4;
/// The share of the growth that is spread evenly over all cards, so that no single card has to fill a whole gap.
const EVEN_GROWTH: f64 = 0.3;
/// The cards' coverage is matched to within this share, in at most `COVERAGE_TRIES` tries.
const COVERAGE_TOLERANCE: f64 = 0.01;
const COVERAGE_TRIES: usize = 8;

struct Card {
    center: DVec3,
    area: f64,
    faces: usize,
    copies: usize,
}

/// The leaf cards by component, ordered so that every prefix is spread evenly in space.
#[derive(Default)]
pub(crate) struct Cards(indexmap::IndexMap<u32, Card>);

#[derive(Default)]
struct ComponentStats {
    part: usize,
    faces: usize,
    area: f64,
    area_normal: DVec3,
    weighted_center: DVec3,
    is_open: bool,
}

impl Cards {
    pub(crate) fn find(asset: &Asset, wedge_mesh: &WedgeMesh) -> Self {
        let mut components: indexmap::IndexMap<u32, ComponentStats> = Default::default();
        for run in wedge_mesh
            .faces
            .chunk_by(|a, b| wedge_mesh.position_of(a[0]).component == wedge_mesh.position_of(b[0]).component)
        {
            let component = components.entry(wedge_mesh.position_of(run[0][0]).component).or_default();
            for &face in run {
                let triangle = wedge_mesh.triangle(face);
                component.part = wedge_mesh.part_of(face);
                component.faces += 1;
                component.area += triangle.area();
                component.area_normal += triangle.area_normal() / 2.0;
                component.weighted_center += triangle.centroid() * triangle.area();
                component.is_open |= face.iter().any(|&wedge| wedge_mesh.position_of(wedge).on_border);
            }
        }
        let total_area: f64 = components.values().map(|component| component.area).sum();
        let mut by_material: HashMap<Option<usize>, Vec<_>> = HashMap::default();
        for (&id, component) in components
            .iter()
            .filter(|(_, component)| component.is_open && component.faces <= MAX_CARD_FACES && component.area > 0.0)
        {
            by_material
                .entry(wedge_mesh.parts[component.part].primitive_of(asset).material())
                .or_default()
                .push((id, component));
        }
        let is_foliage = |material: Option<usize>, components: &[(u32, &ComponentStats)]| {
            let is_cut_out = material.is_some_and(|index| asset.scene().materials[index].alpha != Alpha::Opaque);
            let mut sheets = Sheets::default();
            for (_, flat) in components.iter().filter(|(_, stats)| stats.area_normal.length() > 0.7 * stats.area) {
                sheets.add(flat.area_normal.normalize(), flat.area);
            }
            components.len() >= MIN_CARDS && sheets.are_leaves() && (is_cut_out || sheets.area() > 0.3 * total_area)
        };
        let mut found: Vec<_> = by_material
            .into_iter()
            .filter(|(material, components)| is_foliage(*material, components))
            .flat_map(|group| group.1)
            .collect();
        found.sort_by_key(|card| card.0);
        let centers: Vec<_> = found.iter().map(|(_, component)| component.weighted_center / component.area).collect();
        let card = |index: usize| {
            let (id, component) = found[index];
            (
                id,
                Card {
                    center: centers[index],
                    area: component.area,
                    faces: component.faces,
                    copies: wedge_mesh.parts[component.part].copies,
                },
            )
        };
        Self(spread_order(&centers).into_iter().map(card).collect())
    }

    pub(crate) fn has(&self, component: u32) -> bool {
        self.0.contains_key(&component)
    }

    pub(crate) fn components(&self) -> Vec<u32> {
        self.0.keys().copied().collect()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The triangles that a descent leaves of the cards that it reduces.
    pub(crate) fn fewest_triangles(&self) -> usize {
        self.0.values().filter(|card| card.faces > MIN_CARD_FACES).map(|card| card.copies * MIN_CARD_FACES).sum()
    }

    /// Whether a component is a card that must stay as it is.
    pub(crate) fn is_whole(&self, component: u32, all_stay_whole: bool) -> bool {
        self.0.get(&component).is_some_and(|card| all_stay_whole || card.faces <= MIN_CARD_FACES)
    }

    /// Drops cards from `mesh` until `wanted` triangles are drawn, and enlarges the rest to cover as much as the cards
    /// of `whole`. The last in `order` go first. `coverage` measures a mesh of cards alone. Without it, no card is
    /// enlarged.
    pub(crate) fn thin(
        &self,
        wedge_mesh: &WedgeMesh,
        [whole, mesh]: [&SimplifiedMesh; 2],
        (wanted, order): (usize, &[u32]),
        is_kept: impl Fn(u32) -> bool,
        coverage: Option<impl Fn(&SimplifiedMesh) -> f64>,
    ) -> SimplifiedMesh {
        let component_of =
            |mesh: &SimplifiedMesh, face: &[u32; 3]| wedge_mesh.positions[mesh.point(face[0]).home as usize].component;
        let mut faces_in: HashMap<u32, usize> = HashMap::default();
        for face in mesh.faces.iter() {
            *faces_in.entry(component_of(mesh, face)).or_default() += 1;
        }
        let may_go = order.iter().filter(|component| !is_kept(**component) && faces_in.contains_key(component));
        let cards: Vec<_> = may_go.map(|component| (component, &self.0[component])).collect();
        let mut drawn = mesh.drawn(wedge_mesh);
        let mut dropped = HashSet::default();
        // The first pass drops only cards that do not take the count far under `wanted`.
        for least in [wanted * 19 / 20, 0] {
            for (component, card) in cards.iter().rev() {
                let left = drawn.saturating_sub(faces_in[*component] * card.copies);
                if drawn > wanted
                    && left >= least
                    && cards.len() > dropped.len() + FEWEST_CARDS
                    && dropped.insert(**component)
                {
                    drawn = left;
                }
            }
        }
        let thinned = mesh.with_faces(|face| !dropped.contains(&component_of(mesh, face)));
        let Some(coverage) = coverage.filter(|_| !cards.is_empty()) else { return thinned };
        let crown = |mesh: &SimplifiedMesh| mesh.with_faces(|face| self.has(component_of(mesh, face)));
        let wanted_coverage = coverage(&crown(whole));
        let survivors = crown(&thinned);
        let ungrown = coverage(&survivors);
        // Growing moves every leaf off the source, so it is not done for a loss that nobody would see.
        if ungrown >= wanted_coverage * (1.0 - 3.0 * COVERAGE_TOLERANCE) {
            return thinned;
        }
        let shares = self.shares_of_growth(
            wedge_mesh,
            &survivors,
            &mesh.with_faces(|face| dropped.contains(&component_of(mesh, face))),
        );
        let grown = |mut mesh: SimplifiedMesh, scale: f64| {
            for point in &mut mesh.points {
                let component = wedge_mesh.positions[point.home as usize].component;
                if let Some(card) = self.0.get(&component).filter(|_| !is_kept(component)) {
                    let scale = (1.0 + (scale * scale - 1.0) * shares[&component]).sqrt();
                    point.position = card.center.lerp(point.position.as_dvec3(), scale).as_vec3();
                }
            }
            mesh
        };
        // Keeping the total area would be right if no card hid another. In a dense crown less is needed.
        let most = 1.5 * (self.0.len() as f64 / (cards.len() - dropped.len()) as f64).sqrt();
        let share_at = |scale: f64| coverage(&grown(survivors.clone(), scale)) / wanted_coverage;
        grown(thinned, scale_for_coverage(ungrown / wanted_coverage, most, share_at))
    }

    /// For each surviving card, its gain in area relative to the mean. It makes up for the dropped cards nearest to it.
    fn shares_of_growth(
        &self,
        wedge_mesh: &WedgeMesh,
        survivors: &SimplifiedMesh,
        gone: &SimplifiedMesh,
    ) -> HashMap<u32, f64> {
        let component_of = |face: [u32; 3]| wedge_mesh.positions[survivors.point(face[0]).home as usize].component;
        let mut inherited: indexmap::IndexMap<_, _> =
            survivors.faces.iter().map(|&face| (component_of(face), 0.0)).collect();
        let nearby = Bvh::new(survivors.surface());
        let mut hint = 0;
        for triangle in gone.surface().triangles() {
            for corner in triangle.0 {
                hint = nearby.nearest(corner, hint).face;
                inherited[&component_of(survivors.faces[hint as usize])] += triangle.area();
            }
        }
        let mean =
            inherited.values().sum::<f64>() / inherited.keys().map(|component| self.0[component].area).sum::<f64>();
        let share = |(component, area): (u32, f64)| {
            let relative_gain = if mean > 0.0 { area / self.0[&component].area / mean } else { 1.0 };
            (component, EVEN_GROWTH + (1.0 - EVEN_GROWTH) * relative_gain)
        };
        inherited.into_iter().map(share).collect()
    }
}

/// The scale, from 1 to `most`, at which cards have their wanted coverage. `share_at` gives the share of it that they
/// have at a scale, and `ungrown` is that share at 1. Coverage is close to a power of the scale, which each try fits.
fn scale_for_coverage(ungrown: f64, most: f64, share_at: impl Fn(f64) -> f64) -> f64 {
    let (mut scale, mut share, mut power) = (1.0, ungrown.max(1e-6), 1.0);
    for _ in 0..COVERAGE_TRIES {
        let next = (scale * share.powf(-1.0 / power)).clamp(1.0, most);
        if (share - 1.0).abs() < COVERAGE_TOLERANCE || next == scale {
            break;
        }
        let found = share_at(next).max(1e-6);
        // Cards that never overlap have a power of 2. In a dense crown only the rim gains.
        power = ((found / share).ln() / (next / scale).ln()).clamp(0.2, 2.0);
        (scale, share) = (next, found);
    }
    scale
}

/// An order in which every prefix is spread evenly: one point from each cell of ever finer grids.
fn spread_order(points: &[DVec3]) -> Vec<usize> {
    let bounds = Aabb::around(points.iter().copied());
    let mut order = Vec::new();
    let mut is_taken = vec![false; points.len()];
    for step in 0..40 {
        let size = bounds.diagonal().max(1e-9) * 0.7f64.powi(step);
        let place = |index: usize| (points[index] - bounds.min) / size;
        let occupied: HashSet<_> = order.iter().map(|&index| place(index).as_i64vec3()).collect();
        let mut cells: HashMap<_, usize> = HashMap::default();
        let off_center = |index: usize| (place(index).fract() - 0.5).length();
        for index in
            (0..points.len()).filter(|&index| !is_taken[index] && !occupied.contains(&place(index).as_i64vec3()))
        {
            let best = cells.entry(place(index).as_i64vec3()).or_insert(index);
            *best = if off_center(index) < off_center(*best) { index } else { *best };
        }
        let mut picked: Vec<_> = cells.into_values().collect();
        picked.sort_by(|&a, &b| {
            lodscope_base::random::random(a as u64).total_cmp(&lodscope_base::random::random(b as u64))
        });
        for &index in picked.iter() {
            is_taken[index] = true;
        }
        order.extend(picked);
    }
    order.extend((0..points.len()).filter(|&index| !is_taken[index]));
    order
}
