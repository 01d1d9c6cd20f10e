//! A scene that is ready to be looked at: where each object is, and the rule that each screen selects it by.

use std::ops::Range;
use std::sync::Arc;

use glam::{DVec2, DVec3};
use lodscope_bake::settings::{Profile, SelectionMode, SelectionSettings};
use lodscope_measure::select::{Selector, SwitchTable};
use rayon::prelude::*;

use super::{CameraPath, FrameCamera, Maneuver, Prop, PropChain, Scene, World};

/// The most instances in a batch, few enough to stay in a core's cache while they are taken through every frame.
const BATCH: usize = 2048;

/// An object that has a chain.
#[derive(Debug, Clone, Copy)]
pub struct SceneInstance {
    pub center: DVec3,
    /// Metres per unit of the asset, along the object's most stretched axis.
    pub scale: f64,
    /// The index among the world's objects.
    pub object: usize,
    /// The smallest group that the object is in.
    pub group: Option<usize>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Screen {
    /// The profile's `pixel_error` applies only if `overrides_tolerance` is set.
    pub profile: Profile,
    pub overrides_tolerance: bool,
}

/// An object in one frame.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ObjectView {
    pub instance: usize,
    pub prop: usize,
    pub level: usize,
    pub error_px: f64,
    pub tolerance_px: f64,
}

pub struct Setup {
    pub scene: Scene,
    pub world: Arc<World>,
    /// The world's props, or replacements for them in the same order.
    pub props: Vec<Arc<Prop>>,
    /// Sorted by prop.
    pub instances: Vec<SceneInstance>,
    /// The main screen, then the scene's profiles. On a platform, only that platform's screen.
    pub screens: Vec<Screen>,
    /// Ranges of instances, each with the prop that they share.
    pub(super) batches: Vec<(usize, Range<usize>)>,
}

/// How one asset is selected through one lens.
pub(super) struct AssetSelector {
    pub selector: Selector,
    pub switch_table: SwitchTable,
    pub fade_s: f64,
    px_per_unit: f64,
    /// The radius, or 0 in an orthographic view. Subtracted from a reach, it gives the distance to the nearest point.
    nearest: f64,
}

impl AssetSelector {
    /// The bounding sphere's diameter on screen.
    pub(crate) fn size_px(&self, reach: f64) -> f64 {
        2.0 * self.selector.radius() * self.px_per_unit / reach.max(self.nearest)
    }
    #[inline]
    pub(crate) fn error_px(&self, level: usize, reach: f64) -> f64 {
        // Clamp the distance: inside the bounding sphere the error is infinite, which JSON cannot hold.
        self.selector.errors()[level] * self.px_per_unit / (reach - self.nearest).max(self.selector.radius() * 1e-3)
    }
}

/// One frame's camera, on one screen.
#[derive(Clone, Copy)]
pub(super) struct Frustum {
    pub eye: DVec3,
    pub fov_y_deg: f64,
    axes: [DVec3; 3],
    /// The view's half width and half height are `widths + slopes * depth`.
    widths: DVec2,
    slopes: DVec2,
    secants: DVec2,
    view_height: Option<f64>,
}

impl Frustum {
    pub(crate) fn new(frame_camera: FrameCamera, Profile { resolution, orthographic, .. }: &Profile) -> Self {
        let camera = frame_camera.camera;
        let shape = DVec2::new(f64::from(resolution[0]) / f64::from(resolution[1]), 1.0);
        let view_height = orthographic.then(|| frame_camera.view_height());
        let slopes = shape * if *orthographic { 0.0 } else { (camera.fov_y_rad / 2.0).tan() };
        let axes = [camera.right(), camera.up(), camera.forward()];
        let widths = shape * view_height.unwrap_or(0.0) / 2.0;
        Self {
            eye: camera.eye,
            fov_y_deg: camera.fov_y_rad.to_degrees(),
            axes,
            widths,
            slopes,
            secants: slopes.map(|slope| slope.hypot(1.0)),
            view_height,
        }
    }

