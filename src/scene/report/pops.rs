//! Pictures of the switches that a player would notice most.

use glam::{DVec3, Vec2};
use lodscope_measure::pop::{Difference, Frame, PopCamera};
use lodscope_measure::{Renderable, pop};
use rayon::prelude::*;

use crate::{Moment, Review};

const PICTURED: usize = 6;
/// The largest on screen are drawn and scored, up to this many.
const CANDIDATES: usize = 32;
const ROOM_PX: usize = 300;

pub(crate) struct Pop {
    pub run: usize,
    pub at: Moment,
    /// The coarser of the two.
    pub level: usize,
    pub size_px: f64,
    pub frames: [Frame; 2],
    pub difference: Difference,
}

/// The worst first: by FLIP's worst pixel and its mean together, so that neither a speck nor a faint wash leads.
pub(crate) fn worst(review: &Review) -> Vec<Pop> {
    let setup = &review.setup;
    let switches = setup.props.iter().enumerate().filter(|own| !own.1.is_group).flat_map(|(index, prop)| {
        (1..prop.chain.as_ref().map_or(0, |chain| chain.lods.len())).map(move |level| (index, level))
    });
    let largest = |(prop, level): (usize, usize)| {
        let pops =
            review.runs.iter().enumerate().filter_map(|(run, own)| Some((run, own.assets[prop].largest_pops[level]?)));
        pops.max_by(|a, b| a.1.0.total_cmp(&b.1.0)).map(|(run, (size_px, at))| (run, at, level, size_px))
    };
    let mut candidates: Vec<_> = switches.filter_map(largest).collect();
    candidates.sort_by(|a, b| b.3.total_cmp(&a.3));
    candidates.truncate(CANDIDATES);
    let picture = |(run, at, level, size_px): (usize, Moment, usize, f64)| {
        let instance = setup.instances[setup.instance_of(at.object)?];
        let placed = &setup.world.objects[at.object];
        let (path, screen) = review.course(run);
        let chain = setup.chain(placed.prop);
        let eye = setup.scene.paths[path].frame_camera(at.frame, setup.screens[screen].profile.fov_y_deg).camera.eye;
        let look_from_world = (placed.world_from_object * chain.object_from_look()).matrix3.inverse();
        let radius = chain.bounds.radius;
        let distance = (eye.distance(instance.center) / instance.scale).max(chain.bounds.radius * 1.05);
        let stage = PopCamera {
            toward_viewer: (look_from_world * (eye - instance.center)).normalize_or(DVec3::Z),
            up: (look_from_world * DVec3::Y).normalize_or(DVec3::Y),
            distance,
            radius,
            px_per_unit: size_px * distance / (2.0 * radius),
            room_px: [ROOM_PX; 2],
            shift_px: Vec2::ZERO,
            ground: None,
        };
        let frames = [level - 1, level]
            .map(|level| &chain.looks()[level])
            .map(|look| stage.draw(Renderable { draw_mesh: &look.draw_mesh, materials: &look.materials }));
        Some(Pop { run, at, level, size_px, difference: pop::difference(&frames[0], &frames[1])?, frames })
    };
    // Read here, so that threads do not each read the same files.
    for candidate in candidates.iter() {
        _ = setup.chain(setup.world.objects[candidate.1.object].prop).looks();
    }
    let mut pops: Vec<_> = candidates.into_par_iter().filter_map(picture).collect();
    pops.sort_by(|a, b| (b.difference.score * b.difference.peak).total_cmp(&(a.difference.score * a.difference.peak)));
    pops.truncate(PICTURED);
    pops
}
