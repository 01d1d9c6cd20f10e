//! Far characters: fewer bones, fewer morph targets, and one draw.

use std::collections::BTreeSet;
use std::f64::consts::TAU;

use glam::{DAffine3, DQuat, DVec3, dvec3};
use lodscope_asset::{
    Array, Asset, Component, Encoding, Joint, LocalPose, Material, Mesh, Node, Primitive, Property, Semantic, Skin,
    Stream,
};
use lodscope_bake::settings::{BakeSettings, ErrorMetric, Target};
use lodscope_bake::{Level, Source};
use lodscope_base::cancel::to_completion;
use lodscope_base::geometry::Bvh;
use lodscope_measure::hausdorff;
use lodscope_test_support::*;
use serde_json::json;

const BONES: [(&str, f64); 5] = [("Hip", 0.0), ("Knee", 2.0), ("Ankle", 3.6), ("Toe", 3.85), ("Nail", 3.95)];

fn limb(from: f64, to: f64, material: usize) -> Primitive {
    let bone = |y: f64| BONES.iter().rposition(|bone| bone.1 <= y + 1e-6).unwrap_or(0);
    let radius = |y: f64| 0.3 * (1.0 - (y / 4.02).powi(4)) * (1.0 + 0.1 * (y * 5.0).sin());
    let tube = grid(20, 40, move |u, v| {
        let y = from + (to - from) * v;
        dvec3(radius(y) * (u * TAU).sin(), y, radius(y) * (u * TAU).cos())
    });
    let mut tube = tube.with(Semantic::Weights(0), |_| [1.0, 0.0, 0.0, 0.0]);
    if from == 0.0 {
        tube = tube
            .with_morph(0, |point| point.with_y(0.0) * 0.002)
            .with_morph(1, |point| point.with_y(0.0) * (1.0 - point.y / 2.0) * 3.0);
    }
    let tube = tube.material(material).build();
    let joints = Array::from_rows(tube.positions().iter().map(|point| [bone(point.y.into()) as f32, 0.0, 0.0, 0.0]));
    let joints = Stream::new(
        Semantic::Joints(0),
        Array { encoding: Encoding { component: Component::U8, normalized: false }, ..joints },
    );
    tube.with_geometry(tube.indices().to_vec(), [tube.streams(), &[joints]].concat()).unwrap()
}

/// A leg in two skinned parts, with a rigid guard on its knee and a spur on its ankle. Its toe is curled at rest.
pub(crate) fn leg() -> Asset {
    let mut builder = draft(vec![
        (json!({ "name": "Thigh", "skin": 0 }), vec![limb(0.0, 2.0, 0)]),
        (json!({ "name": "Shin", "skin": 0 }), vec![limb(2.0, 4.0, 1)]),
    ]);
    for (material, color) in
        builder.scene.materials.iter_mut().zip([glam::vec4(0.7, 0.1, 0.1, 1.0), glam::vec4(0.1, 0.2, 0.7, 1.0)])
    {
        *material = Material { base_color: color, metallic: 0.0, ..material.clone() };
    }
    let mut joints = Vec::<Joint>::new();
    let mut below = 0.0;
    for (name, height) in BONES {
        let turn = DQuat::from_rotation_x(if name == "Toe" { 1.0 } else { 0.0 });
        let joint_node = node(json!({ "name": name, "translation": [0.0, height - below, 0.0], "rotation": turn }));
        let node = builder.add_node(joints.last().map(|parent| parent.node), joint_node);
        joints.push(Joint { node, joint_from_mesh: DAffine3::from_translation(-DVec3::Y * height) });
        below = height;
    }
    for (name, joint, material) in [("Guard", 1, 0), ("Spur", 2, 1)] {
        let mesh =
            builder.add_mesh(Mesh::new(name, vec![grid(12, 8, |u, v| globe(u, v) * 0.2).material(material).build()]));
        builder.add_node(
            Some(joints[joint].node),
            Node { mesh: Some(mesh), ..node(json!({ "name": name, "translation": [0.35, 0.2, 0] })) },
        );
    }
    let turn = |joint: &Joint| {
        let rest = builder.scene.nodes[joint.node].rest.affine().to_scale_rotation_translation().1;
        (
            joint.node,
            Property::Rotation,
            Array::from_rows([rest, rest * DQuat::from_rotation_z(0.6)].map(|rotation| rotation.as_quat().to_array())),
        )
    };
    let kick = clip(joints.iter().map(turn).collect());
    builder.add_animation(kick);
    builder.add_skin(Skin { joints, ..Skin::default() });
    builder.finish().unwrap()
}

fn bones(source: &Source, level: &Level) -> Vec<String> {
    level.bones.iter().map(|&bone| source.asset().label(bone).to_owned()).collect()
}

/// The distance between a source and its level, measured afresh at a time of the clip.
fn distance_at(seconds: f32, source: &Asset, level: &Asset) -> f64 {
    let pose = LocalPose::animated(source, &source.scene().animations[0], seconds);
    let [a, b] = [source, level].map(|asset| Bvh::new(asset.surface(&pose.pose(source, asset))));
    to_completion(|task| hausdorff(&a, &b, task)).lower
}

