//! The levels that an artist has put in variant sets named `LOD`.

use std::collections::HashMap;

use indexmap::IndexSet;
use lodscope_base::error::Invalid;
use openusd::sdf::{self, Value};
use openusd::usd::{Prim, PrimPredicate, Stage};

use super::values::{malformed, words_in};

pub(super) struct LodSet {
    prim: Prim,
    name: String,
    /// The variants' names, the finest first.
    pub variants: Vec<String>,
}

impl LodSet {
    /// The LOD sets whose variant can be selected, which leaves out any inside an instance.
    pub(super) fn all_in(stage: &Stage) -> Result<Vec<Self>, Invalid> {
        let mut paths = Vec::new();
        stage.traverse(PrimPredicate::default(), |path| paths.push(path.clone())).map_err(malformed)?;
        paths.into_iter().filter_map(|path| Self::of(stage.prim(path)).transpose()).collect()
    }

    fn of(prim: Prim) -> Result<Option<Self>, Invalid> {
        let (mut found, mut variants) = (None, IndexSet::new());
        for (layer, spec) in prim.prim_stack().map_err(malformed)? {
            let Some(layer) = prim.stage().layer(&layer) else { continue };
            let children = |spec: &sdf::Path, field: &str| {
                Ok::<_, Invalid>(words_in(
                    layer.data().try_field(spec, field).map_err(malformed)?.map(|value| value.into_owned()),
                ))
            };
            for name in
                children(&spec, "variantSetChildren")?.into_iter().filter(|name| name.eq_ignore_ascii_case("lod"))
            {
                variants.extend(children(&spec.append_variant_selection(&name, ""), "variantChildren")?);
                found = Some(name);
            }
        }
        let mut variants = Vec::from_iter(variants);
        variants.sort_by_key(|variant| coarseness(variant));
        Ok(found.filter(|_| !variants.is_empty()).map(|name| Self { prim, name, variants }))
    }

    /// Selects a level's variant, in memory only. A set with fewer levels stays at its last.
    pub(super) fn select(&self, level: usize) -> Result<(), Invalid> {
        let variant = self.variants[level.min(self.variants.len() - 1)].clone();
        let choose = |known: Option<Value>| {
            let mut choices = if let Some(Value::VariantSelectionMap(known)) = known { known } else { HashMap::new() };
            choices.insert(self.name.clone(), variant);
            Value::VariantSelectionMap(choices)
        };
        self.prim.clone().update_metadata("variantSelection", choose).map(drop).map_err(malformed)
    }
}

/// A variant's rank, from the number in its name or else from a word such as `high` or `low`.
fn coarseness(variant: &str) -> u64 {
    let by_word = || {
        let ranks = [["hi", "full"], ["med", "mid"], ["low", "proxy"]];
        ranks.iter().position(|words| words.iter().any(|word| variant.to_lowercase().contains(word))).unwrap_or(0)
            as u64
    };
    variant.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().unwrap_or_else(|_| by_word())
}
