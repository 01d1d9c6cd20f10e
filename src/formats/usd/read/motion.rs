//! A prim's transform, and keys for whatever changes with time.

use glam::{DAffine3, DQuat, DVec3};
use lodscope_asset::{Array, Channel, Property, Transform};
use lodscope_base::error::{Invalid, invalid};
use openusd::usd::{Attribute, Prim};

use super::values::{Numbers, malformed, numbers_of, words};

/// A longer motion is sampled more coarsely than once a frame.
const MAX_KEYS: usize = 4000;

pub(super) struct TransformOps {
    /// Each op's attribute, its kind, and whether it is inverted.
    ops: Vec<(Attribute, String, bool)>,
    pub ignores_parent: bool,
}

impl TransformOps {
    pub(super) fn of(prim: &Prim) -> Result<Self, Invalid> {
        let order = words(prim, "xformOpOrder")?;
        let reset = order.iter().rposition(|op| op == "!resetXformStack!");
        let op = |op: &String| {
            let name = op.trim_start_matches("!invert!");
            (prim.attribute(name), name.split(':').nth(1).unwrap_or_default().to_owned(), name != op)
        };
        let ops = order[reset.map_or(0, |place| place + 1)..].iter().map(op).collect();
        Ok(Self { ops, ignores_parent: reset.is_some() })
    }

    pub(super) fn at(&self, time: Option<f64>) -> Result<DAffine3, Invalid> {
        let mut whole = DAffine3::IDENTITY;
        for (attribute, kind, is_inverted) in &self.ops {
            let Some(numbers) = numbers_of(attribute, time)? else { continue };
            let matrix =
                op_matrix(kind, &numbers).ok_or_else(|| invalid!("{} is not a transform", attribute.path()))?;
            whole *= if *is_inverted { matrix.inverse() } else { matrix };
        }
        Ok(whole)
    }

    pub(super) fn attributes(&self) -> Vec<Attribute> {
        self.ops.iter().map(|(attribute, ..)| attribute.clone()).collect()
    }
}

fn op_matrix(kind: &str, numbers: &Numbers) -> Option<DAffine3> {
    let axes = kind.trim_start_matches(|letter: char| letter.is_lowercase());
    let axis = |letter: char| "XYZ".find(letter);
    let vector = |rest: f64| match axes.chars().next().filter(|_| axes.len() == 1) {
        None => numbers.vector(0),
        Some(letter) => {
            let mut vector = DVec3::splat(rest);
            vector[axis(letter)?] = numbers.row::<1>(0)?[0];
            Some(vector)
        }
    };
    match &kind[..kind.len() - axes.len()] {
        "translate" => vector(0.0).map(DAffine3::from_translation),
        "scale" => vector(1.0).map(DAffine3::from_scale),
        "orient" => Some(DAffine3::from_quat(numbers.rotation(0).unwrap_or(DQuat::IDENTITY))),
        "transform" => numbers.matrix(0),
        // The axis that is named first turns first.
        "rotate" => axes.chars().try_fold(DAffine3::IDENTITY, |turned, letter| {
            let axis = axis(letter)?;
            Some(DAffine3::from_axis_angle(DVec3::AXES[axis], vector(0.0)?[axis].to_radians()) * turned)
        }),
        _ => None,
    }
}

pub(super) fn as_parts(matrix: DAffine3) -> Transform {
    let (scale, rotation, translation) = matrix.to_scale_rotation_translation();
    Transform::from_parts(translation, rotation, scale)
}

/// A transform as translation, rotation and scale, or as a matrix if it shears.
pub(super) fn as_transform(matrix: DAffine3) -> Transform {
    let parts = as_parts(matrix);
    let size = matrix.matrix3.to_cols_array().into_iter().map(f64::abs).fold(0.0, f64::max);
    if parts.affine().matrix3.abs_diff_eq(matrix.matrix3, 1e-5 * size) { parts } else { Transform::Matrix(matrix) }
}

/// The time codes to sample some attributes at. Every frame is taken, since a 360° turn may have only two authored
/// keys.
pub(super) struct Timeline {
    pub codes: Vec<f64>,
    times_s: Vec<f32>,
}

impl Timeline {
    /// None if the attributes do not change.
    pub(super) fn of(attributes: &[Attribute]) -> Result<Option<Self>, Invalid> {
        let mut authored = Vec::new();
        for attribute in attributes {
            authored.extend(attribute.time_sample_times().map_err(malformed)?);
        }
        let [first, last] = [f64::min, f64::max].map(|pick| authored.iter().copied().reduce(pick).unwrap_or(0.0));
        if first == last || !(last - first).is_finite() {
            return Ok(None);
        }
        let stage = attributes[0].stage();
        let codes_per_s = Some(stage.time_codes_per_second()).filter(|rate| *rate > 0.0).unwrap_or(24.0);
        let start =
            if stage.has_authored_time_code_range() { stage.start_time_code().min(first) } else { first.min(0.0) };
        let steps = ((last - first).ceil() as usize).clamp(1, MAX_KEYS);
        let mut codes = Vec::from_iter((0..=steps).map(|step| first + (last - first) * step as f64 / steps as f64));
        let time_s = |code: f64| ((code - start) / codes_per_s) as f32;
        codes.dedup_by_key(|code| time_s(*code));
        Ok(Some(Self { times_s: codes.iter().map(|&code| time_s(code)).collect(), codes }))
    }

    /// `values` has a row for each time code.
    pub(super) fn channel(&self, node: usize, property: Property, values: Array) -> Channel {
        Channel::linear(node, property, self.times_s.clone(), values)
    }

    /// A node's scale, rotation and translation channels. `poses` has those three for each time code.
    pub(super) fn channels(&self, node: usize, poses: &[(DVec3, DQuat, DVec3)]) -> [Channel; 3] {
        let vectors = |part: fn(&(DVec3, DQuat, DVec3)) -> DVec3| {
            Array::from_rows(poses.iter().map(|pose| part(pose).as_vec3().into()))
        };
        let rotation =
            |pose: &(DVec3, DQuat, DVec3)| if pose.1.is_finite() { pose.1.normalize() } else { DQuat::IDENTITY };
        [
            self.channel(node, Property::Scale, vectors(|pose| pose.0)),
            self.channel(
                node,
                Property::Rotation,
                Array::from_rows(poses.iter().map(|pose| rotation(pose).as_quat().into())),
            ),
            self.channel(node, Property::Translation, vectors(|pose| pose.2)),
        ]
    }
}
