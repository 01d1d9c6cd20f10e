//! Walks a composed stage, and fills the typed scene in metres with Y up.

use std::collections::BTreeSet;

use foldhash::HashMap;
use glam::{DAffine3, DQuat, DVec3, DVec4};
use lodscope_asset::limits::within;
use lodscope_asset::{Animation, AssetBuilder, Channel, Mesh, Node, Transform, origin_for};
use lodscope_base::error::{Invalid, invalid};
use openusd::sdf::{self, Specifier, Value};
use openusd::usd::{Prim, Stage};

use super::materials::{MaterialUse, material};
use super::meshes::{Geometry, PrimitiveOptions};
use super::motion::{Timeline, TransformOps, as_parts, as_transform};
use super::primvars::{Primvar, Rate};
use super::skeletons::{Skeleton, morph_weights};
use super::surface::{Input, Surface};
use super::values::{malformed, metadata, name, numbers, targets, type_name, word, words, words_in};
use crate::repair::Repairs;
use crate::usd::layers::{Layers, MAX_DEPTH};

/// Nodes are counted with references and instancers expanded.
const MAX_NODES: usize = 1_000_000;
/// Artists place pivots with care, so a mesh keeps its pivot unless that is this many diagonals away.
const FAR_SIZES: f64 = 1024.0;

/// What a prim inherits from its ancestors.
#[derive(Clone, Default)]
struct Inherited {
    node: Option<usize>,
    depth: usize,
    material: Option<Prim>,
    /// Whether `material` overrides the bindings of descendants.
    is_material_strong: bool,
    skeleton: Option<Prim>,
    animation: Option<Prim>,
    primvars: Vec<Primvar>,
    /// The innermost instance, and its prototype.
    instance: Option<(sdf::Path, sdf::Path)>,
}

pub(super) struct StageReader<'a> {
    layers: &'a Layers,
    repairs: &'a mut Repairs,
    takes_proxies: bool,
    builder: AssetBuilder,
    channels: Vec<Channel>,
    /// The node that converts units, if one is needed. It is the parent of any prim that has no parent or ignores it.
    top: Option<usize>,
    skeletons: HashMap<sdf::Path, Skeleton>,
    /// Each bound mesh's node, prim, skeleton and bind transform. Binding waits, since a skeleton may come later in the
    /// file.
    bound: Vec<(usize, Prim, Prim, DAffine3)>,
    surfaces: HashMap<sdf::Path, Option<Surface>>,
    materials: HashMap<String, usize>,
    /// The meshes of instances, by their prim in the prototype and what they have inherited.
    shared_meshes: HashMap<String, Option<(usize, DVec3)>>,
    lost: BTreeSet<&'static str>,
}

impl<'a> StageReader<'a> {
    /// Reads a stage. Also returns the features that are left out.
    pub(super) fn read(
        stage: &Stage,
        layers: &'a Layers,
        repairs: &'a mut Repairs,
        takes_proxies: bool,
    ) -> Result<(AssetBuilder, BTreeSet<&'static str>), Invalid> {
        let mut builder = AssetBuilder::default();
        let top = units(stage)?.map(|rest| builder.add_node(None, Node { rest, ..Node::named("Units") }));
        let mut reader = Self {
            layers,
            repairs,
            takes_proxies,
            builder,
            channels: Vec::new(),
            top,
            skeletons: HashMap::default(),
            bound: Vec::new(),
            surfaces: HashMap::default(),
            materials: HashMap::default(),
            shared_meshes: HashMap::default(),
            lost: BTreeSet::new(),
        };
        let mut roots = stage.root_prims().map_err(malformed)?.into_iter();
        let inherited = Inherited { node: top, ..Inherited::default() };
        roots.try_for_each(|root| {
            reader.visit_defined(&stage.prim(sdf::path(format!("/{root}")).map_err(malformed)?), &inherited)
        })?;
        reader.bind()?;
        let Self { mut builder, channels, lost, .. } = reader;
        if !channels.is_empty() {
            builder.add_animation(Animation { name: Some("Timeline".to_owned()), channels, ..Animation::default() });
        }
        builder.declare_material_extensions();
        Ok((builder, lost))
    }

    fn visit_defined(&mut self, prim: &Prim, above: &Inherited) -> Result<(), Invalid> {
        if prim.specifier().map_err(malformed)? == Some(Specifier::Def) && prim.is_active().map_err(malformed)? {
            self.visit(prim, above)?;
        }
        Ok(())
    }

