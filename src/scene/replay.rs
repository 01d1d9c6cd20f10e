//! Takes every object through every frame of a path, and counts what is drawn and what switches.
//!
//! Only integers are summed, so the result is the same on any number of threads.

use std::collections::BTreeMap;
use std::ops::Range;

use glam::DVec3;
use lodscope_base::cancel::{Cancelled, Task};
use rayon::prelude::*;

use super::prop::MAX_LODS;
use super::setup::{AssetSelector, Frustum, Moment};
use super::{CameraPath, Screen, Setup};

/// The resolution of the histogram of switch distances. Each band is about a fifth wider than the last.
pub(crate) const BANDS_PER_DECADE: f64 = 12.0;
const REVERSAL_S: f64 = 1.0;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct FrameStats {
    /// The objects in view, by level. `triangles` and `draw_calls` also count a level that is fading out.
    pub objects: [u32; MAX_LODS],
    pub triangles: [u64; MAX_LODS],
    pub draw_calls: u64,
    /// What the objects' own chains would draw, with no groups.
    pub ungrouped_triangles: u64,
    pub ungrouped_draw_calls: u64,
    pub shadow_triangles: u64,
    pub reflection_triangles: u64,
    /// All switches, in view or not.
    pub switches: u32,
    pub reversals: u32,
    /// The switches in view, unless the frame follows a cut. `popped` is the first of their objects.
    pub pops: u32,
    pub popped: Option<usize>,
    pub worst_error_px: f64,
}

/// One asset's figures over a run. They count only objects in view.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct AssetStats {
    /// The frames spent at each level, summed over the asset's objects.
    pub frames_at: [u64; MAX_LODS],
    /// Whether an object was ever in view at each level, even if a group was drawn in its place.
    pub is_reached: [bool; MAX_LODS],
    pub worst_error: Option<(f64, Moment)>,
    /// The number of reversals, and the first of them.
    pub reversals: Option<(u64, Moment)>,
    /// The number of pops and the first of them, by the coarser of the two levels and the band of distance.
    pub bands: BTreeMap<(usize, i32), (u64, Moment)>,
    /// For each level, the largest size in pixels at which an object popped to or from the level before, and when.
    pub largest_pops: [Option<(f64, Moment)>; MAX_LODS],
}

/// The result of replaying one path on one screen.
#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    pub frames: Vec<FrameStats>,
    /// The figures of each prop.
    pub assets: Vec<AssetStats>,
    /// The number of switches of each instance.
    pub switches_of: Vec<u32>,
}

fn keep_larger(known: &mut Option<(f64, Moment)>, other: Option<(f64, Moment)>) {
    *known = known.iter().copied().chain(other).min_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
}

fn added(known: Option<(u64, Moment)>, (count, first): (u64, Moment)) -> (u64, Moment) {
    known.map_or((count, first), |known| (known.0 + count, known.1.min(first)))
}

impl FrameStats {
    pub fn all_triangles(&self) -> u64 {
        self.triangles.iter().sum()
    }

    pub(crate) fn all_objects(&self) -> u32 {
        self.objects.iter().sum()
    }

    fn add(&mut self, other: &Self) {
        for lod in 0..MAX_LODS {
            self.objects[lod] += other.objects[lod];
            self.triangles[lod] += other.triangles[lod];
        }
        self.draw_calls += other.draw_calls;
        self.ungrouped_triangles += other.ungrouped_triangles;
        self.ungrouped_draw_calls += other.ungrouped_draw_calls;
        self.shadow_triangles += other.shadow_triangles;
        self.reflection_triangles += other.reflection_triangles;
        self.switches += other.switches;
        self.reversals += other.reversals;
        self.pops += other.pops;
        self.popped = self.popped.into_iter().chain(other.popped).min();
        self.worst_error_px = self.worst_error_px.max(other.worst_error_px);
    }
}

impl AssetStats {
    fn add(&mut self, other: Self) {
        for lod in 0..MAX_LODS {
            self.frames_at[lod] += other.frames_at[lod];
            self.is_reached[lod] |= other.is_reached[lod];
            keep_larger(&mut self.largest_pops[lod], other.largest_pops[lod]);
        }
        keep_larger(&mut self.worst_error, other.worst_error);
        self.reversals = other.reversals.map(|more| added(self.reversals, more)).or(self.reversals);
        for (band, more) in other.bands {
            self.count_pops(band, more);
        }
    }

    fn count_pops(&mut self, band: (usize, i32), more: (u64, Moment)) {
        self.bands.insert(band, added(self.bands.get(&band).copied(), more));
    }
}

impl Run {
    pub fn total(&self, of: impl Fn(&FrameStats) -> u32) -> u64 {
        self.frames.iter().map(|frame| u64::from(of(frame))).sum()
    }

    /// The first frame in which a figure is highest, and its value there.
    pub fn peak(&self, of: impl Fn(&FrameStats) -> u64) -> (usize, u64) {
        self.frames.iter().map(of).enumerate().rev().max_by_key(|frame| frame.1).unwrap_or_default()
    }

