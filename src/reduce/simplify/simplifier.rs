//! Runs one reduction, at either quality.

use std::sync::{Arc, Mutex, PoisonError};

use glam::DVec3;
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_asset::{Asset, LocalPose};
use lodscope_base::cancel::{Cancelled, Task, once};
use lodscope_base::geometry::Sphere;
use lodscope_measure::Visibility;
use lodscope_measure::raster::Silhouette;

use super::budget::{Budget, LadderSpan};
use super::constraint::{VertexConstraint, likeliest_stop_reason};
use super::crown::Crown;
use super::crown_shares::CrownShares;
use super::descent::Recorder;
use super::options::{Quality, SimplifyOptions, StopReason};
use super::prepared::PreparedMesh;
use super::preview::{ErrorEstimates, IndexedLod};
use super::projection::Projection;
use super::request::ReduceRequest;
use super::rung::{Ladder, Rung, State};
use super::samples::Samples;
use super::simplified_mesh::SimplifiedMesh;
use super::tighten::tighten;
use super::{constraint, descent, exposure, preview, rebuild, separate, solve};
use crate::welded::WeldedMesh;

/// Preview fits the attributes of a level only where that does not hold up a slider.
const MOST_FACES_FITTED_IN_PREVIEW: usize = 30_000;
const MOST_FACES_SAMPLED_IN_PREVIEW: usize = 200_000;

/// A level's geometry, and the rung that the next level of the same quality can continue from.
pub struct Reduction {
    pub asset: Asset,
    pub held_by: Option<StopReason>,
    /// The vertices that `held_by` holds, in asset space.
    pub held_at: Vec<DVec3>,
    /// At Final quality, the cost of the costliest step, in the source's units.
    pub tolerance: Option<f64>,
    /// Where the reduction ended. None if the rung has been dropped.
    pub rung: Option<Rung>,
}

/// What the source looks like.
#[derive(Clone, Copy)]
pub struct Look<'a> {
    pub materials: &'a MaterialSet,
    /// Computed with the options' occluders. Only Final quality needs it.
    pub visibility: Option<&'a Visibility>,
}

pub struct Simplifier {
    prepared: PreparedMesh,
    costs: ErrorEstimates,
    /// The latest samples for Final quality, with their options. The levels of a chain share them.
    samples: Mutex<Option<(SimplifyOptions, Arc<Samples>)>>,
    /// The samples for Preview quality, which do not depend on the options.
    even_samples: std::sync::OnceLock<Samples>,
    crown: std::sync::OnceLock<Crown>,
}

impl Simplifier {
    /// `mesh` is the source's welded mesh, repaired. `local_poses` are its animation poses, then its morph targets.
    pub fn new(source: Asset, mesh: WeldedMesh, local_poses: [&[LocalPose]; 2]) -> Self {
        Self {
            prepared: PreparedMesh::new(source, mesh, local_poses),
            costs: ErrorEstimates::default(),
            samples: Mutex::default(),
            even_samples: Default::default(),
            crown: Default::default(),
        }
    }

    /// Adapts the simplifier to levels that get their look baked on, and are selected by look alone. No leaf card is
    /// enlarged, since it would have nothing to be baked from.
    pub(crate) fn for_baking(mut self) -> Self {
        self.prepared.cards = Default::default();
        self.prepared.is_for_baking = true;
        self
    }

    /// A quick guess at the triangles that a level needs to stay within an error, from the bare shape.
    pub fn triangles_for(&self, error: f64) -> usize {
        let prepared = &self.prepared;
        let faces = self.costs.faces_within(prepared, (error / prepared.mesh.size) as f32);
        (faces as f64 * prepared.source.counts().triangles as f64 / prepared.wedge_mesh.faces.len() as f64) as usize
    }

