//! Pictures of the switches that a player would notice most.

use lodscope_measure::pop::{self, Difference, Frame};
use rayon::prelude::*;

use crate::Review;
use crate::pops::Pop;

const PICTURED: usize = 6;

/// Each from the worst of the directions that it was judged from.
pub(crate) fn worst(review: &Review) -> Vec<(Pop, [Frame; 2], Difference)> {
    let setup = &review.setup;
    let picture = |&own: &Pop| {
        let (chain, screen) = (setup.chain(own.prop), &setup.screens[review.course(own.run).1]);
        let pair = chain.pair(own.level)?;
        let cameras = chain.switch_cameras(&setup.selector(own.prop, screen, screen.profile.fov_y_deg), own.level);
        let views = cameras.iter().map(|camera| pair.map(|level| camera.draw(level)));
        let views = views.filter_map(|frames| Some((pop::difference(&frames[0], &frames[1])?, frames)));
        views.max_by(|a, b| a.0.score.total_cmp(&b.0.score)).map(|(difference, frames)| (own, frames, difference))
    };
    review.pops.par_iter().take(PICTURED).filter_map(picture).collect()
}
