//! Who wrote a file, and who else uses it. Manifests and the records of exports are the evidence.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use lodscope_base::files;
use lodscope_base::files::Stamp;

use super::names;
use super::provenance::{Provenance, is_record};
use super::stored::Stored;
use super::transaction::hash_on_disk;
use super::walk::manifests_below;
use crate::manifest::WrittenFile;

/// How many folders below a save to search for other chains that use its files as inputs.
const SEARCH_DEPTH: usize = 4;

/// The files that one manifest or export record wrote and uses. Paths are as [`files::named`] gives them.
#[derive(Debug, Default)]
pub(crate) struct Record {
    pub path: PathBuf,
    /// The manifest itself, or what was exported.
    pub subject: PathBuf,
    /// The hash of each file that was written.
    wrote: HashMap<PathBuf, String>,
    uses: HashSet<PathBuf>,
    /// The text of a record that cannot be parsed, as during a merge. It is assumed to use every file named in the
    /// text.
    unparsed: Option<String>,
}

impl Record {
    fn new(path: &Path, subject: &Path, written: &[WrittenFile]) -> Self {
        let place = |file: &str| files::named(&files::resolve(files::folder_of(path), file));
        let wrote: HashMap<_, _> = written.iter().map(|entry| (place(&entry.file), entry.hash.clone())).collect();
        let uses = wrote.keys().cloned().collect();
        Self { path: files::named(path), subject: files::named(subject), wrote, uses, unparsed: None }
    }

    fn of_chain(stored: &Stored) -> Self {
        let mut record = Self::new(&stored.path, &stored.path, &stored.written_files());
        record.uses.extend(stored.input_files().iter().flat_map(|input| [files::named(input), files::real(input)]));
        if !stored.is_renamed() {
            record.uses.extend(stored.manifest.textures.iter().map(|texture| files::named(&stored.resolve(texture))));
        }
        record
    }

    fn read(path: &Path) -> Self {
        let parsed = if is_record(path) {
            Provenance::read(path).map(|found| Self::new(path, &found.subject_path(path), &found.files))
        } else {
            Stored::read(path).ok().map(|stored| Self::of_chain(&stored))
        };
        parsed.unwrap_or_else(|| {
            let text = files::text_of(path);
            Self { unparsed: Some(text), ..Self::new(path, path, &[]) }
        })
    }

    /// The hash that `file` was written with, if this record wrote it. `file` is as [`files::named`] gives it.
    pub(crate) fn wrote(&self, file: &Path) -> Option<&String> {
        self.wrote.get(file)
    }

    /// Whether this user of `file` only reads it, as a chain reads its source, and so just becomes stale if it changes.
    pub(crate) fn only_reads(&self, file: &Path) -> bool {
        self.unparsed.is_none() && self.wrote(file).is_none()
    }

    /// `file` is as [`files::named`] gives it.
    pub(crate) fn uses(&self, file: &Path) -> bool {
        self.uses.contains(file) || self.unparsed.as_ref().is_some_and(|text| text.contains(&*files::name(file)))
    }
}

#[derive(Default)]
struct FarUsers {
    by_file: HashMap<PathBuf, Vec<PathBuf>>,
    searched_folders: HashSet<PathBuf>,
    indexed_manifests: HashSet<PathBuf>,
}

/// The records that a run has read, so that a folder of many chains is not parsed again for each save.
#[derive(Default)]
pub struct Neighbours {
    records: Mutex<HashMap<PathBuf, (Stamp, Arc<Record>)>>,
    /// The manifests that this run brings up to date.
    in_run: HashSet<PathBuf>,
    /// The manifests that name a file outside their own folder, by that file.
    far_users: Mutex<FarUsers>,
}

impl Neighbours {
    pub(crate) fn of_run<'a>(manifests: impl IntoIterator<Item = &'a Path>) -> Self {
        Self { in_run: manifests.into_iter().map(files::named).collect(), ..Self::default() }
    }

    fn record(&self, path: &Path) -> Arc<Record> {
        let mut records = self.records.lock().unwrap_or_else(PoisonError::into_inner);
        let stamp = files::stamp(path);
        let known = records.get(path).filter(|known| known.0 == stamp).map(|known| known.1.clone());
        let record = known.unwrap_or_else(|| Arc::new(Record::read(path)));
        records.insert(path.to_owned(), (stamp, record.clone()));
        record
    }

    fn in_folder(&self, folder: &Path) -> Vec<Arc<Record>> {
        let says_who_owns = |path: &PathBuf| names::has_manifest_suffix(path) || is_record(path);
        files::entries(folder).into_iter().filter(says_who_owns).map(|path| self.record(&path)).collect()
    }

    /// The chains of this run, and those below `folder`, that reach out of their own folders for a file.
    fn far_users(&self, folder: &Path, file: &Path) -> Vec<Arc<Record>> {
        let mut index = self.far_users.lock().unwrap_or_else(PoisonError::into_inner);
        if index.searched_folders.insert(folder.to_owned()) {
            let mut manifests: Vec<_> =
                manifests_below(folder, SEARCH_DEPTH).iter().map(|path| files::named(path)).collect();
            if index.searched_folders.len() == 1 {
                manifests.extend(self.in_run.iter().cloned());
            }
            for path in manifests {
                if index.indexed_manifests.insert(path.clone()) {
                    let record = self.record(&path);
                    for used in record.uses.iter().filter(|used| !used.starts_with(files::folder_of(&path))) {
                        index.by_file.entry(used.clone()).or_default().push(path.clone());
                    }
                }
            }
        }
        index.by_file.get(file).into_iter().flatten().map(|path| self.record(path)).collect()
    }
}

