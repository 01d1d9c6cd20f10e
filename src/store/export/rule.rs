//! Each engine's own rule for choosing a level, and the numbers that make it switch where lodscope does.

use glam::DVec3;
use lodscope_bake::settings::Units;
use lodscope_base::geometry::Aabb;
use lodscope_base::human::{length, percent};
use lodscope_measure::select::{Selector, Switch};
use serde_json::{Value, json};

/// The least relative gap between Unity's thresholds, which must start below 1 and strictly decrease.
const UNITY_STEP: f64 = 0.001;

/// The most levels that Unity and Unreal take.
const MAX_FBX_LEVELS: usize = 8;
pub const LOD_BIAS: std::ops::RangeInclusive<f64> = 0.01..=100.0;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Engine {
    #[default]
    Gltf,
    Unity,
    Unreal,
    Godot,
    Three,
    Babylon,
    Bevy,
    Table,
    Usd,
}

impl Engine {
    pub const ALL: [Self; 9] = [
        Self::Gltf,
        Self::Unity,
        Self::Unreal,
        Self::Godot,
        Self::Three,
        Self::Babylon,
        Self::Bevy,
        Self::Table,
        Self::Usd,
    ];

    /// The engine's name as `--target` takes it.
    pub fn key(self) -> &'static str {
        ["gltf", "unity", "unreal", "godot", "three", "babylon", "bevy", "table", "usd"][self as usize]
    }

    /// Whether the engine reads meshopt, quantised vertices and KTX2 textures. Bevy reads only the textures, and the
    /// engines with editors compress for themselves.
    pub(super) fn reads_meshopt(self) -> bool {
        matches!(self, Self::Gltf | Self::Three | Self::Babylon | Self::Table)
    }

    pub fn name(self) -> &'static str {
        ["glTF", "Unity", "Unreal", "Godot", "three.js", "Babylon.js", "Bevy", "Table", "USD"][self as usize]
    }
}

/// What an engine's numbers depend on, besides the switches.
#[derive(Debug, Clone)]
pub struct RuleInputs {
    pub extent: Extent,
    /// The triangle count of each level.
    pub triangles: Vec<usize>,
    /// Whether Unreal imports the asset as a skeletal mesh.
    pub can_move: bool,
    /// The LOD bias in Unity's quality settings.
    pub lod_bias: f64,
}

/// The size of the finest level, in metres, as each engine measures it.
#[derive(Debug, Clone, Copy)]
pub struct Extent {
    /// The centre of the bounding sphere.
    pub center: DVec3,
    /// The longest side of the bounding box, which is Unity's measure.
    pub longest_side: f64,
    /// The radius about the centre of the bounding box, which is Unreal's measure.
    pub box_radius: f64,
}

/// A chain's switches, adapted to what one engine supports.
pub struct EngineRule {
    engine: Engine,
    tuned: Selector,
    inputs: RuleInputs,
    /// The levels that are exported.
    pub levels: Vec<usize>,
    /// For each exported level, and then any cull, the distances at which it begins: refine and coarsen, or the two
    /// ends of Unity's fade.
    bands: Vec<[f64; 2]>,
    /// Warnings about where the engine will differ from the tuned switches.
    pub departures: Vec<String>,
}

impl EngineRule {
    /// `tuned` is in metres.
    pub fn new(engine: Engine, tuned: &Selector, inputs: RuleInputs) -> Self {
        let (mut levels, idle): (Vec<_>, Vec<_>) =
            (0..tuned.switches().len()).partition(|&level| tuned.is_ever_selected(level));
        // The source is not reported: it is unselectable on purpose when a level replaces it.
        let mut departures: Vec<_> = idle
            .iter()
            .filter(|&&level| level > 0)
            .map(|level| format!("LOD {level} can never be selected, and is left out."))
            .collect();
        let name = engine.name();
        while matches!(engine, Engine::Unity | Engine::Unreal) && levels.len() > MAX_FBX_LEVELS {
            let level = levels.remove(least_useful(&levels, tuned, &inputs.triangles));
            departures
                .push(format!("{name} takes {MAX_FBX_LEVELS} levels, so LOD {level}, which saves least, is left out."));
        }
        let band = |switch: Switch| [switch.refine_distance, switch.coarsen_distance];
        let cull = tuned.cull().filter(|_| engine != Engine::Unreal);
        let mut bands: Vec<_> = levels.iter().map(|&level| tuned.switches()[level]).chain(cull).map(band).collect();
        let called = |lod: usize| levels.get(lod).map_or("the cull".to_owned(), |level| format!("LOD {level}"));
        let hysteresis = tuned.tolerance().hysteresis;
        if matches!(engine, Engine::Gltf | Engine::Unity) || (engine == Engine::Unreal && !inputs.can_move) {
            bands.iter_mut().for_each(|band| band[1] = band[0]);
            departures.extend((hysteresis > 0.0 && bands.len() > 1).then(|| match engine {
                Engine::Unity => "Unity has no hysteresis, and fades over a band on the near side.".to_owned(),
                _ => format!("{name} has no hysteresis."),
            }));
        }
        if engine == Engine::Unity {
            let at_one_metre = tuned.lens().coverage(inputs.extent.longest_side / 2.0, 1.0) * inputs.lod_bias;
            let mut most = 1.0;
            for (lod, band) in bands.iter_mut().enumerate().skip(1) {
                let (wanted, before) = (at_one_metre / band[0], most);
                most = wanted.min(most * (1.0 - UNITY_STEP));
                if most < wanted {
                    band[1] = at_one_metre / most;
                    let (wanted, start) = (percent(wanted), length(band[1]));
                    departures.push(format!(
                        "Unity's threshold for {} is clamped from {wanted}, so it starts at {start}.",
                        called(lod)
                    ));
                }
                band[0] = (band[1] / (1.0 + hysteresis)).max(at_one_metre / before);
            }
        }
        if cull != tuned.cull() {
            departures.push("Unreal culls by each component's draw distance, which its import cannot set.".to_owned());
        }
        Self { engine, tuned: tuned.clone(), inputs, levels, bands, departures }
    }