    /// Reduces the source, or continues `from` a rung of the same quality with compatible options.
    pub fn reduce(
        &self,
        quality: Quality,
        from: Option<Rung>,
        budget: Budget,
        options: &SimplifyOptions,
        look: Look,
        task: &Task,
    ) -> Result<Reduction, Cancelled> {
        let prepared = &self.prepared;
        let wedge_mesh = &prepared.wedge_mesh;
        // meshopt cannot be told to leave a card two faces, so Preview locks whole cards.
        let cards_stay_whole = quality == Quality::Preview;
        let floor = options.min_triangles.max(1);
        let wanted = budget.triangles.max(floor);
        // Final measures its errors as it goes, and needs no lower bound.
        let least_error = if quality == Quality::Preview { prepared.edge_length(wanted) / 8.0 } else { 0.0 };
        let constraints = constraint::constraints(prepared, options, cards_stay_whole, least_error);
        let crown = self.crown(look);
        let request = ReduceRequest {
            budget: Budget {
                triangles: wanted,
                tolerance: budget.tolerance / prepared.mesh.size,
                most_distance: budget.most_distance / prepared.mesh.size,
            },
            floor,
            options,
            constraints: &constraints,
            is_dropped: &self.dropped_parts(options),
            costs: &self.costs,
        };
        let shares = self.crown_shares(quality, &request, look);
        let request = shares.map_or(request, |shares| shares.request_before_thinning(request));
        let from = from.map(|from| from.state);
        let (state, mut mesh, held_by) = match quality {
            Quality::Preview => self.preview(from, &request, task)?,
            Quality::Final => self.descend(from, &request, look, task)?,
        };
        if let Some((crown, shares)) = crown.zip(shares) {
            let Sphere { center, radius } = prepared.source.bounds().1;
            let coverage = |crown: &SimplifiedMesh| {
                let crown = rebuild::rebuild(prepared, crown);
                let draw_mesh = DrawMesh::new(&crown, crown.rest_pose(), center);
                Silhouette::covered_px_at_size(&draw_mesh, look.materials, radius, f64::INFINITY) as f64
            };
            let whole = self.whole(&request).reduced(wedge_mesh);
            mesh = prepared.cards.thin(
                wedge_mesh,
                [&whole, &mesh],
                (shares.after_thinning(wanted, mesh.drawn(wedge_mesh)).max(floor + 1), &crown.cards),
                |component| request.excludes(component),
                options.grow_leaves.then_some(coverage),
            );
        }
        let is_thinned = shares.is_some_and(|shares| shares.surplus(wanted) > 0);
        let held_by = match mesh.drawn(wedge_mesh) {
            drawn if drawn <= budget.triangles => None,
            drawn if budget.tolerance.is_finite() && drawn > floor + 2 => held_by,
            drawn if budget.triangles <= floor + 2 && (held_by.is_none() || drawn <= floor + 2) => {
                Some(StopReason::TriangleFloor)
            }
            _ => held_by.or(Some(if is_thinned { StopReason::LeafCards } else { StopReason::Topology })),
        };
        let held_at = held_by
            .map(|stop_reason| constraint::held_points(prepared, &constraints, &mesh, stop_reason))
            .unwrap_or_default();
        let tolerance = match &state {
            State::Preview(_) => None,
            State::Final(mesh) => Some(f64::from(mesh.tolerance()) * prepared.mesh.size),
        };
        let rung = Rung { triangles: mesh.drawn(wedge_mesh), tolerance: tolerance.unwrap_or_default(), state };
        Ok(Reduction { asset: rebuild::rebuild(prepared, &mesh), held_by, held_at, tolerance, rung: Some(rung) })
    }

    fn crown(&self, look: Look) -> Option<&Crown> {
        self.has_leaf_cards().then(|| once(&self.crown, || Crown::new(&self.prepared, look.materials)))
    }

    /// None unless there are leaf cards.
    fn crown_shares(&self, quality: Quality, request: &ReduceRequest, look: Look) -> Option<CrownShares> {
        let picture_share_of_others = self.crown(look)?.share_of_others;
        let samples = (quality == Quality::Final).then(|| self.samples(request, look));
        Some(CrownShares::new(&self.prepared, request, samples.as_deref(), picture_share_of_others))
    }

    /// The rung that Final starts from for each of `counts`, from one descent. No rung depends on the other counts.
    pub fn starts(
        &self,
        counts: &[usize],
        options: &SimplifyOptions,
        look: Look,
        task: &Task,
    ) -> Result<Vec<Rung>, Cancelled> {
        let constraints = constraint::constraints(&self.prepared, options, false, 0.0);
        let is_dropped = self.dropped_parts(options);
        let request = self.request_for_floor(options, &constraints, &is_dropped);
        let shares = self.crown_shares(Quality::Final, &request, look);
        let start = |&count: &usize| {
            let wanted = count.max(request.floor);
            descent::first_fit_triangles(&self.prepared, shares.map_or(wanted, |shares| shares.before_thinning(wanted)))
        };
        let counts = Vec::from_iter(counts.iter().map(start));
        let request = shares.map_or(request, |shares| shares.request_before_thinning(request));
        let rungs = self.record(Recorder::at_counts(counts.clone()), &request, look, task)?.rungs;
        let rung = |count| rungs.iter().rfind(|rung| rung.triangles >= count).unwrap_or(&rungs[0]).clone();
        Ok(counts.into_iter().map(rung).collect())
    }

