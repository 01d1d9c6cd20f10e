//! A primitive as the attributes of a mesh.

use glam::Vec4;
use lodscope_asset::{Array, Primitive, Semantic};
use lodscope_base::geometry::Aabb;

use super::materials::uv_name;
use super::text::{Names, SharedPrims, list, quoted, tuple};

fn rows(array: &Array) -> String {
    list(array.values.chunks(array.width).map(tuple))
}

fn per_point(declared: &str, values: &str, more: &str) -> String {
    format!("{declared} = {values} (\ninterpolation = \"vertex\"\n{more})\n")
}

/// A primitive's geometry attributes. `tint` multiplies its vertex colours.
pub(super) fn geometry(primitive: &Primitive, tint: Vec4, double_sided: bool) -> String {
    let bounds = Aabb::around(primitive.positions().iter().map(|point| point.as_dvec3()));
    let mut text = format!(
        "uniform token subdivisionScheme = \"none\"\nuniform bool doubleSided = {}\nfloat3[] extent = {}\nint[] faceVertexCounts = {}\nint[] faceVertexIndices = {}\n",
        u8::from(double_sided),
        list([bounds.min, bounds.max].map(|corner| tuple(&corner.as_vec3().to_array()))),
        list(primitive.faces().iter().map(|_| 3)),
        list(primitive.indices()),
    );
    let mut names = Names::default();
    for stream in primitive.streams().iter().filter(|stream| stream.morph_target.is_none()) {
        let (array, all) = (&stream.array, 0..stream.array.rows());
        text += &match &stream.semantic {
            Semantic::Position => format!("point3f[] points = {}\n", rows(array)),
            Semantic::Normal => per_point("normal3f[] normals", &rows(array), ""),
            Semantic::Uv(set) => {
                let uvs = list(all.map(|row| tuple(&[array.vec2(row).x, 1.0 - array.vec2(row).y])));
                per_point(&format!("texCoord2f[] primvars:{}", uv_name(*set)), &uvs, "")
            }
            Semantic::Color(0) => {
                let colors = list(all.clone().map(|row| tuple(&(array.vec3(row) * tint.truncate()).to_array())));
                let is_solid = all.clone().all(|row| array.vec4(row).w == 1.0);
                let alphas = per_point("float[] primvars:displayOpacity", &list(all.map(|row| array.vec4(row).w)), "");
                per_point("color3f[] primvars:displayColor", &colors, "") + if is_solid { "" } else { &alphas }
            }
            Semantic::Color(_) | Semantic::Custom(_) if array.width <= 4 => {
                let kind = ["float", "float2", "float3", "float4"][array.width - 1];
                per_point(&format!("{kind}[] primvars:{}", names.take(&stream.semantic.to_string())), &rows(array), "")
            }
            _ => continue,
        };
    }
    text
}

/// `places` has the skeleton's index of each of the skin's joints.
pub(super) fn weights(primitive: &Primitive, places: &[usize]) -> String {
    let sets = primitive.influences();
    let slots = || {
        (0..primitive.vertex_count())
            .flat_map(|vertex| sets.iter().map(move |set| (set.0.row(vertex), set.1.row(vertex))))
    };
    let joints = list(slots().flat_map(|(joints, _)| joints).map(|&joint| places.get(joint as usize).unwrap_or(&0)));
    let size = format!("elementSize = {}\n", 4 * sets.len());
    per_point("int[] primvars:skel:jointIndices", &joints, &size)
        + &per_point("float[] primvars:skel:jointWeights", &list(slots().flat_map(|(_, weights)| weights)), &size)
}

/// `names` are the shapes' names in the skeleton's animation.
pub(super) fn blend_shapes(primitive: &Primitive, names: &[String], shapes: &mut SharedPrims) -> String {
    let (mut tokens, mut targets) = (Vec::new(), Vec::new());
    for (target, offsets) in primitive.morphs(Semantic::Position) {
        let moved = Vec::from_iter((0..offsets.rows() as u32).filter(|&row| offsets.row(row as usize) != [0.0; 3]));
        if moved.is_empty() {
            continue;
        }
        let mut body = format!(
            "uniform vector3f[] offsets = {}\nuniform int[] pointIndices = {}\n",
            rows(&offsets.gather(&moved)),
            list(&moved)
        );
        for (_, normals) in primitive.morphs(Semantic::Normal).filter(|(index, _)| *index == target) {
            body += &format!("uniform vector3f[] normalOffsets = {}\n", rows(&normals.gather(&moved)));
        }
        targets.push(format!("<{}>", shapes.add("def BlendShape", &names[target], &body)));
        tokens.push(quoted(&names[target]));
    }
    match tokens.is_empty() {
        true => String::new(),
        false => format!(
            "uniform token[] skel:blendShapes = {}\nrel skel:blendShapeTargets = {}\n",
            list(tokens),
            list(targets)
        ),
    }
}
