//! Times a town's groups against a town a tenth the size and against a full rebake, and compares their draw cost with
//! chains alone.

use std::path::Path;
use std::sync::Arc;

use glam::dvec3;
use lodscope_base::cancel::Task;
use lodscope_base::human::{bytes, count};
use lodscope_scene::{CameraPath, Chains, Key, SampleScene, Scene, Setup, World, hlod, replay, town};
use lodscope_store::Shard;

use super::speed::{line, peak_memory_mb, seconds};
use super::{Fallible, header, row};

/// Plots along each side of the two towns, which then have about 200 and 2,000 objects.
const PLOTS: [u32; 2] = [14, 43];
const RADII_AWAY: [f64; 4] = [2.0, 3.0, 5.0, 10.0];

/// Run this suite first, since it reports the peak memory of the whole process.
pub(crate) fn run(scratch: &Path) -> Fallible<()> {
    let (task, chains) = (&Task::default(), &Chains::default());
    let path = &SampleScene::Town.prepare(scratch, task)?;
    let bake = |scene: &Scene| {
        let request = hlod::Request { scene, path, chains, shard: Shard::WHOLE, overwrite: false };
        Ok::<_, Box<dyn std::error::Error>>((
            seconds(|| Ok(hlod::bake(&request, task, |_, _| ())?))?.0,
            peak_memory_mb(),
        ))
    };
    let [small, mut large] = PLOTS.map(town);
    let [few, many] = [&small, &large].map(|scene| count(scene.objects.0.len()));
    let (small_s, small_mb) = bake(&small)?;
    let (large_s, large_mb) = bake(&large)?;
    let objects = Arc::make_mut(&mut large.objects.0);
    let moved = objects.len() / 3;
    objects[moved].position[0] += 1.0;
    let again_s = bake(&large)?.0;
    header(&["Step", "lodscope", "Peer", "Peer's time", "Ratio"]);
    line(&format!("Groups of a town of {many} objects"), large_s, &format!("The same of {few}"), Ok(small_s));
    line("Again, after one object has moved", again_s, "The first time", Ok(large_s));

    let world = Arc::new(World::read(&large, path, chains, &[], task)?);
    let bounds = world.groups[0].bounds;
    let setup = Setup::new(large, world.clone(), world.props.clone());
    println!("\nPeak memory: {large_mb:.0} MB, and {small_mb:.0} MB for the small town.");
    println!("Textures: {}.", bytes(setup.texture_bytes().iter().sum::<u64>() as usize));
    header(&["Radii away", "Draw calls", "With chains alone", "Triangles", "With chains alone"]);
    for radii in RADII_AWAY {
        let eye = bounds.center + dvec3(0.5, 0.35, 0.8).normalize() * bounds.radius * radii;
        let still = CameraPath { keys: vec![Key::new(0.0, eye, bounds.center)], ..CameraPath::default() };
        let frame = &replay(&setup, &setup.screens[0], &still, task)?.frames[0];
        let figures = [frame.draw_calls, frame.ungrouped_draw_calls, frame.all_triangles(), frame.ungrouped_triangles];
        row([radii.to_string()].into_iter().chain(figures.map(|figure| count(figure as usize))));
    }
    Ok(())
}
