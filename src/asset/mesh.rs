//! The primitives that one node draws.

use super::{Passthrough, Primitive};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Mesh {
    pub name: Option<String>,
    /// A level keeps a primitive that has lost all its triangles, so that indices into this list never shift.
    pub primitives: Vec<Primitive>,
    /// The weights at rest, for nodes that have none of their own.
    pub morph_weights: Vec<f32>,
    pub morph_target_names: Vec<String>,
    pub passthrough: Passthrough,
}

impl Mesh {
    pub fn new(name: &str, primitives: Vec<Primitive>) -> Self {
        Self { name: Some(name.to_owned()), primitives, ..Self::default() }
    }

    /// The same mesh with other geometry.
    pub fn with_primitives(&self, primitives: Vec<Primitive>) -> Self {
        Self {
            name: self.name.clone(),
            primitives,
            morph_weights: self.morph_weights.clone(),
            morph_target_names: self.morph_target_names.clone(),
            passthrough: self.passthrough.clone(),
        }
    }

    /// Empties every primitive, and keeps its slot.
    pub fn clear_geometry(&mut self) {
        for primitive in &mut self.primitives {
            *primitive = primitive.gather(&[], Vec::new());
        }
    }

    pub fn morph_target_count(&self) -> usize {
        self.primitives.iter().map(Primitive::morph_target_count).max().unwrap_or(0)
    }
}
