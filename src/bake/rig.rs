//! A source's bones and morph targets, and which of them each level drops.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use lodscope_asset::{Asset, LocalPose};
use lodscope_base::cancel::once;
use lodscope_base::error::Invalid;
use lodscope_reduce::rig::{BoneOrder, MorphTarget, drop_morphs, merge_skinned, morph_sizes};

use super::recent::Recent;
use super::settings::{BakeSettings, Cuts, LevelRequest};

/// The shares of a level's error by which a dropped bone and a dropped morph target may move a vertex. Both are halves:
/// bones are tested at 45°, but 90° moves a vertex 1.85 times as far, and several morph targets may be active at once.
const BONE_SHARE: f64 = 0.5;
const MORPH_SHARE: f64 = 0.5;
const ORDERS_KEPT: usize = 4;

/// What a bone order depends on: the bones to keep and, if skinned parts are merged, the parts that stay apart.
type OrderKey = (BTreeSet<usize>, Option<BTreeSet<usize>>);

pub struct Rig {
    /// The nodes of the joints that have weight.
    pub bones: BTreeSet<usize>,
    morph_sizes: OnceLock<Vec<(MorphTarget, f64)>>,
    orders: Recent<OrderKey, BoneOrder>,
}

/// The rig reductions that the levels so far have asked for. They apply to every coarser level too.
#[derive(Clone, Default)]
pub(super) struct RigBudget {
    bone_error: Option<f64>,
    morph_error: Option<f64>,
    most_bones: Option<usize>,
}

impl RigBudget {
    /// Adds a level's requests. `settings` are those for that level, and `error` estimates the error that it will have.
    pub(super) fn add(&mut self, level: &LevelRequest, settings: &BakeSettings, error: impl FnOnce() -> f64) {
        let error = (settings.reduce_rig == Some(true)).then(error);
        let is_set = level.bone_error.is_some() || level.max_bones.is_some();
        let bone_error = if is_set { level.bone_error } else { error.map(|error| error * BONE_SHARE) };
        let larger = |known: Option<f64>, added: Option<f64>| known.into_iter().chain(added).reduce(f64::max);
        self.bone_error = larger(self.bone_error, bone_error);
        self.morph_error = larger(self.morph_error, error.map(|error| error * MORPH_SHARE));
        self.most_bones = self.most_bones.into_iter().chain(level.max_bones).min();
    }
}

impl Rig {
    pub(super) fn new(asset: &Asset) -> Self {
        Self { bones: asset.bones(), morph_sizes: OnceLock::new(), orders: Recent::new(ORDERS_KEPT) }
    }

    /// Puts into `cuts` the bones and morph targets that `budget` drops. `asset` is the source.
    pub(super) fn cut(
        &self,
        (asset, local_poses): (&Asset, &[LocalPose]),
        budget: &RigBudget,
        keep_bones: &BTreeSet<String>,
        cuts: &mut Cuts,
    ) -> Result<(), Invalid> {
        let morphs = || once(&self.morph_sizes, || morph_sizes(asset)).iter();
        if let Some(error) = budget.morph_error {
            cuts.dropped_morphs = morphs().filter(|morph| morph.1 <= error).map(|morph| morph.0).collect();
        }
        if self.bones.is_empty() || (budget.bone_error.is_none() && budget.most_bones.is_none()) {
            return Ok(());
        }
        let kept = (0..asset.scene().nodes.len()).filter(|&node| keep_bones.contains(asset.label(node))).collect();
        let key = (kept, cuts.merge_skinned.then(|| cuts.kept_apart.clone()));
        let order = self.orders.get_or_make(&key, || {
            // Order the bones after merging, since a merged attachment gives weight to its joint.
            let merged =
                |kept_apart| merge_skinned(&drop_morphs(asset, &morphs().map(|morph| morph.0).collect())?, kept_apart);
            let merged = key.1.as_ref().map(merged).transpose()?;
            Ok::<_, Invalid>(BoneOrder::new(merged.as_ref().unwrap_or(asset), local_poses, &key.0))
        })?;
        cuts.folded_bones = order.folded(budget.bone_error, budget.most_bones);
        Ok(())
    }
}
