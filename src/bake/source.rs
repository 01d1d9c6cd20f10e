//! A mesh that is ready to bake. Levels are measured against it as it was read, before any repair.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_asset::shipped_images::{ImageUse, image_uses};
use lodscope_asset::twins::twins;
use lodscope_asset::{Alpha, Asset, Counts, Lightmap, LocalPose, sampled_poses};
use lodscope_base::cancel::{Cancelled, Task, once, try_once};
use lodscope_base::error::{FileError, Invalid};
use lodscope_base::geometry::{Aabb, Bvh, Sphere};
use lodscope_formats::Import;
use lodscope_measure::raster::Silhouette;
use lodscope_measure::{
    Appearance, Likeness, Occluders, Occlusion, ReferenceImages, Renderable, UnseenUvSets, Visibility, appearance,
};
use lodscope_reduce::foliage::Structure;
use lodscope_reduce::health;
use lodscope_reduce::health::{HealthFinding, HealthKind};
use lodscope_reduce::rebake::{CloudSource, CloudSubject, OriginalMesh, RebakeError, Shape, ShapeKey, texture_px_for};
use lodscope_reduce::simplify::{Budget, Ladder, LadderSpan, Look, Quality, Simplifier, SimplifyOptions};
use lodscope_reduce::welded::WeldedMesh;

use super::cache::{LevelCache, SwitchKey};
use super::distance::{Distance, Pair, PosedSource};
use super::level::{Level, Measurements};
use super::plan::{Point, allowed_texture_bytes};
use super::posed_look::PosedLook;
use super::recent::Recent;
use super::rig::{Rig, RigBudget};
use super::settings::{BakeSettings, Cuts, ErrorMetric, Origin, SelectionSettings, Technique};
use super::shipping::Shipping;
use super::step::Step;

/// Several visibilities are cached, since each level that drops a part needs its own.
const VISIBILITIES_KEPT: usize = 8;
const SHAPES_KEPT: usize = 6;
/// Two ladders are cached: the chain's, and that of one level with its own settings.
const LADDERS_KEPT: usize = 2;
const CURVES_KEPT: usize = 32;
const SWITCHES_KEPT: usize = 32;
/// The most source triangles cached over all poses. Each takes about 130 bytes.
const MOST_POSED_TRIANGLES_KEPT: usize = 750_000;
/// To save time and memory, a rebake starts from a Preview reduction with this many triangles, if that at least halves
/// the source and the level has at most a sixth as many. Textures are still baked from the source itself. The second
/// figure is for proxies.
const ROUGHED_OUT_TRIANGLES: [usize; 2] = [36_000, 200_000];

/// A baked level has about two whole maps, of four bytes for each texel and a third more for their mipmaps.
const BYTES_PER_BAKED_TEXEL: f64 = 11.0;

/// Whether an asset has no material, so that its baked levels must be drawn [`MaterialSet::in_clay`] to match it.
pub fn is_clay(asset: &Asset) -> bool {
    asset.placed_primitives().all(|(_, primitive)| primitive.material().is_none())
}

/// A mesh, with all that can be worked out before any setting is known.
pub struct Source {
    pub import: Import,
    pub counts: Counts,
    /// The memory of the vertices and indices.
    pub bytes: usize,
    /// The GPU memory of the textures.
    pub texture_bytes: usize,
    /// The bounding sphere, which every level shares.
    pub bounds: Sphere,
    pub aabb: Aabb,
    pub findings: Vec<HealthFinding>,
    pub materials: Arc<MaterialSet>,
    /// The rest pose, ready to draw about the centre of `bounds`.
    pub draw_mesh: Arc<DrawMesh>,
    /// The BVH of the rest pose, in asset space.
    pub bvh: Bvh,
    pub rig: Rig,
    /// How long welding and checking took.
    pub(super) preparing: Duration,
    reference_images: ReferenceImages,
    posed_look: OnceLock<PosedLook>,
    structure: OnceLock<Structure>,
    lightmap: OnceLock<Option<Lightmap>>,
    clouds: Recent<ShapeKey, CloudSource>,
    visibilities: Recent<Occluders, Visibility>,
    /// The key's flag is true for a shape made from the whole source, and false for a pre-simplified one.
    shapes: Recent<(ShapeKey, bool), Shape>,
    original: OnceLock<OriginalMesh>,
    unseen_uv_sets: OnceLock<UnseenUvSets>,
    /// The poses to measure in: the animations at their extremes, bends of all joints, and each morph target.
    local_poses: Vec<LocalPose>,
    posed_sources: Vec<PosedSource>,
    silhouette: OnceLock<Silhouette>,
    /// None if there is no surface: only points and lines, or faces with no area.
    pub(super) simplifier: Option<Simplifier>,
    pub(super) cache: LevelCache,
    pub(super) shipping: Shipping,
    with_kept_coverage: OnceLock<Option<Box<Self>>>,
    /// Recorded descents, keyed by their options and their span.
    pub(super) ladders: Recent<(SimplifyOptions, LadderSpan), Ladder>,
    /// Planning curves and probes, keyed by the step and the quality that they were found with.
    pub(super) curves: Recent<(Step, Quality), Vec<Point>>,
    pub(super) switch_flips: Recent<SwitchKey, f64>,
}

