//! Skins, morph targets and animation.

use glam::{DVec3, Quat, dvec3};
use lodscope_asset::{Array, Asset, AssetBuilder, LocalPose, Property, Semantic};
use lodscope_bake::settings::ErrorMetric::Worst;
use lodscope_base::cancel::to_completion;
use lodscope_base::geometry::Bvh;
use lodscope_measure::hausdorff;
use lodscope_test_support::*;
use serde_json::json;

fn distance_in(local_pose: &LocalPose, source: &Asset, level: &Asset) -> f64 {
    let [a, b] = [source, level].map(|asset| Bvh::new(asset.surface(&local_pose.pose(source, asset))));
    to_completion(|task| hausdorff(&a, &b, task)).lower
}

#[test]
fn a_tube_that_bends_keeps_its_rings_and_its_error_covers_the_bend() {
    let source = source(&arm(DVec3::ZERO));
    let bent = LocalPose::animated(source.asset(), &source.asset().scene().animations[0], 1.0);
    assert!(source.asset().surface(&bent.pose(source.asset(), source.asset())).aabb().min.x < -1.9);
    for quality in QUALITIES {
        let chain = bake_at(quality, &source, &ratios(&[0.5, 0.25, 0.1]));
        assert_eq!(chain.entries.len(), 3);
        for level in chain.levels() {
            let tube = primitives(&level.asset).next().unwrap();
            assert!(
                tube.positions().iter().filter(|point| (1.4..2.6).contains(&point.y)).count() * 2 > tube.vertex_count(),
                "most are at the joint"
            );
            let weights = tube.stream(&Semantic::Weights(0)).unwrap();
            assert!((0..weights.rows()).all(|row| (weights.row(row).iter().sum::<f32>() - 1.0).abs() < 1e-6));
            let found = distance_in(&bent, source.asset(), &level.asset);
            let error = level.measured().unwrap().error(Worst);
            assert!(found <= error && error < 0.08, "{quality:?}: {found}, {error}");
        }
    }
}

#[test]
fn the_posed_error_is_that_of_the_worst_pose_measured_on_its_own() {
    let mut without_clips = AssetBuilder::from(&arm(DVec3::ZERO));
    without_clips.scene.animations.clear();
    for rig in [arm(DVec3::ZERO), without_clips.finish().unwrap()] {
        let source = source(&rig);
        let poses = lodscope_asset::sampled_poses(&rig, source.bounds.radius).concat();
        for level in bake(&source, &ratios(&[0.3, 0.05])).levels() {
            let measured = level.measured().unwrap();
            let each = poses.iter().map(|pose| distance_in(pose, &rig, &level.asset));
            let worst = each.fold(measured.visible_error / 1.02, f64::max);
            // Distances under 0.0001 of the diagonal are not told apart.
            assert!(
                (worst..(worst * 1.04).max(4e-4)).contains(&measured.posed_error.unwrap()),
                "{worst} and {measured:?}"
            );
        }
    }
}

#[test]
fn a_morph_targets_bump_survives_on_a_flat_grid() {
    let bump = |point: DVec3| DVec3::Z * 0.2 * (-point.distance_squared(dvec3(0.6, 0.4, 0.0)) * 100.0).exp();
    let source = source(&asset(grid(48, 48, |u, v| dvec3(u, v, 0.0)).with_morph(0, bump).build()));
    let raised = &LocalPose::morphs(source.asset())[0];
    for quality in QUALITIES {
        for level in bake_at(quality, &source, &four_ratios()).levels() {
            let found = distance_in(raised, source.asset(), &level.asset);
            let measured = level.measured().unwrap();
            assert!(
                measured.surface_error < 1e-3 && found <= measured.error(Worst) && measured.error(Worst) < 0.02,
                "{quality:?}: {measured:?}"
            );
        }
    }
}

#[test]
fn bounds_and_distances_follow_the_skinned_rest_pose() {
    let plain = source(&arm(DVec3::ZERO));
    let displaced = source(&arm(dvec3(8.0, -16.0, 4.0)));
    assert!(displaced.bounds.center.distance(dvec3(0.0, 2.0, 0.0)) < 1e-5);
    assert_near(displaced.bounds.radius, plain.bounds.radius, 1e-5);
    let level = bake(&displaced, &ratios(&[0.25])).entries.remove(0).level;
    assert!(
        level.asset.rest_surface().aabb().center().distance(dvec3(0.0, 2.0, 0.0)) < 0.02
            && level.measured().unwrap().error(Worst) < 0.03
    );
}

#[test]
fn a_skin_is_named_before_obj_loses_it_and_glb_keeps_it() {
    let folder = Folder::new();
    folder.write("arm.glb", glb(&arm(DVec3::ZERO)));
    assert!(
        folder
            .succeed("bake arm.glb --ratios 0.2 --format obj")
            .stderr
            .contains("OBJ levels leave out skins, animations")
    );
    assert!(!folder.succeed("bake arm.glb --format glb").stderr.contains("leave out"));
    let source = gltf_json(&folder.read("arm.glb"));
    let level = gltf_json(&folder.read("arm_LOD1.glb"));
    assert!(["skins", "animations", "nodes"].iter().all(|key| level[key] == source[key]));
}