    #[inline]
    pub(crate) fn sees(&self, center: DVec3, radius: f64) -> bool {
        let [right, up, depth] = [
            self.axes[0].dot(center - self.eye),
            self.axes[1].dot(center - self.eye),
            self.axes[2].dot(center - self.eye),
        ];
        let room = self.widths + self.slopes * depth + self.secants * radius;
        (depth > -radius) & (right.abs() < room.x) & (up.abs() < room.y)
    }

    #[inline]
    pub(crate) fn reach(&self, distance: f64, scale: f64) -> f64 {
        self.view_height.unwrap_or(distance) / scale
    }

    #[inline]
    pub(crate) fn reach_of(&self, instance: &SceneInstance) -> f64 {
        self.reach(instance.center.distance(self.eye), instance.scale)
    }
}

impl Setup {
    pub fn new(scene: Scene, world: Arc<World>, props: Vec<Arc<Prop>>) -> Self {
        let instance = |(object, placed): (usize, &super::Placed)| {
            let chain = props[placed.prop].chain.as_ref()?;
            Some(SceneInstance {
                center: placed.bounds(chain).center,
                scale: placed.scale(chain),
                object,
                group: placed.group,
            })
        };
        let mut instances: Vec<_> = world.objects.iter().enumerate().filter_map(instance).collect();
        let prop_of = |instance: &SceneInstance| world.objects[instance.object].prop;
        instances.sort_by_key(prop_of);
        let mut end = 0;
        let runs = instances.chunk_by(|a, b| prop_of(a) == prop_of(b)).flat_map(|run| run.chunks(BATCH));
        let batches = runs
            .map(|run| {
                (
                    prop_of(&run[0]),
                    end..{
                        end += run.len();
                        end
                    },
                )
            })
            .collect();

        let first =
            props.iter().find_map(|prop| prop.chain.as_ref()).map(|chain| chain.selection.clone()).unwrap_or_default();
        let overrides = &scene.selection;
        let profile = Profile {
            name: "Main".to_owned(),
            resolution: overrides.resolution.unwrap_or(first.resolution),
            fov_y_deg: overrides.fov_y_deg.unwrap_or(first.fov_y_deg),
            pixel_error: overrides.pixel_error.unwrap_or(first.pixel_error),
            ..Profile::default()
        };
        let others =
            scene.profiles.iter().map(|profile| Screen { profile: profile.clone(), overrides_tolerance: true });
        let screens = match &world.platform {
            Some(platform) => {
                let overrides_tolerance = platform.pixel_error.or(overrides.pixel_error).is_some();
                vec![Screen { profile: platform.screen(&profile), overrides_tolerance }]
            }
            None => [Screen { profile, overrides_tolerance: overrides.pixel_error.is_some() }]
                .into_iter()
                .chain(others)
                .collect(),
        };
        Self { scene, world, props, instances, screens, batches }
    }

    /// The chain of a prop. Panics unless the prop has one, as all with instances do.
    pub fn chain(&self, prop: usize) -> &PropChain {
        self.props[prop].chain.as_ref().expect("only props with a chain have instances")
    }

    pub fn prop_of(&self, instance: usize) -> usize {
        self.world.objects[self.instances[instance].object].prop
    }

    pub fn instance_of(&self, object: usize) -> Option<usize> {
        let key = (self.world.objects.get(object)?.prop, object);
        self.instances
            .binary_search_by_key(&key, |instance| (self.world.objects[instance.object].prop, instance.object))
            .ok()
    }

    pub fn radius(&self, instance: usize) -> f64 {
        self.chain(self.prop_of(instance)).bounds.radius * self.instances[instance].scale
    }

    pub(crate) fn tolerance_px(&self, prop: usize, screen: &Screen) -> f64 {
        if screen.overrides_tolerance { screen.profile.pixel_error } else { self.chain(prop).selection.pixel_error }
    }

