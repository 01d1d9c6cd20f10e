//! lodscope replaces or deletes only what it wrote, and only when no other chain uses it.

use lodscope_test_support::*;
use serde_json::json;

const RED: [u8; 3] = [200, 0, 0];
const GREEN: [u8; 3] = [0, 200, 0];

/// The texture that a chain's first level shows.
fn shown(folder: &Folder, chain: &str) -> Vec<u8> {
    let level = gltf_json(&folder.read(&format!("{chain}_LOD1.glb")));
    let beside = chain.rsplit_once('/').unwrap().0;
    folder.read(&format!("{beside}/{}", level["images"][0]["uri"].as_str().unwrap()))
}

#[test]
#[ignore = "slow"]
fn a_users_file_with_the_same_bytes_stays_the_users() {
    for texture in ["atlas.png", "rock_color.png", "rock_textures/color.png"] {
        let folder = Folder::new();
        folder.add_prop("art/rock", texture, RED);
        folder.write(&format!("game/{texture}"), png(RED));
        folder.succeed(&format!("bake art --out game {QUICK}"));
        folder.succeed("check game --quality preview");

        folder.write(&format!("art/{texture}"), png(GREEN));
        folder.refuse(&format!("bake art --out game {QUICK}"), &[texture, "in the way", "did not write it"]);
        folder.add_prop("art/rock", "other.png", GREEN);
        folder.succeed(&format!("bake art --out game {QUICK}"));
        assert_eq!(folder.read(&format!("game/{texture}")), png(RED));
    }
}

#[test]
fn a_copy_that_chains_share_is_replaced_or_deleted_only_for_all_of_them() {
    let folder = Folder::new();
    folder.add_prop("art/a", "atlas.png", RED);
    folder.add_prop("art/b", "atlas.png", RED);
    let textures = || Vec::from_iter(folder.contents("game").into_keys().filter(|name| name.ends_with(".png")));
    folder.succeed(&format!("bake art --out game {QUICK}"));
    folder.write("art/atlas.png", png(GREEN));
    folder.succeed(&format!("bake art --out game {QUICK}"));
    folder.succeed(&format!("bake art --out anew {QUICK}"));
    assert_eq!(folder.contents("game"), folder.contents("anew"));

    // Bake one chain at a time, as Ninja does.
    folder.write("art/atlas.png", png(RED));
    folder.succeed(&format!("bake art/a.obj --out game {QUICK}"));
    assert_eq!([shown(&folder, "game/a"), shown(&folder, "game/b")], [png(RED), png(GREEN)]);
    folder.succeed(&format!("bake art/b.obj --out game {QUICK}"));
    assert_eq!((shown(&folder, "game/b"), textures().len()), (png(RED), 1));

    folder.add_prop("art/a", "own.png", GREEN);
    folder.succeed(&format!("bake art --out game {QUICK}"));
    assert_eq!((shown(&folder, "game/b"), textures().len()), (png(RED), 2));
    folder.succeed("check art --out game --quality preview");
}

#[test]
fn a_copy_of_two_different_originals_is_not_changed_for_one() {
    let folder = Folder::new();
    folder.add_prop("a/a", "atlas.png", RED);
    folder.add_prop("b/b", "atlas.png", RED);
    folder.succeed(&format!("bake a b --out game {QUICK}"));
    folder.write("a/atlas.png", png(GREEN));
    folder.succeed(&format!("bake a b --out game {QUICK}"));
    assert_eq!([shown(&folder, "game/a"), shown(&folder, "game/b")], [png(GREEN), png(RED)]);
    folder.succeed("check game --quality preview");
}

