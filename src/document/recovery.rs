//! Keeps unsaved settings and scenes in a folder of their own, so that they outlive a crash.
//!
//! A note is there exactly while its document has unsaved changes. Its window holds a lock beside it, so that another
//! window does not take the work of a running one for lost.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use lodscope_bake::settings::Tuning;
use lodscope_base::cancel::Task;
use lodscope_base::error::{FileError, InFile};
use lodscope_base::files;
use lodscope_scene::Scene;
use lodscope_scene::samples::Sample;
use lodscope_store as store;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Document, History, OpenRequest, SaveState, SceneDocument, SceneRequest};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RecoveryKey {
    Sample(Sample),
    Chain { manifest: PathBuf, mesh: PathBuf, node: Option<String> },
    Scene(PathBuf),
}

#[derive(Clone, Serialize, Deserialize)]
struct RecoveryFile<T> {
    subject: RecoveryKey,
    /// What its file held at the time.
    saved: Option<T>,
    unsaved: T,
}

/// A document whose edits can be kept.
pub(crate) trait Recoverable {
    type Edits: Clone + PartialEq + Serialize + DeserializeOwned + Send + 'static;
    fn subject(&self) -> Option<RecoveryKey>;
    fn saved(&self) -> Option<Self::Edits>;
    /// None if there is nothing to lose.
    fn unsaved(&self) -> Option<&Self::Edits>;
    fn history_mut(&mut self) -> &mut History<Self::Edits>;
    fn is_valid(edits: &Self::Edits) -> bool;
}

impl Recoverable for Document {
    type Edits = Tuning;

    fn subject(&self) -> Option<RecoveryKey> {
        let mesh = files::named(&self.source.import.path);
        let node = self.source.import.node.clone();
        let chain = self.manifest_path().map(|path| RecoveryKey::Chain { manifest: files::named(path), mesh, node });
        chain.or(self.sample.map(RecoveryKey::Sample))
    }

    fn saved(&self) -> Option<Tuning> {
        Some(self.saved_state.as_ref()?.stored.as_ref()?.tuning())
    }

    fn unsaved(&self) -> Option<&Tuning> {
        (self.save_state() == SaveState::Edited).then(|| self.tuning())
    }

    fn history_mut(&mut self) -> &mut History<Tuning> {
        &mut self.history
    }

    fn is_valid(tuning: &Tuning) -> bool {
        tuning.validate().is_ok()
    }
}

impl Recoverable for SceneDocument {
    type Edits = Scene;

    fn subject(&self) -> Option<RecoveryKey> {
        Some(RecoveryKey::Scene(self.path.clone()))
    }

    fn saved(&self) -> Option<Scene> {
        self.as_saved().cloned()
    }

    fn unsaved(&self) -> Option<&Scene> {
        self.is_edited().then(|| self.scene())
    }

    fn history_mut(&mut self) -> &mut History<Scene> {
        &mut self.history
    }

    /// The review says what is wrong with one, and the panels can fix it.
    fn is_valid(_: &Scene) -> bool {
        true
    }
}

/// Where the notes are.
#[derive(Debug, Clone)]
pub(crate) struct RecoveryFolder(PathBuf);

impl RecoveryFolder {
    fn path(&self, subject: &RecoveryKey) -> PathBuf {
        self.0.join(&files::hash(format!("{subject:?}").as_bytes())[..24]).with_extension("json")
    }

    /// None for a note that a running window has.
    fn read_orphaned<T: DeserializeOwned>(path: &Path) -> Option<T> {
        let _lock = path.exists().then(|| lock(path)).flatten()?;
        store::finish_interrupted(path, &Task::default()).ok()?;
        serde_json::from_slice(&files::read(path).ok()?).ok()
    }

    /// Makes the lost edits of a document that has just been opened, as a step that can be undone. Says so, if it has.
    pub(crate) fn restore<D: Recoverable>(&self, document: &mut D) -> Option<String> {
        let RecoveryFile { saved, unsaved, .. } =
            Self::read_orphaned::<RecoveryFile<D::Edits>>(&self.path(&document.subject()?))?;
        let has_changed = saved != document.saved();
        if !D::is_valid(&unsaved) {
            return None;
        }
        document.history_mut().edit(unsaved);
        document.history_mut().commit();
        if document.unsaved().is_none() {
            remove(self.path(&document.subject()?));
            return None;
        }
        let caution =
            if has_changed { " The file has changed since, and saving would replace those changes." } else { "" };
        Some(format!(
            "lodscope closed before these changes were saved, and has restored them.{caution} Undo takes them back."
        ))
    }

