//! Which objects make up each group. It follows from the scene and the manifests alone, so any run finds the same.
//!
//! Cells lie on a grid that is fixed to the world, and each has four below it. So an object that moves changes only
//! the groups above its old place and its new one.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DAffine3, DVec3, I64Vec2, Vec3Swizzles};
use lodscope_bake::settings::SelectionSettings;
use lodscope_base::files;
use lodscope_base::geometry::{Aabb, Sphere, largest_scale};

use super::grouping::Grouping;
use super::prop::{Prop, PropChain};

/// With no cell size set, the typical object's cell holds at least so many.
const OBJECTS_IN_CELL: usize = 64;
/// A smaller group is left to the one above it.
const FEWEST_OBJECTS: usize = 8;
/// So is one that has over this share of that one's objects.
const MOST_OF_PARENT: f64 = 0.8;
/// A group is made to take over where its typical object is so large on screen, and itself is within the other sizes. Its
/// textures go with the square of its size, so that is at most half a screen's height.
const OBJECT_PX: f64 = 80.0;
const GROUP_PX: [f64; 2] = [128.0, 512.0];
/// The coarser proxies of the largest group, each for so many times the distance, down to about a size. Nor is
/// there one where its objects would be under a pixel from their middle to their edge, since it could only leave them out.
const FAR_STEPS: i32 = 3;
const FAR_STEP: f64 = 2.0;
const SMALLEST_PX: f64 = 64.0;
const SMALLEST_OBJECT_PX: f64 = 2.0;
/// Its objects are painted and measured at levels that have under this share of its error.
pub(super) const FINE_SHARE: f64 = 0.35;
/// Where those would come to more than a few triangles for each of its pixels, the share is raised by these steps until they do not.
const AMPLE_TRIANGLES: usize = 500_000;
const LOOSENINGS: [f64; 5] = [1.0, 1.4, 2.0, 2.8, 4.0];
/// If no step does that, this many will do. There is no group where they would come to more.
const MOST_TRIANGLES: usize = 2_000_000;
const MOST_HEIGHT: i32 = 40;
const DEEPEST_SPLIT: i32 = -6;
/// It changes when a proxy would come out differently.
const METHOD: &str = "hlod 4";

pub struct Placed {
    /// An index into the props.
    pub prop: usize,
    pub name: Option<String>,
    /// The game's own data, for the export.
    pub extras: Option<Box<serde_json::Value>>,
    pub world_from_object: DAffine3,
    /// The smallest that it is in.
    pub group: Option<usize>,
}

impl Placed {
    /// As a person would look for it.
    pub(super) fn label(&self, props: &[Arc<Prop>], object: usize) -> String {
        self.name.clone().unwrap_or_else(|| format!("{} #{object}", props[self.prop].name()))
    }

    /// Metres for each of the asset's units, along its most stretched axis.
    pub(super) fn scale(&self, chain: &PropChain) -> f64 {
        largest_scale((self.world_from_object * chain.object_from_look()).matrix3)
    }

    pub(super) fn bounds(&self, chain: &PropChain) -> Sphere {
        let center = (self.world_from_object * chain.object_from_look()).translation;
        Sphere { center, radius: chain.bounds.radius * self.scale(chain) }
    }
}

#[derive(Debug, Clone)]
pub struct Group {
    pub name: String,
    /// It comes before this one.
    pub parent: Option<usize>,
    pub is_hand_made: bool,
    /// It is neither that nor a coarser proxy of another group.
    pub is_cell: bool,
    pub has_groups_below: bool,
    /// With those of the groups below it, in order.
    pub objects: Vec<usize>,
    /// The large flat objects that it stands on.
    pub ground: Vec<usize>,
    pub bounds: Sphere,
    /// What its proxy is made to have.
    pub wanted_error: f64,
    /// The most that the levels which it is painted from may have.
    pub fine_error: f64,
    /// A hash of all that its proxy is made from.
    pub key: String,
}

/// What goes into a cell whole: an object, or a group that is made by hand.
struct Item<'a> {
    objects: Vec<usize>,
    name: Option<&'a str>,
    bounds: Sphere,
}

struct Planner<'a> {
    objects: &'a [Placed],
    props: &'a [Arc<Prop>],
    grouping: &'a Grouping,
    cell_size: f64,
    /// Those that could be ground, with their bounds.
    flat_objects: Vec<(usize, Sphere)>,
    groups: Vec<Group>,
}

pub(super) struct Plan {
    pub groups: Vec<Group>,
    pub cell_size: f64,
    pub warnings: Vec<String>,
}

