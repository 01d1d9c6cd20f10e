//! The debug field: a grid of instances that each remember their level, as objects in a game do.

use std::f64::consts::TAU;

use glam::{DQuat, DVec3};
use lodscope_base::random::random;
use lodscope_measure::select::Selector;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct FieldInstance {
    /// The centre of the bounding sphere.
    pub center: DVec3,
    pub rotation: DQuat,
    /// None until the first selection.
    pub level: Option<usize>,
    pub is_culled: bool,
}

#[derive(Debug, Clone)]
pub struct Field {
    instances: Vec<FieldInstance>,
    spacing: f64,
}

impl Field {
    /// A square that lies ahead of the origin, along -Z.
    pub fn new(count: usize, spacing: f64) -> Self {
        let side = Self::side(count);
        let instance = |index: usize| FieldInstance {
            center: DVec3::new((index % side) as f64 - (side / 2) as f64, 0.0, -((index / side) as f64)) * spacing,
            rotation: DQuat::from_rotation_y(random(index as u64) * TAU),
            level: None,
            is_culled: false,
        };
        Self { instances: (0..count).map(instance).collect(), spacing }
    }

    fn side(count: usize) -> usize {
        (count as f64).sqrt().ceil() as usize
    }

    /// The spacing at which a field reaches well past the last switch, so that every level shows.
    pub fn fitting_spacing(count: usize, selector: &Selector) -> f64 {
        let last_switch =
            selector.cull().or(selector.switches().last().copied()).map_or(0.0, |switch| switch.coarsen_distance);
        (1.6 * last_switch / Self::side(count) as f64).max(2.2 * selector.radius())
    }

    pub fn instances(&self) -> &[FieldInstance] {
        &self.instances
    }

    pub fn spacing(&self) -> f64 {
        self.spacing
    }

    pub fn depth(&self) -> f64 {
        Self::side(self.instances.len()) as f64 * self.spacing
    }

    /// One frame of selection. Returns how many instances switched.
    pub fn select(&mut self, selector: &Selector, eye: DVec3) -> usize {
        let mut switched = 0;
        for instance in &mut self.instances {
            let level = selector.level(instance.center.distance(eye), DVec3::ONE, instance.level);
            instance.is_culled = selector.is_culled(instance.center.distance(eye), DVec3::ONE, instance.is_culled);
            switched += usize::from(instance.level.replace(level).is_some_and(|previous| previous != level));
        }
        switched
    }
}
