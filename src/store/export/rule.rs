//! Each engine's own rule for choosing a level, and the numbers that make it switch where lodscope does.

use glam::DVec3;
use serde_json::{Value, json};

use crate::bake::settings::Units;
use crate::base::geometry::Aabb;
use crate::base::human::{length, percent};
use crate::measure::select::{Selector, Switch};

/// Unity's thresholds must fall strictly, from under 1.
const UNITY_STEP: f64 = 0.001;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Engine {
    #[default]
    Gltf,
    Unity,
    Unreal,
    Godot,
    Three,
    Bevy,
    Table,
}

impl Engine {
    pub(crate) const ALL: [Self; 7] =
        [Self::Gltf, Self::Unity, Self::Unreal, Self::Godot, Self::Three, Self::Bevy, Self::Table];

    /// As `--target` takes it.
    pub(crate) fn key(self) -> &'static str {
        ["gltf", "unity", "unreal", "godot", "three", "bevy", "table"][self as usize]
    }

    pub(crate) fn name(self) -> &'static str {
        ["glTF", "Unity", "Unreal", "Godot", "three.js", "Bevy", "Table"][self as usize]
    }
}

/// How engines size the finest level, in metres.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Extent {
    /// Of the bounding sphere.
    pub center: DVec3,
    /// Of the bounding box. Unity goes by this.
    pub longest_side: f64,
    /// About the middle of the bounding box. Unreal goes by this.
    pub box_radius: f64,
}

/// A chain's switches as one engine can have them.
pub(crate) struct EngineRule {
    engine: Engine,
    tuned: Selector,
    extent: Extent,
    /// The levels that can be selected.
    pub levels: Vec<usize>,
    /// The refine and coarsen distances of each of those, and then of any cull.
    bands: Vec<[f64; 2]>,
    /// Where it differs from the tuning.
    pub departures: Vec<String>,
}

impl EngineRule {
    /// `tuned` is in metres.
    pub(crate) fn new(engine: Engine, tuned: &Selector, extent: Extent) -> Self {
        let (levels, idle): (Vec<_>, Vec<_>) =
            (0..tuned.switches().len()).partition(|&level| tuned.is_ever_selected(level));
        let mut departures: Vec<_> =
            idle.iter().map(|level| format!("LOD {level} can never be selected, and is left out.")).collect();
        let name = engine.name();
        let band = |own: Switch| [own.refine_distance, own.coarsen_distance];
        let cull = tuned.cull().filter(|_| engine != Engine::Unreal);
        let mut bands: Vec<_> = levels.iter().map(|&level| tuned.switches()[level]).chain(cull).map(band).collect();
        let called = |lod: usize| levels.get(lod).map_or("the cull".to_owned(), |level| format!("LOD {level}"));
        let has_bands = tuned.tolerance().hysteresis > 0.0 && bands.len() > 1;
        match engine {
            Engine::Gltf | Engine::Unity | Engine::Unreal => {
                for band in bands.iter_mut() {
                    band[1] = band[0];
                }
                if has_bands {
                    departures.push(format!("{name} has no hysteresis."));
                }
            }
            Engine::Table => {}
            Engine::Bevy | Engine::Godot | Engine::Three => {
                for lod in 2..bands.len() {
                    if bands[lod - 1][1] > bands[lod][0] {
                        bands[lod - 1][1] = bands[lod][0];
                        departures
                            .push(format!("The band of {} is trimmed, since it ran into the next.", called(lod - 1)));
                    }
                }
            }
        }
        if engine == Engine::Unity {
            let at_one_metre = tuned.lens().coverage(extent.longest_side / 2.0, 1.0);
            let mut most = 1.0;
            for (lod, band) in bands.iter_mut().enumerate().skip(1) {
                let wanted = at_one_metre / band[0];
                most = wanted.min(most * (1.0 - UNITY_STEP));
                if most < wanted {
                    *band = [at_one_metre / most; 2];
                    departures.push(format!(
                        "Unity's threshold for {} is clamped from {}, so it starts at {}.",
                        called(lod),
                        percent(wanted),
                        length(band[0])
                    ));
                }
            }
        }
        if engine == Engine::Bevy {
            let offset = extent.center.length();
            for band in bands.iter_mut().skip(1) {
                *band = band.map(|distance| distance + offset);
            }
            if has_bands {
                departures.push("Bevy cross-fades over each band, and has no hysteresis.".to_owned());
            }
            if offset > tuned.radius() * 0.01 {
                departures.push(format!("Bevy measures to the pivot, so each switch is {} farther.", length(offset)));
            }
        }
        if cull != tuned.cull() {
            departures.push("Unreal culls by each component's draw distance, which its import cannot set.".to_owned());
        }
        Self { engine, tuned: tuned.clone(), extent, levels, bands, departures }
    }

