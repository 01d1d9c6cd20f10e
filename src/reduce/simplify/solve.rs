//! Fits a level's normals, UVs and colours to the source by least squares.
//!
//! A value that is read off the source at a vertex smears the detail at that one point over every face round it. The
//! fitted value is the one that makes those faces most like the surface that they stand for.

use foldhash::HashMap;
use glam::{Mat3, Vec3, Vec4};
use lodscope_asset::Semantic;
use lodscope_base::geometry::closest_weights;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::PreparedMesh;
use super::projection::{Projection, thin_out};
use super::samples::{Sample, Samples};
use super::shading::ALIKE;
use super::simplified_mesh::SimplifiedMesh;

const SWEEPS: usize = 10;
/// The most samples per face, on average. A corner then has about seventy to be fitted to.
const MOST_SAMPLES_PER_FACE: usize = 12;
/// The pull towards a corner's old value, relative to the pull of its samples. It steadies corners that have few.
const DAMPING: f32 = 0.01;
/// A face lies on one plane of the source if this share of its samples do.
const FLAT_SHARE: f32 = 0.8;
/// The cosine of 8°. The two sides of a hard edge share one normal if they end up closer than that.
const SOFT: f32 = 0.99;

/// A normal is too oblique for a face if its cosine with the geometric normal is under this.
const ACROSS: f32 = 0.35;

/// A sample that stands for an area, and where it lies on its face of the level.
#[derive(Clone, Copy)]
struct Placed<'a> {
    sample: &'a Sample,
    weights: Vec3,
}

pub(super) fn fit(prepared: &PreparedMesh, samples: &Samples, projection: &Projection, mesh: &mut SimplifiedMesh) {
    let mut fitted = Vec::from_iter(samples.list.iter().filter(|sample| sample.area > 0.0));
    thin_out(&mut fitted, MOST_SAMPLES_PER_FACE * mesh.faces.len());
    let owners = projection.faces_beneath(&fitted);
    let mut placed = vec![Vec::new(); mesh.faces.len()];
    for (sample, owner) in fitted.into_iter().zip(owners) {
        if let Some(owner) = owner {
            placed[owner as usize].push(Placed { sample, weights: Vec3::ZERO });
        }
    }
    placed.par_iter_mut().zip(&mesh.faces).for_each(|(placed, face)| {
        let positions = face.map(|corner| mesh.point(corner).position);
        for hit in placed {
            hit.weights = closest_weights(positions, hit.sample.position);
        }
    });
    let semantics = [Semantic::Uv(0), Semantic::Uv(1), Semantic::Color(0)];
    let (normals, offsets) = rayon::join(
        || normals(prepared, mesh, &placed),
        || {
            semantics
                .into_par_iter()
                .filter_map(|semantic| Some((semantic.clone(), offsets(prepared, mesh, &placed, &semantic)?)))
                .collect()
        },
    );
    mesh.normals = normals;
    mesh.offsets = offsets;
}

/// One face's share of the normal equations.
struct FaceTerms {
    unknowns: [u32; 3],
    gram: Mat3,
    residuals: [Vec4; 3],
}

impl FaceTerms {
    /// Each sample is its barycentric weights, its weight, and its residual against the face's current values.
    fn new(unknowns: [u32; 3], samples: impl Iterator<Item = (Vec3, f32, Vec4)>) -> Self {
        let mut terms = Self { unknowns, gram: Mat3::ZERO, residuals: [Vec4::ZERO; 3] };
        for (weights, weight, residual) in samples {
            let scaled = weights * weight;
            terms.gram += Mat3::from_cols(scaled * weights.x, scaled * weights.y, scaled * weights.z);
            for (sum, share) in terms.residuals.iter_mut().zip(scaled.to_array()) {
                *sum += residual * share;
            }
        }
        terms
    }
}

