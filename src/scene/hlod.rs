//! Bakes a scene's groups, and tells which are stale.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use glam::{DAffine3, DVec3};
use lodscope_asset::Asset;
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_bake::group::{GroupSource, Member};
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

/// About the error that a group is measured to have, as a share of the one that it was made for.
const LIKELY_SHARE: f64 = 1.8;
/// The same for one with cards, or with groups below it, whose objects are only a few texels each.
const LIKELY_SHARE_IF_ROUGH: f64 = 5.0;
/// Its shape comes from levels with so many times less error than those whose triangles it is held to. From those
/// themselves, two errors would add up, and from much finer ones, small parts would be crushed.
const SHAPE_FINENESS: f64 = 1.8;
/// Its occluder is of so many of its largest objects.
const OCCLUDING_OBJECTS: usize = 32;
/// A proxy that could take over only where it is smaller is of no use.
const SMALLEST_PX: f64 = 4.0;
/// Each takes a few hundred megabytes.
const MOST_AT_ONCE: usize = 8;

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
    /// The scene, its layouts and their levels, and the files of its objects' chains.
    pub reads: Vec<PathBuf>,
}

pub struct Baked {
    pub groups: Vec<BakedGroup>,
    pub removed: Vec<String>,
    pub cell_size: f64,
    pub warnings: Vec<String>,
}

/// What is read or worked out of one asset, when a group first needs it.
#[derive(Default)]
struct Stock {
    levels: [OnceLock<Result<Asset, FileError>>; super::MAX_LODS],
    is_plant: OnceLock<bool>,
    occluder: OnceLock<Vec<Triangle>>,
}

struct Baker<'a> {
    world: &'a World,
    stock: Vec<Stock>,
    task: &'a Task,
}

impl<'a> Baker<'a> {
    fn new(world: &'a World, task: &'a Task) -> Self {
        Self { world, stock: world.props.iter().map(|_| Stock::default()).collect(), task }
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
        once(&self.stock[self.world.objects[object].prop].levels[lod], read).as_ref().map_err(Clone::clone)
    }

    fn stand_in(&self, object: usize, error_m: f64) -> Result<&Asset, FileError> {
        let chain = self.chain(object);
        self.level(object, chain.stand_in(error_m / self.world.objects[object].scale(chain)))
    }

    /// The level that an object is painted from and measured against, with its error in metres. A baked level has the
    /// same blur as the proxy, and would hide that. So it is held to the group's fine error, and not to the likely one.
    fn fine_level(&self, object: usize, [fine_m, likely_m]: [f64; 2]) -> Result<(&Asset, f64), FileError> {
        let chain = self.chain(object);
        let scale = self.world.objects[object].scale(chain);
        let records = &chain.stored.as_ref().expect("a chain that is read is on disk").manifest.levels;
        let is_fine = |own: &LevelRecord| {
            matches!(own.origin, Some(Origin::Baked | Origin::Palette)) && own.error * scale <= FINE_SHARE * likely_m
        };
        let lod = chain.stand_in(fine_m / scale).max(records.iter().rposition(is_fine).unwrap_or(0));
        Ok((self.level(object, lod)?, chain.lods[lod].error * scale))
    }

    fn is_plant(&self, object: usize) -> Result<bool, FileError> {
        let (chain, source) = (self.chain(object), self.level(object, 0)?);
        let find = || {
            let has_cards = chain
                .stored
                .iter()
                .flat_map(|own| &own.manifest.levels)
                .any(|level| level.origin == Some(Origin::Cards));
            let draw_mesh = DrawMesh::new(source, source.rest_pose(), chain.bounds.center);
            has_cards || Structure::of(&draw_mesh, &MaterialSet::new(source), chain.bounds.radius) == Structure::Foliage
        };
        Ok(*once(&self.stock[self.world.objects[object].prop].is_plant, find))
    }

