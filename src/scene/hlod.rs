//! Bakes a scene's groups, and tells which are stale.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use glam::{DAffine3, DVec3};
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_asset::{Alpha, Asset};
use lodscope_bake::group::{self, GroupSource, Member, RoughPlants, in_place_of_cards};
use lodscope_bake::settings::{Origin, Platform, SelectionSettings};
use lodscope_base::cancel::{Task, once};
use lodscope_base::error::{FileError, InFile, invalid};
use lodscope_base::files;
use lodscope_base::geometry::Triangle;
use lodscope_base::lanes::Lanes;
use lodscope_formats::{LevelFormat, Links};
use lodscope_reduce::foliage::Structure;
use lodscope_reduce::occluder::{self, Occluder};
use lodscope_reduce::rebake::RebakeError;
use lodscope_store::exports::{self, Export};
use lodscope_store::manifest::LevelRecord;
use lodscope_store::{SaveError, Shard};

use super::check::require_fresh;
use super::group_record::{
    GroupRecord, OWNER, VERSION, folder_of_groups, fresh_record, group_stem, record_path, records_in,
};
use super::plan::{FINE_SHARE, Group, Plan};
use super::{Chains, PropChain, Scene, World};

/// A proxy's typical measured error, as a multiple of the error that it was made for.
const LIKELY_SHARE: f64 = 1.8;
/// The same multiple for a group with plants or with subgroups, whose objects cover only a few texels each.
const LIKELY_SHARE_IF_ROUGH: f64 = 5.0;
/// A proxy's shape comes from levels with this many times less error than the levels that set its triangle budget. With
/// those levels themselves two errors would add up, and with much finer ones small parts would be crushed.
const SHAPE_FINENESS: f64 = 1.8;
/// A group's occluder is built from this many of its largest objects.
const OCCLUDING_OBJECTS: usize = 32;
/// A proxy is dropped if it could take over only below this size on screen.
const SMALLEST_PX: f64 = 4.0;
/// The most groups baked at once. Each bake takes a few hundred megabytes.
const MAX_CONCURRENT_GROUPS: usize = 8;

pub struct Request<'a> {
    pub scene: &'a Scene,
    pub path: &'a Path,
    pub chains: &'a Chains,
    pub shard: Shard,
    pub overwrite: bool,
}

pub struct BakedGroup {
    pub path: PathBuf,
    pub record: GroupRecord,
    pub was_up_to_date: bool,
    /// The files that the group is made from: the scene, its layouts and their levels, and its objects' chains.
    pub reads: Vec<PathBuf>,
}

pub struct Baked {
    pub groups: Vec<BakedGroup>,
    pub removed: Vec<String>,
    pub cell_size: f64,
    pub warnings: Vec<String>,
}

/// The levels and derived data of one asset, loaded when a group first needs them.
#[derive(Default)]
struct AssetCache {
    levels: [OnceLock<Result<Asset, FileError>>; super::MAX_LODS],
    in_place_of_cards: [OnceLock<Option<Asset>>; super::MAX_LODS],
    is_plant: OnceLock<bool>,
    occluder: OnceLock<Vec<Triangle>>,
}

struct Baker<'a> {
    world: &'a World,
    caches: Vec<AssetCache>,
    rough_plants: RoughPlants,
    task: &'a Task,
}

impl<'a> Baker<'a> {
    fn new(world: &'a World, task: &'a Task) -> Self {
        let caches = world.props.iter().map(|_| AssetCache::default()).collect();
        Self { world, caches, rough_plants: RoughPlants::default(), task }
    }

