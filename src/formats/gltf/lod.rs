//! All of a chain's levels in one document, by `MSFT_lod`. They share one skeleton, and whatever materials they can.

use glam::DAffine3;
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{INSTANCING, as_index, dress, list, list_mut, push, remove, scene};
use crate::asset::{Array, Asset, Carried, Image, Mesh, Primitive};
use crate::error::{Invalid, ensure, invalid};

const LOD: &str = "MSFT_lod";

struct Merger<'a> {
    source: &'a Asset,
    carried: Carried,
    meshes: Vec<Mesh>,
    images: Vec<Image>,
}

/// `coverages` has, for each level, the share of the screen's height below which it ends.
pub fn merged(name: &str, levels: &[Asset], coverages: &[f64]) -> Result<Asset, Invalid> {
    let topped =
        levels.iter().map(|level| dress::under(level, json!({ "name": name }))).collect::<Result<Vec<_>, _>>()?;
    let (source, coarser) = (&topped[0], &topped[1..]);
    let (old, top) = (source.scene(), source.scene().roots[0]);
    let mut images = old.images.clone();
    images.truncate(list(&old.carried.gltf, "images").len());
    let mut merger = Merger { source, carried: old.carried.clone(), meshes: source.meshes().to_vec(), images };
    // A node's stand-in replaces its children too. So what moves switches part by part, and the rest as one.
    let groups = match source.can_move() {
        true => merger.by_part(coarser)?,
        false => vec![(top, coarser.iter().map(|level| merger.copy_tree(level)).collect::<Result<_, _>>()?)],
    };
    let document = &mut merger.carried.gltf;
    for (node, ids) in groups.into_iter().filter(|group| !group.1.is_empty()) {
        let node = &mut document["nodes"][node];
        node["extensions"][LOD] = json!({ "ids": ids });
        if !node["extras"].is_object() {
            node["extras"] = json!({});
        }
        node["extras"]["MSFT_screencoverage"] = json!(coverages);
    }
    for key in ["extensionsUsed", "extensionsRequired"] {
        let own = (key == "extensionsUsed" && !coarser.is_empty()).then(|| json!(LOD));
        coarser
            .iter()
            .flat_map(|level| list(&level.scene().carried.gltf, key))
            .cloned()
            .chain(own)
            .for_each(|name| _ = intern(document, key, name));
    }
    Asset::new(scene(merger.carried, merger.images)?, merger.meshes)
}

/// The index of an equal entry of a top-level list, which is added if there is none.
fn intern(document: &mut Value, key: &str, entry: Value) -> usize {
    list(document, key).iter().position(|known| *known == entry).unwrap_or_else(|| push(&mut document[key], entry))
}

/// Changes every index under a key that is wanted, at any depth, since extensions name textures as the core does.
fn renumber(
    value: &mut Value,
    place_of: &impl for<'v> Fn(&str, &'v mut Value) -> Option<&'v mut Value>,
    to: &mut impl FnMut(usize) -> usize,
) {
    for (key, inner) in value.as_object_mut().into_iter().flatten().filter(|entry| entry.0 != "extras") {
        if let Some(place) = place_of(key, inner)
            && let Some(index) = as_index(place)
        {
            *place = to(index).into();
        }
        renumber(inner, place_of, to);
    }
}

