//! Gives each prop of a level the file that it had before, since its settings lie beside that.
//!
//! Neither a mesh's name nor its place in the file will do: exporters repeat the one, and shuffle both.

use std::path::Path;

use lodscope_asset::level_file::LevelProp;
use lodscope_asset::{Asset, split, without_level};
use lodscope_formats as formats;
use lodscope_store::manifest::WrittenFile;

const PREFIX: &str = "prop_";
const LONGEST_NAME: usize = 48;
/// Of several with one name, a mesh that has changed is the one that it is nearest in size, within this factor.
const MOST_GROWTH: f64 = 2.0;

pub(super) fn is_prop_file(file: &str) -> bool {
    file.starts_with(PREFIX) && !file.contains(['/', '\\'])
}

/// The prefix keeps it from being a name that Windows reserves.
fn plain_name(prop: &LevelProp) -> String {
    let plain = without_level(&prop.name).replace(|own: char| !own.is_alphanumeric(), "_");
    format!("{PREFIX}{plain}").chars().take(LONGEST_NAME).collect()
}

/// `prop_rock` for `prop_Rock-2.glb`.
fn family(file: &str) -> String {
    file.split(['-', '.']).next().unwrap_or(file).to_lowercase()
}

struct Look {
    triangles: usize,
    size: glam::DVec3,
    materials: Vec<String>,
}

impl Look {
    fn of(asset: &Asset) -> Self {
        let materials = asset.placed_primitives().filter_map(|own| own.1.material());
        let materials =
            materials.map(|own| &asset.resolved_materials()[own]).map(|own| format!("{} {}", own.name, own.base_color));
        Self { triangles: asset.counts().triangles, size: asset.bounds().0.size(), materials: materials.collect() }
    }

    fn has_shape_of(&self, other: &Self) -> bool {
        self.triangles == other.triangles && self.size.abs_diff_eq(other.size, self.size.length() * 1e-5)
    }

    fn growth(&self, other: &Self) -> f64 {
        let [own, other] = [self, other].map(|look| look.size.length());
        own.max(other) / own.min(other)
    }
}

/// `hashes` are those of the props' new files, and `earlier` are the props that `folder` has.
pub(super) fn files(props: &[LevelProp], hashes: &[String], earlier: &[WrittenFile], folder: &Path) -> Vec<String> {
    let names = Vec::from_iter(props.iter().map(plain_name));
    let mut sharing = foldhash::HashMap::<String, [usize; 2]>::default();
    names.iter().for_each(|name| sharing.entry(family(name)).or_default()[0] += 1);
    earlier.iter().for_each(|old| sharing.entry(family(&old.file)).or_default()[1] += 1);
    let mut by_hash: foldhash::HashMap<_, _> = earlier.iter().map(|old| (&old.hash, &old.file)).collect();
    let mut found = Vec::from_iter(hashes.iter().map(|hash| by_hash.remove(hash).cloned()));

    let read = |file: &String| Some((file.clone(), Look::of(&formats::read(&folder.join(file)).ok()?.asset)));
    let has_changed = found.contains(&None);
    let changed = earlier.iter().filter(|old| has_changed && !found.iter().flatten().any(|own| *own == old.file));
    let changed = Vec::from_iter(changed.filter_map(|old| read(&old.file)));
    // The surest first: by what is alike in the two, and then by how little it has grown.
    let mut pairs = Vec::new();
    for index in (0..props.len()).filter(|&index| found[index].is_none() && !changed.is_empty()) {
        let finest = split::levels(props[index].asset.clone()).ok().and_then(|levels| levels.into_iter().next());
        let (look, name) = (Look::of(finest.as_ref().unwrap_or(&props[index].asset)), family(&names[index]));
        for (file, old) in &changed {
            let (is_named_alike, is_twin) =
                (family(file) == name, look.has_shape_of(old) && look.materials == old.materials);
            if is_twin || (is_named_alike && (sharing[&name] == [1, 1] || look.growth(old) <= MOST_GROWTH)) {
                pairs.push((
                    !is_twin,
                    !is_named_alike,
                    look.materials != old.materials,
                    look.growth(old).to_bits(),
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

    // A new prop must not take up the settings of another that had its name.
    taken.extend(changed.iter().map(|old| old.0.to_lowercase()));
    let named = |(file, name): (Option<String>, &String)| {
        let is_alone = sharing[&family(name)] == [1, 0];
        let is_free = |file: &String| is_alone || !lodscope_store::retired_path(&folder.join(file)).exists();
        let files = [format!("{name}.glb")].into_iter().chain((2..).map(|copy| format!("{name}-{copy}.glb")));
        file.or_else(|| files.filter(is_free).find(|file| taken.insert(file.to_lowercase()))).unwrap_or_default()
    };
    found.into_iter().zip(&names).map(named).collect()
}
