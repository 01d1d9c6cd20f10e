//! Why an output fails a check.

use std::fmt;

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    NeverBaked,
    Interrupted,
    SourceMissing,
    SourceChanged,
    SideFileMoved,
    PropRemoved,
    SettingsChanged,
    ManifestEdited,
    OtherVersion,
    OtherQuality,
    FileMissing,
    FileAltered,
    OverLimit,
    /// `StaleLevel`, `StaleAsset` and `StaleGroup` apply to scenes.
    StaleLevel,
    StaleAsset,
    StaleGroup,
    Unreadable,
}

/// One reason why an output fails a check.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn never_baked() -> Self {
        Self::new(FaultKind::NeverBaked, "it has never been baked")
    }

    pub(crate) fn interrupted() -> Self {
        Self::new(FaultKind::Interrupted, "a save of it was cut short")
    }

    /// The fault of a file that was `written` with one hash and is `found` with another, or is missing.
    pub(crate) fn of_file(file: &str, written: &str, found: Option<String>) -> Option<Self> {
        match found {
            None => Some(Self::new(FaultKind::FileMissing, format!("{file} is missing"))),
            Some(hash) => {
                (hash != written).then(|| Self::new(FaultKind::FileAltered, format!("{file} has been altered")))
            }
        }
    }

    /// The messages, joined with semicolons.
    pub fn joined(faults: &[Self]) -> String {
        faults.iter().map(|fault| fault.message.as_str()).collect::<Vec<_>>().join("; ")
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