impl Source {
    /// Fails if there is not enough memory for even the smallest bake.
    pub(crate) fn require_memory(import: &Import) -> Result<(), FileError> {
        import.require_memory(150, 220)
    }

    /// An import's bounding box and sphere, which are quick to find. Fails for a mesh that draws nothing.
    pub(crate) fn extent(import: &Import) -> Result<(Aabb, Sphere), FileError> {
        if import.asset.counts().draw_calls == 0 {
            return Err(FileError::new(&import.path, "it has no triangles, nor anything else to draw"));
        }
        let (aabb, mut bounds) = import.asset.bounds();
        // A lone point has no size, but must still be framed and selected.
        bounds.radius = if bounds.radius > 0.0 { bounds.radius } else { 1.0 };
        Ok((aabb, bounds))
    }

    pub fn new(import: Import) -> Result<Self, FileError> {
        Self::require_memory(&import)?;
        let started = Instant::now();
        let asset = &import.asset;
        let counts = import.asset.counts();
        let (aabb, bounds) = Self::extent(&import)?;

        let local_poses = sampled_poses(asset, bounds.radius);
        let prepare = || {
            let mut mesh = WeldedMesh::new(asset);
            let findings = health::check_and_repair(asset, import.repairs, &mut mesh);
            let has_surface = mesh.faces.iter().any(|face| mesh.triangle(face).area() > 0.0);
            (findings, has_surface.then(|| Simplifier::new(asset.clone(), mesh, [&local_poses[0], &local_poses[1]])))
        };
        let (bvh, (findings, simplifier)) = rayon::join(|| Bvh::new(asset.rest_surface()), prepare);
        let materials = Arc::new(MaterialSet::new(asset));
        let local_poses = local_poses.concat();
        let posed_sources = local_poses
            .iter()
            .take(MOST_POSED_TRIANGLES_KEPT / counts.triangles.max(1))
            .map(|_| PosedSource::default())
            .collect();
        let silhouette = OnceLock::new();
        let cache = LevelCache::new(counts.triangles);
        Ok(Self {
            bytes: asset.geometry_bytes(),
            texture_bytes: asset.texture_bytes(None),
            rig: Rig::new(asset),
            draw_mesh: Arc::new(DrawMesh::new(asset, asset.rest_pose(), bounds.center)),
            reference_images: ReferenceImages::default(),
            import,
            counts,
            bounds,
            aabb,
            findings,
            materials,
            bvh,
            visibilities: Recent::new(VISIBILITIES_KEPT),
            shapes: Recent::new(SHAPES_KEPT),
            clouds: Recent::new(1),
            ladders: Recent::new(LADDERS_KEPT),
            curves: Recent::new(CURVES_KEPT),
            switch_flips: Recent::new(SWITCHES_KEPT),
            structure: OnceLock::new(),
            lightmap: OnceLock::new(),
            posed_look: OnceLock::new(),
            original: OnceLock::new(),
            unseen_uv_sets: OnceLock::new(),
            local_poses,
            posed_sources,
            silhouette,
            simplifier,
            cache,
            shipping: Shipping::default(),
            with_kept_coverage: OnceLock::new(),
            preparing: started.elapsed(),
        })
    }

    /// The source that a build's levels are made from and measured against. Compressed cut-outs keep their coverage in
    /// every mipmap, so a compressed build needs a source that does too, and not one that thins or thickens with
    /// distance.
    pub(super) fn in_build(&self, is_compressed: bool) -> &Self {
        let make = || {
            image_uses(self.asset()).into_iter().find_map(ImageUse::compressed_cutoff)?;
            let materials = self.materials.keeping_coverage(self.asset()).into();
            Some(Box::new(Self { materials, ..Self::new(self.import.clone()).ok()? }))
        };
        is_compressed.then(|| once(&self.with_kept_coverage, make).as_deref()).flatten().unwrap_or(self)
    }

