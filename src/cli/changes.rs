//! The flags of `bake` that change a setting.

use std::fmt::Debug;

use clap::builder::BoolishValueParser;
use lodscope_bake::settings::{
    BakeSettings, ErrorMetric, Rebuild, SelectionSettings, Target, Technique, Tuning, UpAxis,
};
use lodscope_base::geometry::Aabb;
use lodscope_base::quantity::Unit;
use lodscope_formats::LevelFormat;
use lodscope_reduce::billboard::ImpostorOptions;

/// Each changes that one setting, and leaves the rest as saved.
#[derive(clap::Args)]
#[command(next_help_heading = "Settings (each changes only that one, and is saved)")]
pub(crate) struct SettingFlags {
    /// Each level's share of the source's triangles
    #[arg(long, value_delimiter = ',', value_name = "LIST", value_parser = fraction, group = "levels")]
    ratios: Option<Vec<f64>>,
    /// Each level's triangles
    #[arg(long, value_name = "LIST", value_parser = counts, group = "levels")]
    triangles: Option<TriangleCounts>,
    /// Each level's largest error, in the source's units
    #[arg(long, value_delimiter = ',', value_name = "LIST", group = "levels")]
    errors: Option<Vec<f64>>,
    /// Each level's size on screen in pixels. One that is not worth having is left out
    #[arg(long, value_delimiter = ',', value_name = "LIST", group = "levels")]
    sizes: Option<Vec<u32>>,
    /// Go back to the planned chain, which is the default
    #[arg(long, group = "levels")]
    plan: bool,
    /// Four levels by error, which are good below 50, 25, 12 and 5% of the screen
    #[arg(long, group = "levels")]
    auto: bool,
    /// The game does not move, hide or recolour the parts, so far levels may merge them, bake materials and make cards [default: false]
    #[arg(long = "static", value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    is_static: Option<bool>,
    /// The parts that are never merged, such as a turret or a weapon, by name; "" for none
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    keep_apart: Option<Vec<String>>,
    /// The materials that are never baked, such as paint that the game tints, by name; "" for none
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    keep_materials: Option<Vec<String>>,
    /// How every level is made [default: auto for sizes, and otherwise reduce]
    #[arg(long, ignore_case = true)]
    technique: Option<Technique>,
    /// The width of baked textures, a power of two; 0 to follow each level's size on screen [default: 0]
    #[arg(long, value_name = "PIXELS")]
    texture_size: Option<u32>,
    /// The largest width or height of any baked texture, a power of two; 0 for no limit [default: 0]
    #[arg(long, value_name = "PIXELS")]
    max_texture_size: Option<u32>,
    /// Start with a rebaked level of so many triangles, which stands in for the source; 0 for none [default: 0]
    #[arg(long, value_name = "TRIANGLES")]
    game_mesh: Option<usize>,
    /// End the chain with crossed billboards; --billboard=false takes them off [default: false]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    billboard: Option<bool>,
    /// End the chain with an octahedral impostor; --impostor=half has no views from below, and =false takes it off
    #[arg(long, value_name = "VIEWS", num_args = 0..=1, require_equals = true, default_missing_value = "full")]
    #[arg(ignore_case = true, conflicts_with = "billboard")]
    impostor: Option<ImpostorViews>,
    /// Enlarge the leaves that remain after thinning, to keep their coverage [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    grow_leaves: Option<bool>,
    /// Give up the bones and morph targets that cannot be seen [default: in levels by size, and with --merge-skinned]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    reduce_rig: Option<bool>,
    /// The most bones of each level, from the first on; 0 to go by error
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    bones: Option<Vec<usize>>,
    /// The bones that are never given up, by name; "" for none
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    keep_bones: Option<Vec<String>>,
    /// Merge skinned parts, and what hangs from their joints, into one mesh [default: false]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    merge_skinned: Option<bool>,