    /// With the largest error that any of its fine levels has against its own source. The first error is the one that
    /// it is likely to have, and the second that of its objects' chains where it takes over.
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
        Ok((GroupSource { members, ground, bounds: group.bounds, caps }, fine_error))
    }

    /// The largest triangles of its objects' own occluders.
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
                    .map(|own| own.triangles)
                    .unwrap_or_default()
            };
            let own = once(&self.stock[self.world.objects[object].prop].occluder, find);
            triangles.extend(
                own.iter()
                    .map(|own| Triangle(own.0.map(|corner| self.world_from_asset(object).transform_point3(corner)))),
            );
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
        let mut proxy = source.proxy(group.wanted_error, self.task);
        // If it takes over later than was likely, its objects' chains are cheaper by then, and it must be too.
        if let Ok(first) = &proxy {
            let (later, _) = self.source(group, [likely_error, first.error.hypot(fine_error)])?;
            if later.could_have_fewer(first, group.wanted_error) {
                proxy = later.proxy(group.wanted_error, self.task);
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
                // The two errors have nothing to do with each other.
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
        // An occluder that was cut short must not be saved as none.
        self.task.check().in_file(scene_path)?;
        Ok((record.clone(), Export { record: serde_json::json!(record), files, is_keyed: true, ..Export::default() }))
    }
}

/// All that a group's proxy stands for, as one asset. `world` has the groups.
pub fn reference(world: &World, group: usize, scene_path: &Path, task: &Task) -> Result<Asset, FileError> {
    let group = &world.groups[group];
    Baker::new(world, task).source(group, [group.wanted_error, 0.0])?.0.reference().in_file(scene_path)
}

/// Bakes the groups that are stale, and removes those that the scene no longer has. `done` hears of each group.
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
    // First, so that a run which is killed leaves groups that are stale, and not a scene that seems to have none.
    let owner = Export { record: serde_json::json!({}), is_keyed: true, ..Export::default() };
    if !overwrite {
        records_in(&folder).iter().try_for_each(|record| exports::require_own(record, path))?;
    }
    exports::write(&folder.join(OWNER), owner, &[path.to_owned()], overwrite, task)?;

    // The largest first, so that no lane is left with a long one at the end.
    let mut own: Vec<_> = groups.iter().collect();
    own.sort_by_key(|group| std::cmp::Reverse(group.objects.len()));
    let own: Vec<_> = own.into_iter().skip(shard.index).step_by(shard.count).collect();
    let baker = Baker::new(&world, task);
    let layouts = scene.layouts.iter().map(|layout| files::resolve(files::folder_of(path), layout));
    let levels = world.levels.iter().flat_map(|link| link.inputs.clone());
    let scene_files: Vec<_> = [path.to_owned()].into_iter().chain(layouts).chain(levels).collect();
    let writing = Mutex::new(());
    let one = |group: &Group| {
        let own_path = record_path(group, &folder);
        let props: std::collections::BTreeSet<_> =
            group.objects.iter().chain(&group.ground).map(|&object| world.objects[object].prop).collect();
        let chains = props.into_iter().filter_map(|prop| world.props[prop].chain.as_ref()?.stored.as_ref());
        let of_chains = chains.flat_map(|stored| [stored.path.clone()].into_iter().chain(stored.watched_files()));
        let reads = Vec::from_iter(
            scene_files.iter().cloned().chain(of_chains.filter(|own| own.exists()).map(|own| files::absolute(&own))),
        );
        if let Ok(record) = fresh_record(group, &folder) {
            return Ok(BakedGroup { path: own_path, record, was_up_to_date: true, reads });
        }
        let (record, export) = baker.bake(group, path)?;
        // Or one lane would report that it waits for another run's lock on the folder.
        let _writing = writing.lock();
        exports::write(&own_path, export, &reads, overwrite, task)?;
        Ok::<_, SaveError>(BakedGroup { path: own_path, record, was_up_to_date: false, reads })
    };
    let stale = own.iter().filter(|group| fresh_record(group, &folder).is_err()).count();
    let lanes = Lanes::new(rayon::current_num_threads(), stale.clamp(1, MOST_AT_ONCE))
        .map_err(|cause| FileError::new(path, invalid!("{cause}")))?;
    let finished = AtomicUsize::new(0);
    let counted = |group: &Group| {
        let outcome = one(group);
        let finished = finished.fetch_add(1, Ordering::Relaxed) + 1;
        task.report(finished as f32 / own.len() as f32, format!("Baked {finished} of {} groups", own.len()));
        done(finished, own.len());
        outcome
    };
    let baked = std::thread::scope(|scope| {
        let jobs = Vec::from_iter(own.iter().map(|&group| lanes.spawn(scope, || counted(group))));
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