    /// The import's warnings, and one for each texture that does not decode.
    pub fn warnings(&self) -> Vec<String> {
        [&self.import.warnings[..], &self.materials.decode_all()].concat()
    }

    /// The materials of a level that was rebaked from this source.
    pub(super) fn baked_materials(&self, level: &Asset) -> MaterialSet {
        let materials = self.materials.shared_with(level);
        if is_clay(self.asset()) { materials.in_clay() } else { materials }
    }

    /// The node that draws a face of the rest surface.
    pub fn node_of_face(&self, face: u32) -> Option<usize> {
        let mut end = 0;
        let holder = self.asset().placed_primitives().find(|(_, primitive)| {
            end += primitive.faces().len() as u32;
            face < end
        });
        holder.map(|(placement, _)| placement.node)
    }

    pub fn is_tile(&self) -> bool {
        self.findings.iter().any(|finding| finding.kind == HealthKind::LooksLikeTile)
    }

    pub fn asset(&self) -> &Asset {
        &self.import.asset
    }

    /// None until a level has been measured.
    pub fn known_silhouette(&self) -> Option<Silhouette> {
        self.silhouette.get().copied()
    }

    pub fn silhouette(&self) -> Silhouette {
        *once(&self.silhouette, || Silhouette::new(&self.draw_mesh, &self.materials, self.bounds.radius))
    }

    pub fn visibility(&self, occluders: &Occluders, task: &Task) -> Result<Arc<Visibility>, Cancelled> {
        self.visibilities.get_or_make(occluders, || {
            let poses = self.local_poses.iter().map(|local_pose| local_pose.pose(self.asset(), self.asset()));
            Visibility::new(self.asset(), &self.bvh, poses, occluders, task)
        })
    }

    /// The shape to bake onto, for a level of about `triangles` triangles.
    pub(super) fn shape(&self, key: ShapeKey, triangles: usize, task: &Task) -> Result<Arc<Shape>, RebakeError> {
        let rough_triangles = ROUGHED_OUT_TRIANGLES[usize::from(key.grid.is_some())];
        let is_whole = self.counts.triangles <= 2 * rough_triangles || triangles > rough_triangles / 6;
        self.shapes.get_or_make(&(key.clone(), is_whole), || {
            let rough = |simplifier: &Simplifier| {
                let options = SimplifyOptions { nodes: key.nodes.clone(), ..BakeSettings::rigid_options(self.asset()) };
                let budget = Budget::by_count(rough_triangles);
                let look = Look { materials: &self.materials, visibility: None };
                simplifier.reduce(Quality::Preview, None, budget, &options, look, task).map(|reduction| reduction.asset)
            };
            let rough = self.simplifier.as_ref().filter(|_| !is_whole).map(rough).transpose()?;
            Ok(Shape::new(rough.as_ref().unwrap_or(self.asset()), &self.materials, self.bounds.radius, key.clone())?)
        })
    }

    pub(super) fn cloud(&self, key: &ShapeKey) -> Result<Arc<CloudSource>, Invalid> {
        let subject = if self.structure() == Structure::Foliage { CloudSubject::Plant } else { CloudSubject::Openwork };
        self.clouds
            .get_or_make(key, || CloudSource::new(self.asset(), &self.materials, self.bounds, key.clone(), subject))
    }

    pub fn has_leaf_cards(&self) -> bool {
        self.simplifier.as_ref().is_some_and(Simplifier::has_leaf_cards)
    }

    pub fn structure(&self) -> Structure {
        *once(&self.structure, || Structure::of(&self.draw_mesh, &self.materials, self.bounds.radius))
    }

    pub(super) fn lightmap(&self) -> Option<Lightmap> {
        *once(&self.lightmap, || Lightmap::of(self.asset()))
    }

    /// False if each node has its own lightmap, which a merged node could not read.
    pub(super) fn may_merge_nodes(&self) -> bool {
        self.lightmap().is_none_or(|lightmap| lightmap.is_shared)
    }

    /// Estimates the texture memory of a baked level for a size on screen. `set` is the texture width, if the settings
    /// fix it.
    pub(super) fn likely_texture_bytes(&self, set: Option<u32>, size_px: f64) -> usize {
        // A convex surface has four times the area of its mean silhouette.
        let width_px = set.map_or_else(|| texture_px_for(4.0 * self.silhouette().mean_area(), size_px), f64::from);
        (width_px * width_px * BYTES_PER_BAKED_TEXEL) as usize
    }

