//! What a file's parts add up to, judged by their boxes and names: a game level, a set of props, a vehicle, or a
//! character that holds several things at once. Each is a guess, and only ever leads to a hint.

use std::collections::BTreeMap;

use glam::DVec3;
use lodscope_base::geometry::{Aabb, Triangle};

use super::{Asset, Mesh, Placement, Primitive, split};

/// A file with so many small parts is taken for a game level, even if they touch. Chosen by eye, as are the rest.
const MANY_PARTS: usize = 40;
/// A file with fewer parts needs so many that stand apart from all others of their size.
const MIN_LONE_OBJECTS: usize = 8;
/// A part is ground, and not an object, if it is this many times the size of the median part.
const GROUND_SIZE_RATIO: f64 = 4.0;
/// In a game level, nine tenths of the parts span less than this share of the whole's diagonal.
const MAX_PART_SHARE: f64 = 0.2;
/// A game level's shortest side is under this share of its middle side.
const MAX_HEIGHT_SHARE: f64 = 0.3;
/// Each prop is compared with every other, so a file with more is not examined.
const MAX_PROPS_IN_SET: usize = 2000;
/// Two things on one joint are alternatives if the box of each has this share of its diagonal inside the other's.
const MIN_OVERLAP: f64 = 0.7;
const TURNING_WORDS: [&str; 4] = ["wheel", "tire", "tyre", "turret"];
/// These turn too, but only on something that has a wheel or a turret.
const AIMED_WORDS: [&str; 2] = ["gun", "cannon"];

pub const LEVEL_SUGGESTION: &str =
    "It looks like a whole level, which one chain serves badly. Open it as a scene, or run `lodscope scene`.";

/// The box of each placed mesh that has any points, in the rest pose.
fn placed_boxes(asset: &Asset) -> Vec<(&Placement, Aabb)> {
    let around = |mesh: &Mesh| {
        Aabb::around(mesh.primitives.iter().flat_map(|primitive| primitive.positions()).map(|point| point.as_dvec3()))
    };
    let boxes: Vec<_> = asset.meshes().iter().map(around).collect();
    let place = |placement: &Placement| {
        let Aabb { min, max } = boxes[placement.mesh];
        let asset_from_mesh = asset.rest_pose().asset_from_mesh(asset.scene(), placement);
        let corner = |bits: u8| DVec3::select([1, 2, 4].map(|axis| bits & axis != 0).into(), max, min);
        Aabb::around((0..8).map(|bits| asset_from_mesh.transform_point3(corner(bits))))
    };
    let placed = asset.placements().iter().map(|placement| (placement, place(placement)));
    placed.filter(|(_, aabb)| aabb.diagonal().is_finite()).collect()
}

/// The sides of what two boxes share. One is negative if they do not touch.
fn overlap(a: Aabb, b: Aabb) -> DVec3 {
    a.max.min(b.max) - a.min.max(b.min)
}

/// How many of the boxes touch no other.
fn lone_count(boxes: &[Aabb]) -> usize {
    let touches = |a: usize, b: usize| a != b && overlap(boxes[a], boxes[b]).min_element() >= 0.0;
    (0..boxes.len()).filter(|&a| !(0..boxes.len()).any(|b| touches(a, b))).count()
}

/// Whether an asset looks like a game level: many small objects, spread out flat.
pub fn looks_like_level(asset: &Asset) -> bool {
    if asset.placements().len() < MIN_LONE_OBJECTS {
        return false;
    }
    let mut boxes = Vec::from_iter(placed_boxes(asset).into_iter().map(|(_, aabb)| aabb));
    let whole = boxes.iter().copied().fold(Aabb::EMPTY, Aabb::union);
    let mut sides = whole.size().to_array();
    sides.sort_by(f64::total_cmp);
    let small = boxes.iter().filter(|aabb| aabb.diagonal() < MAX_PART_SHARE * whole.diagonal()).count();
    if boxes.is_empty() || small * 10 < boxes.len() * 9 || sides[0] >= MAX_HEIGHT_SHARE * sides[1] {
        return false;
    }
    boxes.sort_by(|a, b| a.diagonal().total_cmp(&b.diagonal()));
    let largest_object = boxes[boxes.len() / 2].diagonal() * GROUND_SIZE_RATIO;
    let objects = &boxes[..boxes.partition_point(|aabb| aabb.diagonal() <= largest_object)];
    boxes.len() >= MANY_PARTS || lone_count(objects) >= MIN_LONE_OBJECTS
}