    fn cull(&self) -> Option<[f64; 2]> {
        self.bands.get(self.levels.len()).copied()
    }

    /// For the plot and the debug field.
    pub(crate) fn selector(&self) -> Selector {
        // A level that is left out has the next one's band, and so is passed over.
        let band = |level: usize| {
            let own = self.bands.get(self.levels.partition_point(|&kept| kept < level)).copied();
            own.or(self.tuned.cull().map(|cull| [cull.refine_distance; 2])).unwrap_or_default()
        };
        self.tuned.with_bands(&Vec::from_iter((0..self.tuned.switches().len()).map(band)), self.cull())
    }

    /// The band in which a kept level begins, and any in which it ends.
    pub(crate) fn span(&self, lod: usize) -> ([f64; 2], Option<[f64; 2]>) {
        (self.bands[lod], self.bands.get(lod + 1).copied())
    }

    /// The share of the screen's height that a sphere spans where a kept level ends. 0 if it never does.
    pub(crate) fn last_coverage(&self, lod: usize, radius: f64) -> f64 {
        self.span(lod).1.map_or(0.0, |end| self.tuned.lens().coverage(radius, end[0]))
    }

    /// A kept level's numbers, under the engine's own names.
    pub(crate) fn numbers(&self, lod: usize) -> Value {
        let ([refine, coarsen], end) = self.span(lod);
        let Extent { longest_side, box_radius, .. } = self.extent;
        let screen_size = |lod: usize| self.tuned.lens().coverage(box_radius, self.bands[lod][0]);
        let [middle, margin] = [|[near, far]: [f64; 2]| near.midpoint(far), |[near, far]: [f64; 2]| (far - near) / 2.0];
        match self.engine {
            Engine::Gltf => json!({ "screen_coverage": self.last_coverage(lod, self.tuned.radius()) }),
            Engine::Unity => {
                json!({ "screen_relative_transition_height": self.last_coverage(lod, longest_side / 2.0) })
            }
            Engine::Unreal if lod > 0 => json!({ "screen_size": screen_size(lod) }),
            Engine::Unreal => json!({ "screen_size": end.map_or(0.0, |_| screen_size(1) * 2.0).max(1.0) }),
            Engine::Godot => json!({
                "visibility_range_begin": middle([refine, coarsen]), "visibility_range_begin_margin": margin([refine, coarsen]),
                "visibility_range_end": end.map_or(0.0, middle), "visibility_range_end_margin": end.map_or(0.0, margin),
            }),
            Engine::Three => three([refine, coarsen]),
            Engine::Bevy => json!({ "start_margin": [refine, coarsen], "end_margin": end.unwrap_or([1e30; 2]) }),
            Engine::Table => json!({ "refine_distance": refine, "coarsen_distance": coarsen }),
        }
    }

    /// The numbers that are of the whole chain.
    pub(crate) fn overall(&self) -> Value {
        let Extent { center, longest_side, .. } = self.extent;
        let mut all = json!({ "target": self.engine.key(), "center": center, "radius": self.tuned.radius() });
        match self.engine {
            Engine::Unity => all["size"] = longest_side.into(),
            Engine::Unreal => {
                all["max_draw_distance_cm"] = self.tuned.cull().map_or(0.0, |cull| cull.refine_distance * 100.0).into()
            }
            Engine::Three => all["cull"] = json!(self.cull().map(three)),
            _ => {}
        }
        all
    }
}

fn three([refine, coarsen]: [f64; 2]) -> Value {
    json!({ "distance": coarsen, "hysteresis": if coarsen > 0.0 { 1.0 - refine / coarsen } else { 0.0 } })
}

impl Extent {
    /// Of points in the asset's own units.
    pub(crate) fn of(points: &[DVec3], center: DVec3, units: &Units) -> Self {
        let aabb = Aabb::around(points.iter().copied());
        let farthest = points.iter().map(|point| point.distance(aabb.center())).fold(0.0, f64::max);
        let [longest_side, box_radius] =
            [aabb.size().max_element(), farthest].map(|own| (own * units.metres_per_unit).max(1e-9));
        Self { center: units.world_from_asset().transform_point3(center), longest_side, box_radius }
    }
}