    /// The memory that the new textures of planned levels may take. A user who names a technique or a texture width has
    /// chosen to spend more.
    pub(super) fn allowed_texture_bytes(&self, settings: &BakeSettings) -> usize {
        let is_left_to_auto =
            settings.technique.is_none_or(|technique| technique == Technique::Auto) && settings.texture_px.is_none();
        if is_left_to_auto { allowed_texture_bytes(self.bytes + self.texture_bytes) } else { usize::MAX }
    }

    /// The error metric for an entry of `settings.levels`. `auto` judges a plant's planned levels by appearance, since
    /// a removed leaf adds its whole length to a distance.
    pub(super) fn metric(&self, settings: &BakeSettings, request: usize) -> ErrorMetric {
        let level = &settings.levels[request];
        let is_left_to_auto =
            level.is_planned() && level.error_metric.is_none() && settings.technique(request) == Technique::Auto;
        if is_left_to_auto && self.structure() == Structure::Foliage {
            ErrorMetric::Appearance
        } else {
            settings.metric(request)
        }
    }

    /// See [`Rig::cut`].
    pub(super) fn cut_rig(&self, budget: &RigBudget, settings: &BakeSettings, cuts: &mut Cuts) -> Result<(), Invalid> {
        self.rig.cut((self.asset(), &self.local_poses), budget, &settings.keep_bones, cuts)
    }

    /// The reverse of [`Self::triangles_for`].
    pub(super) fn error_for(&self, triangles: usize) -> f64 {
        let errors: Vec<_> = (0..160).map(|step| self.bounds.radius * 1e-5 * 1.07f64.powi(step)).collect();
        errors[errors.partition_point(|&error| self.triangles_for(error) > triangles).min(errors.len() - 1)]
    }

    pub(super) fn original(&self) -> &OriginalMesh {
        once(&self.original, || OriginalMesh::new(self.asset(), &self.bvh, &self.materials, self.bounds))
    }

    /// See [`Simplifier::triangles_for`].
    pub(super) fn triangles_for(&self, error: f64) -> usize {
        self.simplifier.as_ref().map_or(0, |simplifier| simplifier.triangles_for(error))
    }

    pub(super) fn has_poses(&self) -> bool {
        !self.local_poses.is_empty()
    }

    pub fn visibility_of(&self, level: &Level, task: &Task) -> Result<Visibility, Cancelled> {
        let poses = self.local_poses.iter().map(|local_pose| local_pose.pose(self.asset(), &level.asset));
        Visibility::new(&level.asset, &level.bvh(), poses, &self.occluders_of(level), task)
    }

    /// A level's occluders, numbered by its own nodes, which are matched to the source's by name.
    fn occluders_of(&self, level: &Level) -> Occluders {
        match level.reduction() {
            Some(_) => level.occluders.clone(),
            None => level.occluders.renumbered(&twins(&level.asset, self.asset())),
        }
    }

    fn distance(&self, level: &Level, task: &Task) -> Result<Distance, Cancelled> {
        let bvh = level.bvh();
        let visibility = self.visibility(&level.occluders, task)?;
        // If the source hides no face, a level hides next to none, and counting all its faces as visible is
        // conservative.
        let occluders = if visibility.is_all_seen() { Occluders::None } else { self.occluders_of(level) };
        let pair = Pair {
            assets: [self.asset(), &level.asset],
            bvhs: [&self.bvh, &bvh],
            source_visibility: &visibility,
            posed_sources: &self.posed_sources,
            level_occlusion: Occlusion::new(&level.asset, &bvh, &occluders),
        };
        pair.distance(&self.local_poses, task)
    }

    fn unseen_uv_sets(&self) -> &UnseenUvSets {
        once(&self.unseen_uv_sets, || UnseenUvSets::new(self.asset()))
    }

    fn posed_look(&self) -> &PosedLook {
        once(&self.posed_look, || PosedLook::new(self.asset(), &self.local_poses, self.bounds.radius))
    }

    /// Works out what measuring any level needs of the source. A descent leaves threads idle, so this runs beside it.
    pub(super) fn prepare_measuring(&self, task: &Task) -> Result<(), Cancelled> {
        self.bvh.neighbours();
        self.silhouette();
        self.structure();
        self.unseen_uv_sets();
        self.posed_look();
        self.reference_images.draw_ahead(self.renderable(), self.bounds.radius, task)
    }