    /// What to open for the newest lost settings, and for the newest lost scene.
    pub(crate) fn newest(&self) -> (Option<OpenRequest>, Option<SceneRequest>) {
        let entries = std::fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut paths: Vec<_> = entries.filter(|path| files::extension(path) == "json").collect();
        paths.sort_by_key(|path| files::stamp(path));
        let mut asset = None;
        let mut scene = None;
        for note in paths.iter().filter_map(|path| Self::read_orphaned::<RecoveryFile<serde::de::IgnoredAny>>(path)) {
            match note.subject {
                RecoveryKey::Sample(sample) => asset = Some(OpenRequest::Sample(sample)),
                RecoveryKey::Chain { manifest, mesh, .. } if manifest.exists() && mesh.exists() => {
                    asset = Some(OpenRequest::Files(vec![mesh, manifest]))
                }
                RecoveryKey::Chain { mesh, node, .. } if mesh.exists() => asset = Some(OpenRequest::Node(mesh, node)),
                RecoveryKey::Scene(path) if files::folder_of(&path).exists() => scene = Some(SceneRequest::New(path)),
                _ => {}
            }
        }
        (asset, scene)
    }
}

/// It is held until it is dropped, or its process ends.
fn lock(note: &Path) -> Option<File> {
    File::create(note.with_extension("lock")).ok().filter(|file| file.try_lock().is_ok())
}

/// One that stays is offered again, and harms nothing.
fn remove(note: PathBuf) {
    _ = std::fs::remove_file(note.with_extension("lock"));
    _ = std::fs::remove_file(note);
}

type Serializer = Box<dyn FnOnce() -> serde_json::Result<Vec<u8>> + Send>;

/// Writes and removes notes in the order that they were asked for. One that was never written is not removed.
fn write_notes(orders: Receiver<(PathBuf, Option<Serializer>)>, faults: &Sender<FileError>) {
    let mut locks = foldhash::HashMap::default();
    for (path, contents) in orders {
        let Some(contents) = contents else {
            if locks.remove(&path).flatten().is_some() {
                remove(path);
            }
            continue;
        };
        if let Err(fault) = contents()
            .map_err(std::io::Error::from)
            .in_file(&path)
            .and_then(|bytes| store::write_atomically(&path, bytes, &Task::default()))
        {
            _ = faults.send(fault);
        }
        locks.entry(path.clone()).or_insert_with(|| lock(&path));
    }
}

/// What was last written of one document.
type LastWritten<T> = Option<(RecoveryKey, T)>;

pub(crate) struct Recovery {
    pub recovery_folder: RecoveryFolder,
    tuning: LastWritten<Tuning>,
    scene: LastWritten<Scene>,
    orders: Sender<(PathBuf, Option<Serializer>)>,
    faults: Receiver<FileError>,
    writer: JoinHandle<()>,
}

impl Recovery {
    pub(crate) fn new(folder: PathBuf) -> Self {
        let (orders, inbox) = channel();
        let (outbox, faults) = channel();
        let writer = std::thread::spawn(move || write_notes(inbox, &outbox));
        Self { recovery_folder: RecoveryFolder(folder), tuning: None, scene: None, orders, faults, writer }
    }

    /// Call when edits have come to rest. Returns why an earlier note could not be written.
    pub(crate) fn follow(&mut self, document: Option<&Document>, scene: Option<&SceneDocument>) -> Option<FileError> {
        let kept = (self.tuning.take(), self.scene.take());
        self.tuning = self.follow_one(kept.0, document);
        self.scene = self.follow_one(kept.1, scene);
        self.faults.try_iter().last()
    }

    fn follow_one<D: Recoverable>(&self, kept: LastWritten<D::Edits>, document: Option<&D>) -> LastWritten<D::Edits> {
        let unsaved = document.and_then(D::unsaved);
        if kept.as_ref().map(|kept| &kept.1) == unsaved {
            return kept;
        }
        let now = document.and_then(|document| Some((document.subject()?, unsaved?.clone())));
        if let Some((subject, _)) = kept.filter(|kept| now.as_ref().is_none_or(|now| now.0 != kept.0)) {
            _ = self.orders.send((self.recovery_folder.path(&subject), None));
        }
        let (subject, unsaved) = now.clone()?;
        let path = self.recovery_folder.path(&subject);
        let note = RecoveryFile { subject, saved: document?.saved(), unsaved };
        _ = self.orders.send((path, Some(Box::new(move || serde_json::to_vec(&note)))));
        now
    }

    /// For when the user has saved or given up all changes. Waits for the notes to go.
    pub(crate) fn close(mut self) {
        self.follow(None, None);
        drop(self.orders);
        _ = self.writer.join();
    }
}
