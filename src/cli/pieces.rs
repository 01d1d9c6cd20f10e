//! The `tiles` and `cluster` commands.

use std::path::PathBuf;

use glam::DVec3;
use lodscope_bake::settings::{PIXEL_ERROR, Tuning};
use lodscope_base::cancel::Task;
use lodscope_base::error::{InFile, require_range};
use lodscope_base::files;
use lodscope_base::human::{count, counted, number};
use lodscope_formats as formats;
use lodscope_formats::Import;
use lodscope_reduce::hierarchy::{DEFAULT_TILE_TRIANGLES, Group, Hierarchy, HierarchyKind, TILE_TRIANGLES};
use lodscope_store as store;
use lodscope_store::Located;
use lodscope_store::export::{CLUSTERS_SUFFIX, TILESET, write_clusters, write_cut, write_tiles};
use serde_json::{Value, json};

use super::changes::ScreenFlags;
use super::output::{CommandError, CommandOutput, CommandResult, Exit, OutputFlags, task, warn};
use super::table::table;

#[derive(clap::Args)]
struct MeshFlags {
    /// A mesh, or its manifest. Its saved units and screen are used
    mesh: PathBuf,
    /// Replace files in the way that this command did not write
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    screen: ScreenFlags,
}

#[derive(clap::Args)]
pub(crate) struct TileArguments {
    /// The folder to write tileset.json and the tiles to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The most triangles in one of the finest tiles
    #[arg(long, value_name = "COUNT", default_value_t = DEFAULT_TILE_TRIANGLES)]
    tile_triangles: usize,
    /// Scale the errors for a viewer that refines at this screen-space error, such as 16 [default: the pixel error]
    #[arg(long, value_name = "PIXELS")]
    viewer_limit: Option<f64>,
    #[command(flatten)]
    subject: MeshFlags,
    #[command(flatten)]
    pub(super) style: OutputFlags,
}

#[derive(clap::Args)]
pub(crate) struct ClusterArguments {
    /// Write only the cut that is seen from here, in the mesh's own space
    #[arg(long, value_name = "X,Y,Z", value_parser = point, allow_hyphen_values = true)]
    cut_at: Option<DVec3>,
    /// A *.glb file, or a folder [default: beside the mesh]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    subject: MeshFlags,
    #[command(flatten)]
    pub(super) style: OutputFlags,
}

fn point(text: &str) -> Result<DVec3, &'static str> {
    let numbers: Option<Vec<f64>> = text.split(',').map(|number| number.trim().parse().ok()).collect();
    let point = numbers.and_then(|numbers| <[f64; 3]>::try_from(numbers).ok()).map(DVec3::from);
    point.filter(|point| point.is_finite()).ok_or("expected three numbers, such as 0,1.5,-20")
}

impl MeshFlags {
    fn build(&self, kind: HierarchyKind) -> Result<(Hierarchy, Import, Tuning), CommandError> {
        let located = Located::find(&self.mesh)?;
        let mut tuning = located.stored.as_ref().map(store::Stored::tuning).unwrap_or_default();
        self.screen.apply(&mut tuning.selection);
        tuning.validate().in_file(&self.mesh)?;
        let import = formats::read(located.require_mesh()?)?.only(located.node.as_deref())?;
        let hierarchy = Hierarchy::build(&import, kind, &Task::default())?;
        let undecodable = lodscope_asset::draw_mesh::MaterialSet::new(&import.asset).decode_all();
        warn(&self.mesh, &[located.warnings.as_slice(), &import.warnings, &undecodable, &hierarchy.warnings].concat());
        Ok((hierarchy, import, tuning))
    }
}

