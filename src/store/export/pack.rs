//! Turns a chain's levels into the files and the record of one engine.

use std::collections::BTreeSet;

use glam::{DAffine3, DVec3};
use lodscope_asset::shipped_images::as_uastc_or_png;
use lodscope_asset::{Asset, Image, Node, Transform, cuts, glossiness, images, merge, plain, shader_data, transforms};
use lodscope_bake::settings::{Origin, SelectionSettings, Units};
use lodscope_bake::shadow::shadow_mesh;
use lodscope_base::cancel::Task;
use lodscope_base::error::{Invalid, ensure, invalid};
use lodscope_base::palette;
use lodscope_formats::{Grouping, LevelFormat, Links, UsdChain, write_usd};
use lodscope_measure::select::{Limits, Selector};
use lodscope_reduce::occluder::{self, Occluder};
use serde_json::{Value, json};

use super::bundle::ExportFiles;
use super::options::Options;
use super::rule::{Engine, EngineRule, Extent, RuleInputs};
use super::table::{Row, Table};
use super::{fbx, godot, impostor};
use crate::manifest::Manifest;

/// The pixel error allowed to shadow meshes, unless a scene sets another.
pub const SHADOW_PIXEL_ERROR: f64 = 8.0;

/// Scales an asset to metres and turns it Y up.
pub fn in_metres(asset: Asset, units: &Units) -> Result<Asset, Invalid> {
    if units.world_from_asset() == DAffine3::IDENTITY {
        return Ok(asset);
    }
    let rest = Transform::from_parts(DVec3::ZERO, units.upright(), DVec3::splat(units.metres_per_unit));
    transforms::under_root(&asset, Node { rest, ..Node::named("Units") })
}

/// Encodes an asset that has no levels as one GLB for an engine. `is_compressed` says that its platform compresses it.
pub fn as_model(asset: &Asset, engine: Engine, is_compressed: bool) -> Result<Vec<u8>, Invalid> {
    let asset = glossiness::without(asset.clone())?;
    let asset = match engine {
        Engine::Godot => {
            plain::with_godot_helpers(&plain::core_only(&plain::with_normals(&asset)?, images::as_png_or_jpeg)?)?
        }
        Engine::Bevy => plain::without_pointers(&with_bevys_images(&asset, is_compressed)?)?,
        Engine::Unity | Engine::Unreal if is_compressed => plain::core_only(&asset, images::as_png_or_jpeg)?,
        _ => asset,
    };
    LevelFormat::Glb
        .write(&asset, &Links { is_compressed: is_compressed && engine.reads_meshopt(), ..Links::of_export() })
}

/// Converts images to formats that Bevy reads. Its default features lack JPEG, and one unreadable image fails the file.
fn with_bevys_images(asset: &Asset, is_compressed: bool) -> Result<Asset, Invalid> {
    plain::core_only(asset, if is_compressed { as_uastc_or_png } else { images::as_png })
}

pub(super) struct Packer<'a> {
    pub bundle: &'a mut ExportFiles,
    pub manifest: &'a Manifest,
    pub selection: &'a SelectionSettings,
    pub options: Options,
    pub warnings: &'a mut Vec<String>,
    pub task: &'a Task,
}

