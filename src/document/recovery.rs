//! Keeps unsaved settings and scenes in a folder of their own, so that they outlive a crash.
//!
//! A recovery file, or note, exists exactly while its document has unsaved changes. The window holds a lock file beside
//! the note, so that another window does not mistake it for work lost in a crash.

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
    /// What the document's file held when the note was written.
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

    /// Any scene is accepted: the review reports its errors, and the panels can fix them.
    fn is_valid(_: &Scene) -> bool {
        true
    }
}

/// The folder of recovery notes.
#[derive(Debug, Clone)]
pub(crate) struct RecoveryFolder(PathBuf);

impl RecoveryFolder {
    fn path(&self, subject: &RecoveryKey) -> PathBuf {
        self.0.join(&files::hash(format!("{subject:?}").as_bytes())[..24]).with_extension("json")
    }

    /// Reads a note that a crash left behind. None if a running window holds its lock.
    fn read_orphaned<T: DeserializeOwned>(path: &Path) -> Option<T> {
        let _lock = path.exists().then(|| lock(path)).flatten()?;
        store::finish_interrupted(path, &Task::default()).ok()?;
        serde_json::from_slice(&files::read(path).ok()?).ok()
    }

    /// Restores the lost edits of a newly opened document, as one undo step. Returns a message if there were any.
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

/// Locks a note until the returned file is dropped or the process ends.
fn lock(note: &Path) -> Option<File> {
    File::create(note.with_extension("lock")).ok().filter(|file| file.try_lock().is_ok())
}

/// Deletes a note. Errors are ignored: a leftover note is only offered again.
fn remove(note: PathBuf) {
    _ = std::fs::remove_file(note.with_extension("lock"));
    _ = std::fs::remove_file(note);
}

type Serializer = Box<dyn FnOnce() -> serde_json::Result<Vec<u8>> + Send>;

/// Writes and removes notes in the order requested. Only notes that this window has locked are removed.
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

    /// Call once the user has saved or discarded all changes. Waits until the notes are deleted.
    pub(crate) fn close(mut self) {
        self.follow(None, None);
        drop(self.orders);
        _ = self.writer.join();
    }
}
