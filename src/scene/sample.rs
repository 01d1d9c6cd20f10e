//! The sample scenes, and putting them and their assets on disk.

use std::path::{Path, PathBuf};

use glam::{DQuat, DVec3, dvec3};
use lodscope_bake::Source;
use lodscope_bake::settings::{Profile, Tuning};
use lodscope_base::cancel::Task;
use lodscope_base::error::{FileError, InFile, Invalid};
use lodscope_base::random::random;
use lodscope_formats as formats;
use lodscope_reduce::simplify::Quality;
use lodscope_store as store;
use lodscope_store::{Destination, Hashes, Located, SaveError};
use serde_json::json;

use super::{Budget, CameraPath, FindingKind, Key, Object, Overrides, Scatter, Scene, Waiver};
use crate::samples::Sample;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SampleScene {
    /// Hydrants and boulders.
    Park,
    /// 50,000 pines.
    Forest,
    /// Streets of houses, for groups.
    Town,
}

fn park() -> Scene {
    let scatter = |asset: &str, count, seed, scale| Scatter {
        asset: asset.to_owned(),
        count,
        seed,
        size: [70.0; 2],
        scale,
        ..Scatter::default()
    };
    let stops = [(0.0, [0.0, 2.6, 38.0]), (5.0, [3.0, 2.6, 20.0]), (10.0, [-6.0, 2.6, 2.0]), (15.0, [4.0, 1.0, -14.0])];
    let walk = stops.map(|(time, [x, y, z])| Key::new(time, dvec3(x, y, z), dvec3(x * 0.3, 0.0, z - 12.0)));
    // The walk ends at this hydrant, so that every level is seen.
    let near = Object::new("hydrant.lod.json".to_owned(), dvec3(3.6, 0.0, -15.6), DQuat::IDENTITY, DVec3::ONE);
    let zoom = [(0.0, None), (3.0, Some(25.0)), (4.5, Some(25.0)), (7.5, None)]
        .map(|(time, fov_y_deg)| Key { fov_y_deg, ..Key::new(time, dvec3(0.0, 3.0, 5.0), dvec3(0.0, 0.0, -12.0)) });
    Scene {
        objects: super::Objects(vec![near].into()),
        scatters: vec![
            scatter("hydrant.lod.json", 500, 1, [1.0, 1.0]),
            scatter("boulder.lod.json", 300, 2, [0.3, 1.3]),
        ],
        paths: vec![
            CameraPath { name: "Walk".to_owned(), spline: true, keys: walk.into(), ..CameraPath::default() },
            CameraPath { name: "Zoom".to_owned(), keys: zoom.into(), ..CameraPath::default() },
        ],
        // A strict tolerance, so that a park this small shows several levels at once.
        selection: Overrides { pixel_error: Some(0.5), ..Overrides::default() },
        profiles: Profile::built_in().into_iter().take(1).collect(),
        budget: Budget { triangles: Some(2_000_000), ..Budget::default() },
        ..Scene::default()
    }
}

fn forest() -> Scene {
    let pines = Scatter {
        asset: "pine.lod.json".to_owned(),
        count: 50_000,
        size: [2400.0; 2],
        scale: [0.75, 1.3],
        ..Scatter::default()
    };
    let stops =
        [(0.0, [0.0, 26.0, 420.0]), (6.0, [30.0, 22.0, 280.0]), (12.0, [-20.0, 40.0, 130.0]), (18.0, [0.0, 90.0, 0.0])];
    let flight = stops.map(|(time, [x, y, z])| Key::new(time, dvec3(x, y, z), dvec3(x * 0.5, 0.0, z - 30.0 - 2.0 * y)));
    Scene {
        scatters: vec![pines],
        waivers: pine_waivers(),
        paths: vec![CameraPath {
            name: "Flight".to_owned(),
            spline: true,
            keys: flight.into(),
            ..CameraPath::default()
        }],
        budget: Budget { triangles: Some(12_000_000), ..Budget::default() },
        ..Scene::default()
    }
}

fn pine_waivers() -> Vec<Waiver> {
    let waiver = |kind| Waiver {
        kind,
        asset: Some("pine.lod.json".to_owned()),
        path: None,
        profile: None,
        reason: "The pine switches early, so that a forest of it fits its budget".to_owned(),
        unknown: Default::default(),
    };
    [FindingKind::VisiblePop, FindingKind::ErrorOverTolerance].map(waiver).into()
}

