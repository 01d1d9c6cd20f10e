//! Which levels a chain should have. It is a pure function of what each would cost and how far off it would be shown.
//!
//! The cost model, in triangles:
//!
//! - An object costs its triangles and its draw calls, and is as likely to be at one distance as at another.
//! - A level is paid for besides: for its switch, and for the memory of its new textures.
//!
//! Distances are counted in one over the size on screen, so that no field of view comes into it.

use lodscope_asset::Counts;
use lodscope_measure::LEAST_JUDGED_PX;

use crate::settings::Technique;

/// No level is planned for more than a screen's height, nor for less than 1% of that, where games cull.
pub const LARGEST_PX: f64 = 1024.0;
pub const SMALLEST_PX: f64 = LARGEST_PX / 100.0;
const DISTANCES: f64 = SMALLEST_PX.recip() - LARGEST_PX.recip();
/// An engine's time for a draw call would draw about so many small triangles.
const TRIANGLES_PER_DRAW_CALL: f64 = 250.0;
/// A level's price is its triangles, drawn over this share of the distance at which it takes over. That is the default
/// hysteresis, in which the finer level stays.
const SWITCH_SHARE: f64 = 0.15;
/// A texture takes its memory at every distance. A game has room for about as many megabytes of textures as it has time
/// for draw calls, a few thousand of each, so one is priced as the other.
const TEXTURE_BYTES_PER_DRAW_CALL: f64 = 1e6;
/// A chain's new textures add no more to its source's memory than mipmaps add to a texture. A small source may have the
/// second figure all the same, which is that of two maps of 128 px.
const MOST_TEXTURE_SHARE: f64 = 1.0 / 3.0;
const ALWAYS_ALLOWED_BYTES: usize = 2 * 128 * 128 * 16 / 3;
/// A level that keeps more than this of the triangles before it saves too little, unless it has fewer draw calls.
const LITTLE_SAVED: f64 = 0.75;

/// A level that could be made.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Point {
    /// Never `auto`.
    pub technique: Technique,
    /// Whether its static parts are merged.
    pub merges: bool,
    /// The size on screen that its technique is told to aim at.
    pub aimed_px: f64,
    /// That at which it is expected to take over.
    pub size_px: f64,
    /// That under which it no longer looks right, and the next level must have taken over.
    pub least_px: f64,
    pub triangles: usize,
    pub draw_calls: usize,
    pub texture_bytes: usize,
}

pub fn saves_enough(own: Counts, before: Counts) -> bool {
    let saves_draws = own.draw_calls < before.draw_calls && own.triangles <= before.triangles;
    own.triangles > 0 && (own.triangles as f64 <= before.triangles as f64 * LITTLE_SAVED || saves_draws)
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

    /// Of drawing it once.
    pub fn cost(&self) -> f64 {
        self.triangles as f64 + self.draw_calls as f64 * TRIANGLES_PER_DRAW_CALL
    }

    fn distance(&self) -> f64 {
        self.size_px.min(LARGEST_PX).recip()
    }

    /// Of having it in a chain, where it takes over at a distance.
    fn price(&self, distance: f64) -> f64 {
        let textures = self.texture_bytes as f64 / TEXTURE_BYTES_PER_DRAW_CALL * TRIANGLES_PER_DRAW_CALL;
        SWITCH_SHARE * self.triangles as f64 * distance + textures * DISTANCES
    }

    /// To go back to the source's materials or nodes would pop twice.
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
    let drawn: f64 = chain.iter().zip(ends).map(|(own, end)| own.cost() * (end - own.distance())).sum();
    let prices: f64 = chain.iter().skip(1).map(|own| own.price(own.distance())).sum();
    (drawn + prices) / DISTANCES
}

/// The chain of up to `most` of the points that has the least [`mean_cost`], without its source.
pub fn plan(source: Point, points: &[Point], most: usize) -> Vec<Point> {
    let mut points = Vec::from_iter(points.iter().copied().filter(|own| own.size_px > SMALLEST_PX));
    points.sort_by(|a, b| a.distance().total_cmp(&b.distance()).then(b.cost().total_cmp(&a.cost())));
    points.insert(0, source);
    // For each point, the cheapest chain that ends in it: its cost up to there, and its levels.
    let mut cheapest: Vec<Option<(f64, Vec<usize>)>> = vec![None; points.len()];
    cheapest[0] = Some((0.0, Vec::new()));
    let least = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0);
    let drawn_until = |cheapest: &[Option<(f64, Vec<usize>)>], last: usize, distance: f64| {
        let own = &points[last];
        let so_far = cheapest[last].as_ref().filter(|_| own.least_px <= distance.recip().max(LEAST_JUDGED_PX))?;
        Some((so_far.0 + own.cost() * (distance - own.distance()), last))
    };
    // Each round allows one level more. It goes backwards, so that it builds only on the round before.
    for _ in 0..most {
        for (index, point) in points.iter().enumerate().rev() {
            let before = (0..index).filter(|&before| point.may_follow(&points[before]));
            let best = before.filter_map(|before| drawn_until(&cheapest, before, point.distance())).min_by(least);
            if let Some((cost, before)) = best {
                let levels = cheapest[before].iter().flat_map(|own| &own.1).copied().chain([index]).collect();
                cheapest[index] = Some((cost + point.price(point.distance()), levels));
            }
        }
    }
    let best = (0..points.len()).filter_map(|last| drawn_until(&cheapest, last, SMALLEST_PX.recip())).min_by(least);
    let levels = best.and_then(|(_, last)| cheapest[last].take()).unwrap_or_default().1;
    levels.into_iter().map(|index| points[index]).collect()
}

/// The same, among the chains whose new textures are few enough for a source of so many bytes with its own.
pub fn plan_within_memory(source: Point, points: &[Point], most: usize, source_bytes: usize) -> Vec<Point> {
    let allowed = ((source_bytes as f64 * MOST_TEXTURE_SHARE) as usize).max(ALWAYS_ALLOWED_BYTES);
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

/// The point that costs least as one level from a size on screen to half of it. If none looks right there, the finest.
pub fn cheapest_at(points: &[Point], size_px: f64) -> Option<Point> {
    let cost = |own: &Point| own.cost() / size_px + own.price(size_px.recip());
    let good_enough = points.iter().filter(|own| own.size_px >= size_px);
    let finest = || points.iter().max_by(|a, b| a.size_px.total_cmp(&b.size_px));
    good_enough.min_by(|a, b| cost(a).total_cmp(&cost(b))).or_else(finest).copied()
}