    /// An asset's selection settings, with the scene's overrides for its main screen.
    pub(crate) fn selection(&self, prop: usize) -> SelectionSettings {
        let (asset, scene, screen) = (&self.chain(prop).selection, &self.scene.selection, &self.screens[0]);
        SelectionSettings {
            pixel_error: self.tolerance_px(prop, screen),
            hysteresis: scene.hysteresis.unwrap_or(asset.hysteresis),
            fade_s: scene.fade_s.unwrap_or(asset.fade_s),
            fov_y_deg: screen.profile.fov_y_deg,
            resolution: screen.profile.resolution,
            profiles: Vec::new(),
            ..asset.clone()
        }
    }

    /// How a prop is selected on a screen. `pass_px` is the tolerance of a shadow or a reflection pass.
    pub(super) fn rule(&self, prop: usize, screen: &Screen, fov_y_deg: f64, pass_px: Option<f64>) -> AssetSelector {
        let chain = self.chain(prop);
        let is_orthographic = screen.profile.orthographic;
        let scene_selection = self.selection(prop);
        let selection = match pass_px {
            Some(_) => SelectionSettings { hysteresis: 0.0, mode: SelectionMode::Error, ..scene_selection },
            None => scene_selection,
        };
        let pixel_error = pass_px.unwrap_or(self.tolerance_px(prop, screen));
        let selector = chain.selector(&selection, Some(&Profile { fov_y_deg, pixel_error, ..screen.profile.clone() }));
        let (px_per_unit, nearest) = if is_orthographic {
            (selector.lens().height_px, 0.0)
        } else {
            (selector.lens().px_per_unit(), selector.radius())
        };
        let switch_table = SwitchTable::new(&selector, is_orthographic);
        AssetSelector { switch_table, selector, fade_s: selection.fade_s, px_per_unit, nearest }
    }

    /// A prop's selector on a screen, in the asset's own units.
    pub fn selector(&self, prop: usize, screen: &Screen, fov_y_deg: f64) -> Selector {
        self.rule(prop, screen, fov_y_deg, None).selector
    }

    /// Selects each instance's level for one frame. `previous` has the levels of the frame before, if there was one.
    pub fn select(&self, screen: &Screen, frame_camera: FrameCamera, previous: Option<&[u8]>) -> Vec<u8> {
        let frustum = Frustum::new(frame_camera, &screen.profile);
        let mut lods = Vec::with_capacity(self.instances.len());
        for (prop, range) in &self.batches {
            let switch_table = self.rule(*prop, screen, frustum.fov_y_deg, None).switch_table;
            let top = self.chain(*prop).lods.len();
            let before = |instance: usize| {
                previous.and_then(|previous| previous.get(instance)).map(|&lod| usize::from(lod).min(top))
            };
            lods.extend(
                range.clone().map(|instance| {
                    switch_table.lod(frustum.reach_of(&self.instances[instance]), before(instance)) as u8
                }),
            );
        }
        lods
    }

    /// Each instance's level in any frame of a path, as a replay from its start would give it.
    ///
    /// Each frame clamps the level to a range, and successive clamps compose into one. So this walks back from `frame`
    /// until the range is a single level, which for most objects is at once.
    pub fn lods_at(&self, screen: &Screen, path: &CameraPath, frame: usize) -> Vec<u8> {
        let of_batch = |(prop, range): &(usize, Range<usize>)| {
            let instances = &self.instances[range.clone()];
            let mut ranges = vec![[0, super::MAX_LODS]; instances.len()];
            let mut open = Vec::from_iter(0..instances.len());
            let mut rule = None::<(f64, AssetSelector)>;
            for frame in (0..=frame).rev() {
                let frustum = Frustum::new(path.frame_camera(frame, screen.profile.fov_y_deg), &screen.profile);
                rule.take_if(|rule| rule.0 != frustum.fov_y_deg);
                let switch_table = &rule
                    .get_or_insert_with(|| (frustum.fov_y_deg, self.rule(*prop, screen, frustum.fov_y_deg, None)))
                    .1
                    .switch_table;
                open.retain(|&instance| {
                    let [finest, coarsest] = ranges[instance];
                    ranges[instance] = switch_table
                        .range(frustum.reach_of(&instances[instance]))
                        .map(|lod| lod.clamp(finest, coarsest));
                    ranges[instance][0] != ranges[instance][1]
                });
                if open.is_empty() {
                    break;
                }
            }
            ranges.into_iter().map(|[finest, _]| finest as u8)
        };
        self.batches.par_iter().flat_map_iter(of_batch).collect()
    }