/// The number of props, if the file is a set of them laid out side by side. The parts of one object touch.
pub fn prop_set(asset: &Asset) -> Option<usize> {
    let tops = split::prop_nodes(asset);
    if !(2..=MAX_PROPS_IN_SET).contains(&tops.len()) || !asset.bones().is_empty() {
        return None;
    }
    let mut prop_of = vec![None; asset.hierarchy().len()];
    tops.iter().enumerate().for_each(|(prop, &node)| prop_of[node] = Some(prop));
    for &(node, parent) in asset.hierarchy() {
        prop_of[node] = prop_of[node].or(parent.and_then(|parent| prop_of[parent]));
    }
    let mut boxes = vec![Aabb::EMPTY; tops.len()];
    for (placement, aabb) in placed_boxes(asset) {
        if let Some(prop) = prop_of[placement.node] {
            boxes[prop] = boxes[prop].union(aabb);
        }
    }
    (lone_count(&boxes) * 4 >= boxes.len() * 3).then_some(boxes.len())
}

/// Things that hang from one joint and fill the same space, such as a character's weapons. A game shows one at a time.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Alternatives {
    pub joint: String,
    pub parts: Vec<String>,
}

pub fn alternatives(asset: &Asset) -> Vec<Alternatives> {
    let scene = asset.scene();
    let mut joint_of = vec![None; scene.nodes.len()];
    scene.skins.iter().flat_map(|skin| &skin.joints).for_each(|joint| joint_of[joint.node] = Some(joint.node));
    if scene.skins.is_empty() {
        return Vec::new();
    }
    for &(node, parent) in asset.hierarchy() {
        joint_of[node] = joint_of[node].or(parent.and_then(|parent| joint_of[parent]));
    }
    let mut held = BTreeMap::<_, Vec<_>>::new();
    for (placement, aabb) in placed_boxes(asset) {
        if let Some(joint) = joint_of[placement.node].filter(|_| scene.nodes[placement.node].skin.is_none()) {
            held.entry(joint).or_default().push((placement.node, aabb));
        }
    }
    let coincide = |&(node, a): &(usize, Aabb), &(other, b): &(usize, Aabb)| {
        let shared = overlap(a, b);
        node != other && shared.min_element() >= 0.0 && shared.length() >= MIN_OVERLAP * a.diagonal().max(b.diagonal())
    };
    held.retain(|_, things| things.iter().any(|a| things.iter().any(|b| coincide(a, b))));
    let named = |(joint, things): (usize, Vec<(usize, Aabb)>)| Alternatives {
        joint: asset.label(joint).to_owned(),
        parts: things.iter().map(|&(node, _)| asset.label(node).to_owned()).collect(),
    };
    held.into_iter().map(named).collect()
}

/// What a game usually turns and recolours on a vehicle.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Vehicle {
    /// The wheels and turrets, known by their names.
    pub turning_parts: Vec<String>,
    /// The material that is named as paint, or else the main material of the largest part.
    pub paint: Option<String>,
}

fn area(primitive: &Primitive) -> f64 {
    let points = primitive.positions();
    primitive.faces().iter().map(|face| Triangle(face.map(|vertex| points[vertex as usize].as_dvec3())).area()).sum()
}

pub fn vehicle(asset: &Asset) -> Option<Vehicle> {
    let draws = asset.drawing_nodes();
    let named_by = |words: &[&str]| {
        let has_word = |name: String| words.iter().any(|word| name.contains(word)) && !name.contains("steering");
        Vec::from_iter((0..draws.len()).filter(|&node| draws[node] && has_word(asset.label(node).to_lowercase())))
    };
    let named = [Some(named_by(&TURNING_WORDS)).filter(|nodes| !nodes.is_empty())?, named_by(&AIMED_WORDS)].concat();
    let is_turned = asset.subtree_mask(&named);
    // A part that is kept apart takes those below it along.
    let is_top =
        |&&(node, parent): &&(usize, Option<usize>)| is_turned[node] && !parent.is_some_and(|above| is_turned[above]);
    let turning_parts =
        Vec::from_iter(asset.hierarchy().iter().filter(is_top).map(|&(node, _)| asset.label(node).to_owned()));
    let rest = placed_boxes(asset).into_iter().filter(|(placement, _)| !is_turned[placement.node]);
    let (body, _) = rest.max_by(|a, b| a.1.diagonal().total_cmp(&b.1.diagonal()))?;
    let main = asset.meshes()[body.mesh].primitives.iter().max_by(|a, b| area(a).total_cmp(&area(b)));
    let is_paint = |&material: &usize| asset.material_label(material).to_lowercase().contains("paint");
    let paint = (0..asset.scene().materials.len()).find(is_paint).or_else(|| main?.material());
    Some(Vehicle { turning_parts, paint: paint.map(|material| asset.material_label(material).to_owned()) })
}
