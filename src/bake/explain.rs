//! Why a chain is what it is, in words.

use lodscope_base::human;

use super::plan::{Point, cheapest_at, mean_cost};
use crate::settings::Technique;

/// Its technique, as it stands in a sentence.
pub(super) fn how(point: &Point) -> &'static str {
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
        how(point),
        human::counted(point.triangles, "triangle", "triangles"),
        human::counted(point.draw_calls, "draw", "draws"),
        textures.unwrap_or_default()
    )
}

fn size(point: &Point) -> String {
    format!("{} px", human::count(point.size_px.min(super::plan::LARGEST_PX).round() as usize))
}

/// For one of the levels of a plan.
pub(super) fn planned(source: Point, levels: &[Point], index: usize) -> String {
    let with = [&[source], levels].concat();
    let mut without = with.clone();
    let own = without.remove(index + 1);
    format!(
        "Planned as {}, from about {}. Without it the mean cost would be {} higher.",
        describe(&own),
        size(&own),
        human::percent(mean_cost(&without) / mean_cost(&with) - 1.0)
    )
}

/// The techniques that were tried and not chosen, and why the plan starts and ends where it does.
pub(super) fn passed_over(source: Point, points: &[Point], probes: &[Point], levels: &[Point]) -> Vec<String> {
    let mut lines = Vec::new();
    let first = levels.first().unwrap_or(&source);
    let nearer = cheapest_at(points, 2.0 * first.size_px.min(super::plan::LARGEST_PX / 2.0));
    if let Some(nearer) = nearer.filter(|own| own.triangles > first.triangles && own.triangles < source.triangles) {
        let kept = human::percent(nearer.triangles as f64 / source.triangles as f64);
        lines.push(format!("A nearer level, from {}, would keep {kept} of the source's triangles.", size(&nearer)));
    }
    for probe in probes.iter().filter(|probe| levels.iter().all(|own| own.technique != probe.technique)) {
        let chosen = levels.iter().rfind(|own| own.size_px >= probe.size_px).unwrap_or(&source);
        lines.push(format!(
            "Tried {}. It looks right only from {}, where the chain has {}.",
            describe(probe),
            size(probe),
            describe(chosen)
        ));
    }
    let last = levels.last().unwrap_or(&source);
    if let Some(end) = points.iter().min_by_key(|own| own.triangles).filter(|own| own.triangles < last.triangles) {
        lines.push(format!("The coarsest that could be made, {}, looks right only from {}.", describe(end), size(end)));
    }
    lines
}

/// From the reasons of the levels after the source, and what was passed over.
pub fn lines<'a>(reasons: impl Iterator<Item = &'a str>, passed_over: &[String]) -> Vec<String> {
    let levels =
        reasons.zip(1..).filter(|own| !own.0.is_empty()).map(|(reason, number)| format!("LOD {number}: {reason}"));
    levels.chain(passed_over.iter().cloned()).collect()
}
