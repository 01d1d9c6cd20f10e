//! Loads what lodscope exported for Bevy 0.19: one asset, or a whole scene. It needs `serde` and `serde_json`.
//!
//! Add [`LodscopePlugin`], and spawn `Lodscope(asset_server.load("rock.bevy.export.json"))`.

use bevy::asset::io::Reader;
use bevy::asset::{AssetEventSystems, AssetLoader, LoadContext};
use bevy::camera::visibility::{VisibilityRange, VisibilitySystems};
use bevy::camera::{CameraUpdateSystems, MainPassResolutionOverride};
use bevy::gltf::GltfExtras;
use bevy::light::NotShadowCaster;
use bevy::prelude::*;
use bevy::render::render_resource::TextureFormat;
use bevy::world_serialization::WorldInstanceReady;
use serde::Deserialize;

/// A jump to more than this many times past a switch, as in a camera cut or a scope's zoom, is not faded.
const FARTHEST_FADED: f32 = 2.0;
/// The longest time step of a fade, so that one slow frame does not skip it.
const LONGEST_STEP_S: f32 = 0.05;
/// Fades use a visibility range's dither. Over a range this long, the true distance makes no difference.
const ENDLESS_M: f32 = 1e9;

pub struct LodscopePlugin;

impl Plugin for LodscopePlugin {
    fn build(&self, app: &mut App) {
        let before_drawing = (choose_levels, dither_levels)
            .chain()
            .after(TransformSystems::Propagate)
            .after(CameraUpdateSystems)
            // Bevy picks each mesh's shader after these systems.
            .before(AssetEventSystems)
            .before(VisibilitySystems::VisibilityPropagate);
        app.init_asset::<Export>()
            .insert_resource(LodQuality(1.0))
            .register_asset_loader(ExportLoader)
            .add_observer(collect_levels)
            .add_observer(add_mipmaps)
            .add_systems(Update, spawn_exports)
            .add_systems(PostUpdate, before_drawing);
    }
}

/// Multiplies every switch's distance, of every object. Over 1 keeps detail longer.
#[derive(Resource)]
pub struct LodQuality(pub f32);

/// Put it on an entity with [`Lodscope`] to show this level whatever the cameras do.
#[derive(Component)]
pub struct ForcedLevel(pub usize);

/// Put it on an entity to spawn the export below that entity.
#[derive(Component)]
#[require(Transform, Visibility)]
pub struct Lodscope(pub Handle<Export>);

/// Shows one level of the entities below it: the coarsest that is fine enough for every camera.
#[derive(Component, Default)]
#[require(Transform, Visibility)]
pub struct Lod {
    /// The level that is shown. One past the last means that the object is culled.
    pub level: usize,
    /// How long a level takes to dither into the next. 0 is a hard cut.
    pub fade_s: f32,
    center: Vec3,
    radius: f32,
    /// The switches in order. If there is a cull, it is the last.
    switches: Vec<Switch>,
    cull: Option<Switch>,
    entities: Vec<(usize, Entity)>,
    was_drawn: bool,
    /// The level that is fading out, and the fade's progress from 0 to 1.
    leaving: Option<(usize, f32)>,
}

#[derive(Component)]
struct Spawned;

/// Marks the root of a GLB that lodscope exported.
#[derive(Component)]
struct Model;

/// Marks a mesh that is being dithered.
#[derive(Component)]
struct Dithered {
    had_shadow: bool,
}