    /// Edges sharper than this are creases, and are costly to remove [default: 40]
    #[arg(long, value_name = "DEGREES", value_parser = |text: &str| Unit::Degrees.parse(text))]
    feature_angle: Option<f64>,
    /// How much more it costs to move a UV seam than open surface [default: 100]
    #[arg(long, value_name = "FACTOR", value_parser = |text: &str| Unit::Factor.parse(text))]
    seam_penalty: Option<f64>,
    /// Keep every vertex on an open edge; --lock-border=false frees them [default: a tile's border only]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    lock_border: Option<bool>,
    /// Count faces that cannot be seen from outside as much as the rest, and remove none for that [default: false]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    keep_hidden: Option<bool>,
    /// Make each level from the one before; --chained=false makes each from the source [default: false]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    chained: Option<bool>,
    /// The fewest triangles that any level may have [default: 64]
    #[arg(long, value_name = "COUNT")]
    min_triangles: Option<usize>,
    /// The format of the level files [default: glb]
    #[arg(long, ignore_case = true)]
    format: Option<LevelFormat>,
    /// The error that levels are selected by [default: worst]
    #[arg(long, ignore_case = true)]
    error_metric: Option<ErrorMetric>,
    /// Draw nothing below this share of the screen's height; 0 for no cull [default: 0]
    #[arg(long, value_name = "FRACTION", value_parser = fraction)]
    cull: Option<f64>,
    /// How much farther than needed a level takes over, so that it does not flicker back [default: 0.15]
    #[arg(long, value_name = "FRACTION", value_parser = fraction)]
    hysteresis: Option<f64>,
    /// How long a level takes to dither into the next in an engine, such as 0.25 or 250ms [default: 0]
    #[arg(long, value_name = "SECONDS", value_parser = |text: &str| Unit::Seconds.parse(text))]
    fade: Option<f64>,
    #[command(flatten)]
    screen: ScreenFlags,
    /// The source's up axis [default: y]
    #[arg(long, ignore_case = true)]
    up: Option<UpAxis>,
    /// How tall the asset really is, such as 1.8 or 21cm, which sets the unit scale
    #[arg(long, value_name = "METRES", value_parser = |text: &str| Unit::Metres.parse(text))]
    height: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum ImpostorViews {
    #[value(alias = "true")]
    Full,
    Half,
    False,
}

/// What errors are judged by.
#[derive(clap::Args)]
pub(crate) struct ScreenFlags {
    /// The largest error that may be seen [default: 2]
    #[arg(long, value_name = "PIXELS", value_parser = |text: &str| Unit::Pixels.parse(text))]
    pixel_error: Option<f64>,
    /// The vertical field of view [default: 60]
    #[arg(long, value_name = "DEGREES", value_parser = |text: &str| Unit::Degrees.parse(text))]
    fov: Option<f64>,
    /// The screen that errors are judged on [default: 1920x1080]
    #[arg(long, value_name = "WxH", value_parser = resolution)]
    resolution: Option<[u32; 2]>,
}

impl ScreenFlags {
    /// Applies the flags, and returns a line for each setting that changed.
    pub(crate) fn apply(&self, selection: &mut SelectionSettings) -> [Option<String>; 3] {
        [
            change("pixel error", &mut selection.pixel_error, self.pixel_error),
            change("fov", &mut selection.fov_y_deg, self.fov),
            change("resolution", &mut selection.resolution, self.resolution),
        ]
    }
}

/// Parses `0.25` or `25%`.
pub(super) fn fraction(text: &str) -> Result<f64, std::num::ParseFloatError> {
    match text.trim().strip_suffix('%') {
        Some(percent) => percent.parse().map(|percent: f64| percent / 100.0),
        None => text.trim().parse(),
    }
}

#[derive(Clone)]
struct TriangleCounts(Vec<usize>);

fn counts(text: &str) -> Result<TriangleCounts, String> {
    let items: Vec<_> = text.split(',').map(str::trim).collect();
    // Levels run from fine to coarse, so 2,500 is far more likely one number than two.
    let is_grouped = |pair: &[&str]| pair[1].len() == 3 && (pair[0].len() < 3 || pair[1].starts_with('0'));
    if let Some(pair) = items.windows(2).find(|pair| is_grouped(pair)) {
        let [first, second] = [pair[0], pair[1]];
        return Err(format!("commas part the levels: write {first}{second} for one level, or the larger count first"));
    }
    items
        .iter()
        .map(|item| item.parse().map_err(|error| format!("{error}")))
        .collect::<Result<_, _>>()
        .map(TriangleCounts)
}

fn resolution(text: &str) -> Result<[u32; 2], &'static str> {
    let sides = text
        .split_once(['x', 'X', '×'])
        .and_then(|(width, height)| Some([width.trim().parse().ok()?, height.trim().parse().ok()?]));
    sides.ok_or("expected a width and a height, such as 1920x1080")
}