#[test]
fn a_copied_manifest_has_no_say_over_the_files_that_it_lists() {
    let folder = Folder::new();
    folder.add_prop("rock_big", "atlas.png", RED);
    folder.add_prop("rock", "atlas.png", RED);
    folder.succeed(&format!("bake rock_big.obj {QUICK}"));
    folder.write("rock.lod.json", folder.read("rock_big.lod.json"));
    assert_eq!(folder.fault_kinds("rock.lod.json --quality preview"), ["manifest_edited"]);
    folder.edit_json("rock.lod.json", |manifest| manifest["source"] = json!("rock.obj"));
    assert_eq!(folder.report("bake rock.lod.json --quality preview")["assets"][0]["removed"], json!([]));
    folder.succeed("check . --quality preview");

    // Copy the manifest into another folder, which has the user's own copy of the texture.
    folder.succeed(&format!("bake rock.obj --out pc {QUICK}"));
    folder.write("phone/rock.lod.json", folder.read("pc/rock.lod.json"));
    folder.write("phone/atlas.png", png(RED));
    folder.write("atlas.png", png(GREEN));
    folder.succeed("bake phone/rock.lod.json --quality preview");
    assert_eq!([folder.read("phone/atlas.png"), shown(&folder, "phone/rock")], [png(RED), png(GREEN)]);
}

#[test]
fn a_level_that_another_chain_or_export_uses_stays() {
    let folder = Folder::with_hero();
    folder.succeed("bake hero.obj --quality preview --ratios 0.5,0.2");
    folder.succeed("export hero.lod.json --quality preview --target table --out web");
    folder.write("twin.lod.json", r#"{ "source": "hero.obj", "bake": { "levels": [{ "file": "hero_LOD2.glb" }] } }"#);
    folder.refuse("bake hero.obj --quality preview --ratios 0.5,0.1", &["hero_LOD2.glb", "twin.lod.json uses it"]);
    folder.succeed("bake hero.obj --quality preview --ratios 0.4");
    assert!(folder.at("hero_LOD2.glb").exists());
    let export = |target: &str, flags: &str| {
        folder.succeed(&format!("export hero.lod.json --quality preview --target {target} --out web {flags}"));
        folder.at("web/hero_occluder.glb").exists()
    };
    assert!(export("table", "--occluder") && export("unity", "--occluder") && export("table", ""));
    assert!(!export("unity", "") && !folder.at("web/hero_LOD2.glb").exists());
}

#[test]
fn a_report_replaces_only_an_earlier_one() {
    let folder = town();
    let commands = [
        ("review town.scene.json --csv", "out.csv", "asset,x,y,z\nhero,0,0,0\n"),
        ("review town.scene.json --report", "out.html", "<!DOCTYPE html><html>Mine</html>\n"),
        ("review town.scene.json --junit", "out.xml", "<?xml version=\"1.0\"?>\n<testsuites></testsuites>\n"),
        ("check hero.obj --junit", "check.xml", "<project/>"),
        ("bake hero.obj --depfile", "main.d", "main.o: main.c\nmain.c:\n"),
        ("bake hero.obj --depfile", "rules.txt", "hero.lod.json: hero.obj\n\tlodscope bake hero.obj\n"),
    ];
    for (command, file, theirs) in commands {
        let line = format!("{command} {file}");
        folder.write(file, theirs);
        folder.refuse(&line, &[file, "in the way", "--overwrite"]);
        folder.succeed(&format!("{line} --overwrite"));
        folder.succeed(&line);
        folder.write(file, [folder.read(file), b"A note\n".to_vec()].concat());
        folder.refuse(&line, &[file, "in the way"]);
    }
    folder.write("layout.csv", "asset,x,y,z\nhero,0,0,0\n");
    folder.edit_json("town.scene.json", |scene| scene["layouts"] = json!(["layout.csv"]));
    folder.refuse("review town.scene.json --csv layout.csv --overwrite", &["layout.csv", "never writes"]);
    folder.refuse("bake hero.obj --depfile hero.mtl --overwrite", &["hero.mtl", "never writes"]);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "slow"]
fn a_name_is_either_saved_and_found_again_or_refused() {
    use std::os::unix::ffi::OsStrExt;
    let folder = Folder::with_hero();
    for name in ["scan 12:30", "C:rock", "rock #2", "50% grün", "-x", "line\nbreak", &"long".repeat(59)] {
        folder.write(&format!("{name}.obj"), folder.read("hero.obj"));
        for format in ["glb", "obj"] {
            let mesh = format!("./{name}.obj");
            let run = folder.run_with(&["bake", &mesh, "--quality", "preview", "--ratios", "0.5", "--format", format]);
            assert_eq!(run.code, Some(0), "{name}: {}", run.stderr);
            assert_eq!(folder.run_with(&["check", &mesh, "--quality", "preview"]).code, Some(0), "{name}");
            let level = lodscope_formats::read(&folder.at(&format!("{name}_LOD1.{format}"))).unwrap();
            assert_eq!(level.warnings, Vec::<String>::new(), "{name}");
        }
    }
    let too_long = "long".repeat(60) + ".obj";
    for name in [&b"back\\slash.obj"[..], b"caf\xe9.obj", too_long.as_bytes()] {
        let name = std::ffi::OsStr::from_bytes(name);
        std::fs::copy(folder.at("hero.obj"), folder.at("").join(name)).unwrap();
        let files = || std::fs::read_dir(folder.at("")).unwrap().count();
        let before = files();
        let output = folder.command(program()).arg("bake").arg(name).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && (said.contains("rename it") || said.contains("shorten it")),
            "{said}"
        );
        assert_eq!(files(), before);
    }
}

