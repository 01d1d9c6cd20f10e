//! Finds settings that keep within a budget of triangles.

use lodscope_bake::settings::{PIXEL_ERROR, Profile, SelectionSettings};
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::human::rounded;

use crate::{CameraPath, FrameStats, Moment, Screen, Setup};

/// The coarsest level must be within tolerance at this share of the screen's height. Below it, triangles cost little.
const FARTHEST_SHARE: f64 = 0.03;
/// The ratio of triangles between levels. A lower one wastes memory, and a higher one keeps a fine level on too long.
const LEVEL_RATIO: f64 = 3.0;

/// A proposed level, with an error estimated from the measured levels.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Proposed {
    pub triangles: usize,
    pub error: f64,
}

/// Proposes a chain, from fine to coarse, whose first level has `budget` triangles. The coarsest level is chosen first.
///
/// `measured` has the triangles and the error of the current levels, from fine to coarse. None if it is empty.
pub fn chain_within(
    budget: usize,
    floor: usize,
    measured: &[(usize, f64)],
    selection: &SelectionSettings,
    radius: f64,
) -> Option<Vec<Proposed>> {
    let points: Vec<_> = measured
        .iter()
        .map(|&(triangles, error)| [(triangles.max(1) as f64).ln(), error.max(radius * 1e-6).ln()])
        .collect();
    let first = *points.first()?;
    let last = *points.last()?;
    let error_at = |triangles: f64| {
        let at = triangles.ln();
        let between =
            |pair: &[[f64; 2]]| pair[0][1] + (pair[1][1] - pair[0][1]) * (at - pair[0][0]) / (pair[1][0] - pair[0][0]);
        // Outside the measured range, assume that the error is inversely proportional to the triangle count.
        let end = if at > first[0] { first } else { last };
        points.windows(2).find(|pair| pair[0][0] >= at && at > pair[1][0]).map_or(end[1] + end[0] - at, between).exp()
    };
    let budget = budget.max(1) as f64;
    let allowed = selection.error_at(FARTHEST_SHARE, radius);
    let mut counts = std::iter::successors(Some(floor.max(4) as f64), |count| Some(count * 1.05))
        .take_while(|&count| count < budget);
    let farthest = counts.find(|&count| error_at(count) <= allowed).unwrap_or(budget);
    let steps = ((budget / farthest).ln() / LEVEL_RATIO.ln()).round().min((lodscope_asset::MAX_LEVELS - 1) as f64);
    let level = |step: u8| {
        let triangles =
            if step == 0 { budget } else { rounded(budget * (farthest / budget).powf(f64::from(step) / steps)) };
        Proposed { triangles: triangles as usize, error: error_at(triangles) }
    };
    Some((0..=steps as u8).map(level).collect())
}

#[derive(Debug, Clone, PartialEq)]
pub struct Fit {
    /// The smallest tolerance that fits the budget, or the largest allowed if none does.
    pub pixel_error: f64,
    pub fits: bool,
    pub peak_triangles: u64,
    /// The cost of each prop in the peak frame, as [`Setup::costs`] gives them.
    pub costs: Vec<(usize, u64, Moment)>,
}

/// The smallest pixel tolerance, for all assets alike, at which no frame of a path has more than `budget` triangles.
pub fn tolerance_within(
    budget: u64,
    setup: &Setup,
    screen: &Screen,
    path: &CameraPath,
    task: &Task,
) -> Result<Fit, Cancelled> {
    let with =
        |pixel_error| Screen { profile: Profile { pixel_error, ..screen.profile.clone() }, overrides_tolerance: true };
    let peak = |pixel_error| {
        crate::replay(setup, &with(pixel_error), path, task).map(|run| run.peak(FrameStats::all_triangles))
    };
    let mut too_small = *PIXEL_ERROR.start() * 0.999;
    let mut enough = *PIXEL_ERROR.end();
    let mut best = peak(enough)?;
    // Bisect on values rounded to three digits, so that the value shown and saved is one that was tried.
    while best.1 <= budget
        && let middle = rounded((too_small * enough).sqrt())
        && too_small < middle
        && middle < enough
    {
        match peak(middle)? {
            found if found.1 <= budget => {
                enough = middle;
                best = found;
            }
            _ => too_small = middle,
        }
    }
    Ok(Fit {
        pixel_error: enough,
        fits: best.1 <= budget,
        peak_triangles: best.1,
        costs: setup.costs(&with(enough), path, best.0),
    })
}
