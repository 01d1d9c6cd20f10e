//! What a folder stands for, and what may get into a level.

use lodscope_test_support::*;
use serde_json::json;

/// The manifests that a command reports on.
fn chains(folder: &Folder, line: &str) -> Vec<String> {
    let report = folder.report(line);
    let name = |asset: &serde_json::Value| asset["manifest"].as_str().unwrap().replace('\\', "/");
    report["assets"].as_array().unwrap().iter().map(name).collect()
}

#[test]
fn outputs_are_never_taken_for_sources() {
    let folder = Folder::new();
    folder.add_prop("art/rock", "atlas.png", [9, 9, 9]);
    for out in ["pc", "mobile", "pc", "mobile"] {
        assert_eq!(chains(&folder, &format!("bake art --out art/{out} {QUICK}")), [format!("art/{out}/rock.lod.json")]);
    }
    assert_eq!(chains(&folder, &format!("bake art {QUICK}")), ["art/rock.lod.json"]);
    for target in ["gltf", "unity", "three"] {
        folder.succeed(&format!("export art/rock.obj --quality preview --target {target} --out art/{target}"));
    }
    folder.succeed("tiles art/rock.obj --out art/tiles");
    folder.succeed("cluster art/rock.obj");
    folder.succeed(&format!("bake art/rock.obj --out art/text --format obj {QUICK}"));
    for record in folder.contents("art").into_keys().filter(|name| name.ends_with(".json")) {
        std::fs::remove_file(folder.at(&format!("art/{record}"))).unwrap();
    }
    assert_eq!(chains(&folder, &format!("bake art --out build {QUICK}")), ["build/rock.lod.json"]);
}

fn kit(names: &[&str]) -> Vec<u8> {
    let prop = |name: &&str| (json!({ "name": name }), vec![lump().build()]);
    glb(&draft(names.iter().map(prop).collect()).finish().unwrap())
}

#[test]
#[ignore = "slow"]
fn a_split_file_is_followed_as_its_props_come_and_go() {
    for (inputs, checked, at) in
        [("art", "art", "art"), ("art --out build", "art --out build", "build"), ("art --out build", "build", "build")]
    {
        let folder = Folder::new();
        let checked = format!("{checked} --quality preview");
        let levels = |name: &str| folder.json(&format!("{at}/kit_{name}.lod.json"))["bake"]["levels"].clone();
        let follow = |props: &[&str], kind: &str| {
            folder.write("art/kit.glb", kit(props));
            assert!(folder.fault_kinds(&checked).iter().any(|found| found == kind), "{checked}: {kind}");
            let wanted: Vec<_> = props.iter().map(|name| format!("{at}/kit_{name}.lod.json")).collect();
            assert_eq!(chains(&folder, &format!("bake {checked}")), wanted);
            folder.succeed(&format!("check {checked}"));
            assert_eq!(folder.contents(at).keys().filter(|name| name.contains("_LOD1")).count(), props.len());
        };
        folder.write("art/kit.glb", kit(&["Rock", "Log"]));
        folder.succeed(&format!("bake {inputs} --split {QUICK}"));
        follow(&["Rock", "Log", "Bush"], "never_baked");
        assert_eq!(levels("Bush"), json!([{ "ratio": 0.5 }]));
        follow(&["Rock", "Bush"], "prop_removed");
        assert!(folder.contents("").keys().all(|name| !name.contains("Log")));

        // Settings that were tuned wait for their prop to come back.
        folder.succeed(&format!("bake {at}/kit_Bush.lod.json --quality preview --ratios 0.3"));
        follow(&["Rock"], "prop_removed");
        follow(&["Bush", "Rock"], "never_baked");
        assert_eq!(levels("Bush"), json!([{ "ratio": 0.3 }]));
        assert!(folder.contents("").keys().all(|name| !name.ends_with(".retired")));

        std::fs::remove_file(folder.at(&format!("{at}/kit_Bush.lod.json"))).unwrap();
        assert_eq!(folder.fault_kinds(&checked), ["never_baked"]);
    }
}

