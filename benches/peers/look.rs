//! The share of gltfpack's triangles that gives the same look. Both sides are drawn by lodscope's renderer, from
//! directions that no bake uses, and scored with FLIP.

use std::path::Path;
use std::process::Command;

use glam::{DQuat, DVec3, Vec2};
use lodscope_asset::Asset;
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_bake::Source;
use lodscope_bake::settings::{BakeSettings, SelectionSettings};
use lodscope_base::cancel::Task;
use lodscope_base::human;
use lodscope_formats::{self as formats, LevelFormat, Links};
use lodscope_measure::pop::{self, Frame, PopCamera};
use lodscope_measure::{Renderable, raster};
use lodscope_reduce::simplify::Quality;
use rayon::prelude::*;

use super::{Fallible, geometric_mean, header, model_name, row, simplifiers};

/// The middle of each octave from 16 to 512 px.
const SIZES_PX: [f64; 5] = [23.0, 45.0, 91.0, 181.0, 362.0];
const VIEWS: usize = 7;
/// gltfpack is run at error limits that halve from a quarter of the mesh's size, so many times.
const PEER_STEPS: i32 = 11;

/// The source's pictures at one size on screen.
struct Reference(Vec<(PopCamera, Frame)>);

impl Reference {
    fn new(source: &Source, size_px: f64) -> Self {
        let radius = source.bounds.radius;
        let distance = radius * 20.0;
        let view = |direction: DVec3| {
            let camera = PopCamera {
                toward_viewer: DQuat::from_rotation_y(1.0) * direction,
                up: DVec3::Y,
                distance,
                radius,
                px_per_unit: size_px * distance / (2.0 * radius),
                room_px: [(size_px * 1.1) as usize + 4; 2],
                shift_px: Vec2::ZERO,
                ground: None,
            };
            (camera, camera.draw(source.renderable()))
        };
        Self(raster::directions(VIEWS).map(view).collect())
    }

    fn flip(&self, level: Renderable) -> f64 {
        let score =
            |(camera, frame): &(PopCamera, Frame)| pop::difference(frame, &camera.draw(level)).map(|found| found.score);
        self.0.par_iter().filter_map(score).sum::<f64>() / self.0.len() as f64
    }
}

/// gltfpack's levels from coarse to fine, with the flags that give it the best look.
fn peer_levels(asset: &Asset, scratch: &Path) -> Fallible<Vec<Asset>> {
    let [input, output] = ["look_in.glb", "look_out.glb"].map(|name| scratch.join(name));
    std::fs::write(&input, LevelFormat::Glb.write(asset, &Links::default())?)?;
    let level = |step: i32| {
        let limit = (0.25 * 0.5f64.powi(step)).to_string();
        let flags = ["-noq", "-sp", "-sv", "-si", "0.00001", "-se", &limit];
        simplifiers::run(Command::new("gltfpack").args(flags).arg("-i").arg(&input).arg("-o").arg(&output))?;
        Ok(formats::read(&output)?.asset)
    };
    (0..PEER_STEPS).map(level).collect()
}

/// The triangles at which a curve of triangles and FLIP scores first gets down to a score. It ends with the source.
fn triangles_at(curve: &[[f64; 2]], flip: f64) -> f64 {
    match curve.iter().position(|point| point[1] <= flip).unwrap_or(curve.len() - 1) {
        0 => curve[0][0],
        next => {
            let ([fewer, worse], [more, better]) = (curve[next - 1], curve[next]);
            fewer * (more / fewer).powf((worse - flip) / (worse - better))
        }
    }
}

/// For the default chain and the static one, the mean over the sizes.
fn shares(source: &Source, scratch: &Path) -> Fallible<[f64; 2]> {
    let drawable = |asset: &Asset| {
        (
            asset.counts().triangles,
            DrawMesh::new(asset, asset.rest_pose(), source.bounds.center),
            MaterialSet::new(asset),
        )
    };
    let peers = Vec::from_iter(peer_levels(source.asset(), scratch)?.iter().map(drawable).filter(|peer| peer.0 > 0));
    let bake = |is_static| {
        lodscope_bake::bake(source, &BakeSettings { is_static, ..Default::default() }, Quality::Final, &Task::default())
    };
    let chains = [bake(false)?, bake(true)?];
    let selection = SelectionSettings::default();
    let at_size = |size_px: f64| {
        let reference = Reference::new(source, size_px);
        let point = |(triangles, draw_mesh, materials): &(usize, DrawMesh, MaterialSet)| {
            [*triangles as f64, reference.flip(Renderable { draw_mesh, materials })]
        };
        let curve = Vec::from_iter(peers.iter().map(point).chain([[source.counts.triangles as f64, 0.0]]));
        chains.each_ref().map(|chain| {
            let selector = chain.selector_for(source, &selection);
            let coverage = size_px / selector.lens().height_px;
            let shown = selector.switches()[1..].iter().take_while(|switch| switch.screen_coverage >= coverage).count();
            let Some(level) = shown.checked_sub(1).map(|place| &chain.entries[place].level) else { return 1.0 };
            let draw_mesh = &level.draw_mesh(source.bounds.center);
            level.counts.triangles as f64
                / triangles_at(&curve, reference.flip(Renderable { draw_mesh, materials: &level.materials }))
        })
    };
    let by_size = SIZES_PX.map(at_size);
    Ok([0, 1].map(|chain| geometric_mean(by_size.map(|shares| shares[chain]))))
}

pub(crate) fn run(folder: &Path, scratch: &Path) -> Fallible<()> {
    header(&["Model", "Triangles", "No flags", "Static"]);
    let mut all = Vec::new();
    let files = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    for file in files.filter(|file| formats::is_mesh(file.path())) {
        let source = Source::new(formats::read(file.path())?)?;
        let found = shares(&source, scratch)?;
        let name = model_name(folder, file.path());
        row([name, human::count(source.counts.triangles)].into_iter().chain(found.map(|share| format!("{share:.2}"))));
        all.push(found);
    }
    let means = [0, 1].map(|chain| format!("**{:.2}**", geometric_mean(all.iter().map(|shares| shares[chain]))));
    row(["**All**".to_owned(), String::new()].into_iter().chain(means));
    Ok(())
}