fn around(spheres: impl Iterator<Item = Sphere> + Clone) -> Sphere {
    let center =
        Aabb::around(spheres.clone().flat_map(|own| [own.center - own.radius, own.center + own.radius])).center();
    Sphere { center, radius: spheres.map(|own| own.center.distance(center) + own.radius).fold(0.0, f64::max) }
}

/// Every other height is shifted, so that cells on the two sides of any line come together at last.
fn cell_at(point: DVec3, cell_size: f64, height: i32) -> I64Vec2 {
    let shift: f64 = (1..height).step_by(2).map(|below| 2f64.powi(below)).sum();
    ((point.xz() / cell_size + shift) / 2f64.powi(height)).floor().as_i64vec2()
}

/// A power of two, so that a small change to the scene seldom changes it.
fn usual_cell_size(items: &[Item]) -> f64 {
    let is_full = |&power: &i32| {
        let mut counts = foldhash::HashMap::<_, usize>::default();
        for item in items {
            *counts.entry(cell_at(item.bounds.center, 2f64.powi(power), 0)).or_default() += 1;
        }
        2 * counts.values().filter(|&&count| count >= OBJECTS_IN_CELL).sum::<usize>() >= items.len()
    };
    let whole = (2.0 * around(items.iter().map(|item| item.bounds)).radius).log2().ceil().clamp(-6.0, 19.0) as i32;
    2f64.powi((-6..whole).rev().take_while(is_full).last().unwrap_or(whole))
}

impl Plan {
    pub(super) fn new(objects: &[Placed], props: &[Arc<Prop>], grouping: &Grouping) -> Self {
        let mut unused: std::collections::BTreeSet<_> =
            grouping.apart.iter().chain(grouping.groups.values().flatten()).collect();
        let mut hand_made = BTreeMap::<&str, Vec<(usize, Sphere)>>::new();
        let mut items = Vec::new();
        let mut flat_objects = Vec::new();
        let has_names = !unused.is_empty();
        for (object, placed) in objects.iter().enumerate() {
            let prop = &props[placed.prop];
            let names = if has_names {
                vec![placed.label(props, object), prop.name(), prop.reference.clone()]
            } else {
                Vec::new()
            };
            unused.retain(|name| !names.contains(name));
            let Some(chain) = prop.chain.as_ref().filter(|chain| !chain.can_move()) else { continue };
            let bounds = placed.bounds(chain);
            let is_in = |list: &std::collections::BTreeSet<String>| names.iter().any(|name| list.contains(name));
            if is_in(&grouping.apart) {
                continue;
            }
            flat_objects.extend(chain.is_flat().then_some((object, bounds)));
            match grouping.groups.iter().find(|own| is_in(own.1)) {
                Some((name, _)) => hand_made.entry(name).or_default().push((object, bounds)),
                None => items.push(Item { objects: vec![object], name: None, bounds }),
            }
        }
        items.extend(hand_made.into_iter().map(|(name, members)| Item {
            objects: members.iter().map(|own| own.0).collect(),
            name: Some(name),
            bounds: around(members.iter().map(|own| own.1)),
        }));
        let warnings = unused
            .into_iter()
            .map(|name| format!("hlod names \"{name}\", which is no object or asset of the scene."))
            .collect();
        if items.is_empty() {
            return Self { groups: Vec::new(), cell_size: 1.0, warnings };
        }
        let cell_size = grouping.cell_size.unwrap_or_else(|| usual_cell_size(&items));
        let mut planner = Planner { objects, props, grouping, cell_size, flat_objects, groups: Vec::new() };
        planner.cell(&Vec::from_iter(&items), MOST_HEIGHT, None);
        // It is made differently with and without them.
        for group in planner.groups.iter_mut().filter(|group| group.has_groups_below) {
            group.key = files::hash(group.key.as_bytes());
        }
        Self { groups: planner.groups, cell_size, warnings }
    }
}

