//! Where an open chain lives on disk, and what is there.

use std::path::PathBuf;

use lodscope_bake::settings::Tuning;
use lodscope_base::files;
use lodscope_reduce::simplify::Quality;
use lodscope_store::{Fault, FaultKind, Project, Stored, batch};

#[derive(Debug, Clone)]
pub(crate) struct SavedState {
    pub manifest_path: PathBuf,
    /// The manifest as last read or written. It may be another mesh's, whose settings are borrowed.
    pub stored: Option<Stored>,
    /// The manifest's settings, with the project's present values applied.
    pub tuning: Option<Tuning>,
    /// What `lodscope check` says of the saved chain.
    pub faults: Vec<Fault>,
    /// The manifest was deleted or damaged after it was read, so the window has the only copy of its settings.
    pub is_manifest_lost: bool,
}

impl SavedState {
    /// Checks the saved chain. This is slow, so do it on a worker thread.
    pub(crate) fn new(manifest_path: PathBuf, stored: Option<Stored>, project: &Project) -> Self {
        let tuning =
            stored.as_ref().and_then(|stored| project.under(&stored.tuning(), &stored.manifest.own_keys()).ok());
        let mut saved_state = Self { manifest_path, stored, tuning, faults: Vec::new(), is_manifest_lost: false };
        saved_state.faults = match saved_state.own_manifest() {
            Some(stored) => batch::check_saved(stored, Quality::Final),
            None => vec![Fault::never_baked()],
        };
        saved_state
    }

    fn own_manifest(&self) -> Option<&Stored> {
        self.stored.as_ref().filter(|stored| stored.is_at(&self.manifest_path))
    }

    /// The manifest, if its levels are what a bake would give.
    pub(super) fn fresh(&self) -> Option<&Stored> {
        self.own_manifest().filter(|_| self.faults.iter().all(|fault| fault.kind == FaultKind::OverLimit))
    }

    /// The files whose change could make the saved chain stale.
    pub(crate) fn watched_files(&self) -> Vec<PathBuf> {
        self.own_manifest().map_or_else(Vec::new, |stored| [stored.watched_files(), vec![stored.path.clone()]].concat())
    }

    /// Checks the disk again. A manifest with other settings is not adopted, so that a save asks before it replaces
    /// them. This is slow, so do it on a worker thread.
    pub(crate) fn rechecked(self, project: &Project) -> Self {
        let path = self.manifest_path.clone();
        let Some(known) = self.own_manifest() else { return self };
        let (kind, message) = match Stored::read_if_present(&path) {
            Ok(Some(found)) if found.manifest.own_tuning() == known.manifest.own_tuning() => {
                return Self::new(path, Some(found), project);
            }
            Ok(Some(_)) => (FaultKind::SettingsChanged, "its settings have been changed on disk".to_owned()),
            Ok(None) => (FaultKind::FileMissing, format!("{} is missing", files::name(&path))),
            Err(error) => (FaultKind::Unreadable, format!("its manifest cannot be read: {}", error.cause)),
        };
        Self { faults: vec![Fault::new(kind, message)], is_manifest_lost: kind != FaultKind::SettingsChanged, ..self }
    }
}
