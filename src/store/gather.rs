//! Turns the meshes, manifests and folders that a build names into a list of work.

use std::collections::BTreeSet;
use std::mem::{Discriminant, discriminant};
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use lodscope_base::error::{Cause, FileError};
use lodscope_base::files;
use lodscope_formats as formats;

use super::defaults::level_files_in;
use super::input::{Input, OutFolder, origin_of};
use super::located::Located;
use super::names;
use super::project::platform_place;
use super::retired::{Retired, orphans};
use super::scan::{ScanEntry, is_own_output, output_root, scan};
use super::split::Split;
use super::stored::Stored;
use super::walk::walk;

#[derive(Debug, Clone)]
pub enum Work {
    Chain(Box<Input>),
    Split(Split),
    /// The path of a deleted source, and the output chain that it left behind.
    Gone(PathBuf, Box<Retired>),
}

impl Work {
    pub fn mesh(&self) -> &Path {
        match self {
            Self::Chain(input) => &input.located.mesh,
            Self::Split(split) => &split.mesh,
            Self::Gone(mesh, _) => mesh,
        }
    }

    /// The chains that are known without reading the mesh.
    pub fn known(&self) -> &[Input] {
        match self {
            Self::Chain(input) => std::slice::from_ref(input),
            Self::Split(split) => &split.known,
            Self::Gone(..) => &[],
        }
    }

    /// The manifest that is written, or for a split mesh the one that the props' manifests are named after.
    fn destination(&self) -> PathBuf {
        match self {
            Self::Chain(input) => input.manifest_path.clone(),
            Self::Split(split) => split.destination(),
            Self::Gone(_, retired) => retired.stored.path.clone(),
        }
    }

    /// Equal for two pieces of work that write the same files. It ignores letter case, as Windows and macOS do.
    fn key(&self) -> (String, Discriminant<Self>) {
        (files::named(&self.destination()).to_string_lossy().to_lowercase(), discriminant(self))
    }
}

/// One of several machines that share a build.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    /// Counted from 0.
    pub index: usize,
    pub count: usize,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };
}

type WorkList = Vec<Result<Work, FileError>>;

/// A shard's work in order, with an error for each bad input, so that one does not hide the rest.
/// `split` gives each top-level node of every mesh a chain of its own.
pub fn gather(paths: &[PathBuf], out: Option<&Path>, split: bool, shard: Shard) -> WorkList {
    gather_for(None, paths, out, split, shard)
}

/// Like [`gather`], for a platform's build. With no `out`, the build goes to the platform's own folder.
pub fn gather_for(
    platform: Option<&str>,
    paths: &[PathBuf],
    out: Option<&Path>,
    split: bool,
    shard: Shard,
) -> WorkList {
    let mut gatherer = Gatherer { split, mirror: None, props: HashMap::default(), level_files: HashMap::default() };
    let mut found = Vec::new();
    for path in paths {
        let build_folder = platform.filter(|_| out.is_none() && path.exists() && !is_output(path));
        let build_folder = match build_folder.map(|name| platform_out(path, name)).transpose() {
            Ok(folder) => folder,
            Err(error) => {
                found.push(Err(error));
                continue;
            }
        };
        gatherer.mirror = build_folder.as_ref().and_then(|folder| folder.mirror.clone());
        let out = out.or(build_folder.as_ref().map(|folder| folder.path.as_path()));
        if !path.is_dir() {
            let out = out.map(|out| OutFolder { path: out.to_owned(), mirror: gatherer.mirror.clone() });
            found.push(
                require_input(path).and_then(|()| Located::find(path)).and_then(|located| gatherer.named(located, out)),
            );
            continue;
        }
        let below = gatherer.folder(path, out);
        if below.is_empty() {
            found.push(Err(FileError::new(path, "the folder holds no mesh and no manifest")));
        }
        found.extend(below);
    }
    let mut found = refuse_collisions(found);
    // Shard by mesh, since the list of meshes is the same before and after any shard has written its manifests.
    let mesh =
        |work: &Result<Work, FileError>| files::named(work.as_ref().map_or_else(|error| &*error.path, Work::mesh));
    let meshes = Vec::from_iter(BTreeSet::from_iter(found.iter().map(mesh)));
    found.retain(|work| meshes.binary_search(&mesh(work)).is_ok_and(|rank| rank % shard.count == shard.index));
    found
}

fn platform_out(input: &Path, platform: &str) -> Result<OutFolder, FileError> {
    let (top, out, below) = platform_place(input, platform)?;
    Ok(OutFolder {
        path: files::relative("".as_ref(), &out.join(&below)).into(),
        mirror: Some((top, below.components().count())),
    })
}

/// The subfolder of a platform's build folder that mirrors `input`: a folder, or the folder of a mesh or a manifest.
pub fn platform_folder(input: &Path, platform: &str) -> Result<PathBuf, FileError> {
    Ok(platform_out(input, platform)?.path)
}