impl Planner<'_> {
    fn chain(&self, object: usize) -> &PropChain {
        self.props[self.objects[object].prop].chain.as_ref().expect("only objects with a chain are grouped")
    }

    fn cell(&mut self, items: &[&Item], height: i32, mut parent: Option<usize>) {
        let I64Vec2 { x, y } = cell_at(items[0].bounds.center, self.cell_size, height);
        let name = format!("cell{height}_{x}_{y}");
        let is_split = self.grouping.split.contains(&name) && height > DEEPEST_SPLIT;
        let mut quarters = BTreeMap::<_, Vec<_>>::new();
        let mut too_large = Vec::new();
        for &item in items {
            if (height > 0 || is_split) && item.bounds.radius <= self.cell_size * 2f64.powi(height - 1) {
                quarters
                    .entry(cell_at(item.bounds.center, self.cell_size, height - 1).to_array())
                    .or_default()
                    .push(item);
            } else {
                too_large.push(item);
            }
        }
        let count: usize = items.iter().map(|item| item.objects.len()).sum();
        let is_its_own = quarters.len() + too_large.len() > 1 && !is_split && height < MOST_HEIGHT;
        let is_worth_having = match parent {
            Some(parent) => {
                count >= FEWEST_OBJECTS && count as f64 <= MOST_OF_PARENT * self.groups[parent].objects.len() as f64
            }
            None => count >= 2,
        };
        if is_its_own && is_worth_having {
            let objects: Vec<_> = items.iter().flat_map(|item| &item.objects).copied().collect();
            // The largest has nothing above it, so it has coarser proxies of its own.
            for step in (0..=if parent.is_none() { FAR_STEPS } else { 0 }).rev() {
                let name = if step == 0 { name.clone() } else { format!("{name}_far{step}") };
                parent = self.add(name, objects.clone(), parent, false, FAR_STEP.powi(step)).or(parent);
            }
        }
        for item in too_large {
            if let Some(name) = item.name {
                self.add(name.to_owned(), item.objects.clone(), parent, true, 1.0);
            }
        }
        for quarter in quarters.into_values() {
            self.cell(&quarter, height - 1, parent);
        }
    }

    /// For `farness` times the usual distance. None if it is too large to bake, or too small to be worth it.
    fn add(
        &mut self,
        name: String,
        mut objects: Vec<usize>,
        parent: Option<usize>,
        is_hand_made: bool,
        farness: f64,
    ) -> Option<usize> {
        objects.sort_unstable();
        let spheres = objects.iter().map(|&object| self.objects[object].bounds(self.chain(object)));
        let bounds = around(spheres.clone());
        let mut radii: Vec<_> = spheres.map(|own| own.radius).collect();
        // By the square of the radius, since large objects are most of what is seen.
        radii.sort_by(f64::total_cmp);
        let mut left = radii.iter().map(|own| own * own).sum::<f64>() / 4.0;
        let typical = radii.iter().find(|&&own| {
            left -= own * own;
            left <= 0.0
        })?;
        let size_px = (OBJECT_PX * bounds.radius / typical).clamp(GROUP_PX[0], GROUP_PX[1]) / farness;
        if size_px < SMALLEST_PX || (farness > 1.0 && size_px * typical / bounds.radius < SMALLEST_OBJECT_PX) {
            return None;
        }
        let wanted_error = SelectionSettings::error_at_size(size_px, bounds.radius);
        let triangles = |error: f64| {
            let of_object = |&object: &usize| {
                let chain = self.chain(object);
                chain.lods[chain.stand_in(error / self.objects[object].scale(chain))].triangles
            };
            objects.iter().map(of_object).sum::<usize>()
        };
        let errors = LOOSENINGS.map(|times| times * FINE_SHARE * wanted_error);
        let first_within = |most: usize| errors.into_iter().find(|&error| triangles(error) <= most);
        let fine_error = first_within(AMPLE_TRIANGLES).or_else(|| first_within(MOST_TRIANGLES))?;
        let is_under = |own: &&(usize, Sphere)| {
            own.1.radius >= 4.0 * typical && own.1.center.distance(bounds.center) < own.1.radius + bounds.radius
        };
        let ground: Vec<_> = self.flat_objects.iter().filter(is_under).map(|own| own.0).collect();
        let mut made_from = METHOD.as_bytes().to_vec();
        for &object in objects.iter().chain(&ground) {
            made_from.extend(self.chain(object).fingerprint.as_bytes());
            // Sines and cosines differ between systems in their last digits.
            let numbers = self.objects[object].world_from_object.to_cols_array();
            made_from.extend(numbers.iter().flat_map(|own| ((own * 1e5).round() as i64).to_le_bytes()));
        }
        let key = files::hash(&made_from);
        if let Some(parent) = parent {
            self.groups[parent].has_groups_below = true;
        }
        self.groups.push(Group {
            has_groups_below: false,
            name,
            parent,
            is_hand_made,
            is_cell: !is_hand_made && farness == 1.0,
            objects,
            ground,
            bounds,
            wanted_error,
            fine_error,
            key,
        });
        Some(self.groups.len() - 1)
    }
}
