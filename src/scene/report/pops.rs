//! Pictures of the switches that a player would notice most.

use lodscope_measure::pop::{Difference, Frame};
use rayon::prelude::*;

use crate::Review;
use crate::pops::Pop;

const PICTURED: usize = 6;

pub(crate) fn worst(review: &Review) -> Vec<(Pop, [Frame; 2], Difference)> {
    let setup = &review.setup;
    let picture = |&pop: &Pop| {
        let (chain, screen) = (setup.chain(pop.prop), &setup.screens[review.course(pop.run).1]);
        let selector = setup.selector(pop.prop, screen, screen.profile.fov_y_deg);
        chain.worst_view(&selector, pop.level).map(|(frames, difference)| (pop, frames, difference))
    };
    review.pops.par_iter().take(PICTURED).filter_map(picture).collect()
}