#[test]
#[cfg(unix)]
#[ignore = "slow"]
fn links_work_as_the_files_and_folders_that_they_are_named_as() {
    let folder = Folder::new();
    let link = |name: &str, target: &str| {
        std::fs::create_dir_all(folder.at(name).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(folder.at(target), folder.at(name)).unwrap();
    };
    folder.add_prop("library/log", "bark.png", [9, 9, 9]);
    folder.add_prop("art/rock", "maps/atlas.png", [9, 9, 9]);
    std::fs::rename(folder.at("art/maps"), folder.at("paint")).unwrap();
    folder.write("store/1f2e", triangle_gltf("far.bin"));
    folder.write("store/3a4b", triangle_buffer(1.0));
    for (name, target) in [
        ("art/maps", "paint"),
        ("art/shared", "library"),
        ("art/up", ""),
        ("art/shared/again", "library"),
        ("art/twin.obj", "art/rock.obj"),
        ("art/twin_LOD1.gltf", "store/1f2e"),
        ("art/far.bin", "store/3a4b"),
        ("art/notes.txt", "nowhere"),
    ] {
        link(name, target);
    }
    for (flags, at) in [("--out build", "build"), ("", "art")] {
        let wanted = ["rock", "shared/log", "twin"].map(|name| format!("{at}/{name}.lod.json"));
        assert_eq!(chains(&folder, &format!("bake art --quality preview {flags}")), wanted);
        assert_eq!(gltf_json(&folder.read(&format!("{at}/rock_LOD1.glb")))["images"][0]["uri"], "maps/atlas.png");
        folder.succeed(&format!("check {at} --quality preview"));
    }
    assert_eq!(folder.json("art/twin.lod.json")["levels"][1]["file"], "twin_LOD1.gltf");
    link("art/gone.obj", "nowhere");
    folder.refuse("bake art --quality preview", &["gone.obj", "no such file"]);
}

#[test]
fn an_output_folder_can_be_shipped_alone() {
    let folder = Folder::new();
    folder.add_prop("art/a", "../textures/a.png", [9, 9, 9]);
    folder.add_prop("art/b", "../textures/a.png", [9, 9, 9]);
    folder.succeed(&format!("bake art --out glb {QUICK}"));
    folder.succeed(&format!("bake art --out obj --format obj {QUICK}"));
    std::fs::remove_dir_all(folder.at("textures")).unwrap();
    for format in ["glb", "obj"] {
        assert_eq!(folder.report(&format!("inspect {format}/b_LOD1.{format}"))["warnings"], json!([]));
        assert_eq!(folder.contents(format).keys().filter(|name| name.ends_with(".png")).count(), 1);
    }
}

#[test]
fn outside_its_folder_an_asset_reads_only_what_is_plainly_a_buffer() {
    let folder = Folder::new();
    let secret = "The password is in the second drawer";
    folder.write("private/notes.txt", secret);
    folder.write("private/notes.bin", secret);
    folder.write("private/wallet.bin", triangle_buffer(1.0).repeat(2));
    folder.write("private/wallet.dat", triangle_buffer(1.0));
    let absolute = folder.at("private/wallet.dat").to_string_lossy().replace('\\', "/");
    for uri in ["../private/notes.txt", "..%2Fprivate/notes.bin", "../private/wallet.bin", &absolute] {
        folder.write("art/a.gltf", triangle_gltf(uri));
        for line in ["bake art", "inspect art/a.gltf", "tiles art/a.gltf --out tiles"] {
            folder.refuse(line, &["a.gltf", "outside the asset's folder"]);
        }
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("../private/wallet.dat", folder.at("art/a.bin")).unwrap();
        folder.write("art/a.gltf", triangle_gltf("a.bin"));
        folder.refuse("bake art", &["outside the asset's folder"]);
    }
    folder.write("shared/mesh.bin", triangle_buffer(1.0));
    folder.write("art/a.gltf", triangle_gltf("../shared/mesh.bin"));
    assert_eq!(folder.report("inspect art/a.gltf")["triangles"], 1);
}

#[test]
fn a_texture_that_does_not_decode_is_named() {
    let image = image::RgbImage::from_fn(64, 64, |x, y| image::Rgb([x as u8, y as u8, (x * y) as u8])).into();
    for (name, format) in [("cut.png", image::ImageFormat::Png), ("cut.bmp", image::ImageFormat::Bmp)] {
        let folder = Folder::new();
        folder.add_prop("rock", name, [9, 9, 9]);
        let whole = lodscope_asset::images::encode(&image, format).unwrap();
        folder.write(name, &whole[..whole.len() / 2]);
        let bake = format!("bake rock.obj {QUICK}");
        let export = "export rock.obj --quality preview --target three --out web";
        for line in [&bake, &bake, export, "inspect rock.obj", "cluster rock.obj"] {
            let said = folder.succeed(line).stderr;
            assert!(said.contains(&format!("\"{name}\" does not decode")), "{line}: {said}");
        }
    }
}

#[test]
fn more_levels_than_the_limit_are_refused() {
    let folder = Folder::with_hero();
    let names: Vec<_> = (0..=13).map(|number| format!("Rock_LOD{number}")).collect();
    folder.write("rock.glb", kit(&Vec::from_iter(names.iter().map(String::as_str))));
    folder.refuse("bake rock.glb", &["rock.glb", "13 levels", "the limit is 12"]);
    for number in 1..=13 {
        folder.write(&format!("hero_LOD{number}.obj"), folder.read("hero.obj"));
    }
    folder.refuse("bake hero.obj", &["hero.obj", "13 hand-made levels", "the limit is 12"]);
    folder.refuse("bake hero.obj --triangles 2,500", &["write 2500"]);
}

#[test]
fn an_output_folder_gets_the_hand_made_levels_and_follows_them() {
    let folder = Folder::new();
    folder.add_prop("art/rock", "atlas.png", [9, 9, 9]);
    folder.write("art/rock_LOD1.gltf", triangle_gltf("far.bin"));
    folder.write("art/far.bin", triangle_buffer(1.0));
    folder.succeed("bake art --out build --quality preview");
    let level = &folder.json("build/rock.lod.json")["levels"][1];
    assert_eq!(
        [&level["file"], &level["origin"], &level["copy_of"]],
        ["rock_LOD1.glb", "hand_made", "../art/rock_LOD1.gltf"]
    );
    folder.write("art/far.bin", triangle_buffer(3.0));
    assert_eq!(folder.fault_kinds("build --quality preview"), ["source_changed"]);
    folder.write("art/rock_LOD2.gltf", triangle_gltf("far.bin"));
    assert!(folder.succeed("bake art --out build --quality preview").stderr.contains("does not use rock_LOD2.gltf"));
    assert_eq!(folder.report("inspect build/rock_LOD1.glb")["area"], 4.5);
}

#[test]
fn sources_inside_an_output_folder_count_and_another_runs_outputs_do_not() {
    let folder = Folder::new();
    for stem in ["art/a", "art/props/b", "vendor/c"] {
        folder.add_prop(stem, "atlas.png", [9, 9, 9]);
    }
    folder.succeed(&format!("bake vendor --out art/vendor {QUICK}"));
    for _ in 0..2 {
        assert_eq!(
            chains(&folder, &format!("bake art --out art/props {QUICK}")),
            ["art/props/a.lod.json", "art/props/props/b.lod.json"]
        );
    }
    folder.add_prop("other/d", "atlas.png", [9, 9, 9]);
    folder.succeed(&format!("bake vendor --out other/vendor {QUICK}"));
    assert_eq!(chains(&folder, &format!("bake other {QUICK}")), ["other/d.lod.json"]);
}

#[test]
fn a_split_files_settings_outlive_all_its_props() {
    let folder = Folder::new();
    folder.write("kit.glb", kit(&["A", "B"]));
    folder.succeed(&format!("bake . --split {QUICK} --seam-penalty 7"));
    for props in [&["C"][..], &["A", "B"]] {
        folder.write("kit.glb", kit(props));
        folder.succeed("bake . --quality preview");
        assert_eq!(folder.json(&format!("kit_{}.lod.json", props[0]))["bake"]["seam_penalty"], 7.0);
    }
}