fn change<T: PartialEq + Debug + Clone>(name: &str, setting: &mut T, to: Option<T>) -> Option<String> {
    let to = to.filter(|to| to != setting)?;
    Some(format!("{name}: {:?} -> {to:?}", std::mem::replace(setting, to.clone())).to_lowercase())
}

impl SettingFlags {
    /// Applies the flags, and returns a line for each setting that changed. `aabb` and `radius` are the source's.
    pub(crate) fn apply(&self, tuning: &mut Tuning, aabb: Aabb, radius: f64) -> Vec<String> {
        let Tuning { bake, selection, units, .. } = tuning;
        let BakeSettings {
            is_static,
            feature_angle_deg,
            seam_penalty,
            min_triangles,
            chained,
            lock_border,
            keep_hidden,
            grow_leaves,
            merge_skinned,
            format,
            error_metric,
            ..
        } = bake;
        let SelectionSettings { hysteresis, fade_s, cull_coverage, .. } = selection;
        let mut cull = cull_coverage.unwrap_or(0.0);
        let mut lines = vec![
            change("static", is_static, self.is_static),
            change("feature angle", feature_angle_deg, self.feature_angle),
            change("seam penalty", seam_penalty, self.seam_penalty),
            self.lock_border.filter(|&to| *lock_border != Some(to)).map(|to| {
                let from = lock_border.replace(to).map_or("auto".to_owned(), |from| from.to_string());
                format!("lock border: {from} -> {to}")
            }),
            change("keep hidden", keep_hidden, self.keep_hidden),
            change("grow leaves", grow_leaves, self.grow_leaves),
            change("merge skinned", merge_skinned, self.merge_skinned),
            change("chained", chained, self.chained),
            change("min triangles", min_triangles, self.min_triangles),
            change("format", format, self.format),
            change("error metric", error_metric, self.error_metric),
            change("cull", &mut cull, self.cull),
            change("hysteresis", hysteresis, self.hysteresis),
            change("fade", fade_s, self.fade),
            change("up", &mut units.up, self.up),
        ];
        *cull_coverage = Some(cull).filter(|&share| share != 0.0);
        lines.extend(self.screen.apply(selection));
        let metres_per_unit = self.height.map(|metres| metres / units.height(aabb));
        lines.push(change("metres per unit", &mut units.metres_per_unit, metres_per_unit));

        for (name, setting, given) in [
            ("texture size", &mut bake.texture_px, self.texture_size),
            ("largest texture", &mut bake.max_texture_px, self.max_texture_size),
        ] {
            let mut width_px = setting.unwrap_or(0);
            lines.push(change(name, &mut width_px, given));
            *setting = Some(width_px).filter(|&width_px| width_px != 0);
        }
        let summary = |Tuning { bake, selection, .. }: &Tuning| {
            [
                ("levels", Vec::from_iter(bake.levels.iter().map(ToString::to_string)).join(", ")),
                ("technique", bake.technique.map_or("by target", Technique::name).to_lowercase()),
                (
                    "impostor",
                    bake.impostor()
                        .map_or("none", |impostor| if impostor.hemisphere.is_some() { "half" } else { "full" })
                        .to_owned(),
                ),
                ("reduce rig", bake.reduce_rig.map_or("by target".to_owned(), |reduces| reduces.to_string())),
                ("bones", format!("{:?}", Vec::from_iter(bake.levels.iter().filter_map(|level| level.max_bones)))),
                ("keep bones", format!("{:?}", Vec::from_iter(&bake.keep_bones))),
                (
                    "keep apart",
                    format!("{:?}", Vec::from_iter(bake.parts.iter().filter(|part| part.1.apart).map(|part| part.0))),
                ),
                ("keep materials", format!("{:?}", Vec::from_iter(&bake.keep_materials))),
                ("game mesh", selection.replace_source.to_string()),
            ]
        };
        let before = summary(tuning);
        self.apply_to_levels(tuning, radius);
        self.apply_to_parts(&mut tuning.bake);
        let changed = before.into_iter().zip(summary(tuning)).filter(|(from, to)| from != to);
        lines
            .into_iter()
            .flatten()
            .chain(changed.map(|((name, from), (_, to))| format!("{name}: {from} -> {to}")))
            .collect()
    }