    /// Records a ladder, for a source with no leaf cards.
    pub fn ladder(
        &self,
        span: LadderSpan,
        options: &SimplifyOptions,
        look: Look,
        task: &Task,
    ) -> Result<Ladder, Cancelled> {
        let PreparedMesh { source, mesh, .. } = &self.prepared;
        let constraints = constraint::constraints(&self.prepared, options, false, 0.0);
        let recorder = Recorder::ladder(source.counts().triangles, span, mesh.size);
        self.record(recorder, &self.request_for_floor(options, &constraints, &self.dropped_parts(options)), look, task)
    }

    /// The request for a descent that goes as far as it may.
    fn request_for_floor<'a>(
        &'a self,
        options: &'a SimplifyOptions,
        constraints: &'a [VertexConstraint],
        is_dropped: &'a [bool],
    ) -> ReduceRequest<'a> {
        let floor = options.min_triangles.max(1);
        ReduceRequest { budget: Budget::by_count(floor), floor, options, constraints, is_dropped, costs: &self.costs }
    }

    fn record(
        &self,
        mut recorder: Recorder,
        request: &ReduceRequest,
        look: Look,
        task: &Task,
    ) -> Result<Ladder, Cancelled> {
        let samples = self.samples(request, look);
        descent::record(&self.prepared, &samples, request, &mut recorder, task)?;
        let rung = |(triangles, mesh): (usize, descent::EditMesh)| Rung {
            triangles,
            tolerance: f64::from(mesh.tolerance()) * self.prepared.mesh.size,
            state: State::Final(mesh.into()),
        };
        Ok(Ladder { rungs: recorder.copies.into_iter().map(rung).collect(), options: request.options.clone(), samples })
    }

    /// A quick sketch of a level under a feature angle and a seam penalty that `ladder` was not recorded with. Only the
    /// last collapses are made again, from a rung above, so [`Ladder::can_steer_to`] must hold.
    pub fn steered(
        &self,
        ladder: &Ladder,
        triangles: usize,
        options: &SimplifyOptions,
        task: &Task,
    ) -> Result<Reduction, Cancelled> {
        let prepared = &self.prepared;
        let rungs = ladder.steers_to(triangles).expect("the caller has checked");
        let request = ReduceRequest {
            budget: Budget::by_count(triangles),
            floor: options.min_triangles.max(1),
            options,
            constraints: &constraint::constraints(prepared, options, false, 0.0),
            is_dropped: &[],
            costs: &self.costs,
        };
        let mesh = descent::steer(prepared, (&ladder.samples, &ladder.options), rungs, &request, task)?;
        let asset = rebuild::rebuild(prepared, &mesh.simplified());
        Ok(Reduction { asset, held_by: None, held_at: Vec::new(), tolerance: None, rung: None })
    }

    /// The geometry of a ladder's rung as it is, with nothing fitted. None for a Preview rung.
    pub fn unfinished(&self, rung: &Rung) -> Option<Reduction> {
        let State::Final(mesh) = &rung.state else { return None };
        let asset = rebuild::rebuild(&self.prepared, &mesh.simplified());
        Some(Reduction { asset, held_by: None, held_at: Vec::new(), tolerance: Some(rung.tolerance), rung: None })
    }

    fn samples(&self, &ReduceRequest { options, constraints, .. }: &ReduceRequest, look: Look) -> Arc<Samples> {
        let latest = || self.samples.lock().unwrap_or_else(PoisonError::into_inner);
        // Free any samples for other options first, to save memory.
        latest().take_if(|known| known.0 != *options);
        let known = latest().as_ref().filter(|known| known.0 == *options).map(|known| known.1.clone());
        known.unwrap_or_else(|| {
            let exposures = exposure::exposures(&self.prepared, look.visibility, &options.movable);
            let samples = Arc::new(Samples::new(&self.prepared, look.materials, options, constraints, exposures));
            *latest() = Some((options.clone(), samples.clone()));
            samples
        })
    }

    /// Whether a level can only be made by thinning its leaf cards, which goes by count.
    pub fn has_leaf_cards(&self) -> bool {
        !self.prepared.cards.is_empty()
    }

    /// For each part, whether every node that draws it is dropped. If that would drop all parts, none is marked, and
    /// the later cut reports the error.
    fn dropped_parts(&self, options: &SimplifyOptions) -> Vec<bool> {
        let PreparedMesh { source, mesh, .. } = &self.prepared;
        let mut is_drawn = vec![false; source.meshes().len()];
        for placement in source.placements() {
            is_drawn[placement.mesh] |= !options.node(placement.node).is_dropped;
        }
        let has_any = mesh.faces.iter().any(|face| is_drawn[mesh.parts[face.part as usize].placement.mesh]);
        mesh.parts.iter().map(|part| has_any && !is_drawn[part.placement.mesh]).collect()
    }

    fn whole(&self, request: &ReduceRequest) -> IndexedLod {
        let mut whole = IndexedLod::whole(&self.prepared.wedge_mesh);
        whole.faces.retain(|&face| !request.is_dropped[self.prepared.wedge_mesh.part_of(face)]);
        whole
    }

    fn as_in_source(&self, faces: impl Iterator<Item = u32> + Clone) -> SimplifiedMesh {
        let PreparedMesh { mesh, wedge_mesh, shading, .. } = &self.prepared;
        let wedges = faces.clone().map(|face| wedge_mesh.faces[face as usize]);
        let normals = faces.map(|face| shading.normals_of(mesh, face)).collect();
        let position_id_of = |wedge: u32| wedge_mesh.wedges[wedge as usize].position_id;
        SimplifiedMesh { normals, ..SimplifiedMesh::of_wedges(wedge_mesh, wedges, position_id_of) }
    }

    fn preview(
        &self,
        from: Option<State>,
        request: &ReduceRequest,
        task: &Task,
    ) -> Result<(State, SimplifiedMesh, Option<StopReason>), Cancelled> {
        let prepared @ PreparedMesh { wedge_mesh, shading, .. } = &self.prepared;
        let (lod, held_by) = match from {
            Some(State::Preview(start)) => preview::reduce(prepared, &start, request, task)?,
            _ => preview::reduce(prepared, &self.whole(request), request, task)?,
        };
        let mut mesh = lod.reduced(wedge_mesh);
        mesh.normals = shading.read_normals(&prepared.mesh, wedge_mesh, &mesh);
        if !prepared.is_bare()
            && (1..=MOST_FACES_FITTED_IN_PREVIEW).contains(&mesh.faces.len())
            && wedge_mesh.faces.len() <= MOST_FACES_SAMPLED_IN_PREVIEW
        {
            let samples = once(&self.even_samples, || Samples::even(prepared));
            let projection = Projection::new(prepared, &mesh, prepared.edge_length(mesh.faces.len()) / 2.0);
            solve::fit(prepared, samples, &projection, &mut mesh);
        }
        Ok((State::Preview(lod.into()), mesh, held_by))
    }

    fn descend(
        &self,
        from: Option<State>,
        request: &ReduceRequest,
        look: Look,
        task: &Task,
    ) -> Result<(State, SimplifiedMesh, Option<StopReason>), Cancelled> {
        let prepared = &self.prepared;
        let constraints = request.constraints;
        let samples = self.samples(request, look);
        task.check()?;
        let start = if let Some(State::Final(mesh)) = from { Some(Arc::unwrap_or_clone(mesh)) } else { None };
        let (state, is_reached) = descent::descend(prepared, &samples, start, request, task)?;
        task.check()?;
        let mut mesh = state.simplified();
        let projection = (!prepared.is_bare() && !mesh.faces.is_empty())
            .then(|| Projection::new(prepared, &mesh, 2.0 * state.tolerance()));
        if let Some(projection) = &projection {
            separate::separate(prepared, &samples, projection, constraints, state.tolerance(), &mut mesh);
        }
        let most_distance = request.budget.most_distance as f32;
        if most_distance.is_finite() {
            tighten(
                prepared,
                (&samples.exposures, constraints),
                (most_distance, &state.probed_distances(&mesh)),
                &mut mesh,
                task,
            )?;
        }
        if let Some(projection) = &projection {
            task.check()?;
            solve::fit(prepared, &samples, projection, &mut mesh);
        }
        task.check()?;
        mesh.append(self.as_in_source(request.whole_cards(&prepared.wedge_mesh, &samples)));
        // Cards that can still be thinned hold nothing, but those that must stay can take the whole count.
        let homes = mesh.points.iter().map(|point| point.home);
        let homes = homes.filter(|&home| constraints[home as usize].lock != Some(StopReason::LeafCards));
        let is_held = !is_reached || request.budget.triangles == 0;
        let held_by = is_held.then(|| likeliest_stop_reason(&prepared.wedge_mesh, constraints, homes));
        Ok((State::Final(state.into()), mesh, held_by))
    }
}
