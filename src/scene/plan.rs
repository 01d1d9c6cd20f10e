//! Decides which objects make up each group. The plan depends only on the scene and the manifests, so every run agrees.
//!
//! The cells form a quadtree on a grid that is fixed to the world. So an object that moves changes only the groups
//! above its old place and its new one.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DAffine3, DVec3, I64Vec2, Vec3Swizzles};
use lodscope_bake::settings::SelectionSettings;
use lodscope_base::files;
use lodscope_base::geometry::{Aabb, Sphere, largest_scale};

use super::grouping::Grouping;
use super::prop::{Prop, PropChain};

/// The default cell size is chosen so that half of the objects lie in cells with at least this many.
const OBJECTS_IN_CELL: usize = 64;
/// A cell with fewer objects gets no group, and relies on its parent's.
const MIN_OBJECTS: usize = 8;
/// A group's switch distance follows its radius, and a quarter of a full cell has half the cell's. A cell that is nearer
/// to its parent's radius than to that would be shown too briefly to be worth its textures, and gets no group either.
const MOST_SHARE_OF_PARENTS_RADIUS: f64 = std::f64::consts::FRAC_1_SQRT_2;
/// A proxy is made to take over where the group's typical object is this large on screen. The group's own size there is
/// clamped to `GROUP_PX`: its textures grow with the square of that size, so it is at most half a screen's height.
const OBJECT_PX: f64 = 80.0;
const GROUP_PX: [f64; 2] = [128.0, 512.0];
/// The top group gets up to `FAR_STEPS` coarser proxies, each for `FAR_STEP` times the distance. They stop below a size
/// of `SMALLEST_PX`, or where the typical object is under `SMALLEST_OBJECT_PX` across and could only be left out.
const FAR_STEPS: i32 = 3;
const FAR_STEP: f64 = 2.0;
const SMALLEST_PX: f64 = 64.0;
const SMALLEST_OBJECT_PX: f64 = 2.0;
/// A group's objects are painted and measured at levels whose error is under this share of the group's.
pub(super) const FINE_SHARE: f64 = 0.35;
/// If the fine levels total more triangles than this, a few per pixel, `FINE_SHARE` is multiplied by each of
/// `LOOSENINGS` in turn until they do not.
const AMPLE_TRIANGLES: usize = 500_000;
const LOOSENINGS: [f64; 5] = [1.0, 1.4, 2.0, 2.8, 4.0];
/// The fallback limit if no loosening meets `AMPLE_TRIANGLES`. A cell that exceeds this too gets no group.
const MOST_TRIANGLES: usize = 2_000_000;
const ROOT_HEIGHT: i32 = 40;
const DEEPEST_SPLIT: i32 = -6;
/// The proxy baker's version. Change it whenever the same group would bake differently.
const METHOD: &str = "hlod 7";

pub struct Placed {
    /// An index into the props.
    pub prop: usize,
    pub name: Option<String>,
    /// The game's own data, for the export.
    pub extras: Option<Box<serde_json::Value>>,
    pub world_from_object: DAffine3,
    /// The smallest group that the object is in.
    pub group: Option<usize>,
}

impl Placed {
    /// The object's name, or its asset's name and its number, such as `rock #7`.
    pub(super) fn label(&self, props: &[Arc<Prop>], object: usize) -> String {
        self.name.clone().unwrap_or_else(|| format!("{} #{object}", props[self.prop].name()))
    }

    /// Metres per unit of the asset, along the object's most stretched axis.
    pub(super) fn scale(&self, chain: &PropChain) -> f64 {
        largest_scale((self.world_from_object * chain.object_from_mesh()).matrix3)
    }

    pub(super) fn bounds(&self, chain: &PropChain) -> Sphere {
        let center = (self.world_from_object * chain.object_from_mesh()).translation;
        Sphere { center, radius: chain.bounds.radius * self.scale(chain) }
    }
}

#[derive(Debug, Clone)]
pub struct Group {
    pub name: String,
    /// The index of the parent group, which always comes earlier in the list.
    pub parent: Option<usize>,
    pub is_hand_made: bool,
    /// The group is a grid cell: neither hand-made nor a coarser proxy of another group.
    pub is_cell: bool,
    pub has_groups_below: bool,
    /// The group's objects, including those of the groups below it, sorted.
    pub objects: Vec<usize>,
    /// The large flat objects that the group stands on.
    pub ground: Vec<usize>,
    pub bounds: Sphere,
    /// The error that the proxy is made for.
    pub wanted_error: f64,
    /// The largest error allowed in the levels that the proxy is painted from.
    pub fine_error: f64,
    /// A hash of everything that the proxy is made from.
    pub key: String,
}

