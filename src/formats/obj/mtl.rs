//! MTL materials, translated to metallic-roughness and also kept as written for OBJ levels.

use std::path::{Path, PathBuf};

use glam::Vec3;
use indexmap::{IndexMap, IndexSet};
use lodscope_asset::{Asset, AssetBuilder, Image, Material, MtlStatement, ResolvedMaterial, UvTransform, Wrap, images};
use lodscope_base::files;

use super::lines::{is_map, numbers, statements};
use crate::maps::{self, Channel, Map, OpacityMap};
use crate::names;
use crate::side_files::SideFiles;
use crate::udim::{self, TileContext};

/// The statements that tobj reads, and how many numbers each needs. tobj panics on a colour with fewer.
const NUMERIC: [(&str, usize); 8] =
    [("Kd", 3), ("Tf", 3), ("Ke", 3), ("Ns", 1), ("d", 1), ("Tr", 1), ("Pr", 1), ("Pm", 1)];
const OPTIONS: [&str; 14] = [
    "-blendu",
    "-blendv",
    "-bm",
    "-boost",
    "-cc",
    "-clamp",
    "-colorspace",
    "-imfchan",
    "-mm",
    "-o",
    "-s",
    "-t",
    "-texres",
    "-type",
];
const OPACITY_MAPS: [&str; 3] = ["map_d", "map_opacity", "map_tr"];
const NORMAL_MAPS: [&str; 4] = ["norm", "map_kn", "map_bump", "bump"];

/// A material as written in its library.
#[derive(Default)]
struct RawMaterial {
    /// Each line without its image's name, and that name if it has one.
    lines: Vec<(String, Option<String>)>,
    folder: PathBuf,
    for_tobj: String,
}

/// A [`RawMaterial`] with its images loaded.
struct Definition<'a> {
    lines: Vec<(String, Option<Image>)>,
    for_tobj: &'a str,
}

impl<'a> Definition<'a> {
    fn new(
        RawMaterial { lines, folder, for_tobj }: &'a RawMaterial,
        page: &mut TileContext,
        side: &mut SideFiles,
    ) -> Self {
        let line = |(text, file): &(String, Option<String>)| match file {
            Some(file) if let Some(image) = page.image(folder, file, side) => {
                (text.replace("-clamp on", "-clamp off"), Some(image))
            }
            _ => (text.clone(), file.as_ref().map(|file| side.image(folder, file))),
        };
        Self { lines: lines.iter().map(line).collect(), for_tobj }
    }

    /// The options and the image of the first of these maps that the material has.
    fn map(&self, keywords: &[&str]) -> Option<(&str, &Image)> {
        keywords.iter().find_map(|keyword| {
            let (text, image) = self.lines.iter().rfind(|(text, _)| first_word(text).eq_ignore_ascii_case(keyword))?;
            Some((text.as_str(), image.as_ref()?))
        })
    }
}

fn first_word(text: &str) -> &str {
    text.split(' ').next().unwrap_or_default()
}

/// Adds the used materials to the builder, in order. The builder must have its meshes already.
pub(crate) fn read(libraries: &[String], used: &IndexSet<&str>, builder: &mut AssetBuilder, side: &mut SideFiles) {
    let mut definitions: IndexMap<&str, Option<RawMaterial>> = used.iter().map(|&name| (name, None)).collect();
    let folder = side.folder().to_owned();
    let mut all_found = true;
    for library in libraries {
        // One statement may name several libraries, or one with spaces in its name.
        let whole = library.trim_matches('"');
        let is_one = side.find(&folder, whole).is_some() || whole.to_lowercase().matches(".mtl").count() < 2;
        let names: Vec<_> = if is_one { vec![whole] } else { library.split_inclusive(".mtl").collect() };
        for name in names.iter().map(|name| name.trim_matches([' ', '\t', '"'])).filter(|name| !name.is_empty()) {
            match side.named_file(name, &["mtl"]) {
                Ok((path, bytes)) => read_library(&path, &names::text(&bytes), &mut definitions, side),
                Err(cause) => {
                    side.warn(format!("Material library {cause}."));
                    all_found = false;
                }
            }
        }
    }
    for (name, _) in definitions.iter().filter(|entry| entry.1.is_none() && all_found && !libraries.is_empty()) {
        side.warn(format!("Material \"{name}\" is not defined in any material library."));
    }
    let mut lines_of_materials = Vec::new();
    udim::add_materials(builder, used.len(), |index, page, builder| {
        let definition = Definition::new(definitions[index].get_or_insert_default(), page, side);
        let material = translate(used[index], &definition, builder);
        lines_of_materials.push(definition.lines);
        material
    });
    // Statements are added last, so that the images that no texture uses come after all the others.
    for (index, lines) in lines_of_materials.into_iter().enumerate() {
        let statement = |(text, image): (String, Option<Image>)| MtlStatement {
            is_normal_map: NORMAL_MAPS.contains(&first_word(&text).to_lowercase().as_str()),
            image: image.map(|image| builder.add_image(image)),
            text,
        };
        builder.scene.materials[index].mtl = Some(lines.into_iter().map(statement).collect());
    }
}

