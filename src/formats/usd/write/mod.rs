//! A chain as one text layer, whose default prim has the levels as the variant set `LOD`.

mod materials;
mod meshes;
mod rig;
mod text;

use std::collections::{BTreeMap, BTreeSet};

use lodscope_asset::limits::within;
use lodscope_asset::{
    Asset, EMISSIVE_STRENGTH, Image, LocalPose, Primitive, Property, ResolvedMaterial, Role, Semantic,
};
use lodscope_base::error::Invalid;
use rig::{FRAMES_PER_S, Skeleton};
use serde_json::Value;
use text::{Names, SharedPrims, dictionary, matrix, prim, quoted, samples};

use crate::signature::generator;

/// The specifier and name of each scope beside the variants. A class is not drawn.
const SCOPES: [(&str, &str); 4] =
    [("def Scope", "Materials"), ("def Scope", "Clips"), ("class", "Meshes"), ("def Scope", "BlendShapes")];
const MATERIALS: usize = 0;
const CLIPS: usize = 1;
const MESHES: usize = 2;
const BLEND_SHAPES: usize = 3;

/// The limit on frames times nodes. Each such pose takes about 100 bytes of text.
const MAX_POSES: usize = 5_000_000;

pub struct UsdChain {
    pub bytes: Vec<u8>,
    /// What USD cannot carry.
    pub lost: Vec<String>,
}

struct Writer<'a> {
    root: String,
    /// One for each of [`SCOPES`].
    shared: [SharedPrims; SCOPES.len()],
    texture_file: &'a mut dyn FnMut(&Image) -> Option<String>,
    lost: BTreeSet<String>,
}

/// The levels must be in metres with Y up, and have no GPU instances. `switches` goes in the default prim's
/// `customData`, as `lodscope`.
pub fn write(
    name: &str,
    levels: &[Asset],
    switches: &Value,
    texture_file: &mut dyn FnMut(&Image) -> Option<String>,
) -> Result<UsdChain, Invalid> {
    for scene in levels.iter().map(Asset::scene) {
        let frames: f32 = scene.animations.iter().map(|clip| clip.duration_s() * FRAMES_PER_S).sum();
        within((frames as usize).saturating_mul(scene.nodes.len()), "poses of nodes in its clips' frames", MAX_POSES)?;
    }
    let root = Names::default().take(name);
    let shared = SCOPES.map(|(_, scope)| SharedPrims::new(format!("/{root}/{scope}")));
    let mut writer = Writer { root: root.clone(), shared, texture_file, lost: BTreeSet::new() };
    let variant = |(number, level)| format!("\"LOD{number}\" {{\n{}}}\n", writer.level(level));
    let variants = String::from_iter(levels.iter().enumerate().map(variant));
    let scopes = SCOPES.iter().zip(&writer.shared).filter(|(_, shared)| !shared.text.is_empty());
    let body = String::from_iter(scopes.map(|((head, scope), shared)| prim(head, scope, "", &shared.text)));
    let metadata = format!(
        "kind = \"component\"\ncustomData = {}\nvariants = {{\nstring LOD = \"LOD0\"\n}}\nprepend variantSets = \"LOD\"\n",
        dictionary(&serde_json::json!({ "lodscope": switches }))
    );
    let is_rigged =
        levels.iter().any(|level| level.placements().iter().any(|placement| deforms(level, placement.node)));
    let top = prim(
        if is_rigged { "def SkelRoot" } else { "def Xform" },
        &root,
        &metadata,
        &format!("{body}variantSet \"LOD\" = {{\n{variants}}}\n"),
    );
    let timeline = levels[0].scene().animations.first().map(|clip| {
        let last = (clip.duration_s() * FRAMES_PER_S).ceil();
        format!("startTimeCode = 0\nendTimeCode = {last}\ntimeCodesPerSecond = {FRAMES_PER_S}\n")
    });
    let header = format!(
        "#usda 1.0\n(\ndoc = {}\ndefaultPrim = \"{root}\"\nmetersPerUnit = 1\nupAxis = \"Y\"\n{})\n",
        quoted(generator(true)),
        timeline.unwrap_or_default()
    );
    Ok(UsdChain { bytes: (header + &top).into_bytes(), lost: writer.lost.into_iter().collect() })
}

fn deforms(level: &Asset, node: usize) -> bool {
    let node = &level.scene().nodes[node];
    node.mesh.is_some_and(|mesh| node.skin.is_some() || level.meshes()[mesh].morph_target_count() > 0)
}