/// A town of `plots` by `plots` plots. Most have a house, and the rest a tree.
pub fn town(plots: u32) -> Scene {
    let mut objects = Vec::new();
    for plot in 0..plots * plots {
        let [column, row] = [plot % plots, plot / plots];
        let [kind, turn, size] = [0, 1, 2].map(|draw| random(u64::from(plot) * 3 + draw));
        // A street runs after every fourth column and every second row.
        let corner = dvec3(f64::from(column * 12 + column / 4 * 8), 0.0, f64::from(row * 11 + row / 2 * 8));
        let mut add = |asset: &str, offset: DVec3, turn: f64, scale: f64| {
            let short = |value: f64| (value * 1e3).round() / 1e3;
            let rotation = DQuat::from_array(DQuat::from_rotation_y(turn).to_array().map(short));
            objects.push(Object::new(
                format!("{asset}.lod.json"),
                corner + offset,
                rotation,
                DVec3::splat(short(scale)),
            ));
        };
        match kind {
            ..0.85 => add("house", DVec3::ZERO, (turn * 4.0).floor() * std::f64::consts::FRAC_PI_2, 0.8 + 0.3 * size),
            _ => add("pine", DVec3::ZERO, turn * std::f64::consts::TAU, 0.8 + 0.4 * size),
        }
        if column % 4 == 3 && row % 2 == 1 {
            add("hydrant", dvec3(7.0, 0.0, 6.5), 0.0, 1.0);
        }
    }
    let half = f64::from(plots) * 7.0;
    let paths = vec![super::level_file::departure(dvec3(half, 0.0, half), half * 1.45)];
    Scene { objects: super::Objects(objects.into()), paths, waivers: pine_waivers(), ..Scene::default() }
}

/// Writes a file unless it exists, so that the user's changes stay.
fn provide(path: PathBuf, bytes: impl FnOnce() -> Result<Vec<u8>, Invalid>) -> Result<PathBuf, FileError> {
    if !path.exists() {
        store::write_atomically(&path, bytes().in_file(&path)?, &Task::default())?;
    }
    Ok(path)
}

/// Writes a sample to a folder that lacks it, with a manifest if it has settings of its own.
pub fn provide_mesh(sample: Sample, folder: &Path) -> Result<PathBuf, FileError> {
    let mesh = provide(folder.join(sample.file_name()), || sample.bytes().map(Into::into))?;
    let tuning = crate::samples::sample_tuning(sample);
    if tuning != Tuning::default() {
        let manifest = json!({ "source": sample.file_name(), "bake": tuning.bake, "selection": tuning.selection });
        provide(store::manifest_of(&mesh), || Ok(format!("{manifest:#}\n").into()))?;
    }
    Ok(mesh)
}

impl SampleScene {
    pub const ALL: [Self; 3] = [Self::Park, Self::Forest, Self::Town];

    pub fn file_name(self) -> &'static str {
        match self {
            Self::Park => "park.scene.json",
            Self::Forest => "forest.scene.json",
            Self::Town => "town.scene.json",
        }
    }

    pub fn scene(self) -> Scene {
        match self {
            Self::Park => park(),
            Self::Forest => forest(),
            Self::Town => town(16),
        }
    }

    /// Writes the scene's own file to a folder that lacks it.
    pub fn provide(self, folder: &Path) -> Result<PathBuf, FileError> {
        provide(folder.join(self.file_name()), || Ok(self.scene().to_json().into()))
    }

    /// Writes what a folder lacks of the scene and its assets, and bakes what is stale.
    pub fn prepare(self, folder: &Path, task: &Task) -> Result<PathBuf, SaveError> {
        let samples: &[_] = match self {
            Self::Park => &[Sample::Hydrant, Sample::Boulder],
            Self::Forest => &[Sample::Pine],
            Self::Town => &[Sample::House, Sample::Hydrant, Sample::Pine],
        };
        for &sample in samples {
            let mesh = provide_mesh(sample, folder)?;
            let located = Located::find(&mesh)?;
            let is_stale = |stored| !store::staleness(stored, Quality::Final, &Hashes::default()).is_empty();
            if located.stored.as_ref().is_none_or(is_stale) {
                let source = Source::new(formats::read(&mesh)?)?;
                let tuning = located.tuning(&store::Project::of_mesh(&mesh)?, source.import.artist_levels.len())?;
                let destination = Destination::new(&located.manifest_path, located.stored.as_ref());
                store::bake_and_save(&source, &tuning, Quality::Final, &destination, task)?;
            }
        }
        Ok(self.provide(folder)?)
    }
}