/// The change of each unknown that leaves the least squared residual, by damped Jacobi sweeps.
fn least_squares(faces: &[FaceTerms], is_fixed: &[bool]) -> Vec<Vec4> {
    // Row sums bound the matrix, so a step by their reciprocal never overshoots. Their mean scales the damping.
    let mut row_sums = vec![0f32; is_fixed.len()];
    for face in faces {
        for (&unknown, sum) in face.unknowns.iter().zip((face.gram * Vec3::ONE).to_array()) {
            row_sums[unknown as usize] += sum;
        }
    }
    let mut changes = vec![Vec4::ZERO; is_fixed.len()];
    let mut pulls = changes.clone();
    for _ in 0..SWEEPS {
        pulls.fill(Vec4::ZERO);
        for face in faces {
            let [a, b, c] = face.unknowns.map(|unknown| changes[unknown as usize]);
            for corner in 0..3 {
                let row = face.gram.col(corner);
                pulls[face.unknowns[corner] as usize] += face.residuals[corner] - a * row.x - b * row.y - c * row.z;
            }
        }
        for (unknown, change) in changes.iter_mut().enumerate().filter(|(unknown, _)| !is_fixed[*unknown]) {
            *change += (pulls[unknown] / row_sums[unknown].max(1e-30) - *change * DAMPING) * 1.5;
        }
    }
    changes
}

/// The one normal that a face is to have, if the source is flat or faceted beneath it.
fn flat_normal(
    prepared: &PreparedMesh,
    geometric: Vec3,
    beneath: [u32; 3],
    placed: &[Placed],
    now: [Vec3; 3],
) -> Option<Vec3> {
    let shading = &prepared.shading;
    let area = |is_counted: &dyn Fn(&Sample) -> bool| {
        placed.iter().map(|hit| hit.sample).filter(|sample| is_counted(sample)).map(|sample| sample.area).sum::<f32>()
    };
    let total = area(&|_| true);
    if total == 0.0 {
        let was_flat = (now[0] == now[1] && now[1] == now[2]) || beneath.iter().all(|&face| shading.is_facet(face));
        let is_flat = was_flat && now[0] != Vec3::ZERO && geometric != Vec3::ZERO;
        return is_flat.then(|| if now[0].dot(geometric) > ALIKE { now[0] } else { geometric });
    }
    // Boyer and Moore's vote finds the normal that most of the area has, if there is one.
    let mut plane = Vec3::ZERO;
    let mut lead = 0.0;
    for Placed { sample, .. } in placed.iter().filter(|hit| shading.is_flat(hit.sample.source_face)) {
        lead += if sample.normal.abs_diff_eq(plane, 1e-3) { sample.area } else { -sample.area };
        if lead < 0.0 {
            plane = shading.normals_of(&prepared.mesh, sample.source_face)[0];
            lead = -lead;
        }
    }
    let is_on_plane =
        area(&|sample| sample.normal.abs_diff_eq(plane, 1e-3)) >= FLAT_SHARE * total && plane != Vec3::ZERO;
    if area(&|sample| shading.is_facet(sample.source_face)) < 0.5 * total {
        return is_on_plane.then_some(plane);
    }
    // A wall keeps its normal when it absorbs a step. One facet among many on a curve is not a wall.
    let is_wall = is_on_plane && placed.iter().any(|hit| hit.sample.normal.dot(plane) < 0.9);
    Some(if is_wall || plane.dot(geometric) > ALIKE { plane } else { geometric }).filter(|&normal| normal != Vec3::ZERO)
}

