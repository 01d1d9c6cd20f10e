//! One page that needs no other file and runs no script.

use base64::Engine;
use lodscope_asset::images;
use lodscope_base::human::{count, counted, number};
use lodscope_measure::pop::Frame;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::charts::{Chart, Topic};
use super::{BaselineChange, headline, pops, svg, whereabouts};
use crate::{Review, Verdict};

/// Each gets a histogram of its own, if it has switches. The JSON has them for every asset.
const ASSETS_CHARTED: usize = 12;

const TITLE: &str = "LOD review of ";
const SIGNATURE: &str = ", reviewed by lodscope.";

/// Whether a text is a page that [`html`] wrote.
pub fn is_own_html(text: &str) -> bool {
    text.starts_with(DOCTYPE.0)
        && text.contains(&format!("<title>{TITLE}"))
        && text.contains(&format!("{SIGNATURE}</p>"))
        && text.ends_with("</html>\n")
}

pub fn html(review: &Review, scene_name: &str, changes: Option<&[BaselineChange]>) -> String {
    let verdict = if review.passed() { "passed" } else { "failed" };
    let world = &review.setup.world;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (TITLE) (scene_name) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { (scene_name) " " span class=(verdict) { (verdict) } }
                p.weak { (counted(world.object_count(), "object", "objects")) " of " (counted(world.asset_count(), "asset", "assets")) (SIGNATURE) }
                (findings(review))
                (runs(review))
                @if let Some(changes) = changes { (against_baseline(changes)) }
                (worst_pops(review))
                h2 { "Distributions" }
                @for run in 0..review.runs.len() { (distributions(review, run)) }
            }
        }
    };
    page.into_string() + "\n"
}

fn findings(review: &Review) -> Markup {
    html! {
        h2 { "Findings" }
        @if review.findings.is_empty() { p { "None." } }
        table {
            @for finding in &review.findings {
                @let verdict = match finding.verdict { Verdict::Failed => "Failed", Verdict::Warning => "Warning", Verdict::Waived => "Waived" };
                tr {
                    td class=(format!("label {}", verdict.to_lowercase())) { (verdict) }
                    td.label { (finding.kind.title()) }
                    td { (finding.message) }
                    td.weak { (whereabouts(review, finding)) }
                }
            }
        }
    }
}

fn runs(review: &Review) -> Markup {
    html! {
        h2 { "Runs" }
        table {
            tr { th { "Path" } th { "Screen" } @for title in ["Frames", "Switches", "Reversals", "Peak triangles", "Worst error, px"] { th.number { (title) } } }
            @for (index, run) in review.runs.iter().enumerate() {
                tr {
                    @for name in review.names(index) { td { (name) } }
                    td.number { (count(run.frames.len())) }
                    @for (_, value) in headline(run) { td.number { (number(value)) } }
                }
            }
        }
    }
}

fn against_baseline(changes: &[BaselineChange]) -> Markup {
    html! {
        h2 { "Against the baseline" }
        @if changes.is_empty() { p { "Nothing has changed." } }
        table {
            @for change in changes {
                tr {
                    td { (change.path) " on " (change.profile) }
                    td { (change.figure) }
                    td class=(if change.now > change.before { "number warning" } else { "number passed" }) { (number(change.before)) " → " (number(change.now)) }
                }
            }
        }
    }
}

fn picture(frame: &Frame, label: &str) -> Markup {
    let image = image::RgbImage::from_raw(
        frame.size_px[0] as u32,
        frame.size_px[1] as u32,
        frame.pixels.as_flattened().to_vec(),
    );
    let png = image.and_then(|image| images::encode(&image.into(), image::ImageFormat::Png).ok()).unwrap_or_default();
    html! { div.weak { img alt=(label) src=(format!("data:image/png;base64,{}", base64::prelude::BASE64_STANDARD.encode(png))); (label) } }
}

fn worst_pops(review: &Review) -> Markup {
    let pops = pops::worst(review);
    html! {
        h2 { "Worst pops" }
        @if pops.is_empty() { p { "Nothing switches in view." } }
        div.cards {
            @for (pop, frames, difference) in &pops {
                figure {
                    figcaption {
                        (review.setup.world.label(pop.at.object)) ", " (number(pop.size_px)) " px across. "
                        (review.names(pop.run).join(" on ")) ", frame " (pop.at.frame) "."
                    }
                    div.pictures {
                        (picture(&frames[0], &format!("LOD {}", pop.level - 1)))
                        (picture(&frames[1], &format!("LOD {}", pop.level)))
                        (picture(&difference.map, &format!("{}: FLIP {:.3}", pop.score.verdict(), pop.score.flip)))
                    }
                }
            }
        }
    }
}

fn distributions(review: &Review, run: usize) -> Markup {
    let switching = review.runs[run]
        .assets
        .iter()
        .enumerate()
        .filter(|(_, tally)| !tally.bands.is_empty() && review.setup.props.len() > 1);
    html! {
        details open[run == 0] {
            summary { (review.names(run).join(" on ")) }
            div.cards {
                @for topic in Topic::ALL { (svg::figure(&Chart::new(review, run, topic, None), topic.text().1)) }
                @for (prop, _) in switching.take(ASSETS_CHARTED) {
                    (svg::figure(&Chart::new(review, run, Topic::SwitchDistances, Some(prop)), &format!("Switch distances of {}", review.setup.props[prop].name())))
                }
            }
        }
    }
}
