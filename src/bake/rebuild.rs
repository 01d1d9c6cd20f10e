//! Runs a technique that rebuilds. Each one turns the source into any asset at all.

use super::source::Source;
use crate::asset::Asset;
use crate::asset::draw_mesh::DrawMesh;
use crate::bake::settings::Rebuild;
use crate::base::cancel::Task;
use crate::base::error::Invalid;
use crate::measure::Renderable;
use crate::reduce::billboard;

/// `shown` is the source, without the parts that have been dropped by this level.
pub(crate) fn rebuild(technique: Rebuild, source: &Source, shown: &Asset, task: &Task) -> Result<Asset, Invalid> {
    let draw_mesh = &DrawMesh::new(shown, shown.rest_pose(), source.bounds.center);
    let subject = Renderable { draw_mesh, materials: &source.materials };
    match technique {
        Rebuild::Billboard(options) => billboard::crossed(subject, source.bounds, options, task),
        Rebuild::Impostor(options) => billboard::impostor(subject, source.bounds, options, task),
    }
}
