//! Animation clips: keys, and the properties that they drive.

use std::sync::Arc;

use super::{Array, ObjectKind, Passthrough};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Animation {
    pub name: Option<String>,
    pub channels: Vec<Channel>,
    pub passthrough: Passthrough,
}

impl Animation {
    /// The channels that move geometry, each as its node, its property and its keys.
    pub fn motions(&self) -> impl Iterator<Item = (usize, Property, &Keys)> {
        self.channels.iter().filter_map(|channel| {
            let (node, property) = channel.target.motion()?;
            Some((node, property, &*channel.keys))
        })
    }

    /// The time of the last key among the channels that move geometry.
    pub fn duration_s(&self) -> f32 {
        self.motions().filter_map(|(_, _, keys)| keys.times_s.last().copied()).fold(0.0, f32::max)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Channel {
    pub target: ChannelTarget,
    /// Several channels may share one set of keys.
    pub keys: Arc<Keys>,
    pub passthrough: Passthrough,
    pub target_passthrough: Passthrough,
}

impl Channel {
    pub fn new(target: ChannelTarget, keys: Keys) -> Self {
        Self {
            target,
            keys: keys.into(),
            passthrough: Passthrough::default(),
            target_passthrough: Passthrough::default(),
        }
    }

    /// Linear keys for one property of a node. `values` has a row for each time.
    pub fn linear(node: usize, property: Property, times_s: Vec<f32>, values: Array) -> Self {
        let keys = Keys {
            times_s,
            values,
            element_width: property.element_width(),
            interpolation: Interpolation::Linear,
            passthrough: Passthrough::default(),
        };
        Self::new(ChannelTarget::Node { node, property }, keys)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum ChannelTarget {
    Node {
        node: usize,
        property: Property,
    },
    /// Any property, by a JSON pointer. `path` starts at `object`, or with none at the document, and has no leading
    /// `/`.
    Pointer {
        object: Option<(ObjectKind, usize)>,
        path: String,
    },
    /// A target that an unknown extension defines.
    Unknown {
        node: Option<usize>,
        path: String,
    },
}

impl ChannelTarget {
    /// The node and the property, if the target moves geometry.
    pub fn motion(&self) -> Option<(usize, Property)> {
        match self {
            Self::Node { node, property } => Some((*node, *property)),
            Self::Pointer { object: Some((ObjectKind::Node, node)), path } => Some((*node, Property::from_name(path)?)),
            _ => None,
        }
    }

    /// The node whose morph weights this target drives. A pointer may drive a single weight.
    pub(crate) fn morphed_node(&self) -> Option<usize> {
        match self {
            Self::Node { node, property: Property::MorphWeights } => Some(*node),
            Self::Pointer { object: Some((ObjectKind::Node, node)), path } if path.starts_with("weights") => {
                Some(*node)
            }
            _ => None,
        }
    }

    /// The node, if the target is any property of one.
    pub(crate) fn node(&self) -> Option<usize> {
        match self {
            Self::Node { node, .. } | Self::Pointer { object: Some((ObjectKind::Node, node)), .. } => Some(*node),
            Self::Unknown { node, .. } => *node,
            Self::Pointer { .. } => None,
        }
    }

    /// Retargets to the same property of another node. Does nothing if the target is not a node's property.
    pub(crate) fn set_node(&mut self, new: usize) {
        if let Self::Node { node, .. }
        | Self::Pointer { object: Some((ObjectKind::Node, node)), .. }
        | Self::Unknown { node: Some(node), .. } = self
        {
            *node = new;
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Property {
    Translation,
    Rotation,
    Scale,
    MorphWeights,
}

impl Property {
    /// The property's name in a JSON pointer.
    pub fn name(self) -> &'static str {
        match self {
            Self::Translation => "translation",
            Self::Rotation => "rotation",
            Self::Scale => "scale",
            Self::MorphWeights => "weights",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Translation, Self::Rotation, Self::Scale, Self::MorphWeights]
            .into_iter()
            .find(|property| property.name() == name)
    }

    /// See [`Keys::element_width`].
    pub fn element_width(self) -> usize {
        match self {
            Self::Translation | Self::Scale => 3,
            Self::Rotation => 4,
            Self::MorphWeights => 1,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Keys {
    pub times_s: Vec<f32>,
    /// One row for each key.
    pub values: Array,
    /// The width of one element. A row is one such vector, or a list of them: morph weights are a list of scalars.
    pub element_width: usize,
    pub interpolation: Interpolation,
    pub passthrough: Passthrough,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Interpolation {
    Step,
    Linear,
    /// Hermite tangents, per second, in the shape of the values.
    CubicSpline {
        in_tangents: Array,
        out_tangents: Array,
    },
}

impl Keys {
    /// The keys on either side of a time, and the blend factor from the first to the second.
    pub(crate) fn around(&self, time_s: f32) -> (usize, usize, f64) {
        let next = self.times_s.partition_point(|&key| key <= time_s);
        let from = next.saturating_sub(1);
        let to = next.min(self.times_s.len() - 1);
        let span = self.times_s[to] - self.times_s[from];
        let holds = matches!(self.interpolation, Interpolation::Step) || span <= 0.0;
        (from, to, if holds { 0.0 } else { ((time_s - self.times_s[from]) / span).into() })
    }

    /// The interpolated row at a time. None unless the keys are a cubic spline.
    pub(crate) fn on_spline(&self, time_s: f32) -> Option<Vec<f32>> {
        let Interpolation::CubicSpline { in_tangents, out_tangents } = &self.interpolation else { return None };
        let (from, to, t) = self.around(time_s);
        let span_s = f64::from(self.times_s[to]) - f64::from(self.times_s[from]);
        let blend = t * t * (3.0 - 2.0 * t);
        let hermite_terms = [
            (self.values.row(from), 1.0 - blend),
            (out_tangents.row(from), span_s * t * (1.0 - t) * (1.0 - t)),
            (self.values.row(to), blend),
            (in_tangents.row(to), span_s * t * t * (t - 1.0)),
        ];
        let value = |column: usize| {
            let sum: f64 = hermite_terms.iter().map(|(row, weight)| f64::from(row[column]) * weight).sum();
            // Finite keys and tangents can still overflow together.
            (sum as f32).clamp(f32::MIN, f32::MAX)
        };
        Some((0..self.values.width).map(value).collect())
    }
}