#[derive(Clone, Copy, Deserialize)]
struct Switch {
    refine_distance: f32,
    coarsen_distance: f32,
    limits: Option<Limits>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Limits {
    distance: f32,
    pixel_size: f32,
    view_height: f32,
    orthographic_height: f32,
}

#[derive(PartialEq)]
struct View {
    eye: Vec3,
    is_orthographic: bool,
    /// The screen heights that a metre spans, at a distance of one metre if the view is perspective.
    zoom: f32,
    height_px: f32,
}

/// The fields that a chain and a group share.
#[derive(Deserialize)]
struct Subject {
    file: String,
    center: [f32; 3],
    radius: f32,
    #[serde(default)]
    fade_s: f32,
}

impl Switch {
    /// A view's distance over this switch's distance, for a sphere with this middle and scale. Over 1 is past the
    /// switch.
    fn margin(&self, view: &View, radius: f32, (middle, scale): (Vec3, f32)) -> f32 {
        let by_distance = Limits { distance: self.refine_distance, orthographic_height: f32::INFINITY, ..default() };
        let limits = self.limits.unwrap_or(by_distance);
        let by_error = limits.pixel_size * view.height_px;
        if view.is_orthographic {
            return view.zoom.recip() / scale / limits.orthographic_height.max(by_error);
        }
        let by_error = if by_error > 0.0 { radius + by_error * view.zoom } else { 0.0 };
        view.eye.distance(middle) / scale / limits.distance.max(by_error).max(limits.view_height * view.zoom)
    }
}

impl Lod {
    fn new(subject: &Subject, switches: Vec<Switch>) -> Self {
        Self { fade_s: subject.fade_s, center: subject.center.into(), radius: subject.radius, switches, ..default() }
    }

    /// The level for these views, and whether the change to it may be faded.
    fn next(&self, views: &[View], placed: (Vec3, f32)) -> (usize, bool) {
        let least = |switch: &Switch| {
            views.iter().map(|view| switch.margin(view, self.radius, placed)).fold(f32::MAX, f32::min)
        };
        // The cull may be nearer than a level's switch.
        let to_cull = self.cull.as_ref().map_or(0.0, least);
        let margin = |index: usize| least(&self.switches[index]).max(to_cull);
        let past =
            |index: usize| margin(index) * self.switches[index].refine_distance / self.switches[index].coarsen_distance;
        let coarser = (self.level..self.switches.len()).take_while(|&index| past(index) > 1.0).count();
        let finer = (0..self.level).rev().take_while(|&index| margin(index) < 1.0).count();
        match (finer, coarser) {
            (0, 0) => (self.level, false),
            (0, _) => (self.level + coarser, past(self.level) <= FARTHEST_FADED),
            _ => (self.level - finer, margin(self.level - 1) * FARTHEST_FADED >= 1.0),
        }
    }

    fn is_shown(&self, level: usize) -> bool {
        level == self.level || self.leaving.is_some_and(|leaving| leaving.0 == level)
    }
}

#[derive(Asset, TypePath)]
pub struct Export {
    record: Record,
    /// A chain's one file. For a scene, each group's proxy and then the files of plain nodes.
    #[dependency]
    models: Vec<Handle<WorldAsset>>,
    #[dependency]
    chains: Vec<Handle<Export>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Record {
    Chain {
        #[serde(flatten)]
        subject: Subject,
        levels: Vec<Switch>,
        cull: Option<Switch>,
    },
    Scene {
        assets: Vec<SceneAsset>,
        groups: Vec<Group>,
        objects: Vec<Object>,
        #[serde(default)]
        nodes: Vec<String>,
    },
}

#[derive(Deserialize)]
struct SceneAsset {
    record: String,
}

#[derive(Deserialize)]
struct Group {
    name: String,
    parent: Option<usize>,
    #[serde(flatten)]
    subject: Subject,
    #[serde(flatten)]
    switch: Switch,
}

#[derive(Deserialize)]
struct Object {
    name: String,
    asset: usize,
    group: Option<usize>,
    matrix: [f32; 16],
    extras: Option<serde_json::Value>,
}

/// The keys that lodscope writes into a node's extras.
#[derive(Deserialize)]
struct Marks {
    lodscope_level: Option<usize>,
    lodscope_role: Option<String>,
}

#[derive(TypePath)]
struct ExportLoader;

impl AssetLoader for ExportLoader {
    type Asset = Export;
    type Settings = ();
    type Error = BevyError;