    fn chain(&self, object: usize) -> &'a PropChain {
        self.world.props[self.world.objects[object].prop].chain.as_ref().expect("only objects with a chain are grouped")
    }

    fn world_from_asset(&self, object: usize) -> DAffine3 {
        self.world.objects[object].world_from_object * self.chain(object).units.world_from_asset()
    }

    fn level(&self, object: usize, lod: usize) -> Result<&Asset, FileError> {
        let stored = self.chain(object).stored.as_ref().expect("a chain that is read is on disk");
        let read = || stored.read_level(&stored.manifest.levels[lod]).map(|import| import.asset);
        once(&self.caches[self.world.objects[object].prop].levels[lod], read).as_ref().map_err(Clone::clone)
    }

    fn stand_in(&self, object: usize, error_m: f64) -> Result<&Asset, FileError> {
        let chain = self.chain(object);
        self.level(object, chain.stand_in(error_m / self.world.objects[object].scale(chain)))
    }

    /// The level that an object is painted from and measured against, with its error in metres. A level with rebaked
    /// textures has the same blur as the proxy, and would hide it. So such a level must meet the group's fine error,
    /// while a simplified one need only be within a share of the likely error.
    fn fine_level(&self, object: usize, [fine_m, likely_m]: [f64; 2]) -> Result<(&Asset, f64), FileError> {
        let chain = self.chain(object);
        let scale = self.world.objects[object].scale(chain);
        let records = &chain.stored.as_ref().expect("a chain that is read is on disk").manifest.levels;
        let is_fine = |record: &LevelRecord| {
            matches!(record.origin, Some(Origin::Reduced | Origin::Palette))
                && record.error * scale <= FINE_SHARE * likely_m
        };
        let lod = chain.stand_in(fine_m / scale).max(records.iter().rposition(is_fine).unwrap_or(0));
        Ok((self.without_cut_out_cards(object, lod, records)?, chain.lods[lod].error * scale))
    }

    /// A level, or what replaces it if it has cut-out cards.
    fn without_cut_out_cards(&self, object: usize, lod: usize, records: &[LevelRecord]) -> Result<&Asset, FileError> {
        let level = self.level(object, lod)?;
        let has_cards = |record: &LevelRecord| record.origin == Some(Origin::Cards);
        let is_cut_out = level.resolved_materials().iter().any(|material| matches!(material.alpha, Alpha::Mask { .. }));
        if !has_cards(&records[lod]) || !is_cut_out {
            return Ok(level);
        }
        let finer =
            self.level(object, records.iter().take_while(|record| !has_cards(record)).count().saturating_sub(1))?;
        let make = || in_place_of_cards(finer, records[lod].triangles, self.task).ok();
        Ok(once(&self.caches[self.world.objects[object].prop].in_place_of_cards[lod], make).as_ref().unwrap_or(finer))
    }

    fn is_plant(&self, object: usize) -> Result<bool, FileError> {
        let (chain, source) = (self.chain(object), self.level(object, 0)?);
        let find = || {
            let has_cards = chain
                .stored
                .iter()
                .flat_map(|stored| &stored.manifest.levels)
                .any(|level| level.origin == Some(Origin::Cards));
            let draw_mesh = DrawMesh::new(source, source.rest_pose(), chain.bounds.center);
            has_cards || Structure::of(&draw_mesh, &MaterialSet::new(source), chain.bounds.radius) == Structure::Foliage
        };
        Ok(*once(&self.caches[self.world.objects[object].prop].is_plant, find))
    }

    /// A group's input for the proxy bake, and the largest error of any of its fine levels. `likely_error` is the error
    /// expected of the proxy, and `reached_error` that of the objects' chains where the proxy takes over.
    fn source(
        &self,
        group: &Group,
        [likely_error, reached_error]: [f64; 2],
    ) -> Result<(GroupSource<'_>, f64), FileError> {
        let mut fine_error = 0f64;
        let member = |&object: &usize| {
            let (placed, chain) = (&self.world.objects[object], self.chain(object));
            let (fine, error) = self.fine_level(object, [group.fine_error, likely_error])?;
            fine_error = fine_error.max(error);
            Ok(Member {
                fine,
                coarse: self.stand_in(object, reached_error / SHAPE_FINENESS)?,
                world_from_asset: self.world_from_asset(object),
                radius: placed.bounds(chain).radius,
                is_plant: self.is_plant(object)?,
                triangles: chain.triangles_at(reached_error / placed.scale(chain)),
            })
        };
        let members = group.objects.iter().map(member).collect::<Result<_, FileError>>()?;
        let ground = |&object: &usize| {
            Ok((self.stand_in(object, FINE_SHARE * group.wanted_error)?, self.world_from_asset(object)))
        };
        let ground = group.ground.iter().map(ground).collect::<Result<_, FileError>>()?;
        let platform = group.objects.first().and_then(|&object| self.chain(object).platform());
        let caps = platform.map(Platform::caps).unwrap_or_default();
        Ok((GroupSource { members, ground, bounds: group.bounds, caps, rough_plants: &self.rough_plants }, fine_error))
    }

    /// A group's occluder: the largest triangles of its objects' occluders.
    fn occluder(&self, group: &Group) -> Result<Vec<Triangle>, FileError> {
        let radius = |object: usize| self.world.objects[object].bounds(self.chain(object)).radius;
        let mut largest = Vec::new();
        for &object in &group.objects {
            largest.extend((!self.is_plant(object)?).then_some(object));
        }
        largest.sort_by(|&a, &b| radius(b).total_cmp(&radius(a)));
        let mut triangles = Vec::new();
        for &object in largest.iter().take(OCCLUDING_OBJECTS) {
            let source = self.level(object, 0)?;
            let up = self.chain(object).units.upright().inverse() * DVec3::Y;
            let find = || {
                let stored = self.chain(object).stored.as_ref().expect("a chain that is read is on disk");
                Occluder::new(source, &stored.manifest.bake.movable(source), up, self.task)
                    .ok()
                    .and_then(Result::ok)
                    .map(|occluder| occluder.triangles)
                    .unwrap_or_default()
            };
            let object_triangles = once(&self.caches[self.world.objects[object].prop].occluder, find);
            triangles.extend(object_triangles.iter().map(|triangle| {
                Triangle(triangle.0.map(|corner| self.world_from_asset(object).transform_point3(corner)))
            }));
        }
        triangles.sort_by(|a, b| b.area().total_cmp(&a.area()));
        triangles.truncate(occluder::MOST_TRIANGLES);
        Ok(triangles)
    }

    fn bake(&self, group: &Group, scene_path: &Path) -> Result<(GroupRecord, Export), FileError> {
        let mut is_rough = group.has_groups_below;
        for &object in &group.objects {
            is_rough |= self.is_plant(object)?;
        }
        let share = if is_rough { LIKELY_SHARE_IF_ROUGH } else { LIKELY_SHARE };
        let likely_error = share * group.wanted_error;
        let (source, fine_error) = self.source(group, [likely_error; 2])?;
        let mut proxy = group::proxy(&source, group.wanted_error, self.task);
        // A proxy with more error than expected takes over farther away, where the objects' chains are cheaper. Bake it
        // again if it could then have fewer triangles.
        if let Ok(first) = &proxy {
            let (later, _) = self.source(group, [likely_error, first.error.hypot(fine_error)])?;
            if later.could_have_fewer(&first.asset, group.wanted_error) {
                proxy = group::proxy(&later, group.wanted_error, self.task);
            }
        }
        let mut record = GroupRecord {
            version: VERSION,
            name: group.name.clone(),
            key: group.key.clone(),
            objects: group.objects.len(),
            center: group.bounds.center.into(),
            radius: group.bounds.radius,
            ..GroupRecord::default()
        };
        let mut files = Vec::new();
        let links = Links { is_compressed: source.caps.compress, ..Links::of_export() };
        let mut add = |ending: &str, asset: &Asset, links: &Links| {
            let file = format!("{}{ending}", group_stem(group));
            files.push((file.clone(), LevelFormat::Glb.write(asset, links).in_file(scene_path)?));
            Ok::<_, FileError>(Some(file))
        };
        match proxy {
            Err(RebakeError::Cancelled(cause)) => return Err(FileError::new(scene_path, cause)),
            Err(RebakeError::Failed(cause)) => record.skipped = Some(cause.0),
            Ok(proxy) if SelectionSettings::size_at_error(proxy.error, group.bounds.radius) < SMALLEST_PX => {
                record.skipped = Some("it would look unlike its objects at any size".to_owned())
            }
            Ok(proxy) => {
                let counts = proxy.asset.counts();
                // The two errors are independent, so they add in quadrature.
                record.error = proxy.error.hypot(fine_error);
                (record.triangles, record.draw_calls, record.left_out) =
                    (counts.triangles, counts.draw_calls, proxy.left_out);
                record.texture_bytes = proxy.asset.texture_bytes(None);
                record.file = add(".glb", &proxy.asset, &links)?;
                if let triangles @ [_, ..] = &self.occluder(group)?[..] {
                    record.occluder =
                        add("_occluder.glb", &occluder::as_asset(triangles).in_file(scene_path)?, &Links::of_export())?;
                }
            }
        }
        // A cancelled occluder search finds nothing, which must not be saved as the result.
        self.task.check().in_file(scene_path)?;
        Ok((record.clone(), Export { record: serde_json::json!(record), files, is_keyed: true, ..Export::default() }))
    }
}