    /// The keys of the settings that the given flags set.
    pub(crate) fn keys(&self) -> Vec<&'static str> {
        let targets = [self.ratios.is_some(), self.triangles.is_some(), self.errors.is_some(), self.sizes.is_some()];
        let keys = [
            ("bake.levels", targets.contains(&true) || self.plan || self.auto),
            ("bake.static", self.is_static.is_some()),
            ("bake.parts", self.keep_apart.is_some()),
            ("bake.keep_materials", self.keep_materials.is_some()),
            ("bake.technique", self.technique.is_some()),
            ("bake.texture_px", self.texture_size.is_some()),
            ("bake.max_texture_px", self.max_texture_size.is_some()),
            ("bake.grow_leaves", self.grow_leaves.is_some()),
            ("bake.reduce_rig", self.reduce_rig.is_some()),
            ("bake.keep_bones", self.keep_bones.is_some()),
            ("bake.merge_skinned", self.merge_skinned.is_some()),
            ("bake.feature_angle_deg", self.feature_angle.is_some()),
            ("bake.seam_penalty", self.seam_penalty.is_some()),
            ("bake.lock_border", self.lock_border.is_some()),
            ("bake.keep_hidden", self.keep_hidden.is_some()),
            ("bake.chained", self.chained.is_some()),
            ("bake.min_triangles", self.min_triangles.is_some()),
            ("bake.format", self.format.is_some()),
            ("bake.error_metric", self.error_metric.is_some()),
            ("selection.cull_coverage", self.cull.is_some()),
            ("selection.hysteresis", self.hysteresis.is_some()),
            ("selection.fade_s", self.fade.is_some()),
            ("selection.pixel_error", self.screen.pixel_error.is_some()),
            ("selection.fov_y_deg", self.screen.fov.is_some()),
            ("selection.resolution", self.screen.resolution.is_some()),
        ];
        keys.into_iter().filter_map(|(key, is_given)| is_given.then_some(key)).collect()
    }

    fn apply_to_parts(&self, bake: &mut BakeSettings) {
        let names = |list: &[String]| {
            Vec::from_iter(list.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()))
        };
        bake.reduce_rig = self.reduce_rig.or(bake.reduce_rig);
        if let Some(counts) = &self.bones {
            for (at, level) in bake.levels.iter_mut().enumerate() {
                level.max_bones = counts.get(at).copied().filter(|&count| count > 0);
            }
        }
        if let Some(bones) = &self.keep_bones {
            bake.keep_bones = names(bones).into_iter().collect();
        }
        if let Some(materials) = &self.keep_materials {
            bake.keep_materials = names(materials).into_iter().collect();
        }
        if let Some(parts) = &self.keep_apart {
            bake.parts.values_mut().for_each(|part| part.apart = false);
            for name in names(parts) {
                bake.parts.entry(name).or_default().apart = true;
            }
            bake.parts.retain(|_, part| *part != Default::default());
        }
    }

    fn apply_to_levels(&self, tuning: &mut Tuning, radius: f64) {
        let lists: [Option<Vec<_>>; 6] = [
            self.ratios.as_ref().map(|list| list.iter().copied().map(Target::Ratio).collect()),
            self.triangles.as_ref().map(|TriangleCounts(list)| list.iter().copied().map(Target::Triangles).collect()),
            self.errors.as_ref().map(|list| list.iter().copied().map(Target::Error).collect()),
            self.sizes.as_ref().map(|list| list.iter().copied().map(Target::Screen).collect()),
            self.plan.then(|| BakeSettings::default().targets()),
            self.auto.then(|| tuning.selection.auto_targets(radius)),
        ];
        for targets in lists.into_iter().flatten() {
            tuning.set_targets(targets);
        }
        if let Some(is_wanted) = self.billboard {
            tuning.bake.set_ending(Rebuild::Billboard(Default::default()), is_wanted);
        }
        if let Some(views) = self.impostor {
            let hemisphere = (views == ImpostorViews::Half).then(|| tuning.units.up.into());
            let impostor =
                Rebuild::Impostor(ImpostorOptions { hemisphere, ..tuning.bake.impostor().unwrap_or_default() });
            tuning.bake.set_ending(impostor, false);
            tuning.bake.set_ending(impostor, views != ImpostorViews::False);
        }
        if let Some(technique) = self.technique {
            tuning.bake.set_technique(technique);
        }
        match self.game_mesh {
            Some(0) if tuning.selection.replace_source && !tuning.bake.levels.is_empty() => tuning.remove_level(0),
            Some(0) | None => {}
            Some(triangles) => tuning.make_game_mesh(triangles),
        }
    }
}
