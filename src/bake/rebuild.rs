//! Runs the techniques that replace the source with a new asset: billboards and impostors.

use lodscope_asset::Asset;
use lodscope_asset::draw_mesh::DrawMesh;
use lodscope_base::cancel::Task;
use lodscope_base::error::Invalid;
use lodscope_measure::Renderable;
use lodscope_reduce::billboard;

use super::source::Source;
use crate::settings::Rebuild;

/// `shown` is the source without the parts that this level or a finer one drops.
pub(crate) fn rebuild(technique: Rebuild, source: &Source, shown: &Asset, task: &Task) -> Result<Asset, Invalid> {
    let draw_mesh = &DrawMesh::new(shown, shown.rest_pose(), source.bounds.center);
    let subject = Renderable { draw_mesh, materials: &source.materials };
    match technique {
        Rebuild::Billboard(options) => billboard::crossed(subject, source.bounds, options, task),
        Rebuild::Impostor(options) => billboard::impostor(subject, source.bounds, options, task),
    }
}