/// Whether `path` is a chain that was baked with `--out`, or a folder that holds only such chains.
pub fn is_output(path: &Path) -> bool {
    let is_one = |manifest: &Path| Stored::read(manifest).is_ok_and(|stored| stored.output_of().is_some());
    if !path.is_dir() {
        return is_one(path);
    }
    let all = Vec::from_iter(walk(path, usize::MAX).into_iter().flatten());
    all.iter().find(|file| names::has_manifest_suffix(file)).is_some_and(|first| is_one(first))
        && !all.iter().any(|file| formats::is_mesh(file) && !is_own_output(file))
}

/// The counterpart of a folder, mesh or manifest in a platform's build folder. Fails if it has not been baked there.
pub fn platform_chains(input: &Path, name: &str) -> Result<PathBuf, FileError> {
    let found = match input.is_dir() {
        _ if is_output(input) => input.to_owned(),
        true => platform_folder(input, name)?,
        false => names::manifest_in(&platform_folder(input, name)?, input),
    };
    let first = walk(&found, usize::MAX).into_iter().flatten().find(|path| names::has_manifest_suffix(path));
    let first = first.map(|path| Stored::read(&path)).transpose()?;
    if !first.is_some_and(|stored| stored.manifest.platform().is_some_and(|platform| platform.is_named(name))) {
        return Err(FileError::new(
            input,
            format!("it has not been baked for {name}: run `lodscope bake --platform {name}`"),
        ));
    }
    Ok(found)
}

fn require_input(path: &Path) -> Result<(), FileError> {
    match path.exists() {
        false => Err(FileError::new(path, Cause::NotFound)),
        true if names::is_manifest(path) => Ok(()),
        true => formats::require_known_format(path),
    }
}

/// The manifest that a prop's manifest is named after. None for a whole mesh, and for a prop's manifest named
/// otherwise.
fn whole_manifest(stored: &Stored) -> Option<PathBuf> {
    names::whole_manifest(&stored.path, stored.manifest.node.as_ref()?)
}

/// The names of the props that have manifests in one folder, by their mesh and the stem that they are named after.
type PropsInFolder = HashMap<(PathBuf, String), BTreeSet<String>>;

struct Gatherer {
    split: bool,
    /// For a platform's build: the project's folder, which the build mirrors, and how far below it the input lies.
    mirror: Option<(PathBuf, usize)>,
    props: HashMap<PathBuf, PropsInFolder>,
    /// The hand-made level files in each folder, by family.
    level_files: HashMap<PathBuf, HashMap<String, Vec<PathBuf>>>,
}

impl Gatherer {
    /// The names of the props of `mesh` whose manifests lie in `folder` and are named after `whole_manifest`.
    fn props_in(&mut self, folder: &Path, mesh: &Path, whole_manifest: &Path) -> BTreeSet<String> {
        let index = self.props.entry(folder.to_owned()).or_insert_with(|| {
            let mut index = PropsInFolder::default();
            let manifests = files::entries(folder).into_iter().filter(|path| names::has_manifest_suffix(path));
            for stored in
                manifests.filter(|path| files::name(path).contains('_')).filter_map(|path| Stored::read(&path).ok())
            {
                if let Some(whole) = self::whole_manifest(&stored) {
                    let key = (files::named(&stored.source_path()), names::stem(&whole));
                    index.entry(key).or_default().extend(stored.manifest.node);
                }
            }
            index
        });
        index.get(&(files::named(mesh), names::stem(whole_manifest))).cloned().unwrap_or_default()
    }

    fn props_of(&mut self, mesh: &Path, whole_manifest: &Path, out: Option<OutFolder>) -> Result<Work, FileError> {
        let mut known = self.props_in(files::folder_of(whole_manifest), mesh, whole_manifest);
        if let Some(out) = &out {
            known.extend(self.props_in(&out.path, mesh, whole_manifest));
        }
        Split::new(mesh, whole_manifest, out, &known, self.split).map(Work::Split)
    }

    /// The work for a mesh or a manifest that was named directly.
    fn named(&mut self, located: Located, out: Option<OutFolder>) -> Result<Work, FileError> {
        if self.split && located.node.is_none() {
            return self.props_of(&located.mesh, &located.manifest_path, out);
        }
        let mut input = Input::new(located, out, None)?;
        let mesh = &input.located.mesh;
        let folder = files::folder_of(mesh);
        let by_family = self.level_files.entry(folder.to_owned()).or_insert_with(|| level_files_in(folder));
        input.level_files = by_family.get(&names::family(mesh)).cloned().unwrap_or_default();
        Ok(Work::Chain(input.into()))
    }

    /// The work for a mesh or a manifest found in a folder. A mesh stays split if an earlier run split it into `out`.
    fn found(&mut self, located: Located, out: Option<OutFolder>) -> WorkList {
        let Located { mesh, manifest_path, .. } = &located;
        let is_split_there = |out: &&OutFolder| {
            let is_split_here = !self.props_in(files::folder_of(manifest_path), mesh, manifest_path).is_empty();
            !self.split && !is_split_here && !self.props_in(&out.path, mesh, manifest_path).is_empty()
        };
        let Some(out) = out.as_ref().filter(|_| located.node.is_none()).filter(is_split_there).cloned() else {
            return vec![self.named(located, out)];
        };
        let mut found = vec![self.props_of(mesh, manifest_path, Some(out.clone()))];
        if names::manifest_in(&out.path, manifest_path).exists() {
            found.insert(0, self.named(located, Some(out)));
        }
        found
    }

