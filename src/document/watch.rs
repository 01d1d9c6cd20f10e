//! Reads the mesh again when it is exported again.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use super::opening::{Loaded, load};
use super::{Baked, Baking, Document};
use crate::cancel::{Cancelled, Task};
use crate::error::FileError;
use crate::files::{Stamp, stamp};
use crate::formats;
use crate::jobs::{Job, Panicked, Wake};

/// Looking works on network shares, where change notices do not, and it wakes no window.
const INTERVAL: Duration = Duration::from_millis(400);

pub type Stamps = BTreeMap<PathBuf, Stamp>;

pub struct Change {
    /// As they were before reading, so that a later write is not missed.
    stamps: Stamps,
    /// None if the files were written with what they held before.
    loaded: Result<Option<Loaded>, FileError>,
}

impl Change {
    /// Returns the new mesh's warnings, if there is one.
    pub fn apply(self, document: &mut Document) -> Result<Option<Vec<String>>, FileError> {
        document.stamps = self.stamps;
        Ok(self.loaded?.map(|Loaded { source, defaults, warnings }| {
            document.baking = Baking::new(Baked::source_only(&source));
            (document.source, document.defaults) = (source.into(), defaults);
            document.home.iter_mut().for_each(|home| home.staleness = vec!["the source has changed".to_owned()]);
            warnings
        }))
    }
}

pub struct Watch {
    paths: Vec<PathBuf>,
    job: Job<Result<Change, Cancelled>>,
}

fn hand_made(document: &Document) -> Vec<PathBuf> {
    document.tuning().bake.hand_made_files().collect()
}

fn paths(document: &Document) -> Vec<PathBuf> {
    [document.source.import.files(), hand_made(document)].concat()
}

impl Watch {
    pub fn new(document: &Document, wake: &Wake) -> Self {
        let (paths, known, levels) = (paths(document), document.stamps.clone(), hand_made(document));
        let (import, watched) = (&document.source.import, paths.clone());
        let (mesh, node, hash) = (import.path.clone(), import.node.clone(), import.hash.clone());
        let job = Job::spawn(wake, move |task: &Task| {
            let look = || watched.iter().map(|path| (path.clone(), stamp(path))).collect::<Stamps>();
            let mut stamps = look();
            let known: Stamps =
                stamps.iter().map(|(path, now)| (path.clone(), *known.get(path).unwrap_or(now))).collect();
            loop {
                std::thread::sleep(INTERVAL);
                task.check()?;
                // An exporter takes its time, and may remove the file first.
                let before = std::mem::replace(&mut stamps, look());
                if stamps != known && stamps == before && stamps[&mesh].is_some() {
                    break;
                }
            }
            let has_new_levels = levels.iter().any(|path| stamps[path] != known[path]);
            let import = formats::read(&mesh).and_then(|import| import.only(node.as_deref()));
            let loaded =
                import.and_then(|import| (import.hash != hash || has_new_levels).then(|| load(import)).transpose());
            Ok(Change { stamps, loaded })
        });
        Self { paths, job }
    }

    pub fn is_for(&self, document: &Document) -> bool {
        self.paths == paths(document)
    }

    pub fn poll(&self) -> Option<Result<Change, Panicked>> {
        self.job.poll()?.map(Result::ok).transpose()
    }
}