    /// A group's instance. None for a group that has no proxy.
    pub(crate) fn instance_of_group(&self, group: usize) -> Option<usize> {
        self.instance_of(self.world.object_count() + group)
    }

    /// For each group, the group whose proxy is drawn in its place: the largest at or above it that has switched.
    pub fn proxies_shown(&self, lod_of_instance: impl Fn(usize) -> u8) -> Vec<Option<usize>> {
        let mut shown = Vec::<Option<usize>>::new();
        for (index, group) in self.world.groups.iter().enumerate() {
            let has_switched = || self.instance_of_group(index).is_some_and(|instance| lod_of_instance(instance) == 1);
            shown.push(group.parent.and_then(|parent| shown[parent]).or_else(|| has_switched().then_some(index)));
        }
        shown
    }

    /// The instance of a group that has a proxy, unless a group above it always takes over first.
    pub(crate) fn drawn_instance_of_group(&self, group: usize) -> Option<usize> {
        let switch = |instance: usize| {
            let screen = &self.screens[0];
            self.selector(self.prop_of(instance), screen, screen.profile.fov_y_deg).switches()[1]
        };
        let instance = self.instance_of_group(group)?;
        let above = std::iter::successors(self.world.groups[group].parent, |&parent| self.world.groups[parent].parent);
        let comes_first = |other: usize| {
            let apart = self.instances[instance].center.distance(self.instances[other].center);
            switch(other).coarsen_distance + apart <= switch(instance).refine_distance
        };
        (!above.filter_map(|parent| self.instance_of_group(parent)).any(comes_first)).then_some(instance)
    }

    /// The texture memory of the assets' levels, and that of the groups that are shipped.
    pub fn texture_bytes(&self) -> [u64; 2] {
        let groups = (0..self.world.groups.len()).filter_map(|group| self.drawn_instance_of_group(group));
        [Vec::from_iter(0..self.world.asset_count()), groups.map(|instance| self.prop_of(instance)).collect()].map(
            |props| {
                props
                    .iter()
                    .map(|&prop| &self.props[prop])
                    .flat_map(|prop| &prop.chain)
                    .flat_map(|chain| &chain.lods)
                    .map(|lod| lod.texture_bytes as u64)
                    .sum()
            },
        )
    }

    /// The instances that are drawn, given their levels.
    pub fn seen(&self, screen: &Screen, frame_camera: FrameCamera, lods: &[u8]) -> Vec<ObjectView> {
        let frustum = Frustum::new(frame_camera, &screen.profile);
        let proxies = &self.proxies_shown(|instance| lods[instance]);
        let of_batch = |&(prop, ref range): &(usize, Range<usize>)| {
            let chain = self.chain(prop);
            let rule = self.rule(prop, screen, frustum.fov_y_deg, None);
            range.clone().filter_map(move |instance| {
                let placed = &self.instances[instance];
                let level = usize::from(lods[instance]);
                let is_drawn = level < chain.lods.len()
                    && !(chain.is_group() && level == 0)
                    && placed.group.is_none_or(|group| proxies[group].is_none())
                    && frustum.sees(placed.center, placed.scale * chain.bounds.radius);
                is_drawn.then(|| ObjectView {
                    instance,
                    prop,
                    level,
                    error_px: rule.error_px(level, frustum.reach_of(placed)),
                    tolerance_px: rule.selector.tolerance().error_px,
                })
            })
        };
        self.batches.iter().flat_map(of_batch).collect()
    }