    pub(crate) fn worst_error_px(&self) -> f64 {
        self.frames.iter().map(|frame| frame.worst_error_px).fold(0.0, f64::max)
    }
}

/// An object's selection state, carried from frame to frame.
#[derive(Clone, Copy, Default)]
struct ObjectState {
    lod: u8,
    /// The level that the object left at its last switch, and the frame of that switch.
    left: Option<(u8, u32)>,
    switches: u32,
    /// Until this frame, the level that was left is still drawn as it fades out.
    faded_by_frame: u32,
}

impl ObjectState {
    /// Moves to the level that the rule selects. Returns the level that is still fading out, if any.
    #[inline]
    fn advance(&mut self, rule: &AssetSelector, reach: f64, frame: usize, fps: f64) -> Option<usize> {
        let before = self.lod;
        self.lod = rule.switch_table.lod(reach, (frame > 0).then_some(before.into())) as u8;
        if frame > 0 && self.lod != before {
            self.left = Some((before, frame as u32));
            let fade_s = if rule.switch_table.fades(before.into(), reach) { rule.fade_s } else { 0.0 };
            // The fade starts in this frame, and its last frame draws only the new level.
            self.faded_by_frame = frame as u32 + ((fade_s * fps).ceil() as u32).saturating_sub(1);
        }
        self.left.filter(|_| (frame as u32) < self.faded_by_frame).map(|left| left.0.into())
    }
}

pub fn replay(setup: &Setup, screen: &Screen, path: &CameraPath, task: &Task) -> Result<Run, Cancelled> {
    let frustum =
        |frame| (Frustum::new(path.frame_camera(frame, screen.profile.fov_y_deg), &screen.profile), path.is_cut(frame));
    let frustums: Vec<_> = (0..path.frames()).map(frustum).collect();
    let replaced = replaced_groups(setup, screen, &frustums, path.fps);
    let nothing = || (vec![FrameStats::default(); frustums.len()], Vec::new());
    let (frames, batches) = (setup.batches.par_iter())
        .try_fold(nothing, |(mut frames, mut batches), batch| {
            batches.push((
                batch.0,
                replay_batch(setup, screen, batch, (&frustums, path.fps), &replaced, &mut frames, task)?,
            ));
            Ok((frames, batches))
        })
        .try_reduce_with(|(mut frames, mut batches), (more_frames, more_batches)| {
            for (frame, more) in frames.iter_mut().zip(&more_frames) {
                frame.add(more);
            }
            batches.extend(more_batches);
            Ok((frames, batches))
        })
        .unwrap_or_else(|| Ok(nothing()))?;
    let mut run = Run { frames, assets: vec![AssetStats::default(); setup.props.len()], switches_of: Vec::new() };
    for (prop, (tally, states)) in batches {
        run.assets[prop].add(tally);
        run.switches_of.extend(states.iter().map(|state| state.switches));
    }
    Ok(run)
}

/// For each frame and each group, whether its proxy or one above it has taken the place of its objects.
fn replaced_groups(setup: &Setup, screen: &Screen, frustums: &[(Frustum, bool)], fps: f64) -> Vec<Vec<bool>> {
    let first = setup.instances.partition_point(|instance| instance.object < setup.world.object_count());
    let mut states = vec![ObjectState::default(); setup.instances.len() - first];
    let mut rules = None::<(f64, Vec<AssetSelector>)>;
    let of_frame = |(frame, (frustum, _)): (usize, &(Frustum, bool))| {
        rules.take_if(|rules| rules.0 != frustum.fov_y_deg);
        let rule = |instance| setup.rule(setup.prop_of(instance), screen, frustum.fov_y_deg, None);
        let (_, rules) =
            rules.get_or_insert_with(|| (frustum.fov_y_deg, (first..setup.instances.len()).map(rule).collect()));
        let finest_drawn = |((state, rule), instance): ((&mut ObjectState, &mut AssetSelector), _)| {
            if state.advance(rule, frustum.reach_of(instance), frame, fps).is_some() { 0 } else { state.lod }
        };
        let lods: Vec<_> = states.iter_mut().zip(rules).zip(&setup.instances[first..]).map(finest_drawn).collect();
        setup.proxies_shown(|instance| lods[instance - first]).iter().map(Option::is_some).collect()
    };
    frustums.iter().enumerate().map(of_frame).collect()
}

