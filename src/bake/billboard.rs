//! The last level, as crossed billboards.

use std::sync::Arc;

use glam::DVec3;

use super::{Level, Made, Source, cuts};
use crate::billboard::billboards;
use crate::cancel::Task;
use crate::error::{Invalid, invalid};
use crate::flat::{Finishes, Flat};
use crate::measure::Subject;
use crate::settings::{Billboard, Cuts};

/// The planes stand along Z, and not along Y, only if that leaves at most this share of the error.
const CLEARLY_BETTER: f64 = 0.85;

impl Source {
    /// Which way is up is measured, since the units are no part of a bake.
    pub(super) fn billboards(
        &self,
        Billboard { planes, size_px }: Billboard,
        cuts: &Cuts,
        task: &Task,
    ) -> Result<Level, Invalid> {
        let (shown, center) = (cuts::apply(cuts, self.asset())?, self.bounds.center);
        let flat = Flat::new(&shown, shown.rest_pose(), center);
        let standing = |up: DVec3| {
            let asset =
                billboards(Subject { flat: &flat, finishes: &self.finishes }, self.bounds, up, planes, size_px)?;
            let (own, finishes) = (Flat::new(&asset, asset.rest_pose(), center), Arc::new(Finishes::new(&asset)));
            let error = self.appearance_error(Subject { flat: &own, finishes: &finishes }, task);
            Ok::<_, Invalid>((
                error.map_err(|cause| invalid!("{cause}"))?,
                Level::new(asset, finishes, Made::Billboard),
            ))
        };
        let (along_y, along_z) = (standing(DVec3::Y)?, standing(DVec3::Z)?);
        Ok(if along_z.0 < along_y.0 * CLEARLY_BETTER { along_z.1 } else { along_y.1 })
    }
}
