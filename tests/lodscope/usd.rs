//! Reading USD.

use glam::{DVec3, dvec3};
use lodscope_asset::{Alpha, Asset, LocalPose, Semantic, images};
use lodscope_formats::Import;
use lodscope_test_support::*;

const SQUARE: &str = "int[] faceVertexCounts = [4]\nint[] faceVertexIndices = [0, 1, 2, 3]
    point3f[] points = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]\nuniform token subdivisionScheme = \"none\"\n";
const STRIP: &str = "int[] faceVertexCounts = [4, 4]\nint[] faceVertexIndices = [0, 1, 4, 3, 1, 2, 5, 4]
    point3f[] points = [(0, 0, 0), (1, 0, 0), (2, 0, 0), (0, 1, 0), (1, 1, 0), (2, 1, 0)]\nuniform token subdivisionScheme = \"none\"\n";

/// A layer in metres. `SQUARE` and `STRIP` in `body` stand for those meshes.
fn layer(body: &str) -> String {
    let body = body.replace("SQUARE", SQUARE).replace("STRIP", STRIP);
    format!("#usda 1.0\n(\nmetersPerUnit = 1\ndefaultPrim = \"Top\"\n)\n{body}\n")
}

fn read(body: &str) -> Import {
    open("stage.usda", layer(body))
}

#[track_caller]
fn assert_spans(points: &[DVec3], wanted: [[f64; 3]; 2]) {
    let found = lodscope_base::geometry::Aabb::around(points.iter().copied());
    assert!(
        found.min.abs_diff_eq(wanted[0].into(), 1e-3) && found.max.abs_diff_eq(wanted[1].into(), 1e-3),
        "{found:?}"
    );
}

fn posed(asset: &Asset, time_s: f32) -> Vec<DVec3> {
    asset.surface(&LocalPose::animated(asset, &asset.scene().animations[0], time_s).pose(asset, asset)).points
}

#[test]
fn units_the_up_axis_and_each_kind_of_transform_place_a_mesh() {
    let z_up = open("a.usda", format!("#usda 1.0\n(\nupAxis = \"Z\"\n)\ndef Mesh \"M\" {{\n{SQUARE}}}\n")).asset;
    assert_spans(&z_up.rest_surface().points, [[0.0, 0.0, -0.01], [0.01, 0.0, 0.0]]);
    for (ops, order, wanted) in [
        ("float3 xformOp:rotateXYZ = (90, 0, 90)", "rotateXYZ", [[10.0, 0.0, 0.0], [10.0, 1.0, 1.0]]),
        ("float3 xformOp:rotateZYX = (90, 0, 90)", "rotateZYX", [[9.0, 0.0, 0.0], [10.0, 0.0, 1.0]]),
        ("quatf xformOp:orient = (0, 0, 0, 1)", "orient", [[9.0, -1.0, 0.0], [10.0, 0.0, 0.0]]),
        (
            "float3 xformOp:translate:pivot = (1, 1, 0)\nfloat3 xformOp:scale = (2, 2, 2)",
            r#"translate:pivot", "xformOp:scale", "!invert!xformOp:translate:pivot"#,
            [[9.0, -1.0, 0.0], [11.0, 1.0, 0.0]],
        ),
        (
            "float xformOp:rotateZ = 90",
            r#"scale", "!resetXformStack!", "xformOp:rotateZ"#,
            [[-1.0, 0.0, 0.0], [0.0, 1.0, 0.0]],
        ),
        (
            "matrix4d xformOp:transform = ((1, 0, 0, 0), (1, 1, 0, 0), (0, 0, 1, 0), (0, 0, 3, 1))",
            "transform",
            [[10.0, 0.0, 3.0], [12.0, 1.0, 3.0]],
        ),
    ] {
        let found = read(&format!(
            "def Xform \"Top\" {{\ndouble3 xformOp:translate = (10, 0, 0)\nuniform token[] xformOpOrder = [\"xformOp:translate\"]
            def Mesh \"M\" {{\nSQUARE\n{ops}\nuniform token[] xformOpOrder = [\"xformOp:{order}\"]\n}}\n}}"
        ));
        assert_spans(&found.asset.rest_surface().points, wanted);
    }
}

