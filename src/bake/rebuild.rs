//! Runs a technique that rebuilds. Each one turns the source into any asset at all.

use super::source::Source;
use crate::asset::Asset;
use crate::asset::draw_mesh::{DrawMesh, MaterialSet};
use crate::bake::settings::Rebuild;
use crate::base::cancel::Task;
use crate::base::error::{Invalid, invalid};
use crate::measure::{Likeness, Renderable};
use crate::reduce::billboard;

/// `shown` is the source, without the parts that have been dropped by this level.
pub(crate) fn rebuild(technique: Rebuild, source: &Source, shown: &Asset, task: &Task) -> Result<Asset, Invalid> {
    let to_draw = |asset: &Asset| DrawMesh::new(asset, asset.rest_pose(), source.bounds.center);
    let appearance_error = |candidate: &Asset| {
        let subject = Renderable { draw_mesh: &to_draw(candidate), materials: &MaterialSet::new(candidate) };
        source
            .appearance_error(subject, Likeness::WithLowFlip { sharp_px: None }, task)
            .map_err(|cause| invalid!("{cause}"))
    };
    let subject = Renderable { draw_mesh: &to_draw(shown), materials: &source.materials };
    match technique {
        Rebuild::Billboard(options) => billboard::build(subject, source.bounds, options, appearance_error),
    }
}