impl Merger<'_> {
    fn add_node(&mut self, node: Value) -> usize {
        push(&mut self.carried.gltf["nodes"], node)
    }

    fn image(&mut self, level: &Asset, index: usize) -> usize {
        let Some(own) = level.scene().images.get(index) else { return index };
        self.images.iter().position(|known| known.bytes() == own.bytes()).unwrap_or_else(|| {
            self.images.push(own.clone());
            push(&mut self.carried.gltf["images"], json!({ "name": own.name() }))
        })
    }

    fn texture(&mut self, level: &Asset, index: usize) -> usize {
        let own = &level.scene().carried.gltf;
        let mut texture = own["textures"][index].clone();
        renumber(&mut texture, &|key, value| (key == "source").then_some(value), &mut |image| self.image(level, image));
        if let Some(sampler) = as_index(&texture["sampler"]) {
            texture["sampler"] = intern(&mut self.carried.gltf, "samplers", own["samplers"][sampler].clone()).into();
        }
        intern(&mut self.carried.gltf, "textures", texture)
    }

    fn material(&mut self, level: &Asset, index: usize) -> usize {
        let mut material = level.scene().carried.gltf["materials"][index].clone();
        let is_the_sources = |merger: &Self, material: &Value| merger.carried.gltf["materials"][index] == *material;
        let same_textures = level.scene().carried.gltf["textures"] == self.source.scene().carried.gltf["textures"]
            && level.scene().images.iter().zip(&self.images).all(|(own, known)| own.bytes() == known.bytes());
        if same_textures && is_the_sources(self, &material) {
            return index;
        }
        renumber(
            &mut material,
            &|key, value| value.get_mut("index").filter(|_| key.ends_with("Texture")),
            &mut |texture| self.texture(level, texture),
        );
        intern(&mut self.carried.gltf, "materials", material)
    }

    /// A copy of each of a level's meshes that is drawn.
    fn add_meshes(&mut self, level: &Asset) -> Result<IndexMap<usize, usize>, Invalid> {
        let (mut places, own) = (IndexMap::new(), &level.scene().carried.gltf);
        let has_same_materials = own["materials"] == self.source.scene().carried.gltf["materials"];
        for mesh in level.placements().iter().map(|placement| placement.mesh) {
            if places.contains_key(&mesh) {
                continue;
            }
            let (mut entry, mut primitives) = (own["meshes"][mesh].clone(), Vec::new());
            for (entry, own) in list_mut(&mut entry, "primitives").iter_mut().zip(&level.meshes()[mesh].primitives) {
                let material = own.material().map(|index| self.material(level, index));
                material.inspect(|&index| entry["material"] = index.into());
                // Variants name materials by their places.
                if !has_same_materials {
                    remove(entry, "extensions");
                }
                primitives.push(Primitive::new(
                    own.topology(),
                    own.indices().to_vec(),
                    own.streams().to_vec(),
                    material,
                )?);
            }
            self.meshes.push(Mesh { primitives });
            places.insert(mesh, push(&mut self.carried.gltf["meshes"], entry));
        }
        Ok(places)
    }

    fn add_array(&mut self, level: &Asset, index: usize) -> usize {
        let (Some(own), arrays) = (level.scene().carried.arrays.get(index), &mut self.carried.arrays) else {
            return index;
        };
        arrays.iter().position(|known| known == own).unwrap_or_else(|| {
            arrays.push(own.clone());
            arrays.len() - 1
        })
    }

    /// What a level's node draws, with no place.
    fn drawing(&mut self, level: &Asset, node: usize, meshes: &IndexMap<usize, usize>) -> Value {
        let (own, described) = (&level.scene().nodes[node], &level.scene().carried.gltf["nodes"][node]);
        let mut copy = json!({ "name": own.name });
        let Some(&mesh) = own.mesh.and_then(|mesh| meshes.get(&mesh)).filter(|_| !level.is_helper(node)) else {
            return copy;
        };
        copy["mesh"] = mesh.into();
        described.get("weights").inspect(|&weights| copy["weights"] = weights.clone());
        for (name, array) in described["extensions"][INSTANCING]["attributes"].as_object().into_iter().flatten() {
            copy["extensions"][INSTANCING]["attributes"][name] =
                json!(as_index(array).map(|array| self.add_array(level, array)));
        }
        copy
    }

    /// Returns the copy of its top node.
    fn copy_tree(&mut self, level: &Asset) -> Result<usize, Invalid> {
        let (own, meshes) = (level.scene(), self.add_meshes(level)?);
        let (is_shown, mut places) = (level.below(&own.roots), vec![0; own.nodes.len()]);
        for &(node, parent) in level.hierarchy().iter().filter(|&&(node, _)| is_shown[node] && !level.is_helper(node)) {
            let mut copy = self.drawing(level, node, &meshes);
            for key in ["translation", "rotation", "scale", "matrix", "extras"] {
                own.carried.gltf["nodes"][node].get(key).inspect(|&value| copy[key] = value.clone());
            }
            places[node] = self.add_node(copy);
            parent.inspect(|&parent| {
                _ = push(&mut self.carried.gltf["nodes"][places[parent]]["children"], places[node].into())
            });
        }
        Ok(places[own.roots[0]])
    }

    /// Each part of the finest level, with its stand-ins.
    fn by_part(&mut self, coarser: &[Asset]) -> Result<Vec<(usize, Vec<usize>)>, Invalid> {
        let source = self.source;
        let mut parts: IndexMap<_, _> =
            source.placements().iter().map(|placement| (placement.node, vec![Vec::new(); coarser.len()])).collect();
        for (slot, level) in coarser.iter().enumerate() {
            let (meshes, twins) = (self.add_meshes(level)?, level.twins_in(source));
            let holders = holders(level, source);
            for node in level
                .placements()
                .iter()
                .filter(|placement| placement.instance.unwrap_or(0) == 0)
                .map(|placement| placement.node)
            {
                let (mut copy, holder) = (self.drawing(level, node, &meshes), holders[node]);
                let offset = offset(level, node, source, holder);
                match level.scene().nodes[node].skin {
                    Some(skin) => copy["skin"] = self.skin(level, skin, &twins)?.into(),
                    None if offset == DAffine3::IDENTITY => {}
                    None => {
                        let (scale, rotation, translation) = offset.to_scale_rotation_translation();
                        (copy["scale"], copy["rotation"], copy["translation"]) =
                            (json!(scale), json!(rotation.normalize()), json!(translation));
                    }
                }
                let copy = self.add_node(copy);
                self.follow_morphs(holder, copy, false);
                parts.entry(holder).or_insert_with(|| vec![Vec::new(); coarser.len()])[slot].push(copy);
            }
        }
        let group = |(holder, levels): (usize, Vec<Vec<usize>>)| {
            let name = &source.scene().nodes[holder].name;
            let (entry, mut finest) = (&mut self.carried.gltf["nodes"][holder], json!({ "name": name }));
            for key in ["mesh", "skin", "weights"] {
                remove(entry, key).into_iter().for_each(|value| finest[key] = value);
            }
            entry
                .get_mut("extensions")
                .and_then(|own| remove(own, INSTANCING))
                .into_iter()
                .for_each(|value| finest["extensions"][INSTANCING] = value);
            let finest = self.add_node(finest);
            push(&mut self.carried.gltf["nodes"][holder]["children"], finest.into());
            self.follow_morphs(holder, finest, true);
            let stand_in = |nodes: Vec<usize>| match nodes[..] {
                [only] => only,
                [] => self.add_node(json!({ "name": name })),
                _ => self.add_node(json!({ "name": name, "children": nodes })),
            };
            (finest, levels.into_iter().map(stand_in).collect())
        };
        Ok(parts.into_iter().map(group).collect())
    }

    /// Has the animations of one node's morph targets drive another's too, or instead.
    fn follow_morphs(&mut self, from: usize, to: usize, is_instead: bool) {
        let targets = |mesh: Option<usize>| {
            mesh.and_then(|mesh| self.meshes[mesh].primitives.iter().map(Primitive::morph_target_count).max())
        };
        if targets(self.source.scene().nodes[from].mesh) != targets(as_index(&self.carried.gltf["nodes"][to]["mesh"])) {
            return;
        }
        for animation in list_mut(&mut self.carried.gltf, "animations") {
            let drives = |channel: &Value| {
                as_index(&channel["target"]["node"]) == Some(from) && channel["target"]["path"] == "weights"
            };
            let Some(mut at) = list(animation, "channels").iter().position(drives) else { continue };
            if !is_instead {
                let copy = animation["channels"][at].clone();
                at = push(&mut animation["channels"], copy);
            }
            animation["channels"][at]["target"]["node"] = to.into();
        }
    }

    /// A level's skin, on the source's joints.
    fn skin(&mut self, level: &Asset, skin: usize, twins: &[Option<usize>]) -> Result<usize, Invalid> {
        let mut joints = IndexMap::new();
        for joint in &level.scene().skins[skin].joints {
            let name = &level.scene().nodes[joint.node].name;
            let twin = twins[joint.node]
                .ok_or_else(|| invalid!("a level has the joint \"{name}\", which the source lacks"))?;
            let bind = offset(level, joint.node, self.source, twin) * joint.joint_from_mesh;
            ensure!(joints.insert(twin, bind).is_none(), "a level has two joints that are named \"{name}\"");
        }
        let is_same =
            |known: &crate::asset::Skin| {
                known.joints.len() == joints.len()
                    && known.joints.iter().zip(&joints).all(|(known, (&node, &bind))| {
                        known.node == node && known.joint_from_mesh.abs_diff_eq(bind, 1e-6)
                    })
            };
        Ok(self.source.scene().skins.iter().position(is_same).unwrap_or_else(|| {
            self.carried.arrays.push(Array::from_rows(joints.values().map(|&bind| glam::DMat4::from(bind).as_mat4().to_cols_array())));
            let skin = json!({ "joints": Vec::from_iter(joints.keys()), "inverseBindMatrices": self.carried.arrays.len() - 1 });
            push(&mut self.carried.gltf["skins"], skin)
        }))
    }
}

/// For each of a level's nodes, the source's node that it moves with: its twin, or else that of its nearest ancestor.
pub fn holders(level: &Asset, source: &Asset) -> Vec<usize> {
    let (twins, top) = (level.twins_in(source), source.scene().roots.first().copied().unwrap_or(0));
    let (is_shown, mut holders) = (source.below(&source.scene().roots), vec![top; twins.len()]);
    for &(node, parent) in level.hierarchy() {
        holders[node] =
            twins[node].filter(|&twin| is_shown[twin]).or(parent.map(|parent| holders[parent])).unwrap_or(top);
    }
    holders
}

/// From the space of a level's node to that of a source's, at rest.
pub fn offset(level: &Asset, node: usize, source: &Asset, holder: usize) -> DAffine3 {
    let (own, held) = (level.rest_pose().asset_from_node(node), source.rest_pose().asset_from_node(holder));
    Some(held.inverse() * own)
        .filter(|offset| offset.is_finite() && !own.abs_diff_eq(held, 1e-9))
        .unwrap_or(DAffine3::IDENTITY)
}