/// What is known of one level while it is written.
struct Level<'a> {
    asset: &'a Asset,
    /// The pose at each frame of the first clip.
    frames: Vec<LocalPose>,
    moved_nodes: BTreeSet<usize>,
    /// How many nodes have each mesh.
    uses: Vec<usize>,
    /// Each skin's skeleton, with its name.
    skeletons: BTreeMap<Option<usize>, (String, Skeleton)>,
    top_names: Names,
    shape_names: Names,
}

impl Writer<'_> {
    fn level(&mut self, asset: &Asset) -> String {
        let scene = asset.scene();
        let first_clip = scene.animations.first();
        let motions = first_clip
            .iter()
            .flat_map(|clip| clip.motions())
            .filter(|(_, property, _)| *property != Property::MorphWeights);
        let mut level = Level {
            asset,
            frames: first_clip.map(|clip| rig::frames(asset, clip)).unwrap_or_default(),
            moved_nodes: motions.map(|(node, ..)| node).collect(),
            uses: vec![0; asset.meshes().len()],
            skeletons: BTreeMap::new(),
            top_names: Names::default(),
            shape_names: Names::default(),
        };
        scene.nodes.iter().filter_map(|node| node.mesh).for_each(|mesh| level.uses[mesh] += 1);
        SCOPES.iter().for_each(|(_, scope)| _ = level.top_names.take(scope));
        self.note_losses(asset);

        // Visit children before parents, so that a deep hierarchy needs no recursion.
        let (is_shown, bones) = (asset.subtree_mask(scene.roots()), scene.skins.iter().flat_map(|skin| &skin.joints));
        let bones = BTreeSet::from_iter(bones.map(|joint| joint.node));
        let mut bodies = Vec::from_iter(scene.nodes.iter().map(|_| (Names::default(), Vec::new())));
        let mut tops = Vec::new();
        for &(node, parent) in asset.hierarchy().iter().rev().filter(|(node, _)| is_shown[*node]) {
            let (mut names, mut inside) = std::mem::take(&mut bodies[node]);
            inside.reverse();
            let is_skinned = scene.nodes[node].skin.is_some();
            for (metadata, body) in self.meshes(&mut level, node) {
                // A skinned mesh goes at the top, since only its skin places it.
                let (names, list) =
                    if is_skinned { (&mut level.top_names, &mut tops) } else { (&mut names, &mut inside) };
                list.push(prim("def Mesh", &names.take(asset.label(node)), &metadata, &body));
            }
            if inside.is_empty() && (is_skinned || bones.contains(&node)) {
                continue;
            }
            let (names, list) = parent.map_or((&mut level.top_names, &mut tops), |parent| {
                let (names, list) = &mut bodies[parent];
                (names, list)
            });
            let name = names.take(asset.label(node));
            let mut motion = String::new();
            if level.moved_nodes.contains(&node) {
                let poses = level.frames.iter().map(|pose| matrix(pose.local(node).affine()));
                motion = format!("matrix4d xformOp:transform.timeSamples = {}\n", samples(poses));
            }
            let body = format!(
                "matrix4d xformOp:transform = {}\n{motion}uniform token[] xformOpOrder = [\"xformOp:transform\"]\n{}",
                matrix(scene.nodes[node].rest.affine()),
                inside.concat()
            );
            list.push(prim("def Xform", &name, "", &body));
        }
        tops.reverse();
        for (name, skeleton) in level.skeletons.values() {
            tops.push(prim(
                "def Skeleton",
                name,
                "prepend apiSchemas = [\"SkelBindingAPI\"]\n",
                &skeleton.body(asset, &mut self.shared[CLIPS]),
            ));
        }
        tops.concat()
    }

    /// The metadata and body of a mesh prim for each of a node's primitives.
    fn meshes(&mut self, level: &mut Level, node: usize) -> Vec<(String, String)> {
        let asset = level.asset;
        let Some(mesh) = asset.scene().nodes[node].mesh else { return Vec::new() };
        let (skin, primitives) = (asset.scene().nodes[node].skin, &asset.meshes()[mesh].primitives);
        let mut skeleton = deforms(asset, node).then(|| {
            level
                .skeletons
                .entry(skin)
                .or_insert_with(|| (level.top_names.take("Skeleton"), Skeleton::new(asset, skin)))
        });
        let mut shapes = Vec::new();
        for target in 0..asset.meshes()[mesh].morph_target_count() {
            let name = asset.meshes()[mesh].morph_target_names.get(target).cloned().unwrap_or(format!("Shape{target}"));
            shapes.push(level.shape_names.take(&name));
            skeleton.iter_mut().for_each(|(_, skeleton)| skeleton.shapes.push((node, target, shapes[target].clone())));
        }
        let mut all = Vec::new();
        for primitive in primitives.iter().filter(|primitive| !primitive.faces().is_empty()) {
            let material = primitive.material().map(|material| &asset.resolved_materials()[material]);
            let (tint, double_sided) =
                material.map_or((glam::Vec4::ONE, false), |material| (material.base_color, material.double_sided));
            let (mut metadata, mut body, mut schemas) =
                (String::new(), meshes::geometry(primitive, tint, double_sided), Vec::new());
            if level.uses[mesh] > 1 {
                let path = self.shared[MESHES].add("def Mesh", asset.label(node), &std::mem::take(&mut body));
                metadata = format!("prepend references = <{path}>\n");
            }
            if let Some(material) = material {
                body += &format!("rel material:binding = <{}>\n", self.material(asset, material, primitive));
                schemas.push("\"MaterialBindingAPI\"");
            }
            if let Some((name, skeleton)) = &skeleton {
                body += &format!("rel skel:skeleton = </{}/{name}>\n", self.root);
                body.extend(
                    skin.filter(|_| !primitive.influences().is_empty())
                        .map(|_| meshes::weights(primitive, &skeleton.places)),
                );
                body += &meshes::blend_shapes(primitive, &shapes, &mut self.shared[BLEND_SHAPES]);
                schemas.push("\"SkelBindingAPI\"");
            }
            metadata.extend((!schemas.is_empty()).then(|| format!("prepend apiSchemas = {}\n", text::list(schemas))));
            body += match asset.role(node) {
                Role::Drawn => "",
                Role::Helper => "uniform token purpose = \"guide\"\n",
                Role::Hidden => "token visibility = \"invisible\"\n",
            };
            all.push((metadata, body));
        }
        all
    }

    /// Adds a material, and returns its prim's path.
    fn material(&mut self, asset: &Asset, material: &ResolvedMaterial, primitive: &Primitive) -> String {
        let colors = primitive.stream(&Semantic::Color(0));
        let is_tinted =
            colors.is_some_and(|colors| (0..colors.rows()).any(|row| colors.vec3(row).min_element() < 0.99));
        if is_tinted && material.base_color_map.is_some() {
            self.lost.insert("tinting of textures by vertex colours".to_owned());
        }
        let mut file = |image: usize| (self.texture_file)(&asset.scene().images[image]);
        let body = materials::material(material, is_tinted && material.base_color_map.is_none(), &mut file);
        self.shared[MATERIALS].add("def Material", &material.name, &body)
    }

    fn note_losses(&mut self, asset: &Asset) {
        let scene = asset.scene();
        let primitives = || asset.placed_primitives().map(|(_, primitive)| primitive);
        let carries_rigid_mesh = |node: usize| {
            let is_below = asset.subtree_mask(&[node]);
            asset
                .placements()
                .iter()
                .any(|placement| is_below[placement.node] && scene.nodes[placement.node].skin.is_none())
        };
        let later_motions =
            BTreeSet::from_iter(scene.animations.iter().skip(1).flat_map(|clip| clip.motions()).map(|(node, ..)| node));
        let lost = [
            (
                "points and lines",
                primitives().any(|primitive| primitive.faces().is_empty() && !primitive.indices().is_empty()),
            ),
            ("cameras", !scene.cameras.is_empty()),
            ("lights", scene.passthrough.extension("KHR_lights_punctual").is_some()),
            ("material variants", primitives().any(|primitive| primitive.all_materials().count() > 1)),
            (
                "strengths of normal maps",
                asset
                    .resolved_materials()
                    .iter()
                    .any(|material| material.normal_map.is_some() && material.normal_scale != 1.0),
            ),
            ("rigid parts' motion in all clips but the first", later_motions.into_iter().any(carries_rigid_mesh)),
            (
                "animation of materials and visibility",
                scene
                    .animations
                    .iter()
                    .flat_map(|clip| &clip.channels)
                    .any(|channel| channel.target.motion().is_none()),
            ),
        ];
        self.lost.extend(lost.into_iter().filter(|(_, has)| *has).map(|(name, _)| name.to_owned()));
        let extensions = scene.materials.iter().flat_map(|material| material.passthrough.extensions()).flatten();
        self.lost.extend(extensions.map(|(name, _)| name.clone()).filter(|name| name != EMISSIVE_STRENGTH));
    }
}