#[test]
fn primvars_of_every_interpolation_reach_their_corners() {
    let reds = |values: &str, interpolation: &str, indices: &str| {
        let colors = Vec::from_iter(values.split(' ').map(|red| format!("({red}, 0, 0)"))).join(", ");
        let asset = read(&format!(
            "def Mesh \"Top\" {{\nSTRIP\ncolor3f[] primvars:displayColor = [{colors}] (interpolation = \"{interpolation}\")\n{indices}\n}}"
        ))
        .asset;
        // The first triangle of each face.
        [0, 2].map(|face| corners(&asset, Semantic::Color(0))[face].map(|color| color.x * 8.0))
    };
    assert_eq!(reds("0.125 0.25", "uniform", ""), [[1.0; 3], [2.0; 3]]);
    for rate in ["vertex", "varying"] {
        assert_eq!(reds("0 0.125 0.25 0.375 0.5 0.625", rate, ""), [[0.0, 1.0, 4.0], [1.0, 2.0, 5.0]]);
    }
    let indices = "int[] primvars:displayColor:indices = [0, 0, 1, 1, 1, 1, 0, 0]";
    assert_eq!(reds("0.25 1", "faceVarying", indices), [[2.0, 2.0, 8.0], [8.0, 8.0, 2.0]]);
    let inherited =
        read("def Xform \"Top\" {\ncolor3f[] primvars:displayColor = [(0.5, 0, 0)]\ndef Mesh \"M\" {\nSQUARE}\n}");
    assert_eq!(inherited.asset.resolved_materials()[0].base_color.x, 0.5);
}

#[test]
fn holes_handedness_purpose_and_visibility_say_what_is_drawn() {
    let found = read(
        "def Xform \"Top\" {
        def Mesh \"Kept\" {\nSTRIP\nint[] holeIndices = [0]\nuniform token orientation = \"leftHanded\"\n}
        def Mesh \"Guide\" {\nSQUARE\nuniform token purpose = \"guide\"\n}
        def Xform \"Hidden\" {\ntoken visibility = \"invisible\"\ndef Mesh \"M\" {\nSQUARE}\n}
        def Mesh \"Off\" (active = false) {\nSQUARE}\nover \"Over\" {\ndef Mesh \"M\" {\nSQUARE}\n}
        def Sphere \"Ball\" {}\ndef SphereLight \"Lamp\" {}\n}",
    );
    assert_spans(&found.asset.rest_surface().points, [[1.0, 0.0, 0.0], [2.0, 1.0, 0.0]]);
    let [a, b, c] = corners(&found.asset, Semantic::Position)[0];
    assert!(found.asset.counts().triangles == 2 && (b - a).cross(c - a).z < 0.0);
    assert!(
        ["guides", "spheres", "lights"].iter().all(|word| found.warnings[0].contains(word)),
        "{:?}",
        found.warnings
    );
}

#[test]
fn subsets_get_their_own_preview_surfaces_with_maps_in_the_right_channels() {
    let folder = Folder::new();
    folder.write("maps/paint.png", painted(4, |uv| [1.0, 0.0, 0.0, f64::from(uv.x < 0.5)]).bytes().unwrap());
    folder.write("maps/rough.png", png([200, 0, 0]));
    let texture = |name: &str, more: &str| {
        format!(
            "def Shader \"{name}\" {{\nuniform token info:id = \"UsdUVTexture\"\nasset inputs:file = @../maps/{name}.png@
            float2 inputs:st.connect = </Top/Paint/Move.outputs:result>\n{more}\n}}"
        )
    };
    let stage = format!(
        "def Mesh \"Top\" {{\nSTRIP\nuniform bool doubleSided = 1
        texCoord2f[] primvars:st = [(0, 0), (0, 0)] (interpolation = \"uniform\")
        texCoord2f[] primvars:other = [(0, 0.25), (0, 0.25)] (interpolation = \"uniform\")
        def GeomSubset \"Right\" {{\nint[] indices = [1]\nrel material:binding = </Top/Paint>\n}}
        def Material \"Paint\" {{\nstring inputs:uvs = \"other\"\ntoken outputs:surface.connect = </Top/Paint/Surface.outputs:surface>
        def Shader \"Surface\" {{\nuniform token info:id = \"UsdPreviewSurface\"\nfloat inputs:opacityThreshold = 0.3
        color3f inputs:diffuseColor.connect = </Top/Paint/paint.outputs:rgb>\nfloat inputs:opacity.connect = </Top/Paint/paint.outputs:a>
        float inputs:roughness.connect = </Top/Paint/rough.outputs:r>\n}}
        def Shader \"Move\" {{\nuniform token info:id = \"UsdTransform2d\"\nfloat2 inputs:scale = (2, 2)
        float2 inputs:in.connect = </Top/Paint/Uv.outputs:result>\n}}
        def Shader \"Uv\" {{\nuniform token info:id = \"UsdPrimvarReader_float2\"\nstring inputs:varname.connect = </Top/Paint.inputs:uvs>\n}}
        {}\n{}\n}}\n}}",
        texture("paint", ""),
        texture("rough", "float4 inputs:scale = (0.5, 1, 1, 1)")
    );
    folder.write("models/wall.usda", layer(&stage));
    let asset = lodscope_formats::read(&folder.at("models/wall.usda")).unwrap().asset;
    assert_eq!(
        Vec::from_iter(primitives(&asset).map(|primitive| (primitive.material(), primitive.faces().len()))),
        [(Some(0), 2), (None, 2)]
    );
    let paint = &asset.resolved_materials()[0];
    assert_eq!(
        (paint.alpha, paint.double_sided, paint.metallic, paint.roughness),
        (Alpha::Mask { cutoff: 0.3 }, true, 0.0, 1.0)
    );
    let color = paint.base_color_map.unwrap();
    let uv = primitives(&asset).next().unwrap().stream(&Semantic::Uv(color.uv_set)).unwrap().vec2(0);
    assert_eq!(color.transform.transform_point2(uv), glam::vec2(0.0, 0.5), "twice 0.25 from the bottom");
    let surface = asset.scene().images[paint.metallic_roughness_map.unwrap().sampled.image].bytes().unwrap();
    assert_eq!(images::decode(surface, |image| image.into_rgb8()[(0, 0)][1]).unwrap(), 100);
}