    fn folder(&mut self, folder: &Path, out: Option<&Path>) -> WorkList {
        let (top, depth) = self.mirror.take().unwrap_or((folder.to_owned(), 0));
        let out_for = |path: &Path| {
            let below = files::folder_of(path).strip_prefix(folder).unwrap_or(Path::new(""));
            let mirror = Some((top.clone(), depth + below.components().count()));
            out.map(|out| OutFolder { path: out.join(below), mirror })
        };
        let mut found = Vec::new();
        let mut splits = HashSet::default();
        let mut mirrors = BTreeSet::new();
        for entry in scan(folder, out) {
            match entry {
                Ok(ScanEntry::Manifest(stored)) => {
                    mirrors.extend(mirror_of(&stored).filter(|_| out.is_none()));
                    let mesh = stored.source_path();
                    let out = out_for(&stored.path);
                    match whole_manifest(&stored) {
                        Some(whole) if splits.insert((files::named(&mesh), whole.clone())) => {
                            found.push(self.props_of(&mesh, &whole, out));
                        }
                        Some(_) => {}
                        None => found.extend(self.found(Located::with_manifest(&mesh, *stored), out)),
                    }
                }
                Ok(ScanEntry::Mesh(mesh)) => match Located::find(&mesh) {
                    Ok(located) => found.extend(self.found(located, out_for(&mesh))),
                    Err(error) => found.push(Err(error)),
                },
                Err(error) => found.push(Err(error)),
            }
        }
        for (baked, root) in mirrors {
            let (gone, new): (Vec<_>, Vec<_>) = self
                .new_sources(&baked, &root, folder, &found)
                .into_iter()
                .partition(|work| matches!(work, Ok(Work::Gone(..))));
            let sources: HashSet<_> = gone.iter().flatten().map(|work| files::named(work.mesh())).collect();
            found.retain(|entry| {
                entry.as_ref().is_ok_and(|work| !sources.contains(&files::named(work.mesh()))) || entry.is_err()
            });
            found.splice(..0, gone);
            found.extend(new);
        }
        // Remove the outputs of deleted sources, unless the folder is empty and so may only be unmounted. Removals come
        // first, since a new source may have an old one's name.
        if let Some(out) = out.filter(|_| !found.is_empty()) {
            let wanted: HashSet<_> = found.iter().flatten().map(|work| files::named(work.mesh())).collect();
            let gone = orphans(folder, out, |source| wanted.contains(&files::named(source)));
            found.splice(
                ..0,
                gone.into_iter().map(|(mesh, orphan)| orphan.map(|retired| Work::Gone(mesh, retired.into()))),
            );
        }
        found
    }

    /// The work in the source folder `baked` that `known` lacks, and whose output in `root` would lie inside `folder`.
    fn new_sources(&mut self, baked: &Path, root: &Path, folder: &Path, known: &WorkList) -> WorkList {
        let known: HashSet<_> = known.iter().flatten().map(Work::key).collect();
        let folder = files::absolute(folder);
        let mut found = self.folder(baked, Some(root));
        found.retain(|work| match work {
            Ok(work) => !known.contains(&work.key()) && files::absolute(&work.destination()).starts_with(&folder),
            Err(error) => error
                .path
                .strip_prefix(baked)
                .is_ok_and(|below| files::absolute(&root.join(below)).starts_with(&folder)),
        });
        found
    }
}

/// For a chain that was baked as part of a folder: that folder, if it still exists, and the output folder.
fn mirror_of(stored: &Stored) -> Option<(PathBuf, PathBuf)> {
    let (baked, _) = origin_of(stored).ok()??.out.mirror.filter(|(baked, _)| baked.is_dir())?;
    let [baked, root] = [baked, output_root(stored)?].map(|path| PathBuf::from(files::relative("".as_ref(), &path)));
    Some((baked, root))
}

/// Drops work that is named twice, and refuses different meshes that would write the same files.
fn refuse_collisions(mut found: WorkList) -> WorkList {
    let mut writers: HashMap<_, Vec<PathBuf>> = HashMap::default();
    found.retain(|work| {
        let Ok(work) = work else { return true };
        let meshes = writers.entry(work.key()).or_default();
        let is_new = meshes.iter().all(|mesh| files::named(mesh) != files::named(work.mesh()));
        if is_new {
            meshes.push(work.mesh().to_owned());
        }
        is_new
    });
    let check = |work: Work| match writers[&work.key()].iter().find(|mesh| *mesh != work.mesh()) {
        Some(other) => {
            let [other, manifest] = [other, &work.destination()].map(|path| path.display().to_string());
            Err(FileError::new(work.mesh(), format!("{other} would also write {manifest}: rename one of them")))
        }
        None => Ok(work),
    };
    found.into_iter().map(|work| work.and_then(check)).collect()
}
