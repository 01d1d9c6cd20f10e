//! Whether a switch will be seen, in words.

pub(crate) const LEAST_SEEN_FLIP: f64 = 0.14;
/// The score at which each verdict ends.
const VERDICTS: [(f64, &str); 4] = [
    (0.07, "Not seen"),
    (LEAST_SEEN_FLIP, "Hardly seen"),
    (0.2, "Seen if looked for"),
    (f64::INFINITY, "Will be seen"),
];
const FIRST_SEEN: usize = 2;
/// A switch with a larger error on screen counts as seen whatever its score, since a mean over a large image hides one
/// part that jumps.
const MOST_UNSEEN_PX: f64 = 8.0;

#[derive(Debug, Clone, Copy)]
pub struct SwitchScore {
    pub flip: f64,
    pub error_px: f64,
}

impl SwitchScore {
    /// The index of the score's verdict in [`VERDICTS`].
    fn rank(self) -> usize {
        let by_flip = VERDICTS.iter().position(|verdict| self.flip < verdict.0).unwrap_or(VERDICTS.len() - 1);
        by_flip.max(if self.error_px > MOST_UNSEEN_PX { FIRST_SEEN } else { 0 })
    }

    pub fn verdict(self) -> &'static str {
        VERDICTS[self.rank()].1
    }

    pub fn will_be_seen(self) -> bool {
        self.rank() == VERDICTS.len() - 1
    }

    /// Orders scores from the least visible to the most.
    pub fn total_cmp(self, other: Self) -> std::cmp::Ordering {
        self.rank().cmp(&other.rank()).then(self.flip.total_cmp(&other.flip))
    }

    /// Whether this is good enough as the fix of a switch that scored `before`: it has a better verdict, and is not
    /// one that may be seen.
    pub fn fixes(self, before: Self) -> bool {
        self.rank() < before.rank().min(FIRST_SEEN)
    }

    pub fn is_no_worse_than(self, other: Self) -> bool {
        self.rank() <= other.rank()
    }

    pub fn is_unseen(self) -> bool {
        self.rank() == 0
    }

    pub fn may_be_seen(self) -> bool {
        self.rank() >= FIRST_SEEN
    }
}

/// One sentence for a chain, from the levels that are ever switched to, each with its score.
pub fn verdict_on_switches(scores: impl IntoIterator<Item = (usize, SwitchScore)>) -> String {
    let seen = scores.into_iter().filter(|(_, score)| score.may_be_seen());
    match &Vec::from_iter(seen.map(|(level, _)| level.to_string()))[..] {
        [] => "No switch should be noticed.".to_owned(),
        [level] => format!("The switch to LOD {level} may be seen."),
        levels => format!("The switches to LOD {} may be seen.", lodscope_base::human::listed(levels)),
    }
}
