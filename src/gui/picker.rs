//! The reasons to ask for a path, and the native file dialog for each.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use lodscope_base::files;
use lodscope_base::jobs::{Job, Wake};
use lodscope_formats as formats;

/// With no dialog service, rfd answers at once as if cancelled. Nobody cancels this fast.
const NO_DIALOG_WITHIN: Duration = Duration::from_millis(400);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Open,
    Save,
    /// A hand-made file for this entry of `bake.levels`.
    Level(usize),
    LoadPreset,
    SavePreset,
    Library,
    NewScene,
    SaveScene,
    /// A layout to add to the scene.
    Layout,
    /// An asset to scatter in the scene.
    Scatter,
    ReviewReport,
    AuditReport,
    /// An earlier audit.
    Baseline,
}

impl Purpose {
    /// The dialog's title, button label and hint.
    pub(crate) fn words(self) -> [&'static str; 3] {
        match self {
            Self::Open => ["Open a path", "Open", "The path of a mesh or a manifest"],
            Self::Save => ["Save to a path", "Save", "The path of the manifest. The level files go beside it"],
            Self::Level(_) => ["Use a hand-made level", "Use", "The path of a mesh in the same space as the source"],
            Self::LoadPreset => ["Load a preset", "Load", "The path of a preset, or of another asset's manifest"],
            Self::SavePreset => {
                ["Save as a preset", "Save", "The path of the preset. Assets in and below its folder are offered it"]
            }
            Self::NewScene => {
                ["New scene", "Create", "The path of the scene. It starts with copies of the asset that is open"]
            }
            Self::Library => ["Open a library", "Open", "The path of a folder of assets"],
            Self::SaveScene => ["Save the scene as", "Save", "The path of the scene"],
            Self::Layout => {
                ["Import a layout", "Import", "The path of a glTF file, or of a CSV with the columns asset, x, y and z"]
            }
            Self::ReviewReport | Self::AuditReport => [
                "Save the report",
                "Save",
                "Its name ends in .html for a page with pictures, or in .csv, .xml or .json",
            ],
            Self::Baseline => {
                ["Compare with an earlier audit", "Compare", "The path of a report that was saved as JSON"]
            }
            Self::Scatter => ["Scatter an asset", "Scatter", "The path of a manifest, or of the mesh beside one"],
        }
    }
}

/// Opens the native dialog. None for a purpose that has no dialog. The job gives None if the system has no dialogs.
pub(crate) fn browse(purpose: Purpose, suggested: &Path, wake: &Wake) -> Option<Job<Option<Vec<PathBuf>>>> {
    let dialog = rfd::AsyncFileDialog::new().set_directory(files::folder_of(suggested));
    let extensions: Vec<_> = formats::EXTENSIONS
        .iter()
        .chain(&["json"])
        .flat_map(|known| [known.to_string(), known.to_uppercase()])
        .collect();
    // macOS requires a dialog to be opened on this thread. Only the wait for it moves to another.
    let chosen: std::pin::Pin<Box<dyn Future<Output = Vec<rfd::FileHandle>> + Send>> = match purpose {
        Purpose::Open => {
            let picked = dialog
                .set_title("Open a mesh or a manifest")
                .add_filter("Meshes and manifests", &extensions)
                .pick_files();
            Box::pin(async { picked.await.unwrap_or_default() })
        }
        Purpose::Level(_) | Purpose::LoadPreset | Purpose::Layout | Purpose::Scatter | Purpose::Baseline => {
            let extensions = match purpose {
                Purpose::LoadPreset | Purpose::Baseline => vec!["json".to_owned()],
                Purpose::Layout => {
                    ["csv", "tsv", "txt", "gltf", "glb", "fbx", "usd", "usda", "usdc", "usdz"].map(String::from).into()
                }
                _ => extensions,
            };
            let picked =
                dialog.set_title(purpose.words()[0]).add_filter("Files that lodscope can use", &extensions).pick_file();
            Box::pin(async { picked.await.into_iter().collect() })
        }
        Purpose::Library => {
            let picked = dialog.set_title(purpose.words()[0]).pick_folder();
            Box::pin(async { picked.await.into_iter().collect() })
        }
        // These paths are typed, since the files belong beside their assets.
        Purpose::SavePreset | Purpose::NewScene | Purpose::SaveScene | Purpose::ReviewReport | Purpose::AuditReport => {
            return None;
        }
        Purpose::Save => {
            let picked =
                dialog.set_title("Save the manifest and its levels").set_file_name(files::name(suggested)).save_file();
            Box::pin(async { picked.await.into_iter().collect() })
        }
    };
    Some(Job::spawn(wake, move |_| {
        let start = Instant::now();
        let paths: Vec<_> = pollster::block_on(chosen).iter().map(|file| file.path().to_owned()).collect();
        (!paths.is_empty() || start.elapsed() > NO_DIALOG_WITHIN).then_some(paths)
    }))
}
