//! A run's distributions as plain data, which the window and the HTML report both draw.

use lodscope_base::human::{length, number};
use lodscope_base::palette;

use super::level_count;
use crate::{BANDS_PER_DECADE, FrameStats, GROUP_SLOT, Review};

/// A run with more frames is drawn by the busiest frame of each stretch, so that no peak is lost.
const MAX_COLUMNS: usize = 240;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Topic {
    #[default]
    Triangles,
    Objects,
    Switches,
    Passes,
    DrawCalls,
    SwitchDistances,
    TimeInLevel,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Axis {
    /// Each column is this many seconds.
    Time(f64),
    /// Each column is a band of distance, starting with this band.
    Distance(i32),
    Named(Vec<String>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Series {
    pub name: String,
    pub color: [u8; 3],
    pub values: Vec<f64>,
}

/// A stacked column chart.
#[derive(Debug, Clone, PartialEq)]
pub struct Chart {
    pub axis: Axis,
    pub series: Vec<Series>,
    pub budget: Option<f64>,
}

impl Topic {
    pub const ALL: [Self; 7] = [
        Self::Triangles,
        Self::Objects,
        Self::Switches,
        Self::Passes,
        Self::DrawCalls,
        Self::SwitchDistances,
        Self::TimeInLevel,
    ];

    /// The topic's name and description.
    pub fn text(self) -> (&'static str, &'static str) {
        match self {
            Self::Triangles => ("Triangles", "Triangles in view over time, by level"),
            Self::Objects => ("Objects", "Objects in view over time, by level"),
            Self::Switches => ("Switches", "Switches in each frame"),
            Self::Passes => ("Passes", "Triangles of the main view, the shadows and the reflection"),
            Self::DrawCalls => ("Draw calls", "Draw calls of the main view, with no batching"),
            Self::SwitchDistances => {
                ("Switch distances", "Switches in view by their distance, under the coarser of their two levels")
            }
            Self::TimeInLevel => {
                ("Time in level", "The share of its time in view that each asset spends at each level, in %")
            }
        }
    }
}

impl Chart {
    pub fn columns(&self) -> usize {
        self.series.first().map_or(0, |series| series.values.len())
    }

    /// The height of the tallest column, or of the budget.
    pub fn top(&self) -> f64 {
        let height = |column: usize| self.series.iter().map(|series| series.values[column]).sum::<f64>();
        (0..self.columns()).map(height).chain(self.budget).fold(1.0, f64::max)
    }

    /// The positions of the ticks, in columns, with their labels.
    pub fn ticks(&self) -> Vec<(f64, String)> {
        let columns = self.columns() as f64;
        let ticks: Vec<_> = match &self.axis {
            Axis::Time(step_s) => round_steps(columns * step_s, 8.0)
                .map(|time_s| (time_s / step_s, format!("{} s", number(time_s))))
                .collect(),
            Axis::Distance(first) => {
                let distances = (-3..13).flat_map(|decade| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(decade)));
                distances
                    .map(|metres| (metres.log10() * BANDS_PER_DECADE - f64::from(*first), length(metres)))
                    .collect()
            }
            Axis::Named(names) => {
                names.iter().zip(0..).map(|(name, column)| (f64::from(column) + 0.5, name.clone())).collect()
            }
        };
        ticks.into_iter().filter(|tick| (0.0..=columns).contains(&tick.0)).collect()
    }

    /// The chart of one topic for a run. `prop` narrows the switch distances to one asset.
    pub fn new(review: &Review, run: usize, topic: Topic, prop: Option<usize>) -> Self {
        let replayed = &review.runs[run];
        let scene = &review.setup.scene;
        let levels = 0..level_count(review);
        let of_level =
            |level: usize, values| Series { name: format!("LOD {level}"), color: palette::level(level), values };
        let stretch = replayed.frames.len().div_ceil(MAX_COLUMNS);
        let over_time = |series: Vec<Series>, budget: Option<u64>, value: &dyn Fn(&FrameStats, usize) -> u64| {
            let height = |frame: &&FrameStats| (0..series.len()).map(|index| value(frame, index)).sum::<u64>();
            let busiest: Vec<_> =
                replayed.frames.chunks(stretch).filter_map(|frames| frames.iter().max_by_key(height)).collect();
            let filled = |(index, series)| Series {
                values: busiest.iter().map(|frame| value(frame, index) as f64).collect(),
                ..series
            };
            let axis = Axis::Time(stretch as f64 / scene.paths[review.course(run).0].fps);
            Self {
                axis,
                series: series.into_iter().enumerate().map(filled).collect(),
                budget: budget.map(|budget| budget as f64),
            }
        };
        let has_groups = !review.setup.world.groups.is_empty();
        let of_groups =
            || has_groups.then(|| Series { name: "Groups".to_owned(), color: palette::GROUP, values: Vec::new() });
        let by_level =
            || levels.clone().map(|level| of_level(level, Vec::new())).chain(of_groups()).collect::<Vec<_>>();
        let slot = |index: usize| if index < levels.end { index } else { GROUP_SLOT };
        // Adds a series of what groups save, so that the whole stack shows the cost with no groups.
        let and_saved = |mut series: Vec<Series>| {
            series.extend(has_groups.then(|| Series {
                name: "Saved by groups".to_owned(),
                color: palette::SAVED,
                values: Vec::new(),
            }));
            series
        };
        let named = |names: &[&str]| {
            names
                .iter()
                .zip(palette::OTHERS)
                .map(|(name, color)| Series { name: name.to_string(), color, values: Vec::new() })
                .collect()
        };
        match topic {
            Topic::Triangles => over_time(and_saved(by_level()), scene.budget.triangles, &|frame, index| {
                if index <= levels.end {
                    frame.triangles[slot(index)]
                } else {
                    frame.ungrouped_triangles.saturating_sub(frame.all_triangles())
                }
            }),
            Topic::Objects => over_time(by_level(), None, &|frame, index| frame.objects[slot(index)].into()),
            Topic::Switches => over_time(named(&["In view", "Out of view, or at a cut"]), None, &|frame, index| {
                [frame.pops, frame.switches - frame.pops][index].into()
            }),
            Topic::Passes => over_time(named(&["Main view", "Shadows", "Reflection"]), None, &|frame, index| {
                [frame.all_triangles(), frame.shadow_triangles, frame.reflection_triangles][index]
            }),
            Topic::DrawCalls => {
                over_time(and_saved(named(&["Draw calls"])), scene.budget.draw_calls, &|frame, index| {
                    [frame.draw_calls, frame.ungrouped_draw_calls.saturating_sub(frame.draw_calls)][index]
                })
            }
            Topic::SwitchDistances => {
                let tallies = replayed.assets[..review.setup.world.asset_count()]
                    .iter()
                    .enumerate()
                    .filter(|(index, _)| prop.is_none_or(|prop| prop == *index));
                // The culls of all assets form one series, after the levels.
                let series_of = |index: usize, lod: usize| {
                    if lod < review.setup.chain(index).lods.len() { lod } else { levels.end }
                };
                let pops: Vec<_> = tallies
                    .flat_map(|(index, tally)| {
                        tally.bands.iter().map(move |(&(lod, band), pops)| (series_of(index, lod), band, pops.0))
                    })
                    .collect();
                let bands = || pops.iter().map(|pop| pop.1);
                let first = bands().min().unwrap_or(0) - 3;
                let last = bands().max().unwrap_or(6) + 3;
                let mut series: Vec<_> =
                    (1..=levels.end).map(|level| of_level(level, vec![0.0; (last - first + 1) as usize])).collect();
                for &(level, band, count) in pops.iter() {
                    series[level - 1].values[(band - first) as usize] += count as f64;
                }
                let culls = series.pop().filter(|culls| culls.values.iter().any(|&count| count > 0.0));
                series.extend(culls.map(|culls| Series {
                    name: "Culled".to_owned(),
                    color: palette::OTHERS[1],
                    ..culls
                }));
                Self { axis: Axis::Distance(first), series, budget: None }
            }
            Topic::TimeInLevel => {
                let seen: Vec<_> = replayed
                    .assets
                    .iter()
                    .zip(&review.setup.props)
                    .filter(|(tally, prop)| tally.worst_error.is_some() && !prop.is_group)
                    .collect();
                let shares = |level: usize| {
                    seen.iter()
                        .map(|(tally, _)| {
                            100.0 * tally.frames_at[level] as f64 / tally.frames_at.iter().sum::<u64>() as f64
                        })
                        .collect()
                };
                Self {
                    axis: Axis::Named(seen.iter().map(|(_, prop)| prop.name()).collect()),
                    series: levels.map(|level| of_level(level, shares(level))).collect(),
                    budget: None,
                }
            }
        }
    }
}

/// From zero to `end`, in at most `most` steps of 1, 2 or 5 times a power of ten.
pub fn round_steps(end: f64, most: f64) -> impl Iterator<Item = f64> {
    let power = 10f64.powf((end / most).log10().floor());
    let step =
        [1.0, 2.0, 5.0].map(|digit| digit * power).into_iter().find(|step| end / step <= most).unwrap_or(10.0 * power);
    (0..=most as u32).map(move |index| f64::from(index) * step).filter(move |&value| value <= end)
}