    fn cull(&self) -> Option<[f64; 2]> {
        self.bands.get(self.levels.len()).copied()
    }

    /// A selector that switches as the engine will, for the plot and the debug field.
    pub fn selector(&self) -> Selector {
        // A level that is left out gets the next level's band, so it is never selected.
        let band = |level: usize| {
            let next_kept = self.bands.get(self.levels.partition_point(|&kept| kept < level)).copied();
            next_kept.or(self.tuned.cull().map(|cull| [cull.refine_distance; 2])).unwrap_or_default()
        };
        self.tuned.with_bands(&Vec::from_iter((0..self.tuned.switches().len()).map(band)), self.cull())
    }

    /// The band in which an exported level begins, and the one in which it ends, if any.
    pub fn span(&self, lod: usize) -> ([f64; 2], Option<[f64; 2]>) {
        (self.bands[lod], self.bands.get(lod + 1).copied())
    }

    /// The share of the screen's height that a sphere spans where an exported level ends. 0 if the level never ends.
    pub(crate) fn last_coverage(&self, lod: usize, radius: f64) -> f64 {
        self.span(lod).1.map_or(0.0, |end| self.tuned.lens().coverage(radius, end[1]))
    }

    /// An exported level's thresholds, under the engine's own names.
    pub fn numbers(&self, lod: usize) -> Value {
        let ([refine, coarsen], end) = self.span(lod);
        let Extent { longest_side, box_radius, .. } = self.inputs.extent;
        let screen_size = |distance: f64| self.tuned.lens().coverage(box_radius, distance);
        match self.engine {
            Engine::Gltf => json!({ "screen_coverage": self.last_coverage(lod, self.tuned.radius()) }),
            Engine::Unity => {
                let height =
                    |distance: f64| self.tuned.lens().coverage(longest_side / 2.0, distance) * self.inputs.lod_bias;
                let [fade, last] = end.map_or([0.0; 2], |end| end.map(height));
                // Unity's fade width is a share of the level's range of screen heights.
                let first = if lod == 0 { 1.0 } else { height(coarsen) };
                json!({ "screen_relative_transition_height": last, "fade_transition_width": (fade - last) / (first - last) })
            }
            // Unreal adds the hysteresis to a level's screen size while it shows that level or a coarser one.
            Engine::Unreal if lod > 0 => {
                json!({ "screen_size": screen_size(coarsen), "lod_hysteresis": screen_size(refine) - screen_size(coarsen) })
            }
            Engine::Unreal => {
                json!({ "screen_size": end.map_or(0.0, |end| screen_size(end[0]) * 2.0).max(1.0), "lod_hysteresis": 0.0 })
            }
            Engine::Godot | Engine::Three | Engine::Babylon | Engine::Bevy | Engine::Table | Engine::Usd => {
                switch_numbers(self.tuned.switches()[self.levels[lod]])
            }
        }
    }

    /// The record's keys that apply to the whole chain.
    pub(crate) fn overall(&self) -> Value {
        let Extent { center, longest_side, .. } = self.inputs.extent;
        let mut all = json!({ "target": self.engine.key(), "center": center, "radius": self.tuned.radius() });
        match self.engine {
            Engine::Gltf => {}
            Engine::Unity => (all["size"], all["lod_bias"]) = (longest_side.into(), self.inputs.lod_bias.into()),
            Engine::Unreal => {
                all["skeletal"] = self.inputs.can_move.into();
                all["max_draw_distance_cm"] = self.tuned.cull().map_or(0.0, |cull| cull.refine_distance * 100.0).into()
            }
            _ => all["cull"] = json!(self.tuned.cull().map(switch_numbers)),
        }
        all
    }
}

/// A switch as lodscope's own engine scripts read it.
fn switch_numbers(Switch { refine_distance, coarsen_distance, limits, .. }: Switch) -> Value {
    json!({ "refine_distance": refine_distance, "coarsen_distance": coarsen_distance, "limits": limits })
}

/// The index in `levels` of the level that saves least: the log of its triangle ratio times the log of the ratio of
/// distances that it covers. Never the first or the last.
fn least_useful(levels: &[usize], tuned: &Selector, triangles: &[usize]) -> usize {
    let saving = |&place: &usize| {
        let [before, middle, after] = [place - 1, place, place + 1].map(|place| levels[place]);
        let start = |level: usize| tuned.switches()[level].refine_distance;
        (triangles[before] as f64 / triangles[middle].max(1) as f64).ln() * (start(after) / start(middle)).ln()
    };
    (1..levels.len() - 1).min_by(|a, b| saving(a).total_cmp(&saving(b))).unwrap_or(1)
}

impl Extent {
    /// Measures `points`, which like `center` are in the asset's own units.
    pub fn of(points: &[DVec3], center: DVec3, units: &Units) -> Self {
        let aabb = Aabb::around(points.iter().copied());
        let farthest = points.iter().map(|point| point.distance(aabb.center())).fold(0.0, f64::max);
        let [longest_side, box_radius] =
            [aabb.size().max_element(), farthest].map(|length| (length * units.metres_per_unit).max(1e-9));
        Self { center: units.world_from_asset().transform_point3(center), longest_side, box_radius }
    }
}
