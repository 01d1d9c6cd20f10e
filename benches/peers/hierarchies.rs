//! The cluster hierarchy, beside bare `clod_build`, and tiles.

use glam::{DVec3, dvec3};
use lodscope_bake::settings::SelectionSettings;
use lodscope_base::cancel::Task;
use lodscope_formats as formats;
use lodscope_formats::{LevelFormat, Links};
use lodscope_reduce::hierarchy::{CLUSTER_TRIANGLES, DEFAULT_TILE_TRIANGLES, Hierarchy, HierarchyKind};
use lodscope_reduce::simplify::vertex_data;
use meshopt::{ClodMesh, clod_build, clod_default_config};

use super::Fallible;
use super::speed::{generated, least, line, seconds};

const CUTS: u32 = 1000;

pub(crate) fn run() -> Fallible<()> {
    let bytes = LevelFormat::Glb.write(&generated(2_000_000)?, &Links::default())?;
    let import = formats::read_bytes("ring.glb".as_ref(), &bytes)?;
    let task = Task::default();
    let primitive = &import.asset.meshes()[0].primitives[0];
    let vertices = vertex_data(primitive.positions());
    let mesh = ClodMesh::new(primitive.indices(), &vertices);
    let mut groups = 0..;
    let mut bare_build = || {
        clod_build(clod_default_config(CLUSTER_TRIANGLES), &mesh, |_, _| groups.next().unwrap_or_default());
        Ok(())
    };
    let bare = least(|| Ok(seconds(&mut bare_build)?.0))?;
    let mut built = None;
    let clusters_s = least(|| {
        built = None;
        let (build_s, clusters) = seconds(|| Ok(Hierarchy::build(&import, HierarchyKind::Clusters, &task)?))?;
        built = Some(clusters);
        Ok(build_s)
    })?;
    let clusters = built.ok_or("nothing was built")?;
    line("Clusters of 2M generated triangles, measured", clusters_s, "Bare `clod_build`", Ok(bare));

    let projection = SelectionSettings::default().projection();
    let eye = |step: u32| DVec3::splat(0.3) + dvec3(1.0, 0.2, 0.4) * f64::from(step) / 100.0;
    let (cuts_s, _) = seconds(|| Ok((0..CUTS).map(|step| clusters.cut(eye(step), projection).len()).sum::<usize>()))?;
    line("1,000 cuts of those", cuts_s, "Bare `clod_build`", Ok(bare));
    let (tiles_s, _) = seconds(|| Ok(Hierarchy::build(&import, HierarchyKind::Tiles(DEFAULT_TILE_TRIANGLES), &task)?))?;
    line("Tiles of the same mesh, measured", tiles_s, "Bare `clod_build`", Ok(bare));
    Ok(())
}