#[test]
fn a_limit_on_bone_influences_holds_and_counts_in_the_posed_error() {
    let source = source(&arm(DVec3::ZERO));
    let mut settings = ratios(&[0.5, 0.25]);
    let free = bake(&source, &settings);
    settings.levels[0].max_influences = Some(1);
    for (limited, free) in bake(&source, &settings).levels().zip(free.levels()) {
        let weights = primitives(&limited.asset).next().unwrap().stream(&Semantic::Weights(0)).unwrap();
        assert!((0..weights.rows()).all(|row| weights.row(row) == [1.0, 0.0, 0.0, 0.0]));
        assert!(limited.measured().unwrap().posed_error.unwrap() > 3.0 * free.measured().unwrap().posed_error.unwrap());
    }
}

#[test]
fn a_rig_whose_clips_are_elsewhere_keeps_the_rings_that_it_bends_on() {
    let animated = arm(DVec3::ZERO);
    let bent = LocalPose::animated(&animated, &animated.scene().animations[0], 0.5);
    let t_pose = clip(vec![(2, Property::Rotation, Array::from_rows([[0.0, 0.0, 0.0, 1.0]; 2]))]);
    let idle = clip(vec![(2, Property::Rotation, Array::from_rows([[0.0, 0.0, 0.0, 1.0], [0.0, 0.0, 0.01, 1.0]]))]);
    for clips in [vec![], vec![t_pose], vec![idle]] {
        let mut rig = AssetBuilder::from(&animated);
        rig.scene.animations = clips;
        let source = source(&rig.finish().unwrap());
        for quality in QUALITIES {
            for level in bake_at(quality, &source, &ratios(&[0.25, 0.1])).levels() {
                let found = distance_in(&bent, source.asset(), &level.asset);
                let error = level.measured().unwrap().error(Worst);
                assert!(found <= error && error < 0.08, "{quality:?}: {found}, {error}");
            }
        }
    }
}

#[test]
fn a_part_that_grows_in_a_clip_is_judged_at_its_largest() {
    for at_rest in [[0.0; 3], [0.001; 3], [1.0, 0.0, 1.0]] {
        let shield = json!({ "translation": [3, 0, 0], "scale": at_rest });
        let mut scene = draft(vec![(json!({}), vec![lump().build()]), (shield, vec![lump().build()])]);
        scene.add_animation(clip(vec![(1, Property::Scale, Array::from_rows([at_rest, [1.0; 3]]))]));
        let source = source(&scene.finish().unwrap());
        assert!(source.aabb.max.x > 3.9, "its bounds hold the grown part");
        let grown = LocalPose::animated(source.asset(), &source.asset().scene().animations[0], 1.0);
        for quality in QUALITIES {
            let level = bake_at(quality, &source, &ratios(&[0.2])).entries.remove(0).level;
            let [body, shield] = [0, 1].map(|mesh| level.asset.meshes()[mesh].primitives[0].faces().len() as f64);
            assert_near(shield, body, 0.2);
            let error = level.measured().unwrap().error(Worst);
            assert!(distance_in(&grown, source.asset(), &level.asset) <= error && error < 0.08, "{error}");
        }
    }
}

#[test]
fn a_part_that_shrinks_as_its_parent_grows_keeps_its_size() {
    let mut scene = draft(vec![(json!({}), vec![lump().build()])]);
    let child = scene.add_node(Some(0), node(json!({ "mesh": 0 })));
    let scaling = |node, to: f32| (node, Property::Scale, Array::from_rows([[1.0; 3], [to; 3]]));
    scene.add_animation(clip(vec![scaling(0, 4.0), scaling(child, 0.25)]));
    let asset = scene.finish().unwrap();
    let sizes = [0, child].map(|node| asset.largest_pose().asset_from_node(node).matrix3.x_axis.length());
    assert_eq!(sizes, [4.0, 1.0]);
}

#[test]
fn a_few_composite_poses_keep_each_joints_extremes() {
    let rig = arm(DVec3::ZERO);
    let at = |time_s: f32| LocalPose::animated(&rig, &rig.scene().animations[0], time_s);
    // Thirty slight bends of the elbow, and one right angle among them.
    let poses = Vec::from_iter((0..31).map(|step| at(if step == 11 { 1.0 } else { step as f32 / 100.0 })));
    assert_eq!(LocalPose::composites(&rig, &poses, 2, 4.0), [at(1.0), at(0.3)]);
    assert_eq!(LocalPose::composites(&rig, &[], 1, 4.0), [LocalPose::rest(&rig)]);
}

#[test]
fn a_level_is_hardly_farther_from_its_source_in_its_worst_pose_than_at_rest() {
    let mut rig = AssetBuilder::from(&arm(DVec3::ZERO));
    // The elbow twists a little in many clips, and folds in only one.
    let elbow = rig.scene.animations[0].motions().next().unwrap().0;
    for step in 1..30 {
        let turns = [0.0, step as f32 / 50.0].map(|angle| Quat::from_rotation_y(angle).to_array());
        rig.add_animation(clip(vec![(elbow, Property::Rotation, Array::from_rows(turns))]));
    }
    let rig = rig.finish().unwrap();
    let chain = bake(&source(&rig), &ratios(&[0.16, 0.125, 0.1, 0.08, 0.065, 0.05]));
    let measured = chain.levels().map(|level| level.measured().unwrap());
    let growths = Vec::from_iter(measured.map(|measured| measured.posed_error.unwrap() / measured.visible_error));
    // A mean, since each level's figure is that of one point.
    assert!(growths.len() == 6 && growths.iter().sum::<f64>() / 6.0 < 1.5, "{growths:?}");
}
