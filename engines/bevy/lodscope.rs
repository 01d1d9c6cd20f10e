//! Loads what lodscope exported for Bevy 0.19: one asset, or a whole scene. It needs `serde` and `serde_json`.
//!
//! Add [`LodscopePlugin`], and spawn `Lodscope(asset_server.load("rock.bevy.export.json"))`.

use bevy::asset::io::Reader;
use bevy::asset::{AssetLoader, LoadContext};
use bevy::camera::visibility::VisibilitySystems;
use bevy::gltf::GltfExtras;
use bevy::prelude::*;
use bevy::world_serialization::WorldInstanceReady;
use serde::Deserialize;

pub struct LodscopePlugin;

impl Plugin for LodscopePlugin {
    fn build(&self, app: &mut App) {
        let before_drawing =
            choose_levels.after(TransformSystems::Propagate).before(VisibilitySystems::VisibilityPropagate);
        app.init_asset::<Export>()
            .register_asset_loader(ExportLoader)
            .add_observer(collect_levels)
            .add_systems(Update, spawn_exports)
            .add_systems(PostUpdate, before_drawing);
    }
}

/// Put it on an entity, and the export is spawned below that.
#[derive(Component)]
#[require(Transform, Visibility)]
pub struct Lodscope(pub Handle<Export>);

/// It shows one level of all that is below it, chosen for the nearest camera.
#[derive(Component)]
#[require(Transform, Visibility)]
pub struct Lod {
    /// The one that is shown. One past the last means that the object is culled.
    pub level: usize,
    center: Vec3,
    /// The cull is the last.
    switches: Vec<Switch>,
    entities: Vec<(usize, Entity)>,
}

#[derive(Component)]
struct Spawned;

#[derive(Clone, Copy, Deserialize)]
struct Switch {
    refine_distance: f32,
    coarsen_distance: f32,
}

#[derive(Asset, TypePath)]
pub struct Export {
    record: Record,
    /// A chain's one file, or the proxy of each of a scene's groups.
    #[dependency]
    models: Vec<Handle<WorldAsset>>,
    #[dependency]
    chains: Vec<Handle<Export>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Record {
    Chain { file: String, center: [f32; 3], levels: Vec<Switch>, cull: Option<Switch> },
    Scene { assets: Vec<SceneAsset>, groups: Vec<Group>, objects: Vec<Object> },
}

#[derive(Deserialize)]
struct SceneAsset {
    record: String,
}

#[derive(Deserialize)]
struct Group {
    name: String,
    file: String,
    parent: Option<usize>,
    center: [f32; 3],
    #[serde(flatten)]
    switch: Switch,
}

#[derive(Deserialize)]
struct Object {
    name: String,
    asset: usize,
    group: Option<usize>,
    matrix: [f32; 16],
}

/// In a node's extras.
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
        let own = context.path().clone();
        let beside = |file: &String| own.resolve_embed(&std::path::PathBuf::from(file).into());
        let (models, chains): (Vec<_>, Vec<_>) = match &record {
            Record::Chain { file, .. } => (vec![file], Vec::new()),
            Record::Scene { assets, groups, .. } => {
                (groups.iter().map(|own| &own.file).collect(), assets.iter().map(|own| &own.record).collect())
            }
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
    waiting: Query<(Entity, &Lodscope), Without<Spawned>>,
) {
    for (root, handle) in &waiting {
        let Some(Export { record, models, chains }) = exports.get(&handle.0) else { continue };
        commands.entity(root).insert(Spawned);
        match record {
            Record::Chain { center, levels, cull, .. } => {
                let switches = levels.iter().skip(1).chain(cull).copied().collect();
                let lod = Lod { level: 0, center: (*center).into(), switches, entities: Vec::new() };
                commands.entity(root).insert((lod, WorldAssetRoot(models[0].clone())));
            }
            Record::Scene { groups, objects, .. } => {
                let mut holders = Vec::new();
                for (group, proxy) in groups.iter().zip(models) {
                    let near = commands.spawn((Transform::default(), Visibility::Inherited)).id();
                    let far = commands.spawn((WorldAssetRoot(proxy.clone()), Visibility::Hidden)).id();
                    let entities = vec![(0, near), (1, far)];
                    let lod = Lod { level: 0, center: group.center.into(), switches: vec![group.switch], entities };
                    let parent = ChildOf(group.parent.map_or(root, |parent| holders[parent]));
                    commands.spawn((Name::new(group.name.clone()), lod, parent)).add_children(&[near, far]);
                    holders.push(near);
                }
                for object in objects {
                    commands.spawn((
                        Name::new(object.name.clone()),
                        Lodscope(chains[object.asset].clone()),
                        Transform::from_matrix(Mat4::from_cols_array(&object.matrix)),
                        ChildOf(object.group.map_or(root, |group| holders[group])),
                    ));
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
                *visibility = shown_if(level == lod.level);
                lod.entities.push((level, entity));
            }
            Ok(Marks { lodscope_role: Some(role), .. }) if role == "helper" => *visibility = Visibility::Hidden,
            _ => {}
        }
    }
}

fn choose_levels(
    cameras: Query<(&Camera, &GlobalTransform), With<Camera3d>>,
    mut lods: Query<(&mut Lod, &GlobalTransform)>,
    mut visibilities: Query<&mut Visibility>,
) {
    let eyes: Vec<_> = cameras.iter().filter(|own| own.0.is_active).map(|own| own.1.translation()).collect();
    for (mut lod, placed) in &mut lods {
        let middle = placed.transform_point(lod.center);
        let Some(distance) = eyes.iter().map(|eye| eye.distance(middle)).reduce(f32::min) else { return };
        let distance = distance / placed.scale().abs().max_element();
        let finest = lod.switches.iter().filter(|switch| distance > switch.coarsen_distance).count();
        let coarsest = lod.switches.iter().filter(|switch| distance >= switch.refine_distance).count();
        let level = lod.level.min(coarsest).max(finest);
        if level != lod.level {
            lod.level = level;
            for &(own, entity) in &lod.entities {
                if let Ok(mut visibility) = visibilities.get_mut(entity) {
                    visibility.set_if_neq(shown_if(own == level));
                }
            }
        }
    }
}
