//! The pine's L-system. Each year the leader adds a length of trunk and a whorl of branches, and every shoot adds a
//! length with a pair of side shoots.
//!
//! After Prusinkiewicz and Lindenmayer, "The Algorithmic Beauty of Plants" (1990).

use std::f64::consts::TAU;

use glam::DQuat;

use crate::samples::random;

const WHORLS: u32 = 21;
const TRUNK_STEP_M: f64 = 0.46;
const LONGEST_BRANCH_M: f64 = 3.1;
const SHOOT_STEP_M: f64 = 0.27;

#[derive(Clone, Copy)]
pub(crate) enum Symbol {
    /// The growing tip, with the number of whorls that it has made.
    Leader(u32),
    /// A growing branch (order 1) or twig (order 2), with how much further it is to grow.
    Shoot {
        order: u8,
        left_m: f64,
    },
    /// A length of wood, which ends at this radius. The turtle goes along its own Y.
    Wood {
        order: u8,
        length_m: f64,
        radius_m: f64,
    },
    /// Needles along the last length of wood.
    Needles,
    Turn(DQuat),
    Push,
    Pop,
}

fn trunk(length_m: f64, radius_m: f64) -> Symbol {
    Symbol::Wood { order: 0, length_m, radius_m }
}

/// Rewrites the seed until nothing grows any more.
pub(crate) fn grown(rng: &mut Rng) -> Vec<Symbol> {
    let mut word = vec![trunk(0.25, 0.21), trunk(0.85, 0.19), trunk(0.85, 0.18), Symbol::Leader(0)];
    while word.iter().any(|symbol| matches!(symbol, Symbol::Leader(_) | Symbol::Shoot { .. })) {
        word = word.into_iter().flat_map(|symbol| rewritten(symbol, rng)).collect();
    }
    word
}

fn rewritten(symbol: Symbol, rng: &mut Rng) -> Vec<Symbol> {
    let aside =
        |turn: DQuat, order, left_m| [Symbol::Push, Symbol::Turn(turn), Symbol::Shoot { order, left_m }, Symbol::Pop];
    match symbol {
        Symbol::Leader(WHORLS) => vec![Symbol::Needles, trunk(0.4, 0.004), Symbol::Needles],
        Symbol::Leader(whorl) => {
            let height = f64::from(whorl) / f64::from(WHORLS);
            let start = rng.within(0.0, TAU);
            let count = rng.within(5.5, 7.5) as u32;
            let mut word = Vec::new();
            for branch in 0..count {
                let round = start + (f64::from(branch) + rng.within(-0.2, 0.2)) * TAU / f64::from(count);
                // Old branches sag, and young ones reach up.
                let from_upright = 1.85 - 0.8 * height + rng.within(-0.1, 0.1);
                let reach = (0.3 + (LONGEST_BRANCH_M - 0.3) * (1.0 - height)) * rng.within(0.8, 1.1);
                word.extend(aside(DQuat::from_rotation_y(round) * DQuat::from_rotation_x(from_upright), 1, reach));
            }
            word.extend([
                trunk(TRUNK_STEP_M * rng.within(0.85, 1.15), 0.17 * (1.0 - height) + 0.006),
                Symbol::Leader(whorl + 1),
            ]);
            word
        }
        Symbol::Shoot { left_m, .. } if left_m < SHOOT_STEP_M / 3.0 => Vec::new(),
        Symbol::Shoot { order, left_m } => {
            let length_m = SHOOT_STEP_M.min(left_m);
            let left_m = left_m - length_m;
            let mut word = vec![Symbol::Wood { order, length_m, radius_m: 0.002 + 0.011 * left_m }];
            if left_m < 1.7 {
                word.push(Symbol::Needles);
            }
            for side in [-1.0, 1.0].into_iter().filter(|_| order == 1) {
                let turn = DQuat::from_rotation_z(side * rng.within(0.7, 1.0))
                    * DQuat::from_rotation_x(rng.within(-0.15, 0.3));
                word.extend(aside(turn, 2, (0.12 + 0.42 * left_m).min(0.75) * rng.within(0.7, 1.1)));
            }
            let bend =
                DQuat::from_rotation_x(rng.within(-0.1, -0.01)) * DQuat::from_rotation_z(rng.within(-0.07, 0.07));
            word.extend([Symbol::Turn(bend), Symbol::Shoot { order, left_m }]);
            word
        }
        other => vec![other],
    }
}

pub(super) struct Rng(pub u64);

impl Rng {
    pub(super) fn within(&mut self, low: f64, high: f64) -> f64 {
        self.0 = self.0.wrapping_add(1);
        low + (high - low) * random(self.0)
    }
}
