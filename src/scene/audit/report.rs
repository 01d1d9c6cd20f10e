//! An audit as JSON, CSV and JUnit XML. Names from users stay text in all of them.

use maud::html as markup;
use serde_json::{Value, json};

use super::{Audit, AuditRow, Comparison, Figure, State, Totals, html};
use crate::report::file::has_keys;
use crate::report::junit::{self, AUDIT_SUITE, printable};
use crate::report::{Report, ReportFormat, sheet};

pub struct AuditReport<'a> {
    pub audit: &'a Audit,
    pub comparison: Option<&'a Comparison>,
}

fn titles() -> impl Iterator<Item = &'static str> {
    ["name", "platform", "state", "static"]
        .into_iter()
        .chain(Figure::ALL.map(Figure::key))
        .chain(["faults", "warnings"])
}

impl Report for AuditReport<'_> {
    fn is_own(format: ReportFormat) -> fn(&str) -> bool {
        match format {
            ReportFormat::Html => |text| html::PAGE.matches(text),
            ReportFormat::Csv => {
                |text| csv::Reader::from_reader(text.as_bytes()).headers().is_ok_and(|found| found.iter().eq(titles()))
            }
            ReportFormat::Junit => junit::is_own,
            ReportFormat::Json => |text| has_keys(text, &["passed", "assets", "totals"]),
        }
    }

    fn bytes(&self, format: ReportFormat) -> Result<Vec<u8>, csv::Error> {
        Ok(match format {
            ReportFormat::Html => html::html(self.audit, self.comparison, self.has_passed()).into(),
            ReportFormat::Csv => self.csv()?,
            ReportFormat::Junit => self.junit().into(),
            ReportFormat::Json => format!("{:#}\n", self.json()).into(),
        })
    }
}

impl AuditReport<'_> {
    pub fn has_passed(&self) -> bool {
        self.audit.errors.is_empty()
            && !self.audit.totals.iter().any(Totals::is_over_budget)
            && self.comparison.is_none_or(|comparison| comparison.worse.is_empty())
    }

    pub fn json(&self) -> Value {
        let entry = |row: &AuditRow| {
            let mut entry = json!({
                "name": row.name, "platform": row.platform, "path": row.path.to_string_lossy(), "state": row.state,
                "static": row.is_static, "worst_level": row.worst_switch.map(|(level, _)| level),
            });
            for figure in Figure::ALL {
                entry[figure.key()] = json!(row.figures.map(|figures| figure.json(figures[figure as usize])));
            }
            (entry["faults"], entry["warnings"]) = (json!(row.faults), json!(row.warnings));
            entry
        };
        let Audit { rows, totals, errors, .. } = self.audit;
        let assets = Vec::from_iter(rows.iter().map(entry));
        let errors = Vec::from_iter(errors.iter().map(ToString::to_string));
        let mut document = json!({ "passed": self.has_passed(), "assets": assets, "totals": totals, "errors": errors });
        self.comparison.into_iter().for_each(|comparison| document["baseline"] = json!(comparison));
        document
    }

    fn csv(&self) -> Result<Vec<u8>, csv::Error> {
        let mut table = sheet::writer();
        table.write_record(titles())?;
        for row in &self.audit.rows {
            let figures = Figure::ALL.map(|figure| row.figures.map(|figures| figure.json(figures[figure as usize])));
            let [name, platform, faults, warnings] = [
                &row.name,
                row.platform.as_deref().unwrap_or_default(),
                &lodscope_store::Fault::joined(&row.faults),
                &row.warnings.join(" "),
            ]
            .map(sheet::text);
            table.serialize((name, platform, row.state, row.is_static, figures, faults, warnings))?;
        }
        table.into_inner().map_err(|error| error.into_error().into())
    }

    /// JUnit XML with a case for each asset, and one for each platform's budget. It fails exactly when the command
    /// does.
    fn junit(&self) -> String {
        let mut regressions = vec![Vec::new(); self.audit.rows.len()];
        for change in self.comparison.iter().flat_map(|comparison| &comparison.worse) {
            regressions[change.row].push(change.message.clone());
        }
        let of_row = |(row, mut failures): (&AuditRow, Vec<String>)| {
            let faults = row.faults.iter().map(ToString::to_string);
            failures.extend(faults.clone().filter(|_| row.state == State::Unreadable));
            (row.label(), failures, Vec::from_iter(faults.chain(row.warnings.iter().cloned())))
        };
        let of_budget = |totals: &Totals| {
            let name = totals.platform.as_ref().map_or("Budget".to_owned(), |platform| format!("Budget of {platform}"));
            (name, Vec::from_iter(totals.is_over_budget().then(|| totals.sentence())), vec![totals.sentence()])
        };
        let budgets = self.audit.totals.iter().filter(|totals| !totals.budget.is_empty()).map(of_budget);
        let cases = Vec::from_iter(self.audit.rows.iter().zip(regressions).map(of_row).chain(budgets));
        let lines = |lines: &[String]| Vec::from_iter(lines.iter().map(|line| printable(line))).join("\n");
        junit::document(markup! {
            testsuite name=(AUDIT_SUITE) tests=(cases.len()) failures=(cases.iter().filter(|case| !case.1.is_empty()).count()) {
                @for (name, failures, notes) in &cases {
                    testcase classname=(AUDIT_SUITE) name=(printable(name)) {
                        @if let Some(first) = failures.first() { failure message=(printable(first)) { (lines(failures)) } }
                        @if !notes.is_empty() { system-out { (lines(notes)) } }
                    }
                }
            }
        })
    }
}