#[test]
fn bones_go_by_count_by_error_and_not_by_name_and_the_error_covers_their_loss() {
    let source = source(&leg());
    let level = |edit: &dyn Fn(&mut BakeSettings)| {
        let mut settings = BakeSettings { keep_hidden: true, ..ratios(&[0.5]) };
        edit(&mut settings);
        only_level(&source, &settings)
    };
    assert_eq!(level(&|_| {}).bones.len(), 5, "a chain by ratio keeps its bones");
    let three = level(&|settings| settings.levels[0].max_bones = Some(3));
    assert_eq!(bones(&source, &three), ["Hip", "Knee", "Ankle"]);
    assert_eq!(three.asset.scene().skins, source.asset().scene().skins);
    assert_eq!(three.asset.scene().animations, source.asset().scene().animations);
    let [at_rest, kicked] = [0.0, 1.0].map(|seconds| distance_at(seconds, source.asset(), &three.asset));
    let error = three.measured().unwrap().error(ErrorMetric::Worst);
    assert!(at_rest < 0.02 && kicked > 0.03 && kicked <= error, "{at_rest}, {kicked}, {error}");

    assert_eq!(
        bones(&source, &level(&|settings| settings.levels[0].bone_error = Some(0.06))),
        ["Hip", "Knee", "Ankle", "Toe"]
    );
    let kept = level(&|settings| {
        settings.levels[0].max_bones = Some(3);
        settings.keep_bones = BTreeSet::from(["Nail".to_owned()]);
    });
    assert_eq!(bones(&source, &kept), ["Hip", "Knee", "Nail"]);
}

#[test]
fn an_unseen_morph_target_leaves_and_the_others_keep_their_places() {
    let source = source(&leg());
    let level = only_level(&source, &BakeSettings { reduce_rig: Some(true), ..ratios(&[0.1]) });
    let thigh = primitives(&level.asset).find(|primitive| primitive.morph_target_count() > 0).unwrap();
    let moving = thigh.morphs(Semantic::Position).map(|(target, deltas)| (target, !deltas.is_zero()));
    assert_eq!(BTreeSet::from_iter(moving), BTreeSet::from([(0, false), (1, true)]));
}

#[test]
fn a_crowds_far_level_is_one_skinned_draw_but_for_a_part_that_is_kept_apart() {
    let source = source(&leg());
    let mut settings =
        BakeSettings { merge_skinned: true, levels: vec![Target::Screen(48).into()], ..BakeSettings::default() };
    let level = only_level(&source, &settings);
    assert!(level.counts.draw_calls == 1 && level.is_rebaked() && level.bones.len() < 5, "{:?}", level.counts);
    let (at_rest, kicked) =
        (distance_at(0.0, source.asset(), &level.asset), distance_at(1.0, source.asset(), &level.asset));
    assert!(kicked < at_rest + 0.2 && kicked < 0.35, "the guard and the spur follow their joints: {at_rest}, {kicked}");

    settings.parts.entry("Spur".to_owned()).or_default().apart = true;
    let level = only_level(&source, &settings);
    let drawn = level.asset.placed_primitives().map(|(placement, _)| level.asset.label(placement.node));
    assert_eq!(Vec::from_iter(drawn), ["Thigh", "Spur"]);
}

#[test]
fn by_default_bones_go_by_error_and_parts_stay_apart() {
    let folder = Folder::new();
    folder.write("leg.glb", glb(&leg()));
    let last = |flags: &str| {
        let levels = folder.report(&format!("bake leg.glb --sizes 32 {flags}"))["assets"][0]["levels"].clone();
        assert_eq!([&levels[0]["bones"], &levels[0]["draw_calls"]], [5, 4]);
        ["bones", "draw_calls"].map(|key| levels[1][key].as_u64().unwrap())
    };
    assert!(matches!(last(""), [..5, 4]));
    assert!(matches!(last("--reduce-rig=false"), [5, 4]));
    assert!(matches!(last("--preset crowd --bones 2"), [2, 1]));
    assert!(matches!(last("--keep-apart Guard,Spur --keep-bones Toe --bones 0"), [_, 3]));
    folder.succeed("check .");
}

#[test]
fn a_part_on_a_joint_is_not_static_even_with_no_clip_and_merging_says_so() {
    let mut builder = lodscope_asset::AssetBuilder::from(&leg());
    builder.scene.animations.clear();
    builder.meshes[3].primitives[0].set_material(Some(0));
    let source = source(&builder.finish().unwrap());
    let mut settings = ratios(&[0.5]);
    settings.levels[0].merge_parts = true;
    assert_eq!(only_level(&source, &settings).counts.draw_calls, 4);
    assert!(
        lodscope_bake::settings::warnings(&settings, &source.import)
            .iter()
            .any(|warning| warning.contains("Merge skinned parts"))
    );
}

#[test]
fn the_appearance_error_sees_what_only_a_pose_shows() {
    let source = source(&leg());
    let [whole, stiff] = [5, 1].map(|most| {
        let mut settings = ratios(&[0.5]);
        settings.levels[0].max_bones = Some(most);
        only_level(&source, &settings).measured().unwrap().appearance_error
    });
    assert!(stiff > 5.0 * whole, "{whole}, {stiff}");
}
