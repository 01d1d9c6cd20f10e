//! Turns the meshes, manifests and folders that a build names into its work.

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
    /// An output that has outlived its source, with that.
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

    /// Its chains, as far as they are known without reading the mesh.
    pub fn known(&self) -> &[Input] {
        match self {
            Self::Chain(input) => std::slice::from_ref(input),
            Self::Split(split) => &split.known,
            Self::Gone(..) => &[],
        }
    }

    /// The manifest that it writes, or that those of its props are named after.
    fn destination(&self) -> PathBuf {
        match self {
            Self::Chain(input) => input.manifest_path.clone(),
            Self::Split(split) => split.destination(),
            Self::Gone(_, retired) => retired.stored.path.clone(),
        }
    }

    /// The same for two that write the same files. Letter case does not tell files apart on Windows or macOS.
    fn key(&self) -> (String, Discriminant<Self>) {
        (files::named(&self.destination()).to_string_lossy().to_lowercase(), discriminant(self))
    }
}

/// One of several machines that share a build.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    /// From 0.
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

/// The same for a platform's build. With no `out`, that goes to the platform's own folder.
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
        let own_folder = platform.filter(|_| out.is_none() && path.exists() && !is_output(path));
        let own_folder = match own_folder.map(|name| own_out(path, name)).transpose() {
            Ok(folder) => folder,
            Err(error) => {
                found.push(Err(error));
                continue;
            }
        };
        gatherer.mirror = own_folder.as_ref().and_then(|own| own.mirror.clone());
        let out = out.or(own_folder.as_ref().map(|own| own.path.as_path()));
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
    // Dealt out by mesh, since that list is the same before and after any shard has written its manifests.
    let mesh =
        |work: &Result<Work, FileError>| files::named(work.as_ref().map_or_else(|error| &*error.path, Work::mesh));
    let meshes = Vec::from_iter(BTreeSet::from_iter(found.iter().map(mesh)));
    found.retain(|work| meshes.binary_search(&mesh(work)).is_ok_and(|rank| rank % shard.count == shard.index));
    found
}

fn own_out(input: &Path, platform: &str) -> Result<OutFolder, FileError> {
    let (top, out, below) = platform_place(input, platform)?;
    Ok(OutFolder {
        path: files::relative("".as_ref(), &out.join(&below)).into(),
        mirror: Some((top, below.components().count())),
    })
}

/// The subfolder of a platform's own folder that is for a folder, or for the folder of a mesh or a manifest.
pub fn platform_folder(input: &Path, platform: &str) -> Result<PathBuf, FileError> {
    Ok(own_out(input, platform)?.path)
}

/// Whether it is a chain that was baked with `--out`, or a folder of nothing else.
pub fn is_output(path: &Path) -> bool {
    let is_one = |manifest: &Path| Stored::read(manifest).is_ok_and(|stored| stored.output_of().is_some());
    if !path.is_dir() {
        return is_one(path);
    }
    let all = Vec::from_iter(walk(path, usize::MAX).into_iter().flatten());
    all.iter().find(|file| names::has_manifest_suffix(file)).is_some_and(|first| is_one(first))
        && !all.iter().any(|file| formats::is_mesh(file) && !is_own_output(file))
}

/// What a folder, a mesh or a manifest has become in a platform's own folder. Fails if it has not been baked there.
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

/// The manifest that a prop's is named after. None for a whole mesh, and for a prop's that has a name of its own.
fn whole_manifest(stored: &Stored) -> Option<PathBuf> {
    names::whole_manifest(&stored.path, stored.manifest.node.as_ref()?)
}

/// The names of the props that have manifests in one folder, by their mesh and the stem that they are named after.
type PropsInFolder = HashMap<(PathBuf, String), BTreeSet<String>>;

struct Gatherer {
    split: bool,
    /// A platform's own folder mirrors the project's, whichever part of that is baked.
    mirror: Option<(PathBuf, usize)>,
    props: HashMap<PathBuf, PropsInFolder>,
    /// For each folder, by their family.
    level_files: HashMap<PathBuf, HashMap<String, Vec<PathBuf>>>,
}

impl Gatherer {
    /// Those with manifests in a folder, that are named after `whole_manifest`.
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

    /// A mesh or a manifest, as it is named.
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

    /// A mesh or a manifest that a folder stands for. It stays split if an earlier run split it into `out`.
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
                .newcomers(&baked, &root, folder, &found)
                .into_iter()
                .partition(|own| matches!(own, Ok(Work::Gone(..))));
            let sources: HashSet<_> = gone.iter().flatten().map(|own| files::named(own.mesh())).collect();
            found.retain(|own| {
                own.as_ref().is_ok_and(|own| !sources.contains(&files::named(own.mesh()))) || own.is_err()
            });
            found.splice(..0, gone);
            found.extend(new);
        }
        // A folder that stands for nothing may not be mounted. They come first, since a new source may have an old one's name.
        if let Some(out) = out.filter(|_| !found.is_empty()) {
            let wanted: HashSet<_> = found.iter().flatten().map(|work| files::named(work.mesh())).collect();
            let gone = orphans(folder, out, |source| wanted.contains(&files::named(source)));
            found.splice(..0, gone.into_iter().map(|(mesh, own)| own.map(|own| Work::Gone(mesh, own.into()))));
        }
        found
    }

    /// The sources in `baked` that its output folder `root` lacks, as far as they belong in `folder`.
    fn newcomers(&mut self, baked: &Path, root: &Path, folder: &Path, known: &WorkList) -> WorkList {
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

/// For a chain that was baked with a whole folder that is still there: that folder, and the one that it was baked into.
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
