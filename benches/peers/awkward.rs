//! Shapes that can make a simplifier's time grow with the square of their triangles, and one that should take no time.

use std::f32::consts::TAU;

use glam::{Vec3, vec3};
use lodscope_asset::{Array, Primitive, Semantic, Stream, Topology};
use lodscope_formats::{self as formats, Import, LevelFormat, Links};

use super::simplifiers::bare_asset;
use super::speed::{final_seconds, least, line, lone_line};
use super::{Fallible, four_ratios};

const FEW_TRIANGLES: usize = 2000;

type Face = [Vec3; 3];

/// The point at `step` of `count` even steps round a unit circle.
fn round(step: usize, count: usize) -> Vec3 {
    let (sine, cosine) = ((step % count) as f32 / count as f32 * TAU).sin_cos();
    vec3(cosine, 0.0, sine)
}

fn fan(count: usize) -> Vec<Face> {
    (0..count).map(|step| [Vec3::Y, round(step + 1, count), round(step, count)]).collect()
}

/// A tube that lies along no axis, with faces as long as itself.
fn slivers(count: usize) -> Vec<Face> {
    let along = vec3(6.0, 8.0, 5.0);
    let side = |step: usize| {
        let [a, b] = [step, step + 1].map(|step| round(step, count / 2));
        [[a, a + along, b], [b, a + along, b + along]]
    };
    (0..count / 2).flat_map(side).collect()
}

fn copies(count: usize) -> Vec<Face> {
    fan(200).repeat(count / 200)
}

fn cube() -> Vec<Face> {
    let side = |(axis, sign): (usize, f32)| {
        let [normal, u, v] = [Vec3::AXES[axis] * sign, Vec3::AXES[(axis + 1) % 3] * sign, Vec3::AXES[(axis + 2) % 3]];
        [[normal - u - v, normal + u - v, normal + u + v], [normal - u - v, normal + u + v, normal - u + v]]
    };
    (0..3).flat_map(|axis| [(axis, 1.0), (axis, -1.0)]).flat_map(side).collect()
}

fn import(faces: &[Face]) -> Fallible<Import> {
    let positions = Stream::new(Semantic::Position, Array::from_rows(faces.as_flattened().iter().map(Vec3::to_array)));
    let asset =
        bare_asset(Primitive::new(Topology::Triangles, (0..3 * faces.len() as u32).collect(), vec![positions], None)?)?;
    Ok(formats::read_bytes("shape.glb".as_ref(), &LevelFormat::Glb.write(&asset, &Links::default())?)?)
}

pub(crate) fn run() -> Fallible<()> {
    let seconds = |faces: Vec<Face>| least(|| final_seconds(&import(&faces)?, &four_ratios()));
    lone_line("Final chain of a box", seconds(cube())?);
    let shapes = [
        ("a fan round one vertex", fan as fn(usize) -> Vec<Face>),
        ("long slanted slivers", slivers),
        ("coincident copies", copies),
    ];
    for (name, shape) in shapes {
        let many_s = seconds(shape(10 * FEW_TRIANGLES))?;
        line(
            &format!("Final chain of {name}, 20,000 triangles"),
            many_s,
            "The same at 2,000",
            seconds(shape(FEW_TRIANGLES)),
        );
    }
    Ok(())
}