#[test]
fn instances_and_point_instancers_share_their_meshes() {
    let found = read(
        "class \"Tile\" {\ndef Mesh \"M\" {\nSQUARE}\n}
        def Xform \"A\" (instanceable = true\nreferences = </Tile>) {}\ndef Xform \"B\" (instanceable = true\nreferences = </Tile>) {}
        def PointInstancer \"Top\" {\nrel prototypes = [</Top/Kinds/Long>, </Top/Kinds/Short>]\nint[] protoIndices = [0, 1, 0, 0]
        point3f[] positions = [(0, 0, 1), (0, 0, 2), (0, 0, 3), (0, 0, 99)]\nint64[] invisibleIds = [3]
        quath[] orientations = [(1, 0, 0, 0), (1, 0, 0, 0), (0, 0, 0, 1), (1, 0, 0, 0)]\nfloat3[] scales = [(1, 1, 1), (1, 5, 1), (1, 1, 1), (1, 1, 1)]
        def Scope \"Kinds\" {\ndef Mesh \"Long\" {\nSTRIP}\ndef Mesh \"Short\" {\nSQUARE}\n}\n}",
    );
    assert_eq!((found.asset.counts().triangles, found.asset.meshes().len()), (14, 3));
    assert_spans(&found.asset.rest_surface().points, [[-2.0, -1.0, 0.0], [2.0, 5.0, 3.0]]);
}

