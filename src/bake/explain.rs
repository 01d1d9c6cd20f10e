//! Explains in words how a chain was planned.

use lodscope_base::human;

use super::plan::{Point, cheapest_at, mean_cost};
use crate::settings::Technique;

/// A point's technique, as a noun phrase.
pub(super) fn technique_phrase(point: &Point) -> &'static str {
    match point.technique {
        Technique::Rebake => "a rebake",
        Technique::Proxy => "a proxy",
        Technique::Cards => "a cloud of cards",
        _ if point.merges => "a merged reduction",
        _ => "a reduction",
    }
}

pub(super) fn describe(point: &Point) -> String {
    let textures = (point.texture_bytes > 0).then(|| format!(" and {} of textures", human::bytes(point.texture_bytes)));
    format!(
        "{} of {} in {}{}",
        technique_phrase(point),
        human::counted(point.triangles, "triangle", "triangles"),
        human::counted(point.draw_calls, "draw", "draws"),
        textures.unwrap_or_default()
    )
}

fn size(point: &Point) -> String {
    format!("{} px", human::count(point.size_px.min(super::plan::LARGEST_PX).round() as usize))
}

/// Why the plan has the level at `index`.
pub(super) fn planned(source: Point, levels: &[Point], index: usize) -> String {
    let with = [&[source], levels].concat();
    let mut without = with.clone();
    let level = without.remove(index + 1);
    format!(
        "Planned as {}, from about {}. Without it the mean cost would be {} higher.",
        describe(&level),
        size(&level),
        human::percent(mean_cost(&without) / mean_cost(&with) - 1.0)
    )
}

/// The techniques that were tried and not chosen, and why the plan starts and ends where it does.
pub(super) fn passed_over(source: Point, points: &[Point], probes: &[Point], levels: &[Point]) -> Vec<String> {
    let mut lines = Vec::new();
    let first = levels.first().unwrap_or(&source);
    let nearer = cheapest_at(points, 2.0 * first.size_px.min(super::plan::LARGEST_PX / 2.0));
    if let Some(nearer) = nearer.filter(|point| point.triangles > first.triangles && point.triangles < source.triangles)
    {
        let kept = human::percent(nearer.triangles as f64 / source.triangles as f64);
        lines.push(format!("A nearer level, from {}, would keep {kept} of the source's triangles.", size(&nearer)));
    }
    for probe in probes.iter().filter(|probe| levels.iter().all(|level| level.technique != probe.technique)) {
        let chosen = levels.iter().rfind(|level| level.size_px >= probe.size_px).unwrap_or(&source);
        lines.push(format!(
            "Tried {}. It looks right only from {}, where the chain has {}.",
            describe(probe),
            size(probe),
            describe(chosen)
        ));
    }
    let last = levels.last().unwrap_or(&source);
    if let Some(end) =
        points.iter().min_by_key(|point| point.triangles).filter(|point| point.triangles < last.triangles)
    {
        lines.push(format!("The coarsest that could be made, {}, looks right only from {}.", describe(end), size(end)));
    }
    lines
}

/// The explanation's lines: the reason for each level after the source, then the rejected alternatives.
pub fn lines<'a>(reasons: impl Iterator<Item = &'a str>, passed_over: &[String]) -> Vec<String> {
    let levels = reasons
        .zip(1..)
        .filter(|numbered| !numbered.0.is_empty())
        .map(|(reason, number)| format!("LOD {number}: {reason}"));
    levels.chain(passed_over.iter().cloned()).collect()
}
