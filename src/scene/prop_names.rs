//! Gives each prop of a level the file name that it had before, since its settings lie beside that file.
//!
//! Neither a mesh's name nor its position in the file identifies it: exporters repeat names, and shuffle both.

use std::path::Path;

use lodscope_asset::level_file::LevelProp;
use lodscope_asset::{Asset, split, without_level};
use lodscope_formats as formats;
use lodscope_store::manifest::WrittenFile;

const PREFIX: &str = "prop_";
const LONGEST_NAME: usize = 48;
/// When several meshes share a name, a changed one is matched to the old one nearest in size, within this factor.
const MAX_SIZE_RATIO: f64 = 2.0;

pub(super) fn is_prop_file(file: &str) -> bool {
    file.starts_with(PREFIX) && !file.contains(['/', '\\'])
}

/// A file stem for a prop. The prefix keeps it from being a name that Windows reserves.
fn plain_name(prop: &LevelProp) -> String {
    let plain = without_level(&prop.name).replace(|letter: char| !letter.is_alphanumeric(), "_");
    format!("{PREFIX}{plain}").chars().take(LONGEST_NAME).collect()
}

/// `prop_rock` for `prop_Rock-2.glb`.
fn family(file: &str) -> String {
    file.split(['-', '.']).next().unwrap_or(file).to_lowercase()
}

struct ShapeSummary {
    triangles: usize,
    size: glam::DVec3,
    materials: Vec<String>,
}

impl ShapeSummary {
    fn of(asset: &Asset) -> Self {
        let materials = asset.placed_primitives().filter_map(|placed| placed.1.material());
        let materials = materials
            .map(|index| &asset.resolved_materials()[index])
            .map(|material| format!("{} {}", material.name, material.base_color));
        Self { triangles: asset.counts().triangles, size: asset.bounds().0.size(), materials: materials.collect() }
    }

    fn has_shape_of(&self, other: &Self) -> bool {
        self.triangles == other.triangles && self.size.abs_diff_eq(other.size, self.size.length() * 1e-5)
    }

    fn size_ratio(&self, other: &Self) -> f64 {
        let [size, other] = [self, other].map(|summary| summary.size.length());
        size.max(other) / size.min(other)
    }
}

/// A file name for each prop. `hashes` are those of the props' new contents, and `earlier` the files that `folder` has.
pub(super) fn files(props: &[LevelProp], hashes: &[String], earlier: &[WrittenFile], folder: &Path) -> Vec<String> {
    let names = Vec::from_iter(props.iter().map(plain_name));
    let mut sharing = foldhash::HashMap::<String, [usize; 2]>::default();
    names.iter().for_each(|name| sharing.entry(family(name)).or_default()[0] += 1);
    earlier.iter().for_each(|old| sharing.entry(family(&old.file)).or_default()[1] += 1);
    let mut by_hash: foldhash::HashMap<_, _> = earlier.iter().map(|old| (&old.hash, &old.file)).collect();
    let mut found = Vec::from_iter(hashes.iter().map(|hash| by_hash.remove(hash).cloned()));

    let read = |file: &String| Some((file.clone(), ShapeSummary::of(&formats::read(&folder.join(file)).ok()?.asset)));
    let has_changed = found.contains(&None);
    let changed = earlier.iter().filter(|old| has_changed && !found.iter().flatten().any(|file| *file == old.file));
    let changed = Vec::from_iter(changed.filter_map(|old| read(&old.file)));
    // Rank the possible matches, surest first: by what the two have in common, and then by how little the size differs.
    let mut pairs = Vec::new();
    for index in (0..props.len()).filter(|&index| found[index].is_none() && !changed.is_empty()) {
        let finest = split::levels(props[index].asset.clone()).ok().and_then(|levels| levels.into_iter().next());
        let (summary, name) = (ShapeSummary::of(finest.as_ref().unwrap_or(&props[index].asset)), family(&names[index]));
        for (file, old) in &changed {
            let (is_named_alike, is_twin) =
                (family(file) == name, summary.has_shape_of(old) && summary.materials == old.materials);
            if is_twin || (is_named_alike && (sharing[&name] == [1, 1] || summary.size_ratio(old) <= MAX_SIZE_RATIO)) {
                pairs.push((
                    !is_twin,
                    !is_named_alike,
                    summary.materials != old.materials,
                    summary.size_ratio(old).to_bits(),
                    index,
                    file,
                ));
            }
        }
    }
    pairs.sort();
    let mut taken: foldhash::HashSet<_> = found.iter().flatten().map(|file| file.to_lowercase()).collect();
    for (.., index, file) in pairs {
        if found[index].is_none() && taken.insert(file.to_lowercase()) {
            found[index] = Some(file.clone());
        }
    }

    // A new prop must not inherit the settings of an old one that had its name.
    taken.extend(changed.iter().map(|old| old.0.to_lowercase()));
    let named = |(file, name): (Option<String>, &String)| {
        let is_alone = sharing[&family(name)] == [1, 0];
        let is_free = |file: &String| is_alone || !lodscope_store::retired_path(&folder.join(file)).exists();
        let files = [format!("{name}.glb")].into_iter().chain((2..).map(|copy| format!("{name}-{copy}.glb")));
        file.or_else(|| files.filter(is_free).find(|file| taken.insert(file.to_lowercase()))).unwrap_or_default()
    };
    found.into_iter().zip(&names).map(named).collect()
}