/// An object or a hand-made group, which goes into a cell whole.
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
    /// The objects that are flat enough to be ground, with their bounds.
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
        Aabb::around(spheres.clone().flat_map(|sphere| [sphere.center - sphere.radius, sphere.center + sphere.radius]))
            .center();
    Sphere { center, radius: spheres.map(|sphere| sphere.center.distance(center) + sphere.radius).fold(0.0, f64::max) }
}

/// The cell that holds a point, at one height of the quadtree. Every other height is shifted, so that cells on both
/// sides of any line eventually share an ancestor.
fn cell_at(point: DVec3, cell_size: f64, height: i32) -> I64Vec2 {
    let shift: f64 = (1..height).step_by(2).map(|below| 2f64.powi(below)).sum();
    ((point.xz() / cell_size + shift) / 2f64.powi(height)).floor().as_i64vec2()
}

/// The default cell size. It is a power of two, so that a small change to the scene seldom changes it.
fn default_cell_size(items: &[Item]) -> f64 {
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
            match grouping.groups.iter().find(|group| is_in(group.1)) {
                Some((name, _)) => hand_made.entry(name).or_default().push((object, bounds)),
                None => items.push(Item { objects: vec![object], name: None, bounds }),
            }
        }
        items.extend(hand_made.into_iter().map(|(name, members)| Item {
            objects: members.iter().map(|member| member.0).collect(),
            name: Some(name),
            bounds: around(members.iter().map(|member| member.1)),
        }));
        let warnings = unused
            .into_iter()
            .map(|name| format!("hlod names \"{name}\", which is no object or asset of the scene."))
            .collect();
        if items.is_empty() {
            return Self { groups: Vec::new(), cell_size: 1.0, warnings };
        }
        let cell_size = grouping.cell_size.unwrap_or_else(|| default_cell_size(&items));
        let mut planner = Planner { objects, props, grouping, cell_size, flat_objects, groups: Vec::new() };
        planner.cell(&Vec::from_iter(&items), ROOT_HEIGHT, None);
        // A proxy is baked differently if it has groups below it, so its key must differ too.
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
        let is_distinct = quarters.len() + too_large.len() > 1 && !is_split && height < ROOT_HEIGHT;
        let is_worth_having = match parent {
            Some(parent) => {
                let radius = around(items.iter().map(|item| item.bounds)).radius;
                count >= MIN_OBJECTS && radius <= MOST_SHARE_OF_PARENTS_RADIUS * self.groups[parent].bounds.radius
            }
            None => count >= 2,
        };
        if is_distinct && is_worth_having {
            let objects: Vec<_> = items.iter().flat_map(|item| &item.objects).copied().collect();
            // The top group has no parent to take over from it, so it gets coarser proxies of its own.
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

    /// Adds a group made for `farness` times the usual distance. None if it is too large to bake, or too small to be
    /// worth it.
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
        let mut radii: Vec<_> = spheres.map(|sphere| sphere.radius).collect();
        // The typical radius is the lower quartile weighted by area, since large objects are most of what is seen.
        radii.sort_by(f64::total_cmp);
        let mut left = radii.iter().map(|radius| radius * radius).sum::<f64>() / 4.0;
        let typical = radii.iter().find(|&&radius| {
            left -= radius * radius;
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
        let is_under = |flat: &&(usize, Sphere)| {
            flat.1.radius >= 4.0 * typical && flat.1.center.distance(bounds.center) < flat.1.radius + bounds.radius
        };
        let ground: Vec<_> = self.flat_objects.iter().filter(is_under).map(|flat| flat.0).collect();
        let mut made_from = METHOD.as_bytes().to_vec();
        for &object in objects.iter().chain(&ground) {
            made_from.extend(self.chain(object).fingerprint.as_bytes());
            // Round the transform, since sines and cosines differ between systems in their last digits.
            let numbers = self.objects[object].world_from_object.to_cols_array();
            made_from.extend(numbers.iter().flat_map(|number| ((number * 1e5).round() as i64).to_le_bytes()));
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
