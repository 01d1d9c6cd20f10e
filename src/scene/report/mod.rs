//! A review as JSON, CSV, JUnit XML and HTML. Every format escapes the names that users chose.

mod baseline;
pub mod charts;
pub(crate) mod file;
mod html;
pub mod junit;
pub(crate) mod page;
mod pops;
mod review;
pub(crate) mod sheet;
mod svg;

pub use baseline::{Baseline, BaselineChange};
pub use file::{Report, ReportFormat};
pub use html::{html, is_own_html};
pub use review::ReviewReport;
use serde_json::{Value, json};

use crate::{BANDS_PER_DECADE, Finding, FrameStats, Review, Run};

/// How many levels the longest chain has, with its source.
pub fn level_count(review: &Review) -> usize {
    review
        .setup
        .props
        .iter()
        .filter(|prop| !prop.is_group)
        .filter_map(|prop| Some(prop.chain.as_ref()?.lods.len()))
        .max()
        .unwrap_or(1)
}

/// The four figures that sum up a run, and that a baseline is compared on.
pub fn headline(run: &Run) -> [(&'static str, f64); 4] {
    [
        ("switches", run.total(|frame| frame.switches) as f64),
        ("reversals", run.total(|frame| frame.reversals) as f64),
        ("peak_triangles", run.peak(FrameStats::all_triangles).1 as f64),
        ("worst_error_px", run.worst_error_px()),
    ]
}

/// Where a finding is, such as `Walk on Main, frame 120, rock #7`.
pub fn location(review: &Review, finding: &Finding) -> String {
    let run = finding.at.map(|at| at.0).or(finding.run).map(|run| review.names(run).join(" on "));
    let moment = finding.at.map(|(_, at)| format!(", frame {}, {}", at.frame, review.setup.world.label(at.object)));
    run.unwrap_or_default() + &moment.unwrap_or_default()
}

pub fn json(review: &Review) -> Value {
    let setup = &review.setup;
    let run = |(index, run): (usize, &Run)| {
        let [path, profile] = review.names(index);
        let fps = setup.scene.paths[review.course(index).0].fps;
        let assets = run.assets.iter().zip(&setup.props).filter(|pair| !pair.1.is_group).filter_map(|(tally, prop)| {
            // Round, since the last digits of a power differ between systems, and on some between threads.
            let edge = |band: i32| (10f64.powf(f64::from(band) / BANDS_PER_DECADE) * 1e9).round() / 1e9;
            let bands = tally.bands.iter().map(|(&(level, band), &(count, _))| json!({ "level": level, "from": edge(band), "to": edge(band + 1), "switches": count }));
            let seconds: Vec<_> = tally.frames_at[..prop.chain.as_ref()?.lods.len()].iter().map(|&frames| frames as f64 / fps).collect();
            Some(json!({ "asset": prop.reference, "seconds_in_level": seconds, "switch_distances": bands.collect::<Vec<_>>() }))
        });
        json!({
            "path": path, "profile": profile, "frames": run.frames.len(),
            "switches": run.total(|frame| frame.switches), "reversals": run.total(|frame| frame.reversals), "pops": run.total(|frame| frame.pops),
            "peak_triangles": run.peak(FrameStats::all_triangles).1, "worst_error_px": run.worst_error_px(),
            "peak_draw_calls": run.peak(|frame| frame.draw_calls).1,
            "peak_ungrouped_draw_calls": run.peak(|frame| frame.ungrouped_draw_calls).1,
            "peak_ungrouped_triangles": run.peak(|frame| frame.ungrouped_triangles).1,
            "peak_shadow_triangles": run.peak(|frame| frame.shadow_triangles).1,
            "peak_reflection_triangles": run.peak(|frame| frame.reflection_triangles).1,
            "assets": assets.collect::<Vec<_>>(),
        })
    };
    let finding = |finding: &Finding| {
        let [path, profile] =
            [0, 1].map(|name| finding.at.map(|at| at.0).or(finding.run).map(|run| review.names(run)[name]));
        json!({
            "kind": finding.kind, "verdict": finding.verdict, "message": finding.message, "path": path, "profile": profile,
            "asset": finding.prop.map(|prop| &setup.props[prop].reference),
            "frame": finding.at.map(|at| at.1.frame), "object": finding.at.map(|at| at.1.object),
        })
    };
    json!({
        "passed": review.passed(), "objects": setup.world.object_count(), "groups": setup.world.groups.len(),
        "texture_bytes": setup.texture_bytes().iter().sum::<u64>(),
        "runs": review.runs.iter().enumerate().map(run).collect::<Vec<_>>(),
        "findings": review.findings.iter().map(finding).collect::<Vec<_>>(),
    })
}

const TITLES: [&str; 13] = [
    "path",
    "profile",
    "frame",
    "time_s",
    "objects",
    "triangles",
    "draw_calls",
    "shadow_triangles",
    "reflection_triangles",
    "switches",
    "reversals",
    "pops",
    "worst_error_px",
];

fn titles(levels: usize) -> impl Iterator<Item = String> {
    let by_level = ["objects", "triangles"]
        .into_iter()
        .flat_map(move |what| (0..levels).map(move |level| format!("lod{level}_{what}")));
    TITLES.map(String::from).into_iter().chain(by_level)
}

/// A row for each frame of each run.
pub fn csv(review: &Review) -> Result<Vec<u8>, csv::Error> {
    let mut table = sheet::writer();
    let levels = 0..level_count(review);
    table.write_record(titles(levels.len()))?;
    for (index, run) in review.runs.iter().enumerate() {
        let [path, profile] = review.names(index).map(sheet::text);
        let course = &review.setup.scene.paths[review.course(index).0];
        for (number, frame) in run.frames.iter().enumerate() {
            let FrameStats {
                draw_calls,
                shadow_triangles,
                reflection_triangles,
                switches,
                reversals,
                pops,
                worst_error_px,
                ..
            } = frame;
            let costs =
                (frame.all_objects(), frame.all_triangles(), draw_calls, shadow_triangles, reflection_triangles);
            let by_level = (&frame.objects[levels.clone()], &frame.triangles[levels.clone()]);
            table.serialize((
                &path,
                &profile,
                number,
                course.time_s(number),
                costs,
                switches,
                reversals,
                pops,
                worst_error_px,
                by_level,
            ))?;
        }
    }
    table.into_inner().map_err(|error| error.into_error().into())
}

/// Whether a text has the titles and the cells that [`csv`] writes, and no others.
pub fn is_own_csv(text: &str) -> bool {
    let mut table = csv::Reader::from_reader(text.as_bytes());
    let has_titles =
        table.headers().is_ok_and(|found| found.iter().eq(titles(found.len().saturating_sub(TITLES.len()) / 2)));
    let is_row = |row: csv::StringRecord| row.iter().skip(2).all(|cell| cell.parse::<f64>().is_ok());
    has_titles && table.records().all(|row| row.is_ok_and(is_row))
}
