//! Pictures of the switches that a player would notice most.

use lodscope_measure::pop::{Difference, Frame};
use rayon::prelude::*;

use crate::Review;
use crate::pops::Pop;

const PICTURED: usize = 6;

pub(crate) fn worst(review: &Review) -> Vec<(Pop, [Frame; 2], Difference)> {
    let setup = &review.setup;
    let picture = |&own: &Pop| {
        let (chain, screen) = (setup.chain(own.prop), &setup.screens[review.course(own.run).1]);
        let selector = setup.selector(own.prop, screen, screen.profile.fov_y_deg);
        chain.worst_view(&selector, own.level).map(|(frames, difference)| (own, frames, difference))
    };
    review.pops.par_iter().take(PICTURED).filter_map(picture).collect()
}
