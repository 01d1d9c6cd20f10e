//! JUnit XML, for a build server's page of test results.

use lodscope_base::error::FileError;
use lodscope_store::batch::CheckResult;
use maud::{Markup, PreEscaped, html as markup};

use super::location;
use crate::{FindingKind, Review, Verdict};

const HEADER: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
const CHECK_SUITE: &str = "lodscope check";
pub(crate) const AUDIT_SUITE: &str = "lodscope audit";

/// Replaces the control characters, most of which XML cannot represent.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
}

pub(crate) fn document(suites: Markup) -> String {
    markup! { (PreEscaped(HEADER)) testsuites { (suites) } }.into_string() + "\n"
}

/// Whether a text is the JUnit report of a check, an audit or a review.
pub fn is_own(text: &str) -> bool {
    let Some(first_suite) =
        text.strip_prefix(HEADER).and_then(|rest| rest.strip_prefix("<testsuites><testsuite name=\""))
    else {
        return false;
    };
    let name = first_suite.split('"').next().unwrap_or_default();
    let is_review =
        name.ends_with(": assets") && text.contains(&format!("name=\"{}\"", FindingKind::StaleBake.title()));
    (name == CHECK_SUITE || name == AUDIT_SUITE || is_review) && text.ends_with("</testsuites>\n")
}

/// One suite, with a case for each chain.
pub fn of_check(results: &[Result<CheckResult, FileError>]) -> String {
    let failures = results.iter().flatten().filter(|result| !result.faults.is_empty()).count();
    let errors = results.iter().filter(|result| result.is_err()).count();
    document(markup! {
        testsuite name=(CHECK_SUITE) tests=(results.len()) failures=(failures) errors=(errors) {
            @for result in results {
                @let path = result.as_ref().map_or_else(|error| &error.path, |result| &result.path);
                testcase classname=(CHECK_SUITE) name=(printable(&path.to_string_lossy())) {
                    @match result {
                        Ok(CheckResult { faults, .. }) => @if let Some(first) = faults.first() {
                            @let lines: Vec<_> = faults.iter().map(|fault| printable(&fault.message)).collect();
                            @let kind = serde_json::json!(first.kind);
                            failure type=[kind.as_str()] message=(lines[0]) { (lines.join("\n")) }
                        },
                        Err(error) => error message=(printable(&error.cause.to_string())) {},
                    }
                }
            }
        }
    })
}

/// A suite for the assets and one for each run, with a case for each kind of finding.
pub fn of_review(review: &Review, scene_name: &str) -> String {
    let suite = |run: Option<usize>| {
        let name = printable(&format!(
            "{scene_name}: {}",
            run.map_or("assets".to_owned(), |run| review.names(run).join(" on "))
        ));
        let kinds: Vec<_> = FindingKind::ALL
            .into_iter()
            .filter(|kind| matches!(kind, FindingKind::StaleBake | FindingKind::UnusedLevel) == run.is_none())
            .collect();
        let messages = |kind: FindingKind, is_failure: bool| {
            let findings = review.findings.iter().filter(|finding| {
                (finding.kind, finding.run, finding.verdict == Verdict::Failed) == (kind, run, is_failure)
            });
            let lines: Vec<_> = findings
                .map(|finding| printable(&format!("{} ({})", finding.message, location(review, finding))))
                .collect();
            (!lines.is_empty()).then_some(lines)
        };
        markup! {
            testsuite name=(name) tests=(kinds.len()) failures=(kinds.iter().filter_map(|&kind| messages(kind, true)).count()) {
                @for &kind in &kinds {
                    testcase classname=(name) name=(kind.title()) {
                        @if let Some(lines) = messages(kind, true) { failure message=(lines[0]) { (lines.join("\n")) } }
                        @if let Some(lines) = messages(kind, false) { system-out { (lines.join("\n")) } }
                    }
                }
            }
        }
    };
    document(markup! { (suite(None)) @for run in 0..review.runs.len() { (suite(Some(run))) } })
}