/// All the objects that a group's proxy replaces, as one asset. `world` must have been read with its groups.
pub fn reference(world: &World, group: usize, scene_path: &Path, task: &Task) -> Result<Asset, FileError> {
    let group = &world.groups[group];
    Baker::new(world, task).source(group, [group.wanted_error, 0.0])?.0.reference().in_file(scene_path)
}

/// Bakes the stale groups, and removes those that the scene no longer has. `done` gets the finished and total counts.
pub fn bake(request: &Request, task: &Task, done: impl Fn(usize, usize) + Sync) -> Result<Baked, SaveError> {
    let &Request { scene, path, chains, shard, overwrite } = request;
    let world = World::ungrouped(scene, path, chains, &[], task)?;
    require_fresh(&world, path)?;
    let folder = folder_of_groups(path, chains.out.as_deref());
    let Plan { groups, cell_size, mut warnings } = Plan::new(&world.objects, &world.props, &scene.hlod);
    warnings.extend(world.warnings.iter().cloned());
    warnings.extend(
        groups.is_empty().then(|| "It has no two objects that stand still, so there is nothing to group.".to_owned()),
    );

    lodscope_store::finish_interrupted_below(&folder, 1, task)?;
    // Write the owner record first, so that a killed run leaves stale groups, and not a scene that seems to have none.
    let owner = Export { record: serde_json::json!({}), is_keyed: true, ..Export::default() };
    if !overwrite {
        records_in(&folder).iter().try_for_each(|record| exports::require_own(record, path))?;
    }
    exports::write(&folder.join(OWNER), owner, &[path.to_owned()], overwrite, task)?;

    // Bake the largest first, so that no lane is left with a long bake at the end.
    let mut by_size: Vec<_> = groups.iter().collect();
    by_size.sort_by_key(|group| std::cmp::Reverse(group.objects.len()));
    let shard_groups: Vec<_> = by_size.into_iter().skip(shard.index).step_by(shard.count).collect();
    let baker = Baker::new(&world, task);
    let layouts = scene.layouts.iter().map(|layout| files::resolve(files::folder_of(path), layout));
    let levels = world.levels.iter().flat_map(|link| link.inputs.clone());
    let scene_files: Vec<_> = [path.to_owned()].into_iter().chain(layouts).chain(levels).collect();
    let writing = Mutex::new(());
    let bake_one = |group: &Group| {
        let record_file = record_path(group, &folder);
        let props: std::collections::BTreeSet<_> =
            group.objects.iter().chain(&group.ground).map(|&object| world.objects[object].prop).collect();
        let chains = props.into_iter().filter_map(|prop| world.props[prop].chain.as_ref()?.stored.as_ref());
        let of_chains = chains.flat_map(|stored| [stored.path.clone()].into_iter().chain(stored.watched_files()));
        let reads = Vec::from_iter(
            scene_files
                .iter()
                .cloned()
                .chain(of_chains.filter(|file| file.exists()).map(|file| files::absolute(&file))),
        );
        if let Ok(record) = fresh_record(group, &folder) {
            return Ok(BakedGroup { path: record_file, record, was_up_to_date: true, reads });
        }
        let (record, export) = baker.bake(group, path)?;
        // Write one at a time, or a lane would report that it is waiting for another run's lock on the folder.
        let _writing = writing.lock();
        exports::write(&record_file, export, &reads, overwrite, task)?;
        Ok::<_, SaveError>(BakedGroup { path: record_file, record, was_up_to_date: false, reads })
    };
    let stale = shard_groups.iter().filter(|group| fresh_record(group, &folder).is_err()).count();
    let lanes = Lanes::new(rayon::current_num_threads(), stale.clamp(1, MAX_CONCURRENT_GROUPS))
        .map_err(|cause| FileError::new(path, invalid!("{cause}")))?;
    let finished = AtomicUsize::new(0);
    let counted = |group: &Group| {
        let outcome = bake_one(group);
        let finished = finished.fetch_add(1, Ordering::Relaxed) + 1;
        task.report(
            finished as f32 / shard_groups.len() as f32,
            format!("Baked {finished} of {} groups", shard_groups.len()),
        );
        done(finished, shard_groups.len());
        outcome
    };
    let baked = std::thread::scope(|scope| {
        let jobs = Vec::from_iter(shard_groups.iter().map(|&group| lanes.spawn(scope, || counted(group))));
        let outcomes = jobs.into_iter().map(|job| job.join().expect("its panics are caught"));
        outcomes
            .map(|outcome| outcome.map_err(|cause| SaveError::Internal { path: path.to_owned(), cause })?)
            .collect::<Result<_, _>>()
    })?;

    let wanted: foldhash::HashSet<_> = groups.iter().map(|group| record_path(group, &folder)).collect();
    let mut removed = Vec::new();
    for record in records_in(&folder).into_iter().filter(|record| !wanted.contains(record)) {
        removed.extend(exports::remove(&record, task)?);
    }
    Ok(Baked { groups: baked, removed, cell_size, warnings })
}