impl Packer<'_> {
    /// Adds the engine's files to the bundle, and returns the export's record. `all` has the source and every level.
    pub(super) fn pack(mut self, all: &[Asset]) -> Result<Value, Invalid> {
        let (engine, units) = (self.options.engine, &self.manifest.units);
        let (tuned, extent) = self.tuned(&all[0])?;
        let triangles = all.iter().map(|level| level.counts().triangles).collect();
        let inputs = RuleInputs { extent, triangles, can_move: all[0].can_move(), lod_bias: self.options.lod_bias };
        let rule = EngineRule::new(engine, &tuned, inputs);
        ensure!(!rule.levels.is_empty(), "it is culled at every distance");
        self.warnings.extend(rule.departures.iter().cloned());
        let can_hide = matches!(engine, Engine::Gltf | Engine::Godot | Engine::Usd);
        if !can_hide && !all[0].hidden_placements().is_empty() {
            self.warnings.push("Its hidden meshes are left out, since this engine might draw them.".to_owned());
        }

        let mut record = rule.overall();
        let platform = self.manifest.platform();
        let is_compressed = platform.is_some_and(|platform| platform.compress);
        platform.into_iter().for_each(|platform| record["platform"] = platform.name.clone().into());
        self.bundle.is_compressed = is_compressed && engine.reads_meshopt();
        if is_compressed && !engine.reads_meshopt() && engine != Engine::Bevy {
            self.warnings.push(format!(
                "{} does not read this compression, so it gets these levels unpacked, and they lose twice. Give it a platform without \"compress\".",
                engine.name()
            ));
        }
        record["fade_s"] = self.selection.fade_s.into();
        if engine == Engine::Gltf && self.selection.fade_s > 0.0 {
            self.warnings.push("glTF has no cross-fade.".to_owned());
        }
        record["levels"] = (0..rule.levels.len()).map(|lod| rule.numbers(lod)).collect();
        let (mut levels, mut casters) = (Vec::new(), Vec::new());
        for (lod, &level) in rule.levels.iter().enumerate() {
            let mut asset = glossiness::without(in_metres(all[level].clone(), units)?)?;
            if !can_hide && !asset.hidden_placements().is_empty() {
                asset = cuts::drop_hidden(&asset)?;
            }
            let entry = &mut record["levels"][lod];
            entry["triangles"] = asset.counts().triangles.into();
            let uniforms = self.impostor(&asset);
            let is_impostor = uniforms.is_some();
            uniforms.into_iter().for_each(|uniforms| entry["impostor"] = uniforms);
            if self.options.shadow_meshes {
                // An impostor's shader casts its shadow.
                let caster = (!is_impostor).then(|| self.caster(&asset, level, &tuned)).transpose()?;
                if let Some(caster) = &caster {
                    entry["shadow_triangles"] = caster.counts().triangles.into();
                    if engine != Engine::Godot {
                        entry["shadow_file"] = self.bundle.add_glb(&format!("_LOD{lod}_shadow.glb"), caster)?.into();
                    }
                }
                casters.push(caster);
            }
            if self.options.level_colors {
                asset = transforms::colored(&asset, palette::level(level))?;
            }
            if engine == Engine::Table {
                entry["file"] = self.bundle.add_glb(&format!("_LOD{lod}.glb"), &asset)?.into();
            }
            levels.push(asset);
        }
        let occluder = if self.options.occluder { self.occluder(&all[0], &mut record)? } else { None };

        let stem = self.bundle.stem.clone();
        let lods = 0..levels.len();
        match engine {
            Engine::Gltf => {
                let coverages = Vec::from_iter(lods.map(|lod| rule.last_coverage(lod, tuned.radius())));
                let movable = self.manifest.bake.movable(&all[0]);
                let groups: BTreeSet<_> =
                    all[0].placements().iter().map(|placement| movable.group_of(placement.node)).collect();
                let whole = merge::merge_levels(&stem, &levels, &coverages, groups.len() > 1)?;
                record["file"] = self.add_whole(&whole)?.into();
            }
            Engine::Unity => self.add_fbx(&mut record, levels, Grouping::Names)?,
            Engine::Unreal => {
                let distances: Vec<_> = lods.skip(1).map(|lod| rule.span(lod).0[0]).collect();
                self.add_fbx(&mut record, levels, Grouping::Group(&distances))?;
            }
            Engine::Godot => {
                let levels = levels.iter().map(plain::with_normals).collect::<Result<Vec<_>, _>>()?;
                let whole = plain::core_only(&merge::side_by_side(&stem, &levels, &casters)?, images::as_png_or_jpeg)?;
                let model = self.add_whole(&plain::with_godot_helpers(&whole)?)?;
                godot::set_import_settings(self.bundle, &whole);
                let scene =
                    godot::scene(&stem, &model, &record, occluder.as_ref().map(|occluder| &occluder.triangles[..]));
                (record["model"], record["file"]) = (model.into(), self.bundle.add(".tscn", scene.into()).into());
            }
            Engine::Three | Engine::Babylon => {
                record["file"] = self.add_whole(&merge::side_by_side(&stem, &levels, &[])?)?.into();
            }
            Engine::Bevy => {
                let whole = with_bevys_images(&merge::side_by_side(&stem, &levels, &[])?, is_compressed)?;
                let mut channels = whole.scene().animations.iter().flat_map(|animation| &animation.channels);
                if channels.any(|channel| channel.target.motion().is_none()) {
                    self.warnings
                        .push("Bevy cannot animate materials, lights or visibility, so that is left out.".to_owned());
                }
                record["file"] = self.add_whole(&plain::without_pointers(&whole)?)?.into();
            }
            Engine::Usd => self.add_usd(&mut record, &levels)?,
            Engine::Table => {
                record["file"] = self
                    .bundle
                    .add(".lodt", table_of(&rule, &tuned, extent, &levels, self.selection.fade_s).to_bytes())
                    .into()
            }
        }
        Ok(record)
    }

    /// The chain's selector and extent, in metres. Leaves out an impostor that the engine cannot draw.
    fn tuned(&mut self, finest: &Asset) -> Result<(Selector, Extent), Invalid> {
        let Manifest { bounds, levels, units, .. } = self.manifest;
        let bounds = bounds.as_ref().ok_or_else(|| invalid!("it has no bounds"))?;
        let mut errors = self.manifest.level_errors();
        let ends_in_impostor = levels.last().is_some_and(|last| last.origin == Some(Origin::Impostor));
        if ends_in_impostor && !impostor::is_drawn_by(self.options.engine) {
            errors.pop();
            let name = self.options.engine.name();
            self.warnings.push(format!(
                "The impostor is left out, since lodscope has no shader for {name}. Cards and billboards need none."
            ));
        }
        let tuned = self.selection.selector_on(None, &errors, bounds.radius).scaled(units.metres_per_unit);
        Ok((tuned, Extent::of(&finest.rest_surface().points, bounds.center.into(), units)))
    }

    /// If the level is an impostor, adds its shader to the bundle and returns its uniforms.
    fn impostor(&mut self, level: &Asset) -> Option<Value> {
        let engine = self.options.engine;
        // Only these engines need the maps as files. The others find them in the GLB.
        let has_files = matches!(engine, Engine::Unity | Engine::Table);
        let file = |image: &Image| has_files.then(|| self.bundle.add_texture(image, images::as_png_or_jpeg))?;
        let uniforms = impostor::uniforms(level, file)?;
        self.bundle.add_scripts(impostor::separate_shader(engine));
        Some(uniforms)
    }

    fn caster(&self, asset: &Asset, level: usize, tuned: &Selector) -> Result<Asset, Invalid> {
        // The finest level has no error of its own, so its shadow mesh may have that of the next level.
        let first = self.manifest.first_shipped();
        let error = tuned.errors().get(level.max(first + 1)).copied().unwrap_or(0.0);
        let share = if level == first { 1.0 } else { SHADOW_PIXEL_ERROR / tuned.tolerance().error_px - 1.0 };
        let locks_border = self.manifest.bake.lock_border == Some(true) || lodscope_reduce::health::is_tile(asset);
        shadow_mesh(asset, error * share.max(0.0), locks_border, self.task).map_err(|cause| invalid!("{cause}"))
    }

    fn occluder(&mut self, finest: &Asset, record: &mut Value) -> Result<Option<Occluder>, Invalid> {
        let placed = in_metres(finest.clone(), &self.manifest.units)?;
        let found = Occluder::new(&placed, &self.manifest.bake.movable(&placed), DVec3::Y, self.task)
            .map_err(|cause| invalid!("{cause}"))?;
        match &found {
            Ok(Occluder { triangles, coverage }) => {
                let file = self.bundle.add_glb("_occluder.glb", &occluder::as_asset(triangles)?)?;
                record["occluder"] = json!({ "file": file, "triangles": triangles.len(), "coverage": coverage });
            }
            Err(reason) => self.warnings.push(format!("It has no occluder: {reason}.")),
        }
        Ok(found.ok())
    }

    /// Adds the GLB that holds every level. Its textures are embedded, unless the export has a pool.
    fn add_whole(&mut self, asset: &Asset) -> Result<String, Invalid> {
        if self.bundle.is_pooled() {
            return self.bundle.add_glb(".glb", asset);
        }
        Ok(self.bundle.add(".glb", LevelFormat::Glb.write(asset, &self.bundle.links())?))
    }

    fn add_usd(&mut self, record: &mut Value, levels: &[Asset]) -> Result<(), Invalid> {
        let plain = |level| plain::core_only(level, images::as_png_or_jpeg);
        let levels = levels.iter().map(plain).collect::<Result<Vec<_>, _>>()?;
        let mut switches = record.clone();
        let by_variant = record["levels"].as_array().into_iter().flatten().enumerate();
        switches["levels"] = by_variant.map(|(lod, numbers)| (format!("LOD{lod}"), numbers.clone())).collect();
        let stem = self.bundle.stem.clone();
        let UsdChain { bytes, lost } =
            write_usd(&stem, &levels, &switches, &mut |image| self.bundle.add_texture(image, images::as_png_or_jpeg))?;
        self.warnings.extend(
            (!lost.is_empty()).then(|| format!("The USD leaves out its {}.", lodscope_base::human::listed(&lost))),
        );
        record["file"] = self.bundle.add(".usda", bytes).into();
        Ok(())
    }

    fn add_fbx(&mut self, record: &mut Value, mut levels: Vec<Asset>, grouping: Grouping) -> Result<(), Invalid> {
        if lodscope_base::files::extension(self.manifest.source.as_ref()) == "fbx" {
            levels = levels.iter().map(shader_data::with_colors_encoded).collect::<Result<_, _>>()?;
        }
        self.warnings.extend(fbx::pack(self.bundle, record, &levels, grouping)?);
        Ok(())
    }
}

fn table_of(rule: &EngineRule, tuned: &Selector, extent: Extent, levels: &[Asset], fade_s: f64) -> Table {
    let row = |(lod, asset): (usize, &Asset)| {
        let [refine_distance, coarsen_distance] = rule.span(lod).0.map(|distance| distance as f32);
        Row {
            refine_distance,
            coarsen_distance,
            error: tuned.errors()[rule.levels[lod]] as f32,
            triangles: asset.counts().triangles as u32,
        }
    };
    let cull = rule.span(levels.len() - 1).1.map_or([f32::INFINITY; 2], |cull| cull.map(|distance| distance as f32));
    let limits = rule.levels.iter().map(|&level| tuned.switches()[level].limits);
    Table {
        center: extent.center.as_vec3().into(),
        radius: tuned.radius() as f32,
        cull,
        levels: levels.iter().enumerate().map(row).collect(),
        limits: limits.chain([tuned.cull().map_or(Limits::NEVER, |cull| cull.limits)]).collect(),
        fade_s: fade_s as f32,
    }
}