/// What is already at the path where a file is to be written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Occupant {
    Nothing,
    /// A file with the wanted contents.
    Same,
    /// An earlier output, which may be replaced.
    Replaceable,
    /// A file that lodscope wrote, and that the record at this path still uses.
    UsedBy(PathBuf),
    /// A file that the record being saved lists with another hash.
    Altered,
    Foreign,
}

impl Occupant {
    /// Why the file may not be written. None if it may.
    pub(crate) fn obstacle(&self) -> Option<String> {
        match self {
            Self::Nothing | Self::Same | Self::Replaceable => None,
            Self::UsedBy(record) => Some(format!("{} uses it too", files::name(record))),
            Self::Altered => Some("it has been changed since lodscope wrote it".to_owned()),
            Self::Foreign => Some("lodscope did not write it".to_owned()),
        }
    }
}

/// Answers, for one save, which files it may replace or remove.
pub(crate) struct Ownership<'a> {
    /// The record being saved, as it was before the save.
    own_record: Record,
    written: Vec<WrittenFile>,
    neighbours: &'a Neighbours,
    by_folder: RefCell<HashMap<PathBuf, Vec<Arc<Record>>>>,
}

impl<'a> Ownership<'a> {
    /// `written` is what the record at `path` has listed so far.
    pub(crate) fn new(path: &Path, mut written: Vec<WrittenFile>, neighbours: &'a Neighbours) -> Self {
        written.retain(|entry| files::stays_inside(&entry.file) && !names::is_pooled(&entry.file));
        let own_record = Record {
            path: files::real(files::folder_of(path)).join(&*files::name(path)),
            ..Record::new(path, path, &written)
        };
        Self { own_record, written, neighbours, by_folder: RefCell::default() }
    }

    fn place(&self, file: &str) -> PathBuf {
        files::named(&files::resolve(files::folder_of(&self.own_record.path), file))
    }

    /// The other records that use the file at `place`. Outputs lie in or below their record's folder, so search from
    /// the file's folder up, and then among the chains that reach outside their folders.
    fn other_users(&self, place: &Path) -> Vec<Arc<Record>> {
        let mut by_folder = self.by_folder.borrow_mut();
        let mut users = Vec::new();
        let own_path = files::named(&self.own_record.path);
        for folder in place.ancestors().skip(1) {
            let records = by_folder.entry(folder.to_owned()).or_insert_with(|| self.neighbours.in_folder(folder));
            users.extend(records.iter().filter(|record| record.path != own_path && record.uses(place)).cloned());
        }
        let far = self.neighbours.far_users(files::folder_of(&self.own_record.path), place);
        users.extend(far.into_iter().filter(|record| record.path != own_path && record.uses(place)));
        users
    }

    pub(crate) fn is_in_run(&self, record: &Record) -> bool {
        self.neighbours.in_run.contains(&record.path)
    }

    /// Whether this record or another says that lodscope wrote these contents there.
    pub(crate) fn is_lodscopes(&self, WrittenFile { file, hash }: &WrittenFile) -> bool {
        let place = self.place(file);
        let vouches = |record: &Record| record.wrote.get(&place) == Some(hash);
        vouches(&self.own_record) || self.other_users(&place).iter().any(|record| vouches(record))
    }

    /// What is at the path of `wanted`. `wants_the_same` says whether another user of the file accepts the new
    /// contents.
    pub(crate) fn occupant(&self, wanted: &WrittenFile, wants_the_same: impl Fn(&Record) -> bool) -> Occupant {
        let place = self.place(&wanted.file);
        let Some(hash) = hash_on_disk(&place) else { return Occupant::Nothing };
        if hash == wanted.hash {
            return Occupant::Same;
        }
        if !self.is_lodscopes(&WrittenFile { file: wanted.file.clone(), hash }) {
            return if self.own_record.wrote.contains_key(&place) { Occupant::Altered } else { Occupant::Foreign };
        }
        match self.other_users(&place).iter().find(|record| !wants_the_same(record)) {
            Some(record) => Occupant::UsedBy(record.path.clone()),
            None => Occupant::Replaceable,
        }
    }

    /// The files that this record wrote, that are not among those `still_used`, and that no other record uses.
    pub(crate) fn left_over(&self, still_used: impl IntoIterator<Item = PathBuf>) -> Vec<&WrittenFile> {
        let still_used: HashSet<_> =
            still_used.into_iter().flat_map(|path| [files::named(&path), files::real(&path)]).collect();
        let is_left_over = |old: &&WrittenFile| {
            let place = self.place(&old.file);
            !still_used.contains(&place) && self.other_users(&place).is_empty()
        };
        self.written.iter().filter(is_left_over).collect()
    }
}