    /// Adds a prim and its descendants. Returns its node, if it gets one.
    fn visit(&mut self, prim: &Prim, above: &Inherited) -> Result<Option<usize>, Invalid> {
        within(above.depth, "prims one below another", MAX_DEPTH)?;
        within(self.builder.scene.nodes.len(), "prims", MAX_NODES)?;
        let kind = type_name(prim)?;
        if matches!(&*kind, "Material" | "Shader" | "NodeGraph" | "GeomSubset" | "SkelAnimation" | "BlendShape") {
            return Ok(None);
        }
        match word(prim, "purpose")?.as_str() {
            "proxy" if self.takes_proxies => {}
            "proxy" | "guide" => {
                self.lost.insert("guides and proxies");
                return Ok(None);
            }
            _ => {}
        }
        self.lost.extend(lost_kind(&kind));
        let ops = TransformOps::of(prim)?;
        let timeline = Timeline::of(&ops.attributes())?;
        let rest = if timeline.is_some() { as_parts(ops.at(None)?) } else { as_transform(ops.at(None)?) };
        let visible = (word(prim, "visibility")? == "invisible").then_some(false);
        let parent = if ops.ignores_parent { self.top } else { above.node };
        let node = self.builder.add_node(parent, Node { rest, visible, ..Node::named(name(prim)) });
        if let Some(timeline) = timeline {
            let pose = |&code: &f64| Ok(ops.at(Some(code))?.to_scale_rotation_translation());
            self.channels.extend(
                timeline.channels(node, &timeline.codes.iter().map(pose).collect::<Result<Vec<_>, Invalid>>()?),
            );
        }
        let inherited = self.inherit(prim, node, above, kind == "Mesh")?;
        let within_prim = |cause: Invalid| cause.within(prim.path());
        match kind.as_str() {
            "Mesh" => self.add_mesh(prim, node, &inherited).map_err(within_prim)?,
            "Skeleton" => {
                let skeleton =
                    Skeleton::add((prim, inherited.animation.clone()), node, &mut self.builder, &mut self.channels)?;
                self.skeletons.insert(prim.path().clone(), skeleton);
            }
            "PointInstancer" => return self.add_instances(prim, &inherited).map(|()| Some(node)),
            _ => {}
        }
        prim.children().map_err(malformed)?.iter().try_for_each(|child| self.visit_defined(child, &inherited))?;
        // Remove a scope that produced no nodes, such as one of materials.
        if kind == "Scope" && self.builder.scene.nodes.len() == node + 1 {
            self.builder.scene.nodes.pop();
            let scene = &mut self.builder.scene;
            parent.map_or(&mut scene.root_sets[0].nodes, |parent| &mut scene.nodes[parent].children).pop();
            return Ok(None);
        }
        Ok(Some(node))
    }

    fn inherit(&mut self, prim: &Prim, node: usize, above: &Inherited, is_mesh: bool) -> Result<Inherited, Invalid> {
        let mut inherited = Inherited { node: Some(node), depth: above.depth + 1, ..above.clone() };
        for property in prim.property_names().map_err(malformed)? {
            match &*property {
                "skel:skeleton" => inherited.skeleton = targets(prim, &property)?.pop(),
                "skel:animationSource" => inherited.animation = targets(prim, &property)?.pop(),
                name if name.starts_with("material:binding:collection") => {
                    _ = self.lost.insert("materials that are bound by collection")
                }
                name if name.starts_with("primvars:") && !is_mesh => {
                    let primvar = Primvar::new(&prim.attribute(name), Rate::Constant)?;
                    if let Some(primvar) = primvar.filter(|primvar| primvar.rate == Rate::Constant) {
                        inherited.primvars.retain(|known| known.name != primvar.name);
                        inherited.primvars.push(primvar);
                    }
                }
                _ => {}
            }
        }
        if let Some((material, is_strong)) = binding(prim)?.filter(|_| !above.is_material_strong) {
            (inherited.material, inherited.is_material_strong) = (Some(material), is_strong);
        }
        if let Some(prototype) = prim.prototype().map_err(malformed)? {
            inherited.instance = Some((prim.path().clone(), prototype));
        }
        Ok(inherited)
    }

