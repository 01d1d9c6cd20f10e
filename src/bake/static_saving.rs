//! Estimates what making a chain static would save and cost, from counts and areas alone. Nothing is baked.

use std::fmt;

use lodscope_asset::Counts;
use lodscope_base::human;
use lodscope_reduce::foliage::Structure;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::draw_calls::{Materials, static_draw_calls};
use super::obstacle::Obstacle;
use super::rebaker::cloud_triangles;
use super::settings::{BakeSettings, SelectionSettings, Technique};
use super::source::Source;

/// The size on screen at which the two chains are compared: the middle of the sizes that `auto` bakes for.
const COMPARED_PX: f64 = 48.0;
/// The typical sizes that `auto` would bake levels for.
const BAKED_PX: [f64; 3] = [64.0, 32.0, 16.0];
/// Baking that saves no draw call is worth mentioning only if it leaves at most this share of the triangles.
const WORTH_BAKING: f64 = 0.6;

/// About what `bake.static` would change, for an asset that is 48 pixels across.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StaticSaving {
    pub draw_calls: usize,
    pub static_draw_calls: usize,
    /// Of the triangles that are drawn now.
    pub triangle_share: f64,
    /// Of the new textures of all its levels, on the GPU.
    pub texture_bytes: usize,
}

impl fmt::Display for StaticSaving {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let draws = (self.static_draw_calls < self.draw_calls).then(|| {
            format!("{} for {}", human::counted(self.static_draw_calls, "draw", "draws"), human::count(self.draw_calls))
        });
        let share = match self.triangle_share {
            ..0.15 => Some("a tenth"),
            ..0.28 => Some("a quarter"),
            ..0.41 => Some("a third"),
            ..=WORTH_BAKING => Some("half"),
            _ => None,
        };
        let triangles = share.map(|share| format!("about {share} of the triangles"));
        // One digit is all that the estimate is good for.
        let unit = self.texture_bytes.checked_ilog10().map(|digits| 10usize.pow(digits));
        let memory =
            unit.map(|unit| format!("about {} more", human::bytes((self.texture_bytes + unit / 2) / unit * unit)));
        f.write_str(&Vec::from_iter([draws, triangles, memory].into_iter().flatten()).join(", "))
    }
}

impl StaticSaving {
    /// `levels` has the counts and the error of each level of the current chain.
    pub(super) fn estimate(source: &Source, settings: &BakeSettings, levels: &[(Counts, f64)]) -> Option<Self> {
        let is_open =
            |&request: &usize| settings.levels[request].is_planned() && settings.technique(request) == Technique::Auto;
        let request = (0..settings.levels.len()).rfind(is_open)?;
        if settings.lets_auto_bake() || settings.keep_hidden || source.counts.triangles == 0 {
            return None;
        }
        let settings = &BakeSettings { is_static: true, ..settings.clone() };
        let error = SelectionSettings::error_at_size(COMPARED_PX, source.bounds.radius);
        let shown = levels.iter().take_while(|level| level.1 <= error).last();
        let now = shown.map_or(source.counts, |level| level.0);
        let merged = Self {
            draw_calls: now.draw_calls,
            static_draw_calls: static_draw_calls(source, settings, Materials::Own).min(now.draw_calls),
            triangle_share: 1.0,
            texture_bytes: 0,
        };
        let baked = Obstacle::find(source, settings, request).is_none().then(|| {
            let is_plant = source.structure() == Structure::Foliage;
            let triangles = if is_plant { cloud_triangles(COMPARED_PX) } else { source.triangles_for(error) };
            Self {
                static_draw_calls: static_draw_calls(source, settings, Materials::Baked).min(now.draw_calls),
                triangle_share: (triangles.max(settings.min_triangles) as f64 / now.triangles as f64).min(1.0),
                texture_bytes: BAKED_PX
                    .iter()
                    .map(|&size_px| source.likely_texture_bytes(settings.texture_px, size_px))
                    .sum(),
                ..merged
            }
        });
        let baked = baked.filter(|saving| {
            saving.static_draw_calls < merged.static_draw_calls || saving.triangle_share <= WORTH_BAKING
        });
        baked.or((merged.static_draw_calls < now.draw_calls).then_some(merged))
    }
}
