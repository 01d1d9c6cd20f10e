//! Errors at equal triangle counts.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use glam::{DVec3, Vec2};
use lodscope_asset::Asset;
use lodscope_bake::settings::{BakeSettings, Target};
use lodscope_bake::{Chain, Level, Source};
use lodscope_base::cancel::Task;
use lodscope_base::geometry::Bvh;
use lodscope_base::human;
use lodscope_document::DrawableLevel;
use lodscope_formats as formats;
use lodscope_measure::fidelity::{Fidelity, fidelity};
use lodscope_measure::pop::PopCamera;
use lodscope_measure::raster::directions;
use lodscope_measure::{hausdorff, pop};
use lodscope_reduce::simplify::Quality;
use rayon::prelude::*;

use super::simplifiers::{Peer, PeerInput};
use super::{Fallible, four_ratios, geometric_mean, header, model_name, row};

/// Counts within this share of each other are equal. Otherwise lodscope bakes again, at the count that the peer
/// reached.
const SAME_COUNT: f64 = 0.03;

/// Ratios of lodscope's figures to a rival's, by column name.
#[derive(Default)]
struct Ratios(BTreeMap<String, Vec<f64>>);

impl Ratios {
    /// Adds a ratio. Figures under `nothing` are raised to it, so two negligible figures count as equal.
    fn add(&mut self, what: impl Into<String>, [figure, other]: [f64; 2], nothing: f64) {
        self.0.entry(what.into()).or_default().push(figure.max(nothing) / other.max(nothing));
    }

    fn mean(&self, what: &str) -> Option<f64> {
        self.0.get(what).map(|ratios| geometric_mean(ratios.iter().copied()))
    }

    fn cell(&self, what: &str) -> String {
        self.mean(what).map_or("-".to_owned(), |mean| format!("{mean:.2}"))
    }
}

pub(crate) fn run(folder: &Path, scratch: &Path) -> Fallible<()> {
    let peers = Peer::ALL.map(|peer| format!("{peer:?}"));
    let columns: Vec<_> =
        peers.iter().map(String::as_str).chain(["Best peer", "Preview", "RMS", "Normals", "UVs", "FLIP"]).collect();
    header(&[&["Model", "Triangles", "Reached"], columns.as_slice()].concat());
    let mut groups = BTreeMap::<&str, Ratios>::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = entry?.into_path();
        if !formats::is_mesh(&path) {
            continue;
        }
        let source = Source::new(formats::read(&path)?)?;
        let is_textured = source.asset().scene().materials.iter().any(|material| material.maps().next().is_some());
        let (ratios, reached) = compare(&source, scratch)?;
        let name = model_name(folder, &path) + if is_textured { " (textured)" } else { "" };
        row([name, human::count(source.counts.triangles), reached]
            .into_iter()
            .chain(columns.iter().map(|column| ratios.cell(column))));
        for (column, mean) in columns.iter().filter_map(|column| Some((*column, ratios.mean(column)?))) {
            for group in ["**All**", if is_textured { "**Textured**" } else { "**Untextured**" }] {
                groups.entry(group).or_default().add(column, [mean, 1.0], 0.0);
            }
        }
    }
    for (group, ratios) in groups.iter().rev() {
        row([group.to_string(), String::new(), String::new()]
            .into_iter()
            .chain(columns.iter().map(|column| ratios.cell(column))));
    }
    Ok(())
}

fn level(chain: &Chain, request: usize) -> Option<&Arc<Level>> {
    chain.entries.iter().find(|entry| entry.request == Some(request)).map(|entry| &entry.level)
}

/// How unlike the source a level looks at 300 pixels across, as the mean of six views.
fn flip(source: &Source, level: &Arc<Level>) -> f64 {
    let drawn = [DrawableLevel::source(source), DrawableLevel::level(source, level)];
    let radius = source.bounds.radius;
    let score = |toward_viewer| {
        let stage = PopCamera {
            toward_viewer,
            up: DVec3::Y,
            distance: radius * 8.0,
            radius,
            px_per_unit: 1200.0,
            room_px: [320; 2],
            shift_px: Vec2::ZERO,
            ground: None,
        };
        pop::difference(&stage.draw(drawn[0].subject()), &stage.draw(drawn[1].subject()))
            .map_or(f64::NAN, |found| found.score)
    };
    directions(6).map(score).sum::<f64>() / 6.0
}