    fn add_mesh(&mut self, prim: &Prim, node: usize, inherited: &Inherited) -> Result<(), Invalid> {
        let shared =
            inherited.instance.as_ref().filter(|_| inherited.skeleton.is_none()).map(|(instance, prototype)| {
                let in_prototype =
                    |prim: &Prim| prim.path().replace_prefix(instance, prototype).unwrap_or(prim.path().clone());
                let primvars =
                    Vec::from_iter(inherited.primvars.iter().map(|primvar| (&primvar.name, &primvar.numbers)));
                format!("{:?}", (in_prototype(prim), inherited.material.as_ref().map(in_prototype), primvars))
            });
        let added = match shared.as_ref().and_then(|key| self.shared_meshes.get(key)) {
            Some(&known) => known,
            None => self.convert(prim, node, inherited)?,
        };
        self.shared_meshes.extend(shared.map(|key| (key, added)));
        match added {
            Some((mesh, DVec3::ZERO)) => self.builder.scene.nodes[node].mesh = Some(mesh),
            Some((mesh, origin)) => {
                self.builder.add_node(
                    Some(node),
                    Node { mesh: Some(mesh), ..Node::at(&format!("{} mesh", name(prim)), origin) },
                );
            }
            None => {}
        }
        Ok(())
    }

    /// Adds a prim's mesh. Returns its index and the origin that its positions are relative to, or None if it has no
    /// triangles.
    fn convert(&mut self, prim: &Prim, node: usize, inherited: &Inherited) -> Result<Option<(usize, DVec3)>, Invalid> {
        let geometry = Geometry::new(prim, &inherited.primvars)?;
        self.lost.extend(geometry.is_cage.then_some("subdivision"));
        self.lost
            .extend((prim.attribute("points").num_time_samples().map_err(malformed)? > 1).then_some("animated points"));
        // The last binding is for the faces that are in no subset.
        let (mut bindings, mut binding_of_face) = (Vec::new(), vec![usize::MAX; geometry.is_hole.len()]);
        for subset in prim.children().map_err(malformed)?.iter().filter(|_| !inherited.is_material_strong) {
            let is_of_faces =
                type_name(subset)? == "GeomSubset" && matches!(&*word(subset, "elementType")?, "" | "face");
            let Some((material, _)) = binding(subset)?.filter(|_| is_of_faces) else { continue };
            for face in numbers(subset, "indices")?.indices() {
                binding_of_face.get_mut(face).into_iter().for_each(|place| *place = bindings.len());
            }
            bindings.push(Some(material));
        }
        bindings.push(inherited.material.clone());
        let mut faces = vec![Vec::new(); bindings.len()];
        for (face, &place) in binding_of_face.iter().enumerate().filter(|(face, _)| !geometry.is_hole[*face]) {
            faces[place.min(bindings.len() - 1)].push(face);
        }

        let skeleton = inherited.skeleton.as_ref();
        let joints = skeleton.filter(|_| geometry.weights().is_some()).map(|skeleton| {
            Ok::<_, Invalid>(
                Some(words(prim, "skel:joints")?.len())
                    .filter(|&count| count > 0)
                    .unwrap_or(words(skeleton, "joints")?.len()),
            )
        });
        let (joints, bounds, smooth_normals) =
            (joints.transpose()?.filter(|&count| count > 0), geometry.bounds(), geometry.smooth_normals());
        let is_far = skeleton.is_none() && bounds.center().length() > FAR_SIZES * bounds.diagonal();
        let origin = if is_far { origin_for(bounds) } else { DVec3::ZERO };
        let double_sided = numbers(prim, "doubleSided")?.values == [1.0];
        let mut primitives = Vec::new();
        for (bound, faces) in bindings.iter().zip(faces).filter(|(_, faces)| !faces.is_empty()) {
            let surface = self.surface(bound.as_ref(), &geometry)?;
            let read = |input: fn(&Surface) -> &Input| match input(surface.as_ref()?) {
                Input::Primvar(name) => geometry.primvar(name),
                _ => None,
            };
            let (colors, opacities) = (read(|surface| &surface.color), read(|surface| &surface.opacity));
            let uv_names = geometry.uv_sets().iter().map(|set| set.name.clone()).collect();
            let material = surface.map(|surface| self.material(&MaterialUse { surface, uv_names, double_sided }));
            let options =
                PrimitiveOptions { material, colors, opacities, joints, origin, smooth_normals: &smooth_normals };
            primitives.extend(geometry.primitive(&faces, &options, self.repairs)?);
        }
        if primitives.is_empty() {
            return Ok(None);
        }
        if let Some(skeleton) = skeleton {
            let bind = geometry.primvar("skel:geomBindTransform").and_then(|primvar| primvar.numbers.matrix(0));
            self.bound.push((node, prim.clone(), skeleton.clone(), bind.unwrap_or_default()));
        }
        let mesh = Mesh { morph_target_names: geometry.morph_names, ..Mesh::new(name(prim), primitives) };
        Ok(Some((self.builder.add_mesh(mesh), origin)))
    }

