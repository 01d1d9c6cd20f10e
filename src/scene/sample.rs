//! The sample scene: a walk through hydrants and boulders.

use std::path::{Path, PathBuf};

use glam::dvec3;

use super::{Budget, CameraPath, Key, Overrides, Scatter, Scene};
use crate::bake::Source;
use crate::cancel::Task;
use crate::error::{FileError, InFile};
use crate::formats::{self, LevelFormat, Links};
use crate::samples::{self, BUILT_IN, BUILT_IN_NAME};
use crate::settings::Profile;
use crate::simplify::Quality;
use crate::store::{self, Destination, Located, SaveError};

pub const SAMPLE_NAME: &str = "park.scene.json";

pub fn sample() -> Scene {
    let scatter = |asset: &str, count, seed, scale| Scatter {
        asset: asset.to_owned(),
        count,
        seed,
        size: [70.0; 2],
        scale,
        ..Scatter::default()
    };
    let stops = [(0.0, [0.0, 38.0]), (5.0, [3.0, 20.0]), (10.0, [-6.0, 2.0]), (15.0, [4.0, -14.0])];
    let walk = stops.map(|(time, [x, z])| Key::new(time, dvec3(x, 2.6, z), dvec3(x * 0.3, 0.0, z - 12.0)));
    let zoom = [(0.0, None), (3.0, Some(25.0)), (4.5, Some(25.0)), (7.5, None)]
        .map(|(time, fov_y_deg)| Key { fov_y_deg, ..Key::new(time, dvec3(0.0, 4.0, 42.0), dvec3(0.0, 0.0, 15.0)) });
    Scene {
        scatters: vec![
            scatter("hydrant.lod.json", 500, 1, [1.0, 1.0]),
            scatter("boulder.lod.json", 300, 2, [0.3, 1.3]),
        ],
        paths: vec![
            CameraPath { name: "Walk".to_owned(), spline: true, keys: walk.into(), ..CameraPath::default() },
            CameraPath { name: "Zoom".to_owned(), keys: zoom.into(), ..CameraPath::default() },
        ],
        // Strict, so that a park this small shows several levels at once.
        selection: Overrides { pixel_error: Some(0.5), ..Overrides::default() },
        profiles: Profile::built_in().into_iter().take(1).collect(),
        budget: Budget { triangles: Some(2_000_000), ..Budget::default() },
        ..Scene::default()
    }
}

/// Writes what a folder lacks of the sample, and bakes what is stale. What the user has changed there stays.
pub fn write_sample(folder: &Path, task: &Task) -> Result<PathBuf, SaveError> {
    let scene = folder.join(SAMPLE_NAME);
    let boulder =
        samples::boulder().and_then(|asset| LevelFormat::Glb.write(&asset, &Links::default())).in_file(&scene)?;
    let provide = |path: &Path, bytes: Vec<u8>| -> Result<(), FileError> {
        if path.exists() { Ok(()) } else { store::write_whole(path, bytes) }
    };
    provide(&scene, sample().to_json().into())?;
    for (mesh, bytes) in
        [(BUILT_IN_NAME, BUILT_IN.to_vec()), ("boulder.glb", boulder)].map(|(name, bytes)| (folder.join(name), bytes))
    {
        provide(&mesh, bytes)?;
        let (located, import) = (Located::find(&mesh)?, formats::read(&mesh)?);
        if located.stored.as_ref().is_none_or(|stored| !stored.staleness(&import.hash).is_empty()) {
            let destination = Destination {
                manifest_path: &located.manifest_path,
                basis: located.stored.as_ref(),
                guard_settings: true,
                overwrite: false,
            };
            let tuning = located.tuning(&import);
            store::bake_and_save(&Source::new(import)?, &tuning, Quality::Final, &destination, task)?;
        }
    }
    Ok(scene)
}