/// Final's figures over each rival's, and a cell with its lowest count as a share of the target.
fn compare(source: &Source, scratch: &Path) -> Fallible<(Ratios, String)> {
    let task = Task::default();
    // The peers keep hidden faces, and the distance measure counts them.
    let settings = BakeSettings { is_static: true, keep_hidden: true, ..four_ratios() };
    let nothing = source.aabb.diagonal() * 1e-4;
    let final_chain = lodscope_bake::bake(source, &settings, Quality::Final, &task)?;
    let preview = lodscope_bake::bake(source, &settings, Quality::Preview, &task)?;
    let error = |level: &Level| level.surface_error().unwrap_or(f64::NAN);
    let is_same = |a: usize, b: usize| (a as f64 / b as f64 - 1.0).abs() <= SAME_COUNT;
    let mut ratios = Ratios::default();
    for (final_level, preview) in
        final_chain.entries.iter().filter_map(|entry| Some((&entry.level, level(&preview, entry.request?)?)))
    {
        let [a, b] = [final_level, preview].map(|level| fidelity(source.asset(), &level.asset));
        if is_same(final_level.counts.triangles, preview.counts.triangles) {
            ratios.add("Preview", [error(final_level), error(preview)], nothing);
            ratios.add("FLIP", [final_level, preview].map(|level| flip(source, level)), 1e-4);
            ratios.add("RMS", [a.rms, b.rms], nothing / 100.0);
            ratios.add("Normals", [a.normal_deg, b.normal_deg], 0.01);
            if b.uv_drift > 0.0 {
                ratios.add("UVs", [a.uv_drift, b.uv_drift], 1e-6);
            }
        }
    }

    let peer_input = PeerInput::new(source.asset(), scratch)?;
    let bvh = Bvh::new(source.asset().rest_surface());
    let judge = |asset: &Asset| -> Fallible<(f64, Fidelity)> {
        Ok((hausdorff(&bvh, &Bvh::new(asset.rest_surface()), &task)?.upper, fidelity(source.asset(), asset)))
    };
    let counts: Vec<_> = final_chain.levels().map(|level| level.counts.triangles).collect();
    let mut worst_ratio = None::<f64>;
    for peer in Peer::ALL {
        let Ok(levels) = peer
            .simplify(&peer_input, &counts, scratch)
            .inspect_err(|error| eprintln!("{peer:?} is left out: {error}"))
        else {
            continue;
        };
        let reached: Vec<_> = levels.iter().map(|level| level.counts().triangles).collect();
        let matched: Vec<_> = if reached.iter().zip(&counts).all(|(&a, &b)| is_same(a, b)) {
            final_chain.levels().cloned().map(Some).collect()
        } else {
            let levels = reached.iter().map(|&count| Target::Triangles(count.max(1)).into()).collect();
            let again =
                lodscope_bake::bake(source, &BakeSettings { levels, ..settings.clone() }, Quality::Final, &task)?;
            (0..reached.len())
                .map(|request| {
                    again.entries.iter().find(|entry| entry.request == Some(request)).map(|entry| entry.level.clone())
                })
                .collect()
        };
        let name = format!("{peer:?}");
        let mut uvs = Ratios::default();
        for (theirs, ours) in levels.iter().zip(matched).filter_map(|(theirs, ours)| Some((theirs, ours?))) {
            if is_same(theirs.counts().triangles, ours.counts.triangles) {
                let (their_error, their_fidelity) = judge(theirs)?;
                ratios.add(&name, [error(&ours), their_error], nothing);
                uvs.add("", [their_fidelity.uv_drift, fidelity(source.asset(), &ours.asset).uv_drift], 1e-6);
            }
        }
        let has_uvs = final_chain.levels().any(|level| fidelity(source.asset(), &level.asset).uv_drift > 0.0);
        if !has_uvs || (peer.keeps_uvs() && uvs.mean("").is_some_and(|drift| drift <= 1.05)) {
            worst_ratio = worst_ratio.into_iter().chain(ratios.mean(&name)).reduce(f64::max);
        }
    }
    if let Some(ratio) = worst_ratio {
        ratios.add("Best peer", [ratio, 1.0], 0.0);
    }

    let share = |entry: &lodscope_bake::ChainEntry| match settings.levels[entry.request.unwrap_or(0)].target() {
        Some(Target::Ratio(ratio)) if entry.level.missed().is_none() => {
            Some(entry.level.counts.triangles as f64 / (ratio * source.counts.triangles as f64).round())
        }
        _ => None,
    };
    let lowest = final_chain.entries.iter().filter_map(share).fold(1.0, f64::min);
    let held = settings.levels.len() - final_chain.entries.iter().filter_map(share).count();
    Ok((ratios, human::percent(lowest) + &if held > 0 { format!(", {held} held") } else { String::new() }))
}