    /// The surface of a material, or else one made from the mesh's display colours. None if there is neither.
    fn surface(&mut self, material: Option<&Prim>, geometry: &Geometry) -> Result<Option<Surface>, Invalid> {
        if let Some(material) = material {
            if !self.surfaces.contains_key(material.path()) {
                self.surfaces.insert(material.path().clone(), Surface::of(material)?);
            }
            if let Some(surface) = &self.surfaces[material.path()] {
                return Ok(Some(surface.clone()));
            }
        }
        let display = |name: &str| {
            let Primvar { rate, numbers, .. } = geometry.primvar(name)?;
            let value = DVec4::from([0, 1, 2, 3].map(|channel| numbers.values[channel.min(numbers.width - 1)]));
            Some(if *rate == Rate::Constant && value.is_finite() {
                Input::Value(value)
            } else {
                Input::Primvar(name.to_owned())
            })
        };
        let opacity = display("displayOpacity").unwrap_or(Input::Value(DVec4::ONE));
        Ok(display("displayColor").map(|color| Surface::plain("Display colour", color, opacity)))
    }

    /// The index of a converted material. Each reference to an asset repeats its materials, so equal ones are merged.
    fn material(&mut self, usage: &MaterialUse) -> usize {
        *self.materials.entry(format!("{usage:?}")).or_insert_with(|| {
            let (material, lost) = material(usage, self.layers, &mut self.builder);
            self.lost.extend(lost);
            let known = self.builder.scene.materials.iter().position(|known| *known == material);
            known.unwrap_or_else(|| self.builder.add_material(material))
        })
    }

    /// Each instance is a node, with a copy of its prototype's nodes below it. They share the meshes.
    fn add_instances(&mut self, instancer: &Prim, inherited: &Inherited) -> Result<(), Invalid> {
        let [choices, positions, scales, ids, invisible] =
            ["protoIndices", "positions", "scales", "ids", "invisibleIds"].map(|name| numbers(instancer, name));
        let (choices, positions, scales, ids) = (choices?.indices(), positions?, scales?, ids?);
        let rotations = Some(numbers(instancer, "orientationsf")?)
            .filter(|rotations| rotations.len() > 0)
            .map_or_else(|| numbers(instancer, "orientations"), Ok)?;
        let invisible = foldhash::HashSet::from_iter(invisible?.values.into_iter().map(|id| id as i64));
        within(choices.len(), "instances", MAX_NODES)?;
        let is_moving = instancer.attribute("positions").num_time_samples().map_err(malformed)? > 1;
        self.lost.extend(is_moving.then_some("motion of instances"));
        let prototypes = targets(instancer, "prototypes")?;
        let mut originals = vec![None; prototypes.len()];
        for (instance, &choice) in choices.iter().enumerate() {
            if invisible.contains(&ids.values.get(instance).map_or(instance as i64, |&id| id as i64)) {
                continue;
            }
            let lacking = |what: &str| invalid!("{}: instance {instance} has no {what}", instancer.path());
            let prototype = prototypes.get(choice).ok_or_else(|| lacking("prototype"))?;
            let position = positions.vector(instance).ok_or_else(|| lacking("position"))?;
            let (rotation, scale) = (
                rotations.rotation(instance).unwrap_or(DQuat::IDENTITY),
                scales.vector(instance).unwrap_or(DVec3::ONE),
            );
            let node = Node { rest: Transform::from_parts(position, rotation, scale), ..Node::named(name(prototype)) };
            let holder = self.builder.add_node(inherited.node, node);
            match originals[choice] {
                None => {
                    originals[choice] =
                        Some(self.visit(prototype, &Inherited { node: Some(holder), ..inherited.clone() })?)
                }
                Some(Some(original)) => self.copy(original, holder)?,
                Some(None) => {}
            }
        }
        Ok(())
    }

