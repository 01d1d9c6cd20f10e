//! A review as JSON, CSV, JUnit XML and HTML. Names from users stay text in all of them.

mod baseline;
pub mod charts;
mod html;
mod pops;
mod svg;

pub use baseline::{Baseline, Change};
pub use html::html;
use maud::{PreEscaped, html as markup};
use serde_json::{Value, json};

use crate::scene::{BANDS_PER_DECADE, Finding, FrameTally, Kind, Review, Run, Verdict};

/// How many levels the longest chain has, with its source.
pub fn level_count(review: &Review) -> usize {
    review.setup.props.iter().filter_map(|prop| Some(prop.chain.as_ref()?.rungs.len())).max().unwrap_or(1)
}

/// The four figures that a run is known by, and that a baseline is compared on.
pub fn headline(run: &Run) -> [(&'static str, f64); 4] {
    [
        ("switches", run.total(|frame| frame.switches) as f64),
        ("reversals", run.total(|frame| frame.reversals) as f64),
        ("peak_triangles", run.peak(FrameTally::all_triangles).1 as f64),
        ("worst_error_px", run.worst_error_px()),
    ]
}

/// Such as `Walk on Main, frame 120, rock #7`.
pub fn whereabouts(review: &Review, finding: &Finding) -> String {
    let run = finding.at.map(|at| at.0).or(finding.run).map(|run| review.names(run).join(" on "));
    let moment = finding.at.map(|(_, at)| format!(", frame {}, {}", at.frame, review.setup.world.label(at.object)));
    run.unwrap_or_default() + &moment.unwrap_or_default()
}

pub fn json(review: &Review) -> Value {
    let setup = &review.setup;
    let run = |(index, run): (usize, &Run)| {
        let ([path, profile], fps) = (review.names(index), setup.scene.paths[review.course(index).0].fps);
        let assets = run.assets.iter().zip(&setup.props).filter_map(|(tally, prop)| {
            // The last digits of a power differ between systems, and on some between threads.
            let edge = |band: i32| (10f64.powf(f64::from(band) / BANDS_PER_DECADE) * 1e9).round() / 1e9;
            let bands = tally.bands.iter().map(|(&(level, band), &(count, _))| json!({ "level": level, "from": edge(band), "to": edge(band + 1), "switches": count }));
            let seconds: Vec<_> = tally.frames_at[..prop.chain.as_ref()?.rungs.len()].iter().map(|&frames| frames as f64 / fps).collect();
            Some(json!({ "asset": prop.reference, "seconds_in_level": seconds, "switch_distances": bands.collect::<Vec<_>>() }))
        });
        json!({
            "path": path, "profile": profile, "frames": run.frames.len(),
            "switches": run.total(|frame| frame.switches), "reversals": run.total(|frame| frame.reversals), "pops": run.total(|frame| frame.pops),
            "peak_triangles": run.peak(FrameTally::all_triangles).1, "worst_error_px": run.worst_error_px(),
            "peak_draw_calls": run.peak(|frame| frame.draw_calls).1,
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
        "passed": review.passed(), "objects": setup.world.objects.len(),
        "runs": review.runs.iter().enumerate().map(run).collect::<Vec<_>>(),
        "findings": review.findings.iter().map(finding).collect::<Vec<_>>(),
    })
}

/// A row for each frame of each run.
pub fn csv(review: &Review) -> Result<Vec<u8>, csv::Error> {
    // A spreadsheet would run a cell that begins as a formula does.
    let text = |name: &str| {
        if name.trim_start().starts_with(['=', '+', '-', '@']) || name.starts_with(['\t', '\r']) {
            format!("'{name}")
        } else {
            name.to_owned()
        }
    };
    // With the mark, Excel reads the names as UTF-8.
    let (mut table, levels) = (csv::Writer::from_writer("\u{feff}".as_bytes().to_vec()), 0..level_count(review));
    let titles = [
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
    let by_level = ["objects", "triangles"]
        .into_iter()
        .flat_map(|what| levels.clone().map(move |level| format!("lod{level}_{what}")));
    table.write_record(titles.map(String::from).into_iter().chain(by_level))?;
    for (index, run) in review.runs.iter().enumerate() {
        let ([path, profile], course) =
            (review.names(index).map(text), &review.setup.scene.paths[review.course(index).0]);
        for (number, frame) in run.frames.iter().enumerate() {
            let FrameTally {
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

/// XML has no way to write most control characters.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
}

/// A suite for the assets and one for each run, with a case for each kind of finding.
pub fn junit(review: &Review, scene_name: &str) -> String {
    let suite = |run: Option<usize>| {
        let name = printable(&format!(
            "{scene_name}: {}",
            run.map_or("assets".to_owned(), |run| review.names(run).join(" on "))
        ));
        let kinds: Vec<_> = Kind::ALL
            .into_iter()
            .filter(|kind| matches!(kind, Kind::StaleBake | Kind::UnusedLevel) == run.is_none())
            .collect();
        let said = |kind: Kind, is_failure: bool| {
            let own = review.findings.iter().filter(|finding| {
                (finding.kind, finding.run, finding.verdict == Verdict::Failed) == (kind, run, is_failure)
            });
            let lines: Vec<_> = own
                .map(|finding| printable(&format!("{} ({})", finding.message, whereabouts(review, finding))))
                .collect();
            (!lines.is_empty()).then_some(lines)
        };
        markup! {
            testsuite name=(name) tests=(kinds.len()) failures=(kinds.iter().filter_map(|&kind| said(kind, true)).count()) {
                @for &kind in &kinds {
                    testcase classname=(name) name=(kind.title()) {
                        @if let Some(lines) = said(kind, true) { failure message=(lines[0]) { (lines.join("\n")) } }
                        @if let Some(lines) = said(kind, false) { system-out { (lines.join("\n")) } }
                    }
                }
            }
        }
    };
    let suites = markup! {
        (PreEscaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"))
        testsuites { (suite(None)) @for run in 0..review.runs.len() { (suite(Some(run))) } }
    };
    suites.into_string() + "\n"
}
