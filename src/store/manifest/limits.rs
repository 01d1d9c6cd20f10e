//! What a team allows an asset to cost.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{LevelRecord, Manifest, spelling};
use crate::bake::settings::Unknown;
use crate::base::error::Invalid;
use crate::base::human::{count, number};

/// `lodscope check` fails a chain that breaks it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Limit {
    /// 0 is the source. Without it, the limit is on every level but the source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub level: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub triangles: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<f64>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Limit {
    fn breaches(
        &self,
        index: usize,
        LevelRecord { triangles, error, .. }: &LevelRecord,
    ) -> impl Iterator<Item = String> {
        let too_many = self
            .triangles
            .filter(|most| triangles > most)
            .map(|most| format!("LOD {index} has {} triangles, over its limit of {}", count(*triangles), count(most)));
        let too_far = self
            .error
            .filter(|most| error > most)
            .map(|most| format!("LOD {index} has an error of {}, over its limit of {}", number(*error), number(most)));
        too_many.into_iter().chain(too_far)
    }
}

impl Manifest {
    /// Fails for a key that was meant to set a limit and does not, since a check could then never fail on it.
    pub fn require_known_limits(&self) -> Result<(), Invalid> {
        let sections = [("", &self.unknown), ("bake.", &self.bake.unknown), ("selection.", &self.selection.unknown)];
        for (place, unknown) in sections {
            spelling::refuse_lookalikes(place, unknown, &["limits"])?;
        }
        for (index, limit) in self.limits.iter().enumerate() {
            spelling::refuse_in_gate(&format!("limits[{index}]."), &limit.unknown, &["level", "triangles", "error"])?;
        }
        Ok(())
    }

    /// A limit that applies to nothing counts as broken, since it could otherwise never fail.
    pub fn broken_limits(&self) -> Vec<String> {
        let of = |(place, limit): (usize, &Limit)| {
            let levels: Vec<_> = self
                .levels
                .iter()
                .enumerate()
                .filter(|(index, _)| limit.level.map_or(*index > 0, |level| level == *index))
                .collect();
            match (limit.triangles, limit.error) {
                (None, None) => vec![format!("limits[{place}] has neither triangles nor error")],
                _ if levels.is_empty() => vec![format!("limits[{place}] is for a level that the chain lacks")],
                _ => levels.into_iter().flat_map(|(index, level)| limit.breaches(index, level)).collect(),
            }
        };
        self.limits.iter().enumerate().filter(|_| self.built_from.is_some()).flat_map(of).collect()
    }
}
