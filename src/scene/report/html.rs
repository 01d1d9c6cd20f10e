//! A review as one page.

use lodscope_base::human::{count, counted, number};
use maud::{Markup, html};

use super::charts::{Chart, Topic};
use super::page::{PageKind, switch_pictures};
use super::{BaselineChange, headline, location, pops, svg};
use crate::{Review, Verdict};

/// The most assets that get their own histogram of switch distances. The JSON has one for every asset.
const ASSETS_CHARTED: usize = 12;

const PAGE: PageKind = PageKind { title: "LOD review of ", signature: ", reviewed by lodscope." };

/// Whether a text is a page that [`html`] wrote.
pub fn is_own_html(text: &str) -> bool {
    PAGE.matches(text)
}

pub fn html(review: &Review, scene_name: &str, changes: Option<&[BaselineChange]>) -> String {
    let world = &review.setup.world;
    let subject = format!(
        "{} of {}",
        counted(world.object_count(), "object", "objects"),
        counted(world.asset_count(), "asset", "assets")
    );
    let body = html! {
        (findings(review))
        (runs(review))
        @if let Some(changes) = changes { (against_baseline(changes)) }
        (worst_pops(review))
        h2 { "Distributions" }
        @for run in 0..review.runs.len() { (distributions(review, run)) }
    };
    PAGE.page(scene_name, review.passed(), &subject, body)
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
                    td.weak { (location(review, finding)) }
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
                    (switch_pictures([&frames[0], &frames[1], &difference.map], pop.level, pop.score.verdict(), pop.score.flip))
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