    async fn load(&self, reader: &mut dyn Reader, _: &(), context: &mut LoadContext<'_>) -> Result<Export> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await?;
        let record: Record = serde_json::from_slice(&bytes)?;
        let record_path = context.path().clone();
        let beside = |file: &String| record_path.resolve_embed(&std::path::PathBuf::from(file).into());
        let (models, chains): (Vec<_>, Vec<_>) = match &record {
            Record::Chain { subject, .. } => (vec![&subject.file], Vec::new()),
            Record::Scene { assets, groups, nodes, .. } => (
                groups.iter().map(|group| &group.subject.file).chain(nodes).collect(),
                assets.iter().map(|asset| &asset.record).collect(),
            ),
        };
        let scene_of = |file| GltfAssetLabel::Scene(0).from_asset(beside(file));
        let models = models.into_iter().map(|file| context.load(scene_of(file))).collect();
        let chains = chains.into_iter().map(|file| context.load(beside(file))).collect();
        Ok(Export { record, models, chains })
    }

    fn extensions(&self) -> &[&str] {
        &["bevy.export.json"]
    }
}

fn spawn_exports(
    mut commands: Commands,
    exports: Res<Assets<Export>>,
    server: Res<AssetServer>,
    waiting: Query<(Entity, &Lodscope), Without<Spawned>>,
) {
    for (root, handle) in &waiting {
        let Some(Export { record, models, chains }) = exports.get(&handle.0) else { continue };
        // Wait for the textures, which must be loaded to be given mipmaps.
        if server.recursive_dependency_load_state(&handle.0).is_loading() {
            continue;
        }
        commands.entity(root).insert(Spawned);
        match record {
            Record::Chain { subject, levels, cull } => {
                let switches = levels.iter().skip(1).chain(cull).copied().collect();
                let lod = Lod { cull: *cull, ..Lod::new(subject, switches) };
                commands.entity(root).insert((lod, Model, WorldAssetRoot(models[0].clone())));
            }
            Record::Scene { groups, objects, .. } => {
                for nodes in &models[groups.len()..] {
                    commands.spawn((Lod::default(), WorldAssetRoot(nodes.clone()), ChildOf(root)));
                }
                let mut holders = Vec::new();
                for (group, proxy) in groups.iter().zip(models) {
                    let near = commands.spawn((Transform::default(), Visibility::Inherited)).id();
                    let far = commands.spawn((Model, WorldAssetRoot(proxy.clone()), Visibility::Hidden)).id();
                    let entities = vec![(0, near), (1, far)];
                    let lod = Lod { entities, ..Lod::new(&group.subject, vec![group.switch]) };
                    let parent = ChildOf(group.parent.map_or(root, |parent| holders[parent]));
                    commands.spawn((Name::new(group.name.clone()), lod, parent)).add_children(&[near, far]);
                    holders.push(near);
                }
                for object in objects {
                    let mut entity = commands.spawn((
                        Name::new(object.name.clone()),
                        Lodscope(chains[object.asset].clone()),
                        Transform::from_matrix(Mat4::from_cols_array(&object.matrix)),
                        ChildOf(object.group.map_or(root, |group| holders[group])),
                    ));
                    if let Some(extras) = &object.extras {
                        entity.insert(GltfExtras { value: extras.to_string() });
                    }
                }
            }
        }
    }
}

fn shown_if(is_shown: bool) -> Visibility {
    if is_shown { Visibility::Inherited } else { Visibility::Hidden }
}

fn collect_levels(
    ready: On<WorldInstanceReady>,
    mut lods: Query<&mut Lod>,
    children: Query<&Children>,
    mut nodes: Query<(&GltfExtras, &mut Visibility), Without<Mesh3d>>,
) {
    let Ok(mut lod) = lods.get_mut(ready.entity) else { return };
    lod.entities.clear();
    for entity in children.iter_descendants(ready.entity) {
        let Ok((extras, mut visibility)) = nodes.get_mut(entity) else { continue };
        match serde_json::from_str(&extras.value) {
            Ok(Marks { lodscope_level: Some(level), .. }) => {
                *visibility = shown_if(lod.is_shown(level));
                lod.entities.push((level, entity));
            }
            Ok(Marks { lodscope_role: Some(role), .. }) if role == "helper" => *visibility = Visibility::Hidden,
            _ => {}
        }
    }
}

/// Adds mipmaps to a model's textures. Bevy makes none for a PNG, and a far level would shimmer without them.
fn add_mipmaps(
    ready: On<WorldInstanceReady>,
    models: Query<(), With<Model>>,
    children: Query<&Children>,
    meshes: Query<&MeshMaterial3d<StandardMaterial>>,
    materials: Res<Assets<StandardMaterial>>,
    mut images: ResMut<Assets<Image>>,
) {
    let below = children.iter_descendants(ready.entity).filter(|_| models.contains(ready.entity));
    for material in meshes.iter_many(below).filter_map(|handle| materials.get(handle)) {
        let colors = [&material.base_color_texture, &material.emissive_texture];
        let data = [&material.normal_map_texture, &material.metallic_roughness_texture, &material.occlusion_texture];
        for handle in colors.into_iter().chain(data).flatten() {
            if let Some((count, bytes)) = images.get(handle).and_then(mipmaps)
                && let Some(mut image) = images.get_mut(handle)
            {
                image.texture_descriptor.mip_level_count = count;
                image.data = Some(bytes);
            }
        }
    }
}

/// An image's mip count, and the bytes of all its mip levels. None if it already has mipmaps, or is not RGBA8.
fn mipmaps(image: &Image) -> Option<(u32, Vec<u8>)> {
    let format = image.texture_descriptor.format;
    let is_plain = format.remove_srgb_suffix() == TextureFormat::Rgba8Unorm;
    let count = image.size().max_element().max(1).ilog2() + 1;
    let mut bytes =
        image.data.as_ref().filter(|_| is_plain && image.texture_descriptor.mip_level_count < count)?.clone();
    // Average colours in linear space. Squaring is near enough to sRGB's curve for that.
    let is_squared = |channel: usize| format.is_srgb() && channel < 3;
    let [mut start, mut width, mut height] = [0, image.width() as usize, image.height() as usize];
    for _ in 1..count {
        let [next_start, next_width, next_height] = [bytes.len(), (width / 2).max(1), (height / 2).max(1)];
        for index in 0..next_width * next_height * 4 {
            let [x, y, channel] = [index / 4 % next_width * 2, index / 4 / next_width * 2, index % 4];
            let at = |[x, y]: [usize; 2]| bytes[start + (y.min(height - 1) * width + x.min(width - 1)) * 4 + channel];
            let four = Vec4::from([[x, y], [x + 1, y], [x, y + 1], [x + 1, y + 1]].map(at).map(f32::from));
            let mean = if is_squared(channel) { four.length() / 2.0 } else { four.element_sum() / 4.0 };
            bytes.push(mean.round() as u8);
        }
        [start, width, height] = [next_start, next_width, next_height];
    }
    Some((count, bytes))
}

type Object3d =
    (&'static mut Lod, Ref<'static, GlobalTransform>, &'static InheritedVisibility, Option<&'static ForcedLevel>);

fn choose_levels(
    cameras: Query<(&Camera, &GlobalTransform, Option<&MainPassResolutionOverride>), With<Camera3d>>,
    (quality, time): (Res<LodQuality>, Res<Time<Real>>),
    mut lods: Query<Object3d>,
    mut visibilities: Query<&mut Visibility>,
    mut unforced: RemovedComponents<ForcedLevel>,
    mut last_views: Local<Vec<View>>,
) {
    let view = |(camera, placed, smaller): (&Camera, &GlobalTransform, Option<&MainPassResolutionOverride>)| {
        let size_px =
            smaller.map(|resolution| resolution.0).or(camera.physical_viewport_size()).filter(|_| camera.is_active)?;
        let projection = camera.clip_from_view();
        let (is_orthographic, zoom) = (projection.w_axis.w == 1.0, projection.y_axis.y.abs() / 2.0);
        Some(View { eye: placed.translation(), is_orthographic, zoom, height_px: size_px.y as f32 })
    };
    let views: Vec<_> = cameras.iter().filter_map(view).collect();
    let is_still = unforced.read().count() == 0 && views == *last_views && !quality.is_changed();
    for (mut lod, placed, visibility, forced) in lods.iter_mut().filter(|_| !views.is_empty()) {
        if is_still && !placed.is_changed() && forced.is_none() && lod.leaving.is_none() && lod.was_drawn {
            continue;
        }
        let sphere = (placed.transform_point(lod.center), placed.scale().abs().max_element() * quality.0);
        let forced = forced.map(|forced| (forced.0.min(lod.switches.len()), false));
        let (level, may_fade) = forced.unwrap_or_else(|| lod.next(&views, sphere));
        let before = (lod.level, lod.leaving.map(|leaving| leaving.0));
        if level != lod.level {
            let share = lod.leaving.filter(|leaving| leaving.0 == level).map_or(0.0, |leaving| 1.0 - leaving.1);
            lod.leaving = (may_fade && lod.was_drawn && visibility.get()).then_some((lod.level, share));
        }
        let step = time.delta_secs().min(LONGEST_STEP_S) / lod.fade_s;
        lod.leaving = lod.leaving.map(|(level, share)| (level, share + step)).filter(|leaving| leaving.1 < 1.0);
        (lod.level, lod.was_drawn) = (level, true);
        for &(entity_level, entity) in
            lod.entities.iter().filter(|_| before != (level, lod.leaving.map(|leaving| leaving.0)))
        {
            if let Ok(mut visibility) = visibilities.get_mut(entity) {
                visibility.set_if_neq(shown_if(lod.is_shown(entity_level)));
            }
        }
    }
    *last_views = views;
}

type Mesh3dState = (
    &'static mut Mesh3d,
    Option<&'static MeshMaterial3d<StandardMaterial>>,
    Has<NotShadowCaster>,
    Has<VisibilityRange>,
    Has<Dithered>,
);

/// The new level dithers in, and then the old one dithers out. So one level is always whole, and casts the shadow.
fn dither_levels(
    mut commands: Commands,
    lods: Query<&Lod, Changed<Lod>>,
    children: Query<&Children>,
    mut meshes: Query<Mesh3dState>,
    dithered: Query<(Entity, &Dithered)>,
    materials: Res<Assets<StandardMaterial>>,
) {
    let mut shares = bevy::ecs::entity::EntityHashMap::default();
    for (lod, (leaving, faded)) in lods.iter().filter_map(|lod| Some((lod, lod.leaving?))) {
        let level = if faded < 0.5 { lod.level } else { leaving };
        for &(_, top) in lod.entities.iter().filter(|entry| entry.0 == level) {
            shares.extend(children.iter_descendants(top).map(|entity| (entity, 1.0 - (faded * 2.0 - 1.0).abs())));
        }
    }
    for (entity, before) in dithered.iter().filter(|entry| !shares.contains_key(&entry.0)) {
        commands.entity(entity).remove::<(Dithered, VisibilityRange)>();
        if before.had_shadow {
            commands.entity(entity).remove::<NotShadowCaster>();
        }
        meshes.get_mut(entity).into_iter().for_each(|mut state| state.0.set_changed());
    }
    for (entity, share) in shares {
        let Ok((mut mesh, material, is_shadowless, has_range, is_dithered)) = meshes.get_mut(entity) else { continue };
        if !is_dithered {
            // Leave alone a mesh to which the game has given a visibility range.
            if has_range {
                continue;
            }
            commands.entity(entity).insert((Dithered { had_shadow: !is_shadowless }, NotShadowCaster));
            // Otherwise the mesh would keep its current shader, which does not dither.
            mesh.set_changed();
        }
        // A blended mesh would be twice as dense where both levels are drawn, so it switches at once, half way through
        // the fade.
        let is_blended = material
            .and_then(|handle| materials.get(handle))
            .is_some_and(|loaded| loaded.alpha_mode == AlphaMode::Blend);
        let share = if is_blended { 0.0 } else { share };
        let start_margin = -share * ENDLESS_M..(1.0 - share) * ENDLESS_M;
        commands.entity(entity).insert(VisibilityRange {
            start_margin,
            end_margin: ENDLESS_M * 2.0..ENDLESS_M * 3.0,
            use_aabb: false,
        });
    }
}
