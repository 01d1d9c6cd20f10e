//! Generated assets. `cargo run --example assets` writes the small ones to `assets/`.

mod boulder;
mod ground;
mod house;
mod hydrant;
mod patches;
mod pine;
mod tuning;

use std::borrow::Cow;

pub use boulder::boulder;
use glam::DVec3;
pub use ground::{terrain, tile};
pub use house::house;
pub use hydrant::hydrant;
use lodscope_base::error::Invalid;
use lodscope_base::random::random;
use lodscope_formats::{LevelFormat, Links};
pub use pine::pine;
pub use tuning::sample_tuning;

/// The cells along each side of the sample terrain.
const TERRAIN_CELLS: u32 = 320;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sample {
    Hydrant,
    Pine,
    Terrain,
    Boulder,
    Tile,
    House,
}

impl Sample {
    pub const ALL: [Self; 6] = [Self::Hydrant, Self::Pine, Self::Terrain, Self::Boulder, Self::Tile, Self::House];

    pub fn file_name(self) -> &'static str {
        match self {
            Self::Hydrant => "hydrant.glb",
            Self::Pine => "pine.glb",
            Self::Terrain => "terrain.glb",
            Self::Boulder => "boulder.glb",
            Self::Tile => "tile.obj",
            Self::House => "house.glb",
        }
    }

    pub fn bytes(self) -> Result<Cow<'static, [u8]>, Invalid> {
        let (asset, format) = match self {
            // The hydrant is embedded, since the window opens on it and painting its texture would delay that.
            Self::Hydrant => return Ok(include_bytes!("../../../assets/hydrant.glb").into()),
            Self::Pine => (pine(1), LevelFormat::Glb),
            Self::Terrain => (terrain(TERRAIN_CELLS), LevelFormat::Glb),
            Self::Boulder => (boulder(), LevelFormat::Glb),
            Self::Tile => (tile(), LevelFormat::Obj),
            Self::House => (house(), LevelFormat::Glb),
        };
        format.write(&asset?, &Links::default()).map(Cow::from)
    }
}

/// Value noise from 0 to 1, with features about one unit across, and finer ones for each further octave.
pub fn noise(point: DVec3, octaves: i32) -> f64 {
    let octave = |point: DVec3| {
        let cell = point.floor().as_i64vec3();
        let within = point.fract_gl();
        let eased = within * within * (3.0 - 2.0 * within);
        let corner = |corner: i64| {
            let side = glam::I64Vec3::new(corner & 1, corner >> 1 & 1, corner >> 2);
            let key = (cell + side).dot(glam::I64Vec3::new(1, 1 << 20, 1 << 40));
            random(key as u64) * (1.0 - side.as_dvec3() - eased).abs().element_product()
        };
        (0..8).map(corner).sum::<f64>()
    };
    let total: f64 = (0..octaves).map(|n| octave(point * 2f64.powi(n) + f64::from(n) * 7.3) / 2f64.powi(n)).sum();
    total / (2.0 - 2f64.powi(1 - octaves))
}

fn smoothstep(from: f64, to: f64, value: f64) -> f64 {
    let t = ((value - from) / (to - from)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}