fn replay_batch(
    setup: &Setup,
    screen: &Screen,
    &(prop, ref range): &(usize, Range<usize>),
    (frustums, fps): (&[(Frustum, bool)], f64),
    replaced: &[Vec<bool>],
    frames: &mut [FrameStats],
    task: &Task,
) -> Result<(AssetStats, Vec<ObjectState>), Cancelled> {
    let chain = setup.chain(prop);
    let instances = &setup.instances[range.clone()];
    let is_group = chain.is_group();
    let passes = &setup.scene.passes;
    let mut tally = AssetStats::default();
    let mut states = vec![ObjectState::default(); instances.len()];
    let mut rules = None::<(f64, [AssetSelector; 3])>;
    let triangles: [u64; MAX_LODS] =
        std::array::from_fn(|lod| chain.lods.get(lod).map_or(0, |stats| stats.triangles as u64));
    for (frame, (&(frustum, is_cut), sums)) in frustums.iter().zip(frames).enumerate() {
        task.check()?;
        rules.take_if(|rules| rules.0 != frustum.fov_y_deg);
        let tolerances = [None, Some(passes.shadow_pixel_error), Some(passes.reflection_pixel_error)];
        let [main, shadow, mirror] = &rules
            .get_or_insert_with(|| {
                (frustum.fov_y_deg, tolerances.map(|px| setup.rule(prop, screen, frustum.fov_y_deg, px)))
            })
            .1;
        // A level's error on screen is largest at its nearest object, so it is computed once for each level.
        let mut in_view = [0u32; MAX_LODS];
        let mut nearest = [(f64::INFINITY, 0); MAX_LODS];
        for (instance, state) in instances.iter().zip(&mut states) {
            let distance = instance.center.distance(frustum.eye);
            let radius = instance.scale * chain.bounds.radius;
            let reach = frustum.reach(distance, instance.scale);
            let is_in_view = frustum.sees(instance.center, radius);
            let is_replaced = instance.group.is_some_and(|group| replaced[frame][group]);
            let is_seen = is_in_view && !is_replaced;
            let ObjectState { lod: before, left, .. } = *state;
            let fading = state.advance(main, reach, frame, fps);
            let lod = usize::from(state.lod);
            tally.is_reached[lod] |= is_in_view && lod < chain.lods.len();
            if let Some((fading, stats)) = fading.filter(|_| is_seen).and_then(|lod| Some((lod, chain.lods.get(lod)?)))
            {
                sums.triangles[chain.slot(fading)] += triangles[fading];
                sums.draw_calls += stats.draw_calls as u64;
            }
            for stats in [lod]
                .into_iter()
                .chain(fading)
                .filter_map(|lod| chain.lods.get(lod))
                .filter(|_| is_in_view && !is_group)
            {
                sums.ungrouped_triangles += stats.triangles as u64;
                sums.ungrouped_draw_calls += stats.draw_calls as u64;
            }
            // The other passes draw a group as the main view does.
            let in_pass = |rule: &AssetSelector, reach: f64| match (is_replaced, is_group) {
                (true, _) => 0,
                (_, true) => triangles[lod],
                _ => triangles[rule.switch_table.range(reach)[0]],
            };
            if is_seen && !(is_group && lod == 0) {
                in_view[lod] += 1;
                if reach < nearest[lod].0 {
                    nearest[lod] = (reach, instance.object);
                }
            }
            if distance - radius < passes.shadow_distance {
                sums.shadow_triangles += in_pass(shadow, reach);
            }
            let mirrored = DVec3 { y: 2.0 * passes.reflection_height - instance.center.y, ..instance.center };
            if instance.center.y + radius > passes.reflection_height && frustum.sees(mirrored, radius) {
                sums.reflection_triangles +=
                    in_pass(mirror, frustum.reach(mirrored.distance(frustum.eye), instance.scale));
            }
            if frame == 0 || state.lod == before {
                continue;
            }

            let is_reversal =
                left.is_some_and(|(lod, at)| lod == state.lod && f64::from(frame as u32 - at) <= REVERSAL_S * fps);
            let moment = Moment { frame, object: instance.object };
            let coarser = usize::from(before).max(lod);
            state.switches += 1;
            sums.switches += 1;
            sums.reversals += u32::from(is_reversal);
            // A switch at a cut is no pop, since the whole picture changes.
            if is_seen && !is_cut {
                sums.pops += 1;
                sums.popped = sums.popped.into_iter().chain([instance.object]).min();
                tally.reversals = is_reversal.then(|| added(tally.reversals, (1, moment))).or(tally.reversals);
                tally
                    .count_pops((coarser, (distance.max(1e-3).log10() * BANDS_PER_DECADE).floor() as i32), (1, moment));
                keep_larger(&mut tally.largest_pops[coarser], Some((main.size_px(reach), moment)));
            }
        }
        for (lod, stats) in chain.lods.iter().enumerate().filter(|&(lod, _)| in_view[lod] > 0) {
            let count = u64::from(in_view[lod]);
            let error_px = main.error_px(lod, nearest[lod].0);
            sums.objects[chain.slot(lod)] += in_view[lod];
            sums.triangles[chain.slot(lod)] += count * triangles[lod];
            sums.draw_calls += count * stats.draw_calls as u64;
            sums.worst_error_px = sums.worst_error_px.max(error_px);
            tally.frames_at[lod] += count;
            keep_larger(&mut tally.worst_error, Some((error_px, Moment { frame, object: nearest[lod].1 })));
        }
    }
    Ok((tally, states))
}
