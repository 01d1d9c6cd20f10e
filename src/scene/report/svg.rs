//! A chart as inline SVG.

use lodscope_base::human::{number, shortened};
use maud::{Markup, html};

use super::charts::{Axis, Chart, round_steps};

const WIDTH: f64 = 520.0;
const HEIGHT: f64 = 170.0;
/// Room for the labels, at the left and at the bottom.
const MARGINS: [f64; 2] = [66.0, 20.0];

fn css([red, green, blue]: [u8; 3]) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

pub(crate) fn figure(chart: &Chart, caption: &str) -> Markup {
    let columns = chart.columns();
    let top = chart.top() * 1.08;
    let x = |column: f64| {
        ((MARGINS[0] + column / columns.max(1) as f64 * (WIDTH - MARGINS[0] - 14.0)) * 10.0).round() / 10.0
    };
    let y = |value: f64| ((HEIGHT - MARGINS[1]) * (1.0 - value / top) * 10.0).round() / 10.0;
    let ticks = chart.ticks();
    let letters = ((WIDTH - MARGINS[0]) as usize / 7 / ticks.len().max(1)).max(7);
    let gap = if matches!(chart.axis, Axis::Time(_)) { 0.0 } else { 0.08 };
    // Each series is drawn up from the axis to its stacked height, and the earlier series are drawn over it.
    let outline = |last: usize| {
        let column = |column: usize| {
            let height = y(chart.series[..=last].iter().map(|series| series.values[column]).sum());
            format!("M{} {}V{height}H{}V{}", x(column as f64 + gap), y(0.0), x(column as f64 + 1.0 - gap), y(0.0))
        };
        (0..columns).map(column).collect::<String>()
    };
    html! {
        figure {
            figcaption { (caption) }
            svg viewBox=(format!("0 0 {WIDTH} {HEIGHT}")) role="img" aria-label=(caption) {
                @for value in round_steps(top, 5.0) {
                    line.rule x1=(x(0.0)) x2=(x(columns as f64)) y1=(y(value)) y2=(y(value)) {}
                    text x=(MARGINS[0] - 6.0) y=(y(value).max(6.0) + 4.0) text-anchor="end" { (number(value)) }
                }
                @for (index, series) in chart.series.iter().enumerate().rev() { path d=(outline(index)) fill=(css(series.color)) {} }
                @for (column, label) in &ticks { text x=(x(*column)) y=(HEIGHT - 5.0) text-anchor="middle" { title { (label) } (shortened(label, letters)) } }
                @if let Some(budget) = chart.budget {
                    line.budget x1=(x(0.0)) x2=(x(columns as f64)) y1=(y(budget)) y2=(y(budget)) {}
                    text x=(x(columns as f64)) y=(y(budget) - 3.0) text-anchor="end" { "Budget" }
                }
            }
            p.key { @for series in &chart.series { span { i style=(format!("background:{}", css(series.color))) {} (series.name) } } }
        }
    }
}