    pub(super) fn measure(&self, level: &Level, task: &Task) -> Result<Measurements, Cancelled> {
        let measure = || {
            let look = || {
                // A large level keeps its draw mesh only while it is held, and both steps need it.
                let draw_mesh = level.draw_mesh(self.bounds.center);
                let image_error = self.image_error(level, task)?;
                Ok((image_error, self.coverage(&draw_mesh, &level.materials, image_error)))
            };
            let posed_look = || match level.origin().is_picture() {
                true => Ok(0.0),
                false => self.posed_look().error((self.asset(), &self.materials), level, task),
            };
            let (distance, (look, (posed_look, uv_slide))) = rayon::join(
                || self.distance(level, task),
                || rayon::join(look, || rayon::join(posed_look, || self.uv_slide(level))),
            );
            let (Distance { surface, visible, posed }, (image_error, (silhouette, coverage))) = (distance?, look?);
            // Add the error from motion to a rebaked level's appearance error, since that alone selects it and the
            // images show only a few poses.
            let from_motion = posed.filter(|_| level.is_rebaked()).map_or(0.0, |posed| posed - visible.upper);
            Ok(Measurements {
                surface_error: surface.upper,
                visible_error: visible.upper,
                worst_at: visible.worst_at,
                posed_error: posed,
                appearance_error: image_error.max(uv_slide).max(from_motion).max(posed_look?),
                coverage,
                overdraw: silhouette.overdraw(),
            })
        };
        try_once(&level.measured, measure).copied()
    }

    /// A level's silhouette and its share of the source's, in the middle of the sizes that the level is shown at.
    fn coverage(&self, draw_mesh: &DrawMesh, materials: &MaterialSet, image_error: f64) -> (Silhouette, f64) {
        let radius = self.bounds.radius;
        let size_px = SelectionSettings::size_at_error(image_error, radius) / 2f64.sqrt();
        let mut whole_px = self.silhouette().covered_px;
        if self.asset().resolved_materials().iter().any(|material| matches!(material.alpha, Alpha::Mask { .. })) {
            whole_px = Silhouette::covered_px_at_size(&self.draw_mesh, &self.materials, radius, size_px);
        }
        let silhouette = Silhouette::at_size(draw_mesh, materials, radius, size_px);
        (silhouette, silhouette.covered_px as f64 / whole_px.max(1) as f64)
    }

    /// The error that a level is selected by, given the settings' metric `wanted`.
    pub(super) fn selection_error(&self, level: &Level, wanted: ErrorMetric, task: &Task) -> Result<f64, Cancelled> {
        // Skip the distances, which cost more than images: they count for a baked level only if it has poses.
        if level.is_rebaked() && !self.has_poses() {
            return Ok(self.image_error(level, task)?.max(self.uv_slide(level)));
        }
        Ok(self.measure(level, task)?.error(level.metric(wanted)))
    }

    /// The part of a level's appearance error that comes from UV sets which no rendered image shows.
    pub(super) fn uv_slide(&self, level: &Level) -> f64 {
        let sets = match level.origin() {
            Origin::Reduced => 0..=u32::MAX,
            Origin::Palette => 1..=u32::MAX,
            Origin::Rebaked if let Some(lightmap) = self.lightmap() => 1..=lightmap.last_set,
            // Any other level has a UV layout of its own.
            _ => return 0.0,
        };
        self.unseen_uv_sets().slide(&level.asset, sets)
    }

    /// The part of a level's appearance error that comes from comparing rendered images.
    pub(super) fn image_error(&self, level: &Level, task: &Task) -> Result<f64, Cancelled> {
        let measure = || {
            let plain = level.made.has_new_occlusion.then(|| level.materials.without_occlusion());
            let materials = plain.as_ref().unwrap_or(&level.materials);
            let subject = Renderable { draw_mesh: &level.draw_mesh(self.bounds.center), materials };
            self.appearance(subject, level.likeness(|| self.structure() == Structure::Foliage), task)
        };
        Ok(try_once(&level.appearance, measure)?.error)
    }

    pub fn renderable(&self) -> Renderable<'_> {
        Renderable { draw_mesh: &self.draw_mesh, materials: &self.materials }
    }

    /// Compares the source's look with that of any mesh that is drawn about the centre of the source's bounds.
    pub fn appearance(&self, level: Renderable, likeness: Likeness, task: &Task) -> Result<Appearance, Cancelled> {
        appearance(&[self.renderable()], &self.reference_images, &[level], self.bounds.radius, likeness, task)
    }
}
