//! Which levels a chain should have. It is a pure function of what each would cost and how far off it would be shown.
//!
//! The cost model, in triangles:
//!
//! - An object costs its triangles and its draw calls, and is as likely to be at one distance as at another.
//! - A level also has a price: for its switch, and for the memory of its new textures.
//!
//! Distance is measured as 1 / (size on screen), so that the field of view does not matter.

use lodscope_asset::Counts;
use lodscope_measure::LEAST_JUDGED_PX;

use crate::settings::Technique;

/// No level is planned for more than a screen's height, nor for less than 1% of that, where games cull.
pub const LARGEST_PX: f64 = 1024.0;
pub const SMALLEST_PX: f64 = LARGEST_PX / 100.0;
/// The step between the sizes or distances that are tried: a quarter of an octave.
pub(super) const SIZE_STEP: f64 = 1.189_207_115_002_721;
const DISTANCES: f64 = SMALLEST_PX.recip() - LARGEST_PX.recip();
/// One draw call takes an engine about as long as drawing this many small triangles.
const TRIANGLES_PER_DRAW_CALL: f64 = 250.0;
/// A switch is priced as the level's triangles, drawn over this share of the switch distance. The share is the default
/// hysteresis, over which the finer level stays.
const SWITCH_SHARE: f64 = 0.15;
/// A megabyte of texture is priced as one draw call, since a game can afford a few thousand of each. The price applies
/// at every distance, as a texture stays in memory.
const TEXTURE_BYTES_PER_DRAW_CALL: f64 = 1e6;
/// A chain's new textures may add this share to the source's memory, as much as mipmaps add to a texture. A small
/// source may always add `ALWAYS_ALLOWED_BYTES`, which is two maps of 128 px.
const MOST_TEXTURE_SHARE: f64 = 1.0 / 3.0;
const ALWAYS_ALLOWED_BYTES: usize = 2 * 128 * 128 * 16 / 3;
/// A level that keeps over this share of the previous level's triangles saves too little, unless it has fewer draw
/// calls.
const LITTLE_SAVED: f64 = 0.75;

/// A candidate level: a point on a technique's curve of cost against size on screen.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Point {
    /// Never `auto`.
    pub technique: Technique,
    /// Whether the level's static parts are merged.
    pub merges: bool,
    /// The size on screen that the technique aims at.
    pub aimed_px: f64,
    /// The size on screen at which the level is expected to take over.
    pub size_px: f64,
    /// The size under which the level no longer looks right, so the next must have taken over.
    pub least_px: f64,
    pub triangles: usize,
    pub draw_calls: usize,
    pub texture_bytes: usize,
}

pub fn saves_enough(level: Counts, before: Counts) -> bool {
    let saves_draws = level.draw_calls < before.draw_calls && level.triangles <= before.triangles;
    level.triangles > 0 && (level.triangles as f64 <= before.triangles as f64 * LITTLE_SAVED || saves_draws)
}

impl Point {
    pub fn source(Counts { triangles, draw_calls, .. }: Counts) -> Self {
        let (technique, size_px) = (Technique::Reduce, f64::INFINITY);
        Self {
            technique,
            merges: false,
            aimed_px: size_px,
            size_px,
            least_px: 0.0,
            triangles,
            draw_calls,
            texture_bytes: 0,
        }
    }

    pub fn counts(&self) -> Counts {
        Counts { triangles: self.triangles, vertices: 0, draw_calls: self.draw_calls }
    }

    /// The cost of drawing the level once, in triangles.
    pub fn cost(&self) -> f64 {
        self.triangles as f64 + self.draw_calls as f64 * TRIANGLES_PER_DRAW_CALL
    }

    fn distance(&self) -> f64 {
        self.size_px.min(LARGEST_PX).recip()
    }

    /// The price of having the level in a chain, if it takes over at `distance`.
    fn price(&self, distance: f64) -> f64 {
        let textures = self.texture_bytes as f64 / TEXTURE_BYTES_PER_DRAW_CALL * TRIANGLES_PER_DRAW_CALL;
        SWITCH_SHARE * self.triangles as f64 * distance + textures * DISTANCES
    }

    /// Whether this level may come after `before`. It must save enough, and must not go back to the source's materials
    /// or nodes, which would pop twice.
    fn may_follow(&self, before: &Self) -> bool {
        let is_baked = |point: &Self| point.technique != Technique::Reduce;
        saves_enough(self.counts(), before.counts())
            && (self.draw_calls <= before.draw_calls || before.size_px.is_infinite())
            && self.merges >= before.merges
            && is_baked(self) >= is_baked(before)
            && self.distance() >= before.distance()
    }
}