fn normals(prepared: &PreparedMesh, mesh: &SimplifiedMesh, placed: &[Vec<Placed>]) -> Vec<[Vec3; 3]> {
    let flat_normal = |((&face, placed), &now): ((&[u32; 3], &Vec<Placed>), &[Vec3; 3])| {
        let beneath = face.map(|corner| mesh.corners[corner as usize].source_point.face);
        flat_normal(prepared, mesh.triangle(face).normal().as_vec3(), beneath, placed, now)
    };
    let flats: Vec<_> = mesh.faces.par_iter().zip(placed).zip(&mesh.normals).map(flat_normal).collect();

    // Corners that share a point and a normal are one unknown. A flat face fixes its unknowns, so flat faces go first.
    let mut values = Vec::<Vec3>::new();
    let mut is_fixed = Vec::<bool>::new();
    let mut at_point = vec![SmallVec::<[(Vec3, u32); 2]>::new(); mesh.points.len()];
    let mut unknowns = vec![[0; 3]; flats.len()];
    for wants_flat in [true, false] {
        for (face, flat) in flats.iter().enumerate().filter(|(_, flat)| flat.is_some() == wants_flat) {
            for corner in 0..3 {
                let mut now = mesh.normals[face][corner];
                let known = &mut at_point[mesh.corners[mesh.faces[face][corner] as usize].point as usize];
                // A corner beyond a bevel must not be held to the other wall's normal.
                let held = known.iter().take(32).find(|entry| entry.0.dot(now) > ALIKE && is_fixed[entry.1 as usize]);
                if let Some(&(_, unknown)) = held.filter(|_| flat.is_none()) {
                    let geometric = mesh.triangle(mesh.faces[face]).normal().as_vec3();
                    if geometric != Vec3::ZERO && geometric.dot(values[unknown as usize]).abs() < ACROSS {
                        now = geometric;
                    }
                }
                let is_same = |&&(was, unknown): &&(Vec3, u32)| {
                    was.dot(now) > ALIKE && flat.is_none_or(|flat| flat == values[unknown as usize])
                };
                unknowns[face][corner] =
                    known.iter().take(32).find(is_same).map(|entry| entry.1).unwrap_or_else(|| {
                        known.push((now, values.len() as u32));
                        values.push(flat.unwrap_or(now));
                        is_fixed.push(wants_flat || now == Vec3::ZERO);
                        values.len() as u32 - 1
                    });
            }
        }
    }
    // A shader normalises the interpolated normal, so the fit is not quite linear, and is run twice.
    for round in 0..2 {
        let terms = |(&unknowns, placed): (&[u32; 3], &Vec<Placed>)| {
            let corners = Mat3::from_cols_array_2d(&unknowns.map(|unknown| values[unknown as usize].to_array()));
            let residual = |&Placed { sample, weights }: &Placed| {
                let missed = sample.normal - (corners * weights).normalize_or_zero();
                // Down-weight outliers, which are samples of another surface altogether.
                let weight = sample.area / (1.0 + missed.length_squared() * 2.0);
                (weights, weight, missed.extend(0.0))
            };
            FaceTerms::new(unknowns, placed.iter().filter(|hit| hit.sample.normal != Vec3::ZERO).map(residual))
        };
        let terms: Vec<_> = unknowns.par_iter().zip(placed).map(terms).collect();
        for (value, change) in values.iter_mut().zip(least_squares(&terms, &is_fixed)) {
            if change.length_squared() > 1e-8 {
                *value = (*value + change.truncate()).normalize_or(*value);
            }
        }
        if round == 0 {
            join_soft_edges(&at_point, &values, &is_fixed, &mut unknowns);
        }
    }
    unknowns.iter().map(|face| face.map(|unknown| values[unknown as usize])).collect()
}

/// Merges normals at a point that ended up nearly equal, since every split normal costs a vertex.
fn join_soft_edges(
    at_point: &[SmallVec<[(Vec3, u32); 2]>],
    values: &[Vec3],
    is_fixed: &[bool],
    unknowns: &mut [[u32; 3]],
) {
    let mut joined: Vec<_> = (0..values.len() as u32).collect();
    for known in at_point {
        for (index, &(_, unknown)) in known.iter().enumerate().filter(|(_, known)| !is_fixed[known.1 as usize]) {
            let mut earlier = known[..index].iter().take(32).map(|other| joined[other.1 as usize]);
            joined[unknown as usize] =
                earlier.find(|&other| values[other as usize].dot(values[unknown as usize]) > SOFT).unwrap_or(unknown);
        }
    }
    for unknown in unknowns.as_flattened_mut() {
        *unknown = joined[*unknown as usize];
    }
}

