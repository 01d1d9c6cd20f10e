//! `lodscope review`: its verdicts, its reports and the layouts that it reads.

use glam::DVec3;
use lodscope_base::cancel::Task;
use lodscope_scene::{Scene, World};
use lodscope_test_support::*;
use serde_json::{Value, json};

fn review(folder: &Folder, flags: &str) -> (Option<i32>, Value) {
    let run = folder.run(&format!("review town.scene.json --json {flags}"));
    (run.code, serde_json::from_str(&run.stdout).unwrap())
}

#[test]
#[ignore = "slow"]
fn a_review_passes_on_fresh_data_and_never_on_stale() {
    let (code, found) = review(&town(), "");
    assert!(
        code == Some(0)
            && found["passed"] == true
            && found["runs"][0]["reversals"] == 0
            && found["runs"][0]["assets"].as_array().unwrap().len() == 1,
        "{found}"
    );
    assert!(
        (1.5..=2.0).contains(&found["runs"][0]["worst_error_px"].as_f64().unwrap())
            && found["runs"][0]["switches"].as_u64() >= Some(2),
        "{found}"
    );
    type Spoil = fn(&Folder);
    let spoilers: [(Spoil, &str); 6] = [
        (|folder| folder.write("maps/skin.png", png([0, 0, 9])), "the source has changed"),
        (|folder| folder.write("hero_LOD1.glb", "x"), "hero_LOD1.glb has been altered"),
        (
            |folder| folder.edit_json("hero.lod.json", |manifest| manifest["selection"]["pixel_error"] = json!(5)),
            "edited without a bake",
        ),
        (|folder| folder.write("hero.lod.json", r#"{ "source": "hero.obj" }"#), "never been baked"),
        (|folder| std::fs::remove_file(folder.at("hero.lod.json")).unwrap(), "hero.obj has no manifest yet"),
        (|folder| std::fs::remove_file(folder.at("hero.obj")).unwrap(), "cannot be read"),
    ];
    for (spoil, cause) in spoilers {
        let folder = town();
        spoil(&folder);
        folder.edit_json("town.scene.json", |scene| {
            scene["waivers"] = json!([{ "kind": "stale_bake" }]);
            scene["limits"] = json!({ "failing": [] });
        });
        let (code, found) = review(&folder, "--report out.html");
        assert!(
            code == Some(1)
                && found["passed"] == false
                && found["findings"][0]["message"].as_str().unwrap().contains(cause),
            "{found}"
        );
    }
}

#[test]
fn the_reports_hold_the_same_numbers_and_names_stay_text() {
    let folder = town();
    let name = "=1+1,\"</title><script>x\u{1}</script>]]>&";
    folder.edit_json("town.scene.json", |scene| {
        scene["paths"][0]["name"] = json!(name);
        scene["objects"][0]["name"] = json!(name);
        scene["budget"] = json!({ "triangles": 100 });
        scene["profiles"] = json!([{ "name": "@4K", "resolution": [3840, 2160] }]);
    });
    let (code, found) = review(&folder, "--report out/r.html --csv out/r.csv --junit out/r.xml");
    assert!(code == Some(1) && found["runs"][1]["path"] == name && found["runs"][1]["profile"] == "@4K");
    let [html, xml] = ["out/r.html", "out/r.xml"].map(|file| String::from_utf8(folder.read(file)).unwrap());
    assert!(
        !html.contains("<script")
            && html.contains("&lt;script&gt;")
            && html.contains("data:image/png")
            && html.contains("<svg")
            && !html.contains("http")
    );
    assert!(
        !xml.contains("<script")
            && !xml.contains('\u{1}')
            && xml.matches("<failure ").count() == 2
            && xml.matches("failures=\"1\"").count() == 2
    );
    let rows: Vec<_> =
        csv::Reader::from_reader(&folder.read("out/r.csv")[..]).into_records().map(Result::unwrap).collect();
    assert!(rows.len() == 2 * 241 && rows[0][0] == format!("'{name}") && &rows[300][1] == "'@4K");
    let column = |column: usize| rows[..241].iter().map(move |row| row[column].parse::<u64>().unwrap());
    assert!(
        found["runs"][0]["peak_triangles"] == column(5).max().unwrap()
            && found["runs"][0]["switches"] == column(9).sum::<u64>()
    );
    folder.refuse("review town.scene.json --report hero.obj", &["hero.obj", ".html"]);
}

#[test]
fn a_baseline_fails_what_has_grown_and_passes_what_has_not() {
    let folder = town();
    folder.write("before.json", review(&folder, "").1.to_string());
    let (code, found) = review(&folder, "--baseline before.json");
    assert!(code == Some(0) && found["baseline"] == json!([]));
    folder.edit_json("town.scene.json", |scene| scene["objects"][1]["position"] = json!([0, 0, -1]));
    let (code, found) = review(&folder, "--baseline before.json");
    assert!(
        code == Some(1)
            && found["findings"].as_array().unwrap().iter().any(|finding| finding["kind"] == "regression"
                && finding["message"].as_str().unwrap().contains("peak_triangles"))
    );
    folder.refuse("review town.scene.json --baseline hero.lod.json", &["hero.lod.json", "--json"]);
    folder.edit_json("town.scene.json", |scene| scene["paths"][0]["name"] = json!("run"));
    folder.refuse("review town.scene.json --baseline before.json", &["before.json", "no run"]);
}

#[test]
fn a_bad_scene_is_refused_with_its_cause() {
    let folder = town();
    let sound = folder.json("town.scene.json");
    for (pointer, value, cause) in [
        ("/version", json!(2), "update lodscope"),
        ("/paths", json!([]), "no camera paths"),
        ("/objects", json!([]), "no objects"),
        ("/objects/1/scale", json!([0, 0, 0]), "objects[1]"),
        ("/objects/0/position", json!([0, 0]), "objects[0].position"),
        ("/paths/0/keys/1/time", json!(-1), "keys[1]"),
        ("/paths/0/keys/1/time", json!(1e300), "frames"),
        ("/paths/0/fps", json!(0), "fps"),
    ] {
        let mut scene = sound.clone();
        *scene.pointer_mut(pointer).unwrap() = value;
        folder.write("town.scene.json", scene.to_string());
        folder.refuse("review town.scene.json", &["town.scene.json", cause]);
    }
}

fn placed(folder: &Folder, layout: &str) -> Result<Vec<(String, DVec3, DVec3)>, String> {
    let scene = Scene { layouts: vec![layout.to_owned()], ..Scene::default() };
    let world = World::read(&scene, &folder.at("town.scene.json"), &Default::default(), &[], &Task::default())
        .map_err(|error| error.to_string())?;
    let place = |object: &lodscope_scene::Placed| {
        (
            world.props[object.prop].reference.clone(),
            object.world_from_object.translation,
            object.world_from_object.matrix3.x_axis.round() + 0.0,
        )
    };
    Ok(world.objects.iter().map(place).collect())
}

#[test]
fn a_csv_gives_the_same_placements_however_a_spreadsheet_saved_it() {
    let folder = town();
    let read = |text: &str| {
        folder.write("level/props.csv", text);
        placed(&folder, "level/props.csv")
    };
    let wanted = vec![("hero.lod.json".to_owned(), DVec3::new(1234.5, 0.0, -2.25), DVec3::NEG_Z * 2.0)];
    for text in [
        "asset,x,y,z,yaw,scale\nhero,1234.5,0,-2.25,90,2\nTotal,1234.5,0,-2.25,90,2\n",
        "\u{feff}sep=;\r\nProps of the town;;\r\n\r\nMesh;Pos X (m);Pos Y;Pos Z;Rotation Y;Scale\r\nHERO.001;1.234,5;0;−2,25;90;2\r\n;;;;;\r\n",
        "Z\tY\tX\tAsset\tqx\tqy\tqz\tqw\tsx\n-2.25\t0\t1,234.5\thero (3)\t0\t1\t0\t1\t2",
        "asset,x,y,z,yaw,scale,notes\nhero.lod.json,\"1234,5\",0,\"-2,25\",90,2,\"tall, old\"\n",
    ] {
        assert_eq!(read(text), Ok(wanted.clone()), "{text}");
    }
    for (text, cause) in [
        ("asset,x,y,z\nhero,\"1,234\",0,0", "line 2: x: \"1,234\" could have"),
        ("asset,x,y,z\nhero,1,5,0,2,5", "line 2: it has more cells"),
        ("asset,x,y,z\nhero,1,0,0\nhero,left,0,0", "line 3: x: \"left\" is not a number"),
        ("asset,x (cm),y,z\nhero,1,0,0", "other units"),
        ("asset,x,y\nhero,1,0", "x, y and z"),
    ] {
        assert!(
            read(text).is_err_and(|error| error.contains("props.csv") && error.contains(cause)),
            "{text}: {:?}",
            read(text)
        );
    }
}

#[test]
fn a_gltf_layout_places_the_assets_that_its_nodes_name() {
    let folder = town();
    let nodes = json!([
        { "name": "Street", "translation": [10, 0, 0], "children": [1, 3] },
        { "name": "Hero.002", "translation": [0, 0, 5], "scale": [3, 3, 3], "children": [2] },
        { "name": "hero" },
        { "name": "Statue", "extras": { "asset": "hero.lod.json" } },
    ]);
    folder.write(
        "street.gltf",
        json!({ "asset": { "version": "2.0" }, "scenes": [{ "nodes": [0] }], "nodes": nodes }).to_string(),
    );
    let hero = |at, size: f64| ("hero.lod.json".to_owned(), at, DVec3::X * size);
    assert_eq!(
        placed(&folder, "street.gltf"),
        Ok(vec![hero(DVec3::new(10.0, 0.0, 5.0), 3.0), hero(DVec3::X * 10.0, 1.0)])
    );
}

#[test]
fn the_baked_level_of_a_mesh_with_no_material_is_no_pop() {
    let folder = Folder::new();
    folder.write("rock.glb", glb(&asset(lump().build())));
    folder.succeed("bake rock.glb --ratios 0.25 --technique rebake");
    let key = |time: f64, distance: f64| json!({ "time": time, "position": [0, 0, distance], "look_at": [0, 0, 0] });
    let paths = json!([{ "name": "Away", "keys": [key(0.0, 2.0), key(2.0, 400.0)] }]);
    let objects = json!([{ "asset": "rock.glb", "position": [0, 0, 0] }]);
    folder.write("town.scene.json", json!({ "objects": objects, "paths": paths }).to_string());
    let (code, found) = review(&folder, "");
    assert!(code == Some(0) && found["runs"][0]["switches"] == 1, "{found}");
}

#[test]
fn a_switch_that_will_be_seen_fails_with_one_score_in_the_finding_and_the_report() {
    let folder = Folder::new();
    folder.write("rock.glb", glb(&asset(lump().build())));
    folder.write("rock.lod.json", json!({ "source": "rock.glb", "selection": { "pixel_error": 60 } }).to_string());
    folder.succeed("bake rock.glb --triangles 8 --min-triangles 0");
    let key = |time: f64, distance: f64| json!({ "time": time, "position": [0, 0, distance], "look_at": [0, 0, 0] });
    let paths = json!([{ "name": "Away", "keys": [key(0.0, 2.0), key(2.0, 80.0)] }]);
    folder.write(
        "town.scene.json",
        json!({ "objects": [{ "asset": "rock.glb", "position": [0, 0, 0] }], "paths": paths }).to_string(),
    );
    let (code, found) = review(&folder, "--report report.html");
    let finding = &found["findings"][0];
    assert!(code == Some(1) && finding["kind"] == "visible_pop", "{found}");
    let score = finding["message"].as_str().unwrap().rsplit(' ').next().unwrap().trim_end_matches('.');
    assert!(String::from_utf8(folder.read("report.html")).unwrap().contains(&format!("Will be seen: FLIP {score}")));
}