/// The mean cost of an object with this chain, the source first, with the prices of its levels.
pub fn mean_cost(chain: &[Point]) -> f64 {
    let ends = chain.iter().skip(1).map(Point::distance).chain([SMALLEST_PX.recip()]);
    let drawn: f64 = chain.iter().zip(ends).map(|(level, end)| level.cost() * (end - level.distance())).sum();
    let prices: f64 = chain.iter().skip(1).map(|level| level.price(level.distance())).sum();
    (drawn + prices) / DISTANCES
}

/// The chain of up to `most` of the points that has the least [`mean_cost`], without its source.
pub fn plan(source: Point, points: &[Point], most: usize) -> Vec<Point> {
    let mut points = Vec::from_iter(points.iter().copied().filter(|point| point.size_px > SMALLEST_PX));
    points.sort_by(|a, b| a.distance().total_cmp(&b.distance()).then(b.cost().total_cmp(&a.cost())));
    points.insert(0, source);
    // For each point, the cheapest chain that ends in it: the cost up to that point, and the chain's levels.
    let mut cheapest: Vec<Option<(f64, Vec<usize>)>> = vec![None; points.len()];
    cheapest[0] = Some((0.0, Vec::new()));
    let least = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0);
    let drawn_until = |cheapest: &[Option<(f64, Vec<usize>)>], last: usize, distance: f64| {
        let level = &points[last];
        let so_far = cheapest[last].as_ref().filter(|_| level.least_px <= distance.recip().max(LEAST_JUDGED_PX))?;
        Some((so_far.0 + level.cost() * (distance - level.distance()), last))
    };
    // Each round allows one more level. Points are visited backwards, so that a round builds only on the previous
    // round.
    for _ in 0..most {
        for (index, point) in points.iter().enumerate().rev() {
            let before = (0..index).filter(|&before| point.may_follow(&points[before]));
            let best = before.filter_map(|before| drawn_until(&cheapest, before, point.distance())).min_by(least);
            if let Some((cost, before)) = best {
                let levels = cheapest[before].iter().flat_map(|chain| &chain.1).copied().chain([index]).collect();
                cheapest[index] = Some((cost + point.price(point.distance()), levels));
            }
        }
    }
    let best = (0..points.len()).filter_map(|last| drawn_until(&cheapest, last, SMALLEST_PX.recip())).min_by(least);
    let levels = best.and_then(|(_, last)| cheapest[last].take()).unwrap_or_default().1;
    levels.into_iter().map(|index| points[index]).collect()
}

/// The memory that a chain's new textures may take, given that of the source's geometry and textures.
pub fn allowed_texture_bytes(source_bytes: usize) -> usize {
    ((source_bytes as f64 * MOST_TEXTURE_SHARE) as usize).max(ALWAYS_ALLOWED_BYTES)
}

/// Like [`plan`], but keeps new textures within `allowed` bytes.
pub fn plan_within_memory(source: Point, points: &[Point], most: usize, allowed: usize) -> Vec<Point> {
    let mut points = points.to_vec();
    loop {
        let levels = plan(source, &points, most);
        let bytes = levels.iter().map(|level| level.texture_bytes);
        match bytes.clone().max() {
            Some(largest) if bytes.sum::<usize>() > allowed => points.retain(|point| point.texture_bytes < largest),
            _ => return levels,
        }
    }
}

/// The level to leave out of a chain whose textures came out well over the `allowed` bytes: the one that saves least
/// for its memory. The source is first. Pages grow in steps of two, so a plan may miss by √2 and still stand.
pub fn over_memory(chain: &[Point], allowed: usize) -> Option<usize> {
    let bytes: usize = chain.iter().map(|level| level.texture_bytes).sum();
    let saving_per_byte = |place: usize| {
        let without = [&chain[..place], &chain[place + 1..]].concat();
        (mean_cost(&without) - mean_cost(chain)) / chain[place].texture_bytes as f64
    };
    let is_over = bytes as f64 > allowed as f64 * std::f64::consts::SQRT_2;
    let with_textures = (1..chain.len()).filter(|&place| is_over && chain[place].texture_bytes > 0);
    with_textures.min_by(|&a, &b| saving_per_byte(a).total_cmp(&saving_per_byte(b)))
}

/// The point that costs least as one level from a size on screen to half of it. If none looks right there, the finest.
pub fn cheapest_at(points: &[Point], size_px: f64) -> Option<Point> {
    let cost = |point: &Point| point.cost() / size_px + point.price(size_px.recip());
    let good_enough = points.iter().filter(|point| point.size_px >= size_px);
    let finest = || points.iter().max_by(|a, b| a.size_px.total_cmp(&b.size_px));
    good_enough.min_by(|a, b| cost(a).total_cmp(&cost(b))).or_else(finest).copied()
}
