//! Runs a technique that rebuilds. Each one turns the source into any asset at all.

use lodscope_asset::Asset;
use lodscope_asset::draw_mesh::DrawMesh;
use lodscope_base::cancel::Task;
use lodscope_base::error::Invalid;
use lodscope_measure::Renderable;
use lodscope_reduce::billboard;

use super::source::Source;
use crate::settings::Rebuild;

/// `shown` is the source, without the parts that have been dropped by this level.
pub(crate) fn rebuild(technique: Rebuild, source: &Source, shown: &Asset, task: &Task) -> Result<Asset, Invalid> {
    let draw_mesh = &DrawMesh::new(shown, shown.rest_pose(), source.bounds.center);
    let subject = Renderable { draw_mesh, materials: &source.materials };
    match technique {
        Rebuild::Billboard(options) => billboard::crossed(subject, source.bounds, options, task),
        Rebuild::Impostor(options) => billboard::impostor(subject, source.bounds, options, task),
    }
}