/// For each corner, what to add to the value at its source point. None if no part has the stream.
fn offsets(
    prepared: &PreparedMesh,
    mesh: &SimplifiedMesh,
    placed: &[Vec<Placed>],
    semantic: &Semantic,
) -> Option<Vec<Vec4>> {
    let PreparedMesh { source, mesh: welded, wedge_mesh, .. } = prepared;
    let streams: Vec<_> = welded.parts.iter().map(|part| part.primitive_of(source).stream(semantic)).collect();
    streams.iter().flatten().next()?;
    let value = |face: u32, weights: Vec3| {
        let face = &welded.faces[face as usize];
        let Some(array) = streams[face.part as usize] else { return Vec4::ZERO };
        let [a, b, c] = face.vertices.map(|vertex| {
            let row = array.row((vertex - welded.parts[face.part as usize].first_vertex) as usize);
            Vec4::from_array(std::array::from_fn(|axis| row.get(axis).copied().unwrap_or(0.0)))
        });
        a + (b - a) * weights.y + (c - a) * weights.z
    };
    let now: Vec<_> =
        mesh.corners.iter().map(|corner| value(corner.source_point.face, corner.source_point.weights)).collect();
    let terms = |(&face, placed): (&[u32; 3], &Vec<Placed>)| {
        let chart = prepared.charts().of_face[mesh.corners[face[0] as usize].source_point.face as usize];
        let [a, b, c] = face.map(|corner| now[corner as usize]);
        let mut range = [a.min(b).min(c), a.max(b).max(c)];
        let residual = |&Placed { sample, weights }: &Placed| {
            let beneath = wedge_mesh.triangle(wedge_mesh.faces[sample.source_face as usize]);
            let wanted = value(sample.source_face, beneath.closest_weights(sample.position.as_dvec3()).as_vec3());
            range = [range[0].min(wanted), range[1].max(wanted)];
            (weights, sample.area, wanted - (a + (b - a) * weights.y + (c - a) * weights.z))
        };
        (FaceTerms::new(face, placed.iter().filter(|hit| hit.sample.chart == chart).map(residual)), range)
    };
    let (terms, ranges): (Vec<_>, Vec<_>) = mesh.faces.par_iter().zip(placed).map(terms).unzip();
    // UVs on a chart's border stay fixed, or they could reach into the next chart.
    let is_fixed = if matches!(semantic, Semantic::Uv(_)) { on_chart_border(mesh) } else { vec![false; now.len()] };
    let mut limits: Vec<_> = now.iter().map(|&value| [value; 2]).collect();
    for (face, range) in mesh.faces.iter().zip(ranges) {
        for &corner in face {
            let [low, high] = limits[corner as usize];
            limits[corner as usize] = [low.min(range[0]), high.max(range[1])];
        }
    }
    let within = |((change, now), [low, high]): ((Vec4, Vec4), [Vec4; 2])| {
        if change.abs().max_element() < 1e-6 { Vec4::ZERO } else { change.clamp(low - now, high - now) }
    };
    Some(least_squares(&terms, &is_fixed).into_iter().zip(now).zip(limits).map(within).collect())
}

/// For each corner, whether its faces do not go all the way round it.
fn on_chart_border(mesh: &SimplifiedMesh) -> Vec<bool> {
    let mut balances = HashMap::<[u32; 2], i32>::default();
    for &[a, b, c] in &mesh.faces {
        for (from, to) in [(a, b), (b, c), (c, a)] {
            *balances.entry([from.min(to), from.max(to)]).or_default() += if from < to { 1 } else { -1 };
        }
    }
    let mut is_on_border = vec![false; mesh.corners.len()];
    for corner in balances.into_iter().filter(|edge| edge.1 != 0).flat_map(|edge| edge.0) {
        is_on_border[corner as usize] = true;
    }
    is_on_border
}
