//! What Feature angle and Seam penalty keep of the source, over a whole chain.

use lodscope_bake::settings::{Origin, Technique};
use lodscope_bake::{ChainEntry, Level, Source};
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_measure::Occluders;
use lodscope_measure::features::{FeatureLines, Segment, kept_features};
use lodscope_reduce::simplify::Quality;
use rayon::prelude::*;

use crate::overlay::EdgeKind;
use crate::{DrawableChain, DrawableLevel};

/// A feature is kept if it has moved by less than this share of its level's error. That is half a pixel where the level
/// takes over, at the default pixel error.
const TOLERANCE_SHARE: f64 = 0.25;

/// The edges that a slider steers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Feature {
    /// The edges that are sharper than a feature angle.
    Creases {
        angle_deg: f64,
    },
    Seams,
}

impl Feature {
    pub fn kind(self) -> EdgeKind {
        if self == Self::Seams { EdgeKind::Seam } else { EdgeKind::Crease }
    }

    /// Whether the level can keep this feature. A new atlas has none of the source's seams, and billboards and
    /// impostors have no creases.
    fn is_in(self, level: &Level) -> bool {
        match level.origin().technique() {
            Some(Technique::Rebake | Technique::Proxy) => self != Self::Seams,
            _ => matches!(level.origin(), Origin::Reduced | Origin::Palette),
        }
    }
}

/// The source's features on each level of a chain.
pub struct ChainFeatures {
    /// The source first. None for a level that the slider does not steer. Empty if the source has no such features.
    pub levels: Vec<Option<FeatureLines>>,
}

impl ChainFeatures {
    /// Features on hidden faces are left out, since levels remove those on purpose.
    pub fn new(
        source: &Source,
        baked: &DrawableChain,
        feature: Feature,
        occluders: &Occluders,
        task: &Task,
    ) -> Result<Self, Cancelled> {
        let visibility = source.visibility(occluders, task)?;
        let counts = |segment: &Segment| !matches!(feature, Feature::Creases { angle_deg } if f64::from(segment.angle_deg) <= angle_deg);
        let is_seen = |hint: &mut u32, segment: Segment| {
            *hint =
                source.bvh.near_enough(segment.middle(), *hint, segment.ends[0].distance(segment.ends[1]) * 1e-3).face;
            visibility.faces()[*hint as usize].is_seen().then_some(segment)
        };
        let all = baked.drawn[0].segments(feature.kind(), source);
        let features: Vec<_> = all.into_par_iter().filter(counts).map_init(|| 0, is_seen).flatten().collect();
        let origin = source.bounds.center;
        if features.is_empty() {
            return Ok(Self { levels: Vec::new() });
        }
        let on_level = |(entry, drawn): (&ChainEntry, &DrawableLevel)| {
            task.check()?;
            Ok(feature.is_in(&entry.level).then(|| {
                // A Preview level's measured error is far above that of the Final level, so use the expected error.
                let measured = entry.error().filter(|_| baked.chain.quality == Quality::Final);
                let error = measured.unwrap_or_else(|| entry.expected_error(source));
                let is_kept =
                    kept_features(&features, &drawn.segments(feature.kind(), source), error * TOLERANCE_SHARE);
                FeatureLines::new(&features, &is_kept, Some(&entry.level.bvh()), origin)
            }))
        };
        let mut levels: Vec<_> =
            baked.chain.entries.par_iter().zip(&baked.drawn[1..]).map(on_level).collect::<Result<_, _>>()?;
        levels.insert(0, Some(FeatureLines::new(&features, &vec![true; features.len()], None, origin)));
        Ok(Self { levels })
    }

    /// The mean share of features kept, over the levels that the slider affects. None if there is no such level.
    pub fn kept_share(&self) -> Option<f64> {
        let shares = Vec::from_iter(self.levels.iter().skip(1).flatten().map(|lines| lines.kept_share));
        (!shares.is_empty()).then(|| shares.iter().sum::<f64>() / shares.len() as f64)
    }
}