    /// For each prop in view in a frame: its index, its triangles and its costliest object. The costliest prop is
    /// first.
    pub fn costs(&self, screen: &Screen, path: &CameraPath, frame: usize) -> Vec<(usize, u64, Moment)> {
        let seen =
            self.seen(screen, path.frame_camera(frame, screen.profile.fov_y_deg), &self.lods_at(screen, path, frame));
        let triangles = |seen: &ObjectView| self.chain(seen.prop).lods[seen.level].triangles as u64;
        let of_prop = |views: &[ObjectView]| {
            let costliest = views.iter().rev().max_by_key(|seen| triangles(seen))?;
            Some((
                costliest.prop,
                views.iter().map(triangles).sum(),
                Moment { frame, object: self.instances[costliest.instance].object },
            ))
        };
        let mut costs: Vec<_> = seen.chunk_by(|a, b| a.prop == b.prop).filter_map(of_prop).collect();
        costs.sort_by_key(|cost| std::cmp::Reverse(cost.1));
        costs
    }

    /// A path around one instance, across the first switch that lies well outside its bounds.
    pub fn maneuver(&self, maneuver: Maneuver, instance: usize) -> CameraPath {
        let placed = self.instances[instance];
        let radius = self.radius(instance);
        let screen = &self.screens[0];
        let selector = self.selector(self.prop_of(instance), screen, screen.profile.fov_y_deg).scaled(placed.scale);
        let switches = || selector.switches()[1..].iter().copied().chain(selector.cull());
        let boundary = switches()
            .map(|switch| switch.refine_distance)
            .find(|&distance| distance > radius * 2.0)
            .unwrap_or(radius * 4.0);
        let far = switches().map(|switch| switch.coarsen_distance).fold(boundary, f64::max) * 1.6;
        maneuver.path(placed.center, [radius * 1.2, boundary, far])
    }

    /// Why an instance is at its level, in sentences.
    pub fn explain(&self, screen: &Screen, frame_camera: FrameCamera, instance: usize, lod: usize) -> Vec<String> {
        use lodscope_base::human::{length, number};
        let frustum = Frustum::new(frame_camera, &screen.profile);
        let placed = &self.instances[instance];
        let prop = self.prop_of(instance);
        let chain = self.chain(prop);
        let rule = self.rule(prop, screen, frustum.fov_y_deg, None);
        let reach = frustum.reach_of(placed);
        let [near, far] = rule.switch_table.band(lod);
        let [finest, coarsest] = rule.switch_table.range(reach);
        let metres = |reach: f64| length(reach * placed.scale);
        let named = |lod: usize| if lod < chain.lods.len() { format!("LOD {lod}") } else { "the cull".to_owned() };
        let size = number(placed.scale / chain.units.metres_per_unit);
        let mut lines = vec![
            if screen.profile.orthographic {
                format!("The view spans {}, and its scale is {size}.", metres(reach))
            } else {
                format!("It is {} away, at scale {size}.", metres(reach))
            },
            if far.is_finite() {
                format!("At that scale {} holds from {} to {}.", named(lod), metres(near), metres(far))
            } else {
                format!("At that scale {} holds from {} on.", named(lod), metres(near))
            },
        ];
        if finest != coarsest {
            let other = if lod == finest { coarsest } else { finest };
            lines.push(format!(
                "It is in the hysteresis band with {}, so it keeps the level that it had.",
                named(other)
            ));
        }
        if lod < chain.lods.len() {
            let by = ["its error", "screen sizes set by hand", "distances set by hand"][chain.selection.mode as usize];
            lines.push(format!(
                "It is selected by {by}. Its error is {} px, against a tolerance of {} px.",
                number(rule.error_px(lod, reach)),
                number(rule.selector.tolerance().error_px)
            ));
            if !frustum.sees(placed.center, placed.scale * chain.bounds.radius) {
                lines.push("It is out of view, and is not drawn.".to_owned());
            }
        }
        lines
    }
}

/// An object in a frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    pub frame: usize,
    pub object: usize,
}

impl std::fmt::Debug for Setup {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "a scene of {} objects", self.world.object_count())
    }
}
