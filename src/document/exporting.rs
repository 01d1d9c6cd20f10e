//! Jobs that export the open asset for an engine or a viewer. A job returns a message for the user. There is no job for
//! a sample that has not been saved.

use std::path::PathBuf;
use std::sync::Arc;

use lodscope_bake::settings::Platform;
use lodscope_base::cancel::Task;
use lodscope_base::files;
use lodscope_reduce::hierarchy::{Hierarchy, HierarchyKind};
use lodscope_scene::level_file::bake_chains;
use lodscope_store as store;
use lodscope_store::export::{CLUSTERS_SUFFIX, Options, TILESET};
use lodscope_store::{SaveError, export};

use super::Document;

type MessageResult = Result<String, SaveError>;

/// `out` is relative to the manifest's folder. If a platform is shown, that platform's chain is baked first.
pub(crate) fn chain(
    document: &Document,
    out: PathBuf,
    options: Options,
) -> Option<impl FnOnce(&Task) -> MessageResult + Send + use<>> {
    let manifest = document.manifest_path()?.to_owned();
    let platform = document.platform().filter(|_| document.tuning().platform.is_none());
    Some(move |task: &Task| {
        let mut chain = manifest.clone();
        if let Some(Platform { name, .. }) = &platform {
            bake_chains(std::slice::from_ref(&manifest), (None, Some(name)), task, || {})?;
            chain = store::platform_chains(&manifest, name)?;
        }
        let done = export::export(&chain, &files::folder_of(&manifest).join(out), options, task)?;
        Ok(format!("Exported to {}. {}", files::folder_of(&done.record).display(), done.warnings.join(" ")))
    })
}

/// Tiles go to a folder below `export` beside the manifest, and clusters to a file beside it.
pub(crate) fn pieces(
    document: &Document,
    hierarchy: Arc<Hierarchy>,
) -> Option<impl FnOnce(&Task) -> MessageResult + Send + use<>> {
    let manifest = document.manifest_path()?.to_owned();
    let source = document.source.clone();
    let tuning = document.tuning().clone();
    Some(move |task: &Task| {
        let pieces = (&*hierarchy, &source.import);
        let folder = files::folder_of(&manifest);
        let stem = store::stem(&manifest);
        let path = match hierarchy.kind {
            HierarchyKind::Tiles(_) => {
                let out = folder.join("export").join(stem + "_tiles");
                export::write_tiles(pieces, &tuning, tuning.selection.pixel_error, &out, false, task)
                    .map(|_| out.join(TILESET))?
            }
            HierarchyKind::Clusters => {
                let path = folder.join(stem + CLUSTERS_SUFFIX);
                export::write_clusters(pieces, &path, false, task).map(|()| path)?
            }
        };
        Ok(format!("Wrote {}. {}", path.display(), hierarchy.warnings.join(" ")))
    })
}