fn read_library(path: &Path, text: &str, definitions: &mut IndexMap<&str, Option<RawMaterial>>, side: &mut SideFiles) {
    let mut current = None;
    for statement in statements(text).filter(|statement| !statement.keyword.starts_with('#')) {
        let keyword = statement.keyword;
        let rest = statement.rest.trim();
        if keyword == "newmtl" {
            current = definitions.get_mut(rest).map(|slot| {
                slot.insert(RawMaterial { folder: files::folder_of(path).to_owned(), ..RawMaterial::default() })
            });
            continue;
        }
        let Some(definition) = current.as_deref_mut() else { continue };
        if is_map(keyword) {
            let (options, file) = split_options(rest);
            if !file.is_empty() {
                definition.lines.push((format!("{keyword} {options}").trim_end().to_owned(), Some(file.to_owned())));
            }
            continue;
        }
        definition.lines.push((format!("{keyword} {rest}"), None));
        if let Some(&(keyword, count)) = NUMERIC.iter().find(|(known, _)| known.eq_ignore_ascii_case(keyword)) {
            // `Tf` may be a spectrum or an XYZ colour, which gives no simple opacity.
            if keyword == "Tf" && rest.starts_with(char::is_alphabetic) {
                continue;
            }
            match numbers(rest.trim_start_matches("-halo")) {
                Ok(given) if !given.is_empty() => {
                    let values: Vec<_> = given.iter().cycle().take(count).map(f64::to_string).collect();
                    definition.for_tobj += &format!("{keyword} {}\n", values.join(" "));
                }
                outcome => {
                    let cause = outcome.err().map_or("it has no value".to_owned(), |cause| cause.0);
                    side.warn(format!(
                        "{}, line {}: {keyword} is ignored: {cause}.",
                        files::name(path),
                        statement.line
                    ));
                }
            }
        }
    }
}

/// `-bm 1 old wall.png -s 2 2` gives the options from both sides of the file's name, and that name.
pub fn split_options(text: &str) -> (String, &str) {
    let (before, rest) = text.split_at(options_end(text));
    // A name may contain a dash too, so trailing options must come after the file extension and start with a known
    // option.
    let are_options = |&start: &usize| {
        let tail = &rest[start..];
        OPTIONS.contains(&tail.split_whitespace().next().unwrap_or_default())
            && options_end(&format!("{tail} ")) > tail.len()
            && rest[..start].contains('.')
    };
    let mut dashes = rest.match_indices('-').map(|(at, _)| at).filter(|&at| rest[..at].ends_with(char::is_whitespace));
    let (file, after) = rest.split_at(dashes.find(are_options).unwrap_or(rest.len()));
    (format!("{} {after}", before.trim()).trim().to_owned(), file.trim().trim_matches('"'))
}

/// Where a text's leading options end. A word counts only if a space follows it.
fn options_end(text: &str) -> usize {
    let after_word =
        |text: &'_ str| text.find(char::is_whitespace).map(|end| text.len() - text[end..].trim_start().len());
    let mut at = 0;
    while let Some(end) = after_word(&text[at..]).filter(|_| text[at..].starts_with('-')) {
        let (least, most) = match text[at..at + end].trim() {
            "-o" | "-s" | "-t" => (1, 3),
            "-mm" => (1, 2),
            _ => (1, 1),
        };
        at += end;
        for argument in 0..most {
            match after_word(&text[at..]) {
                Some(end) if argument < least || text[at..at + end].trim().parse::<f64>().is_ok() => at += end,
                _ => break,
            }
        }
    }
    at
}

fn option(options: &str, name: &str) -> Vec<f64> {
    let arguments = options.split_whitespace().skip_while(|word| *word != name).skip(1);
    arguments.map_while(|word| word.parse().ok().filter(|number: &f64| number.is_finite())).collect()
}

fn word_option<'a>(options: &'a str, name: &str) -> Option<&'a str> {
    options.split_whitespace().skip_while(|word| *word != name).nth(1)
}

fn map((options, image): (&str, &Image)) -> Map {
    let pair = |name, default| [0, 1].map(|axis| option(options, name).get(axis).copied().unwrap_or(default)).into();
    let clamps = word_option(options, "-clamp").is_some_and(|word| word.eq_ignore_ascii_case("on"));
    Map {
        image: image.clone(),
        wrap: [if clamps { Wrap::Clamp } else { Wrap::Repeat }; 2],
        uv_set: 0,
        transform: UvTransform::from_v_up(pair("-s", 1.0), 0.0, pair("-o", 0.0)),
    }
}

fn opacity_map(found: (&str, &Image)) -> OpacityMap {
    let channel = match word_option(found.0, "-imfchan") {
        Some("r") => Channel::Index(0),
        Some("g") => Channel::Index(1),
        Some("b") => Channel::Index(2),
        Some("m") => Channel::Index(3),
        Some("l") => Channel::Brightness,
        _ => Channel::Either,
    };
    OpacityMap { map: map(found), channel, is_inverted: first_word(found.0).eq_ignore_ascii_case("map_tr") }
}