#[test]
fn a_second_run_waits_for_the_first_and_says_so() {
    use std::io::BufRead;
    let folder = Folder::with_hero();
    let first = lodscope_store::Lock::chain(&folder.at("hero.lod.json"), &Default::default()).unwrap();
    let mut second = folder.start(&format!("bake hero.obj {QUICK}"));
    let mut said = std::io::BufReader::new(second.stderr.take().unwrap()).lines();
    assert!(said.next().unwrap().unwrap().contains("hero.lod.json: waiting for another run"));
    assert!(!folder.at("hero.lod.json").exists());
    drop(first);
    assert!(second.wait().unwrap().success());
    assert!(folder.contents("").keys().all(|name| !name.starts_with('.')));
}

#[test]
#[ignore = "slow"]
fn runs_at_once_leave_whole_chains_in_any_order() {
    let folder = Folder::new();
    for name in ["art/a", "art/b", "art/c"] {
        folder.add_prop(name, "atlas.png", RED);
    }
    for round in 0..8 {
        let lines = [("a.obj art/b.obj art/c.obj", "0.5,0.3"), ("c.obj art/b.obj art/a.obj", "0.4"), ("b.obj", "0.6")];
        let runs = lines.map(|(meshes, ratios)| {
            folder.start(&format!("bake art/{meshes} --out game --quality preview --ratios {ratios}"))
        });
        for run in runs {
            let output = run.wait_with_output().unwrap();
            assert!(output.status.success(), "{round}: {}", String::from_utf8_lossy(&output.stderr));
        }
        folder.succeed("check game --quality preview");
    }
}

#[test]
fn a_copy_that_version_0_1_listed_is_never_replaced_or_deleted() {
    let folder = Folder::new();
    folder.add_prop("art/rock", "rock_color.png", RED);
    folder.succeed(&format!("bake art --out game {QUICK}"));
    folder.edit_json("game/rock.lod.json", |manifest| manifest["built_from"] = json!({ "tool": "lodscope 0.1.0" }));
    for color in [RED, GREEN] {
        folder.write("art/rock_color.png", png(color));
        folder.succeed(&format!("bake art --out game {QUICK}"));
        assert_eq!([folder.read("game/rock_color.png"), shown(&folder, "game/rock")], [png(RED), png(color)]);
    }
}

#[test]
fn a_level_that_a_chain_in_another_folder_uses_stays() {
    for (user, inputs) in [("art/sub", "art/a.obj"), ("other", "art/a.obj other")] {
        let folder = Folder::new();
        folder.add_prop("art/a", "atlas.png", RED);
        folder.add_prop(&format!("{user}/b"), "atlas.png", RED);
        folder.succeed("bake art/a.obj --quality preview --ratios 0.5,0.2");
        let level = lodscope_base::files::relative(&folder.at(user), &folder.at("art/a_LOD2.glb"));
        let manifest = json!({ "source": "b.obj", "bake": { "levels": [{ "file": level }] } });
        folder.write(&format!("{user}/b.lod.json"), manifest.to_string());
        folder.edit_json("art/a.lod.json", |manifest| manifest["bake"]["levels"] = json!([{ "ratio": 0.5 }]));
        folder.succeed(&format!("bake {inputs} --quality preview"));
        assert!(folder.at("art/a_LOD2.glb").exists());
    }
}
