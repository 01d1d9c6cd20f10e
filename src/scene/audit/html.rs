//! An audit as one page, the worst pop first.

use lodscope_base::human::counted;
use maud::{Markup, html};
use rayon::prelude::*;

use super::{Audit, AuditRow, Comparison, Figure, State, pictures};
use crate::report::page::{PageKind, image, switch_pictures};

pub(super) const PAGE: PageKind = PageKind { title: "LOD audit of ", signature: ", audited by lodscope." };
/// The most thumbnails on a page. Each reads a level's file, and adds about 8 kB.
const MOST_THUMBNAILS: usize = 300;
const POPS_PICTURED: usize = 6;

pub(super) fn html(audit: &Audit, comparison: Option<&Comparison>, has_passed: bool) -> String {
    let ranked = audit.ranked();
    let body = html! {
        @for totals in &audit.totals { p class=[totals.is_over_budget().then_some("failed")] { (totals.sentence()) } }
        @if let Some(comparison) = comparison { (against_baseline(comparison)) }
        (worst_pops(&ranked))
        (table(&ranked))
    };
    PAGE.page(&audit.name(), has_passed, &counted(audit.rows.len(), "chain", "chains"), body)
}

fn against_baseline(comparison: &Comparison) -> Markup {
    html! {
        h2 { "Changes" }
        p { (comparison.sentence()) }
        table {
            @for (changes, class, word) in [(&comparison.worse, "label failed", "Worse"), (&comparison.better, "label passed", "Better")] {
                @for change in changes { tr { td class=(class) { (word) } td { (change.message.replace(" -> ", " → ")) } } }
            }
            @for (names, word) in [(&comparison.added, "New"), (&comparison.removed, "Gone")] {
                @for name in names { tr { td.label { (word) } td { (name) } } }
            }
        }
    }
}

fn worst_pops(ranked: &[&AuditRow]) -> Markup {
    let card = |row: &&AuditRow| {
        let ((level, score), ([before, after], difference)) = (row.worst_switch?, pictures::worst_switch(row)?);
        let pictures = switch_pictures([&before, &after, &difference.map], level, score.verdict(), score.flip);
        Some(html! { figure { figcaption { (row.label()) } (pictures) } })
    };
    let cards: Vec<_> = ranked.par_iter().take(POPS_PICTURED).filter_map(card).collect();
    html! { @if !cards.is_empty() { h2 { "Worst pops" } div.cards { @for card in cards { (card) } } } }
}

fn table(ranked: &[&AuditRow]) -> Markup {
    let thumbnail = |row: &&AuditRow| Some(image(&pictures::thumbnail(&row.path)?, ""));
    let thumbnails: Vec<_> = ranked.par_iter().take(MOST_THUMBNAILS).map(thumbnail).collect();
    let state_class = |row: &AuditRow| match row.state {
        State::UpToDate if row.warnings.is_empty() => "label passed",
        State::Unreadable | State::OverLimit => "label failed",
        _ => "label warning",
    };
    html! {
        h2 { "Assets" }
        table.audit {
            tr { th {} th { "Asset" } th { "State" } @for figure in Figure::ALL { th.number title=(figure.help()) { (figure.title()) } } }
            @for (place, row) in ranked.iter().enumerate() {
                tr {
                    td { @if let Some(Some(thumbnail)) = thumbnails.get(place) { (thumbnail) } }
                    td {
                        (row.label())
                        @for fault in &row.faults { small.failed { (fault) } }
                        @for warning in &row.warnings { small.warning { (warning) } }
                    }
                    td class=(state_class(row)) { (row.state.text()) }
                    @for figure in Figure::ALL { td.number { @if let Some(figures) = row.figures { (figure.text(figures[figure as usize])) } } }
                }
            }
        }
    }
}
