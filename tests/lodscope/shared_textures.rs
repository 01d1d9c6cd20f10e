//! An export of several assets has one copy of each texture.

use lodscope_test_support::*;

fn textures(folder: &Folder, out: &str) -> Vec<String> {
    folder.contents(out).into_keys().filter(|file| file.ends_with(".png")).collect()
}

fn baked() -> Folder {
    let folder = Folder::new();
    for stem in ["art/top", "art/a/rock", "art/a/b/rock"] {
        folder.add_prop(stem, "skin.png", [9, 9, 9]);
    }
    folder.succeed(&format!("bake art {QUICK}"));
    folder
}

#[test]
fn props_in_any_subfolder_share_one_copy_for_every_target() {
    let folder = baked();
    for target in ["gltf", "unity", "unreal", "godot", "three", "babylon", "bevy", "table"] {
        folder.succeed(&format!("export art --quality preview --target {target} --out {target}"));
        let [texture] = &textures(&folder, target)[..] else { panic!("{target}: {:?}", textures(&folder, target)) };
        let record = folder.json(&format!("{target}/a/b/rock.{target}.export.json"));
        let model = [&record["model"], &record["levels"][0]["file"], &record["file"]]
            .into_iter()
            .find_map(|value| value.as_str());
        let model = folder.read(&format!("{target}/a/b/{}", model.unwrap()));
        let has = |text: &[u8]| model.windows(text.len()).any(|window| window == text);
        assert!(has(format!("../../{texture}").as_bytes()) && !has(b"\x89PNG"), "{target}");
    }
}

#[test]
fn a_texture_goes_with_its_last_user_unless_somebody_has_changed_it() {
    let folder = baked();
    let again = |files: &[&str], color: u8| {
        files.iter().for_each(|file| folder.write(&format!("art/{file}"), png([color; 3])));
        folder.succeed("bake art --quality preview");
        folder.succeed("export art --quality preview --target godot --out out");
        textures(&folder, "out")
    };
    let first = again(&[], 0).remove(0);
    let settings = format!("out/{first}.import");
    folder.write(&settings, "as Godot rewrote it");
    assert_eq!(again(&["skin.png", "a/skin.png"], 1).len(), 2);
    assert_eq!(folder.read(&settings), b"as Godot rewrote it");
    let [second] = &again(&["a/b/skin.png"], 1)[..] else { panic!("the first has gone") };
    assert!(!folder.at(&settings).exists());
    folder.write(&format!("out/{second}"), "painted over");
    folder.refuse("export art/top.obj art/a/rock.obj --quality preview --target godot --out out", &[second, "changed"]);
    assert!(again(&["skin.png", "a/skin.png", "a/b/skin.png"], 2).contains(second));
}