#[test]
fn a_skeleton_and_a_blend_shape_move_a_mesh() {
    let at = |x: u32| format!("((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), ({x}, 0, 0, 1))");
    let asset = read(&format!(
        "def SkelRoot \"Top\" {{\nrel skel:skeleton = </Top/Bones>
        def Mesh \"Arm\" {{\nSTRIP\nuniform token[] skel:joints = [\"Root/Elbow\", \"Root\"]
        int[] primvars:skel:jointIndices = [1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0] (interpolation = \"vertex\"\nelementSize = 2)
        float[] primvars:skel:jointWeights = [1, 0, 1, 0, 0, 1, 1, 0, 1, 0, 0, 1] (interpolation = \"vertex\"\nelementSize = 2)
        uniform token[] skel:blendShapes = [\"Dent\"]\nrel skel:blendShapeTargets = </Top/Arm/Dent>
        def BlendShape \"Dent\" {{\nuniform vector3f[] offsets = [(0, 0, -4)]\nuniform int[] pointIndices = [3]\n}}\n}}
        def Skeleton \"Bones\" {{\nuniform token[] joints = [\"Root\", \"Root/Elbow\"]\nrel skel:animationSource = </Top/Wave>
        uniform matrix4d[] bindTransforms = [{0}, {1}]\nuniform matrix4d[] restTransforms = [{0}, {1}]\n}}
        def SkelAnimation \"Wave\" {{\nuniform token[] joints = [\"Root/Elbow\"]\nhalf3[] scales = [(1, 1, 1)]\nfloat3[] translations = [(1, 0, 0)]
        quatf[] rotations.timeSamples = {{ 0: [(1, 0, 0, 0)], 24: [(0.70711, 0, -0.70711, 0)] }}
        uniform token[] blendShapes = [\"Dent\"]\nfloat[] blendShapeWeights.timeSamples = {{ 0: [0], 24: [0.5] }}\n}}\n}}",
        at(0),
        at(1)
    ))
    .asset;
    assert_spans(&asset.rest_surface().points, [[0.0; 3], [2.0, 1.0, 0.0]]);
    assert_spans(&posed(&asset, 1.0), [[0.0, 0.0, -2.0], [1.0, 1.0, 1.0]]);
}

#[test]
fn a_full_turn_with_two_samples_still_turns() {
    let asset = read("def Mesh \"Top\" {\nSQUARE\nfloat xformOp:rotateZ.timeSamples = { 0: 0, 24: 360 }\nuniform token[] xformOpOrder = [\"xformOp:rotateZ\"]\n}").asset;
    assert!(posed(&asset, 0.5).iter().any(|point| point.abs_diff_eq(dvec3(-1.0, -1.0, 0.0), 1e-4)));
}

#[test]
fn a_variant_set_named_lod_is_an_artists_levels_whichever_is_selected() {
    let found = read(
        "def Xform \"Top\" (variants = {\nstring LOD = \"low\"\n}\nprepend variantSets = \"LOD\") {
        variantSet \"LOD\" = {\n\"low\" {\ndef Mesh \"M\" {\nSQUARE}\n}\n\"high\" {\ndef Mesh \"M\" {\nSTRIP}\n}\n}\n}",
    );
    assert_eq!([&found.asset, &found.artist_levels[0]].map(|level| level.counts().triangles), [4, 2]);
}

fn yard() -> Folder {
    let folder = Folder::new();
    folder.write("art/parts/tile.usd", layer("def Mesh \"Top\" {\nSTRIP}"));
    let tile = |x: u32| {
        format!(
            "def \"Tile{x}\" (payload = @./parts/tile.usd@) {{\ndouble3 xformOp:translate = ({x}, 0, 0)\nuniform token[] xformOpOrder = [\"xformOp:translate\"]\n}}\n"
        )
    };
    folder.write("art/yard.usda", layer(&format!("def Xform \"Top\" {{\n{}}}", [0, 5, 10].map(tile).concat())));
    folder
}

#[test]
fn every_layer_is_a_side_file_and_no_asset_of_its_own() {
    let folder = yard();
    assert_eq!(folder.report("bake art --ratios 0.5")["assets"].as_array().unwrap().len(), 1);
    std::fs::rename(folder.at("art"), folder.at("moved")).unwrap();
    folder.succeed("check moved");
    folder.write("moved/parts/tile.usd", layer("def Mesh \"Top\" {\nSQUARE}"));
    assert_eq!(folder.fault_kinds("moved"), ["source_changed"]);
    folder.write("moved/parts/tile.usd", &layer("def Mesh \"Top\" {\nSQUARE}")[..90]);
    folder.refuse("bake moved", &["yard.usda", "parts/tile.usd", "not valid USD"]);
    std::fs::remove_file(folder.at("moved/parts/tile.usd")).unwrap();
    folder.refuse("bake moved", &["yard.usda", "parts/tile.usd", "missing"]);
}

#[test]
fn a_stage_of_many_objects_opens_as_a_scene() {
    let report = yard().report("scene art/yard.usda");
    assert_eq!((report["props"].as_array().unwrap().len(), report["objects"].as_u64()), (1, Some(3)), "{report}");
}

#[test]
fn a_layer_reads_the_same_however_it_was_saved() {
    let clean = layer("def Mesh \"Top\" {\nSTRIP}");
    let saved = open("stage.usda", format!("\u{feff}{}", clean.replace('\n', " \r\n")));
    assert_eq!(glb(&saved.asset), glb(&open("stage.usda", clean).asset));
}

#[test]
fn bad_stages_are_refused_with_their_cause() {
    let folder = Folder::new();
    let deep = "def \"A\" {\n".repeat(50_000);
    for (text, words) in [
        (layer("def Mesh \"Top\" {\nSQUARE}").replace("2, 3]", "2, 9]"), "index 9 is out of range"),
        (layer("def Mesh \"Top\" {\nSQUARE}").replace("[4]", "[5]"), "faceVertexCounts"),
        (layer("def Cube \"Top\" {}"), "not meshes"),
        (layer("def \"Top\" (references = @bad.usda@) {}"), "cycle"),
        (layer(&deep), "the limit is"),
        // A table of contents with more sections than there is memory for.
        (format!("PXR-USDC\0\x08{}X{}\0\0\0\0\0\x7f\0\0", "\0".repeat(6), "\0".repeat(71)), "a count is too large"),
        ("PXR-USDC and then nothing".to_owned(), "not valid USD"),
    ] {
        folder.write("bad.usda", text);
        folder.refuse("bake bad.usda", &["bad.usda", words]);
    }
}