    fn copy(&mut self, original: usize, parent: usize) -> Result<(), Invalid> {
        let mut pending = vec![(original, parent)];
        while let Some((original, parent)) = pending.pop() {
            within(self.builder.scene.nodes.len(), "prims", MAX_NODES)?;
            let mut node = self.builder.scene.nodes[original].clone();
            let children = std::mem::take(&mut node.children);
            let copy = self.builder.add_node(Some(parent), node);
            pending.extend(children.into_iter().rev().map(|child| (child, copy)));
        }
        Ok(())
    }

    /// Gives the meshes their skins and the weights of their blend shapes.
    fn bind(&mut self) -> Result<(), Invalid> {
        for (node, prim, skeleton, world_from_bound_mesh) in std::mem::take(&mut self.bound) {
            let Some(mesh) = self.builder.scene.nodes[node].mesh else { continue };
            let Some(skeleton) = self.skeletons.get(skeleton.path()) else {
                self.lost.insert("skins with no skeleton");
                let is_skin = |semantic: &lodscope_asset::Semantic| {
                    matches!(semantic, lodscope_asset::Semantic::Joints(_) | lodscope_asset::Semantic::Weights(_))
                };
                self.builder.meshes[mesh]
                    .primitives
                    .iter_mut()
                    .for_each(|primitive| *primitive = primitive.clone().without(is_skin));
                continue;
            };
            if !self.builder.meshes[mesh].primitives[0].influences().is_empty() {
                let skin = skeleton
                    .skin(&words(&prim, "skel:joints")?, world_from_bound_mesh)
                    .map_err(|cause| cause.within(prim.path()))?;
                let known = self.builder.scene.skins.iter().position(|known| *known == skin);
                self.builder.scene.nodes[node].skin = Some(known.unwrap_or_else(|| self.builder.add_skin(skin)));
            }
            if let Some(animation) = &skeleton.animation {
                let mesh = &mut self.builder.meshes[mesh];
                let channel;
                (mesh.morph_weights, channel) = morph_weights(animation, &mesh.morph_target_names, node)?;
                self.channels.extend(channel);
            }
        }
        Ok(())
    }
}

/// The transform to metres with Y up, or None if none is needed. A stage that gives no unit is in centimetres.
fn units(stage: &Stage) -> Result<Option<Transform>, Invalid> {
    let metres_per_unit = match stage.stage_metadata("metersPerUnit").map_err(malformed)? {
        Some(value) => value
            .cast::<f64>()
            .ok()
            .filter(|metres| metres.is_normal() && *metres > 0.0)
            .ok_or_else(|| invalid!("metersPerUnit must be over 0"))?,
        None => 0.01,
    };
    let is_z_up = words_in(stage.stage_metadata("upAxis").map_err(malformed)?) == ["Z"];
    let upright = if is_z_up { DQuat::from_rotation_x(-std::f64::consts::FRAC_PI_2) } else { DQuat::IDENTITY };
    Ok((is_z_up || metres_per_unit != 1.0)
        .then(|| Transform::from_parts(DVec3::ZERO, upright, DVec3::splat(metres_per_unit))))
}

/// A prim's bound material, and whether it overrides those of descendants. The preview binding wins, since it is for
/// real time.
fn binding(prim: &Prim) -> Result<Option<(Prim, bool)>, Invalid> {
    for name in ["material:binding:preview", "material:binding", "material:binding:full"] {
        if let Some(material) = targets(prim, name)?.pop() {
            let strength: Option<Value> = metadata(&prim.attribute(name), "bindMaterialAs")?;
            return Ok(Some((material, words_in(strength) == ["strongerThanDescendants"])));
        }
    }
    Ok(None)
}

fn lost_kind(kind: &str) -> Option<&'static str> {
    match kind {
        "Camera" => Some("cameras"),
        "Cube" | "Sphere" | "Cylinder" | "Cone" | "Capsule" | "Plane" => {
            Some("cubes, spheres and other shapes that are not meshes")
        }
        "BasisCurves" | "NurbsCurves" | "HermiteCurves" | "NurbsPatch" => Some("curves and NURBS"),
        "Points" => Some("points"),
        "Volume" => Some("volumes"),
        _ => kind.contains("Light").then_some("lights"),
    }
}
