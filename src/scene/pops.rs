//! The switches that happen in view, each with the score that Tune gives it.

use lodscope_base::cancel::{Cancelled, Task};
use lodscope_measure::pop::SwitchScore;
use rayon::prelude::*;

use super::{Moment, Run, Setup};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Pop {
    pub prop: usize,
    /// The coarser of the switch's two levels.
    pub level: usize,
    /// The run and the moment in which the switching object is largest on screen, and its size there.
    pub run: usize,
    pub at: Moment,
    pub size_px: f64,
    pub score: SwitchScore,
}

/// One pop for each switch of each asset, on the screen where it scores worst. Sorted with the worst first.
pub(super) fn scored(setup: &Setup, runs: &[Run], task: &Task) -> Result<Vec<Pop>, Cancelled> {
    let screens = setup.screens.len();
    let of_prop = |prop: usize| {
        let on_screen = |level: usize, screen: usize| {
            let on_it = runs.iter().enumerate().skip(screen).step_by(screens);
            let pops = on_it.filter_map(|(run, replayed)| Some((run, replayed.assets[prop].largest_pops[level]?)));
            let (run, (size_px, at)) = pops.max_by(|a, b| a.1.0.total_cmp(&b.1.0)).filter(|_| task.check().is_ok())?;
            let selector = setup.selector(prop, &setup.screens[screen], setup.screens[screen].profile.fov_y_deg);
            let score = SwitchScore {
                flip: setup.chain(prop).switch_flip(&selector, level),
                error_px: selector.cost_px(level),
            };
            Some(Pop { prop, level, run, at, size_px, score })
        };
        let worst = |level| {
            (0..screens)
                .rev()
                .filter_map(|screen| on_screen(level, screen))
                .max_by(|a, b| a.score.flip.total_cmp(&b.score.flip))
        };
        Vec::from_iter((1..setup.props[prop].chain.as_ref().map_or(0, |chain| chain.lods.len())).filter_map(worst))
    };
    let mut pops: Vec<_> = (0..setup.world.asset_count()).into_par_iter().flat_map_iter(of_prop).collect();
    pops.sort_by(|a, b| b.score.flip.total_cmp(&a.score.flip));
    task.check().map(|()| pops)
}