/// The value that `-mm base gain` gives to white. A material's factor cannot also lift black to the base.
fn gain((options, _): (&str, &Image)) -> f64 {
    let given = option(options, "-mm");
    given.first().unwrap_or(&0.0) + given.get(1).unwrap_or(&1.0)
}

/// Whether an image is blue, as a normal map is. `bump` means a height map to some exporters and a normal map to
/// others.
fn is_normal_map(image: &Image) -> bool {
    let mean = image
        .bytes()
        .and_then(|bytes| images::decode(bytes, |image| image.thumbnail_exact(1, 1).to_rgb8()[(0, 0)].0).ok());
    mean.is_some_and(|[red, green, blue]| blue > red.max(green).saturating_add(32))
}

fn translate(name: &str, definition: &Definition, builder: &mut AssetBuilder) -> Material {
    let parsed = tobj::load_mtl_buf(&mut format!("newmtl material\n{}", definition.for_tobj).as_bytes());
    let parsed = parsed.ok().and_then(|(materials, _)| materials.into_iter().next()).unwrap_or_default();
    let other = |keyword: &str| parsed.unknown_param.get(keyword).and_then(|value| value.parse::<f64>().ok());
    let unit = |value: f64| value.clamp(0.0, 1.0) as f32;
    let clay = ResolvedMaterial::default();

    let with_image = |keywords: &[&str]| definition.map(keywords).filter(|(_, image)| image.bytes().is_some());
    let color_map = with_image(&["map_kd"]);
    let opacity_map = with_image(&OPACITY_MAPS).map(opacity_map);
    // A texture replaces the colour: exporters leave any colour beside it, even black.
    let diffuse = color_map.map(|map| [gain(map); 3]).or(parsed.diffuse).unwrap_or([clay.base_color.x.into(); 3]);
    // Maya writes opacity as `Tf` alone. Other exporters write a `Tf` of 0 or 1 for opaque.
    let filter = parsed.unknown_param.get("Tf").and_then(|text| numbers(text).ok());
    let filter = filter.map(|channels| channels.iter().sum::<f64>() / 3.0).filter(|&mean| mean > 0.0);
    // Some exporters write `Tr 1` for opaque, and some `d 0` beside a map that replaces it.
    let opacity = (parsed.dissolve.or(other("Tr").map(|clear| if clear < 1.0 { 1.0 - clear } else { 1.0 })).or(filter))
        .filter(|&opacity| opacity > 0.0 || opacity_map.is_none())
        .unwrap_or(1.0);
    // Blender's mapping, since most MTL files come from it.
    let roughness = other("Pr").or(parsed.shininess.map(|exponent| 1.0 - (exponent / 1000.0).clamp(0.0, 1.0).sqrt()));
    let mut material = Material {
        base_color: [diffuse[0], diffuse[1], diffuse[2], opacity].map(unit).into(),
        metallic: unit(other("Pm").unwrap_or(0.0)),
        roughness: roughness.map_or(clay.roughness, unit),
        ..Material::named(name)
    };
    maps::set_color_map(&mut material, color_map.map(map).as_ref(), opacity_map.as_ref(), builder);
    if let Some(found) = definition.map(&NORMAL_MAPS).filter(|(_, image)| is_normal_map(image))
        && let Some(texture) = map(found).add_to(builder)
    {
        material.normal_map = Some(texture);
        material.normal_scale = option(found.0, "-bm").first().map_or(1.0, |&scale| scale as f32);
    }
    let emissive_map = with_image(&["map_ke"]);
    material.emissive_map = emissive_map.and_then(|found| map(found).add_to(builder));
    material.emissive = match emissive_map {
        Some(found) => Vec3::splat(unit(gain(found))),
        None => parsed.emissive.unwrap_or_default().map(unit).into(),
    };
    material
}

/// The MTL maps that a metallic-roughness material has no slot for.
pub(crate) fn maps_unknown_to_gltf(asset: &Asset) -> Vec<String> {
    let scene = asset.scene();
    let mut lost = IndexSet::new();
    for (original, material) in scene.materials.iter().zip(asset.resolved_materials()) {
        for statement in original.mtl.iter().flatten() {
            let Some(image) = statement.image.map(|image| &scene.images[image]) else { continue };
            let keyword = first_word(&statement.text).to_lowercase();
            let is_in_color_map = keyword == "map_kd" || OPACITY_MAPS.contains(&keyword.as_str());
            let is_kept = (is_in_color_map && material.base_color_map.is_some())
                || material.maps().any(|map| scene.images[map.sampled.image].name() == image.name());
            if image.bytes().is_some() && !is_kept {
                lost.insert(format!("{} \"{}\"", first_word(&statement.text), image.name()));
            }
        }
    }
    lost.into_iter().collect()
}
