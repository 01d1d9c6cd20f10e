//! What an asset's parts suggest that its settings should be, where they are not so yet.

use lodscope_asset::arrangement::{self, Alternatives, Vehicle};
use lodscope_base::human::listed;
use lodscope_formats::Import;

use super::BakeSettings;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Hint {
    /// The file is a whole game level.
    Level,
    /// The file is so many separate props.
    PropSet(usize),
    /// The levels would merge things of which a game shows one at a time.
    Alternatives(Alternatives),
    /// The levels would merge and bake what a game usually turns and recolours.
    Vehicle(Vehicle),
}

impl Hint {
    /// Every hint that an asset can have, whatever its settings. It takes a pass over the mesh.
    pub fn find(import: &Import) -> Vec<Self> {
        let asset = &import.asset;
        if arrangement::looks_like_level(asset) {
            return vec![Self::Level];
        }
        if let Some(props) = arrangement::prop_set(asset).filter(|_| import.node.is_none()) {
            return vec![Self::PropSet(props)];
        }
        let alternatives = arrangement::alternatives(asset).into_iter().map(Self::Alternatives);
        alternatives.chain(arrangement::vehicle(asset).map(Self::Vehicle)).collect()
    }

    /// False once the user has decided about any of the parts, or if nothing would be merged.
    pub fn is_due(&self, settings: &BakeSettings) -> bool {
        let is_apart = |name: &String| settings.parts.get(name).is_some_and(|part| part.apart || part.removable);
        match self {
            Self::Level | Self::PropSet(_) => true,
            Self::Alternatives(Alternatives { parts, .. }) => {
                let merges = settings.merge_skinned || settings.levels.iter().any(|level| level.merge_skinned);
                merges && !parts.iter().any(is_apart)
            }
            Self::Vehicle(vehicle) => settings.is_static && !vehicle.turning_parts.iter().any(is_apart),
        }
    }

    /// For the command line. A vehicle has none: whoever types `--static` has said that nothing turns.
    pub fn warning(&self) -> Option<String> {
        match self {
            Self::Level => Some(arrangement::LEVEL_SUGGESTION.to_owned()),
            Self::PropSet(props) => Some(format!(
                "It holds {props} separate props, which one chain switches together. `--split` gives each its own."
            )),
            Self::Alternatives(Alternatives { joint, parts }) => Some(format!(
                "{joint} holds {} at once, and they are merged into one mesh. If the game shows one at a time, name the others \
                 with `--keep-apart`.",
                listed(parts)
            )),
            Self::Vehicle(_) => None,
        }
    }
}