/// A table with a row for each depth of the hierarchy, as text and as JSON.
fn depths(hierarchy: &Hierarchy, tuning: &Tuning, what: &str) -> (String, Value) {
    let mut rows = vec![["Depth", what, "Triangles", "Largest error", "Good from"].map(String::from).to_vec()];
    let mut depths = Vec::new();
    for (depth, pieces) in hierarchy.by_depth(&Vec::from_iter(0..hierarchy.pieces().len())) {
        let largest = |error: fn(&Group) -> f64| {
            pieces.iter().filter_map(|&piece| hierarchy.origin(piece)).map(error).fold(0.0, f64::max)
        };
        let triangles = hierarchy.triangles(&pieces);
        let error = largest(|group| group.error);
        let clearance = tuning.selection.projection().clearance(error);
        let [shown_error, shown_clearance] = [error, clearance].map(|length| tuning.units.length(length));
        rows.push(vec![depth.to_string(), count(pieces.len()), count(triangles), shown_error, shown_clearance]);
        depths.push(json!({
            "depth": depth, "pieces": pieces.len(), "triangles": triangles,
            "surface_error": largest(|group| group.surface_error), "error": error, "good_from": clearance,
        }));
    }
    (table(&rows), depths.into())
}

pub(super) fn tiles(arguments: &TileArguments) -> CommandResult {
    let &TileArguments { tile_triangles, viewer_limit, ref subject, ref out, .. } = arguments;
    require_range("--tile-triangles", tile_triangles, TILE_TRIANGLES)?;
    if let Some(limit) = viewer_limit {
        require_range("--viewer-limit", limit, PIXEL_ERROR)?;
    }
    let (tiles, import, tuning) = subject.build(HierarchyKind::Tiles(tile_triangles))?;
    let limit = viewer_limit.unwrap_or(tuning.selection.pixel_error);
    let done = write_tiles((&tiles, &import), &tuning, limit, out, subject.overwrite, &task())?;
    let (rows, depths) = depths(&tiles, &tuning, "Tiles");
    let tileset = out.join(TILESET);
    Ok(CommandOutput {
        text: format!(
            "{}\n{rows}Set the viewer's maximum screen-space error to {}.\n",
            tileset.display(),
            number(limit)
        ),
        json: json!({
            "tileset": tileset.to_string_lossy(), "tiles": tiles.pieces().len(), "viewer_limit": limit,
            "depths": depths, "written": done.written,
        }),
        exit: Exit::Done,
    })
}

pub(super) fn cluster(arguments: &ClusterArguments) -> CommandResult {
    let &ClusterArguments { cut_at, ref subject, ref out, .. } = arguments;
    let (clusters, import, tuning) = subject.build(HierarchyKind::Clusters)?;
    let name = store::stem(&subject.mesh) + if cut_at.is_some() { ".cut.glb" } else { CLUSTERS_SUFFIX };
    let path = match out {
        Some(file) if files::extension(file) == "glb" => file.clone(),
        _ => out.as_deref().unwrap_or(files::folder_of(&import.path)).join(name),
    };
    let (rows, depths) = depths(&clusters, &tuning, "Clusters");
    let mut json = json!({
        "file": path.to_string_lossy(), "clusters": clusters.pieces().len(), "groups": clusters.groups().len(), "depths": depths,
    });
    let text = match cut_at {
        None => write_clusters((&clusters, &import), &path, subject.overwrite, &task()).map(|()| rows),
        Some(eye) => {
            let cut = clusters.cut(eye, tuning.selection.projection());
            let projection = tuning.selection.projection();
            let triangles = clusters.triangles(&cut);
            let error_px = clusters.error_px(&cut, eye, projection);
            json["cut"] = json!({ "eye": eye, "clusters": cut.len(), "triangles": triangles, "error_px": error_px });
            let [in_cut, all] = [triangles, import.asset.counts().triangles].map(count);
            let pieces = counted(cut.len(), "cluster", "clusters");
            write_cut((&clusters, &import), &cut, eye, &path, subject.overwrite, &task())
                .map(|()| format!("  {pieces}, {in_cut} of {all} triangles, at most {} px off\n", number(error_px)))
        }
    };
    Ok(CommandOutput { text: format!("{}\n{}", path.display(), text?), json, exit: Exit::Done })
}
