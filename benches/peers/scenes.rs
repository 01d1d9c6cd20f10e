//! Selection and replay, each beside the plain selector in a loop.

use std::path::Path;
use std::sync::Arc;

use glam::{DVec3, dvec3};
use lodscope_base::cancel::Task;
use lodscope_scene::{CameraPath, Key, SampleScene, Scatter, Scene, Setup, World};

use super::Fallible;
use super::speed::{least, line, seconds};

pub(crate) fn run(scratch: &Path) -> Fallible<()> {
    let task = Task::default();
    let scene_path = SampleScene::Park.prepare(scratch, &Task::default())?;
    let keys = vec![
        Key::new(0.0, dvec3(0.0, 2.0, 150.0), DVec3::ZERO),
        Key::new(3599.0 / 60.0 + 1e-4, dvec3(0.0, 2.0, -100.0), dvec3(0.0, 0.0, -150.0)),
    ];
    let path = CameraPath { keys, ..CameraPath::default() };
    let setup = |objects: usize| -> Fallible<_> {
        let scatters = SampleScene::Park.scene().scatters.into_iter().map(|scatter| Scatter {
            count: objects / 2,
            size: [300.0; 2],
            ..scatter
        });
        let scene = Scene { scatters: scatters.collect(), ..Scene::default() };
        let world = Arc::new(World::read(&scene, &scene_path, &Default::default(), &[], &task)?);
        Ok(Setup::new(scene, world.clone(), world.props.clone()))
    };
    let plain = |setup: &Setup, frames: usize| {
        let selector = setup.selector(0, &setup.screens[0], 60.0);
        let mut levels = vec![0; setup.instances.len()];
        for eye in (0..frames).map(|frame| path.frame_camera(frame, 60.0).camera.eye) {
            for (instance, level) in setup.instances.iter().zip(&mut levels) {
                *level = selector.level(instance.center.distance(eye), DVec3::splat(instance.scale), Some(*level));
            }
        }
        Ok(std::hint::black_box(levels))
    };
    let peer = "`Selector::level` alone, on one thread";

    let crowd = setup(100_000)?;
    let frames = 100;
    let select = || {
        (0..frames).fold(None, |lods: Option<Vec<u8>>, frame| {
            Some(crowd.select(&crowd.screens[0], path.frame_camera(frame, 60.0), lods.as_deref()))
        })
    };
    let select_s = least(|| Ok(seconds(|| Ok(std::hint::black_box(select())))?.0))?;
    line(
        "Selection of 100,000 objects, 100 frames",
        select_s,
        peer,
        least(|| Ok(seconds(|| plain(&crowd, frames))?.0)),
    );
    let field = setup(10_000)?;
    let replay_s = least(|| Ok(seconds(|| Ok(lodscope_scene::replay(&field, &field.screens[0], &path, &task)?))?.0))?;
    line(
        "Replay of 10,000 objects, 3,600 frames",
        replay_s,
        peer,
        least(|| Ok(seconds(|| plain(&field, path.frames()))?.0)),
    );
    Ok(())
}
