//! Follows the disk: reads the mesh again when it is exported again, and notices when the saved chain goes stale.

use std::path::PathBuf;
use std::time::Duration;

use lodscope_bake::HandMadeFile;
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::error::FileError;
use lodscope_base::files::{self, Stamps, stamp};
use lodscope_base::jobs::{Job, Panicked, Wake};
use lodscope_formats as formats;
use lodscope_formats::Fingerprint;
use lodscope_store::{Project, project_places};

use super::inheritance::defaults_under;
use super::opening::{Loaded, load};
use super::saved_state::SavedState;
use super::{Baking, Document, DrawableChain};

/// How often files are polled. Polling works on network shares, where change notifications do not, and does not wake
/// the window.
const INTERVAL: Duration = Duration::from_millis(400);

pub(crate) struct DiskChange {
    /// The file stamps from before the read, so that a later write is not missed.
    stamps: Stamps,
    saved_state: Option<SavedState>,
    project: Result<Project, FileError>,
    /// The reloaded mesh. None if it is unchanged or missing.
    loaded: Result<Option<Loaded>, FileError>,
}

impl DiskChange {
    /// Returns the new mesh's warnings, if there is one.
    pub(crate) fn apply(self, document: &mut Document) -> Result<Option<Vec<String>>, FileError> {
        document.stamps = self.stamps;
        document.saved_state = self.saved_state;
        let project = self.project?;
        if project != document.project {
            document.follow(project);
        }
        let Some(Loaded { source, defaults, warnings }) = self.loaded? else { return Ok(None) };
        document.baking = Baking::new(DrawableChain::source_only(&source));
        document.source = source.into();
        document.defaults = defaults_under(&document.project, &defaults);
        Ok(Some(warnings))
    }
}

pub(crate) struct Watch {
    /// The files of the hand-made levels that are watched.
    levels: Vec<PathBuf>,
    job: Job<Result<DiskChange, Cancelled>>,
}

/// The files of the hand-made levels, with the side files of those that have been read.
fn hand_made(document: &Document) -> Vec<PathBuf> {
    let mut paths: Vec<_> = document.tuning().bake.hand_made_files().collect();
    for level in document.baking.latest().chain.levels() {
        if let Some(HandMadeFile { path, fingerprint, .. }) = &level.made.file {
            paths.extend(fingerprint.side_files.iter().map(|lookup| lookup.expected_path(path)));
        }
    }
    paths
}

impl Watch {
    pub(crate) fn new(document: &Document, wake: &Wake) -> Self {
        let import = &document.source.import;
        let mesh = import.path.clone();
        let node = import.node.clone();
        let fingerprint = import.fingerprint.clone();
        let saved_state = document.saved_state.clone();
        let earlier = document.stamps.clone();
        let levels = hand_made(document);
        let known_project = document.project.clone();
        let job = Job::spawn(wake, move |task: &Task| {
            let mut inputs = vec![mesh.clone()];
            inputs.extend(fingerprint.side_files.iter().map(|lookup| lookup.expected_path(&mesh)));
            let projects = project_places(files::folder_of(&mesh));
            let watched = [
                inputs.clone(),
                levels.clone(),
                projects,
                saved_state.iter().flat_map(SavedState::watched_files).collect(),
            ]
            .concat();
            let read_stamps = || watched.iter().map(|path| (path.clone(), stamp(path))).collect::<Stamps>();
            let mut stamps = read_stamps();
            let known: Stamps =
                stamps.iter().map(|(path, now)| (path.clone(), *earlier.get(path).unwrap_or(now))).collect();
            loop {
                std::thread::sleep(INTERVAL);
                task.check()?;
                // An exporter writes slowly, so wait until the files have stopped changing.
                let before = std::mem::replace(&mut stamps, read_stamps());
                if stamps != known && stamps == before {
                    break;
                }
            }
            let has_changed = |path: &PathBuf| stamps[path] != known[path];
            let is_new = |now: Fingerprint| now != fingerprint;
            let needs_reading = levels.iter().any(has_changed)
                || inputs.iter().any(has_changed)
                    && Fingerprint::take(&mesh, &fingerprint.side_files).is_ok_and(is_new);
            let read = || load(formats::read(&mesh)?.only(node.as_deref())?);
            let loaded = (needs_reading && stamps[&mesh].is_some()).then(read).transpose();
            let project = Project::of_mesh(&mesh);
            let saved_state = saved_state.map(|state| state.rechecked(project.as_ref().unwrap_or(&known_project)));
            Ok(DiskChange { saved_state, project, stamps, loaded })
        });
        Self { levels: hand_made(document), job }
    }

    pub(crate) fn is_for(&self, document: &Document) -> bool {
        self.levels == hand_made(document)
    }

    pub(crate) fn poll(&self) -> Option<Result<DiskChange, Panicked>> {
        self.job.poll()?.map(Result::ok).transpose()
    }
}
