//! What a team allows an asset to cost.

use lodscope_base::human::{count, number};
use lodscope_base::json::UnknownKeys;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A limit on a level's triangles or error. `lodscope check` fails a chain that breaks it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Limit {
    /// The level that is limited, where 0 is the source. If absent, every level but the source is limited.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub level: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub triangles: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<f64>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

impl Limit {
    /// A sentence for each way in which a chain breaks the limit. `levels` has each level's triangles and error, the
    /// source first.
    pub fn breaches(&self, levels: &[(usize, f64)]) -> Vec<String> {
        let of_level = |(index, &(triangles, error)): (usize, &(usize, f64))| {
            let too_many = (self.triangles.filter(|&most| triangles > most)).map(|most| {
                format!("LOD {index} has {} triangles, over its limit of {}", count(triangles), count(most))
            });
            let too_far = (self.error.filter(|&most| error > most)).map(|most| {
                format!("LOD {index} has an error of {}, over its limit of {}", number(error), number(most))
            });
            too_many.into_iter().chain(too_far)
        };
        levels.iter().enumerate().filter(|numbered| self.is_for(numbered.0)).flat_map(of_level).collect()
    }

    /// Combines two lists of limits. A bound in `stronger` replaces the same bound on the same level in `weaker`.
    pub fn merged(weaker: &[Self], stronger: &[Self]) -> Vec<Self> {
        let rest = |limit: &Self| {
            let same_level = || stronger.iter().filter(|other| other.level == limit.level);
            let triangles = limit.triangles.filter(|_| same_level().all(|other| other.triangles.is_none()));
            let error = limit.error.filter(|_| same_level().all(|other| other.error.is_none()));
            (triangles.is_some() || error.is_some()).then(|| Self { triangles, error, ..limit.clone() })
        };
        weaker.iter().filter_map(rest).chain(stronger.iter().cloned()).collect()
    }

    pub fn is_for(&self, level: usize) -> bool {
        self.level.map_or(level > 0, |limited| limited == level)
    }
}
