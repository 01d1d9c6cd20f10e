//! `lodscope audit`.

use lodscope_test_support::*;
use serde_json::{Value, json};

use super::projects::write_project;

fn baked_props() -> Folder {
    let folder = props();
    write_project(
        &folder,
        ".",
        json!({ "bake": { "levels": [{ "ratio": 0.3 }] }, "platforms": { "phone": { "max_triangles": 1500 } } }),
    );
    folder.succeed("bake props");
    folder
}

fn row<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["assets"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap()
}

#[test]
fn it_gives_each_assets_figures_and_changes_nothing() {
    let folder = baked_props();
    folder.succeed("bake props/b --ratios 0.01");
    folder.succeed("bake props/a --platform phone");
    let before = folder.contents("");
    let report = folder.report("audit props");
    assert_eq!(folder.contents(""), before);
    assert!(folder.succeed("audit props").stdout.lines().nth(1).unwrap().contains("b/b"), "the worst comes first");

    let (found, levels) = (row(&report, "a/a"), &folder.json("props/a/a.lod.json")["levels"]);
    assert_eq!(
        [&found["worst_flip"], &found["triangles"], &found["added_bytes"]],
        [&levels[1]["flip"], &levels[0]["triangles"], &levels[1]["bytes"]]
    );
    assert!((713.0..2376.0).contains(&found["mean_triangles"].as_f64().unwrap()) && found["mean_draw_calls"] == 1.0);
    let files =
        ["a.obj", "hero.mtl", "maps/skin.png", "a_LOD1.glb"].map(|file| folder.read(&format!("props/a/{file}")).len());
    assert_eq!(found["disk_bytes"], files.iter().sum::<usize>());

    let phone: Value = serde_json::from_str(&folder.run("audit props --platform phone --json").stdout).unwrap();
    assert_eq!([&row(&phone, "a/a")["state"], &row(&phone, "c/c")["state"]], ["up_to_date", "never_baked"]);
    assert!(row(&phone, "a/a")["triangles"].as_u64() <= Some(1500));
}

#[test]
fn a_car_that_is_read_as_hundreds_of_metres_long_has_a_warning() {
    let folder = Folder::new();
    folder.write("car.glb", glb(&asset(lump().moved(|at| at * glam::dvec3(231.0, 70.0, 90.0)).build())));
    folder.succeed("bake car.glb --ratios 0.5");
    let report = folder.report("audit .");
    assert!(row(&report, "car")["warnings"][0].as_str().unwrap().contains("centimetres"), "{report}");
    assert_eq!(report["totals"][0]["with_warnings"], 1);
}

#[test]
fn a_baseline_fails_it_when_the_look_or_the_cost_gets_worse() {
    let folder = baked_props();
    folder.write("yesterday.json", folder.succeed("audit props --json").stdout);
    folder.succeed("audit props --baseline yesterday.json");
    folder.succeed("bake props/a --ratios 0.8");
    let run = folder.run("audit props --baseline yesterday.json --junit audit.xml");
    assert!(
        run.code == Some(1) && run.stdout.contains("Worse: a/a: added_bytes") && !run.stdout.contains("b/b: "),
        "{}",
        run.stdout
    );
    assert_eq!(String::from_utf8(folder.read("audit.xml")).unwrap().matches("<failure").count(), 1);

    folder.succeed("bake props/a --ratios 0.3");
    folder.succeed("audit props --baseline yesterday.json");
    folder.edit_json("yesterday.json", |audit| audit["assets"][0]["worst_flip"] = 0.001.into());
    assert!(folder.run("audit props --baseline yesterday.json").stdout.contains("worst_flip 0.001 -> "));
    folder.edit_json("yesterday.json", |audit| audit["assets"][0]["worst_flip"] = "n/a".into());
    folder.refuse("audit props --baseline yesterday.json", &["yesterday.json", "worst_flip of a/a"]);
    folder.refuse("audit props --baseline props/a/a.lod.json", &["a.lod.json", "audit --json"]);
}

#[test]
fn totals_count_what_is_shared_once_and_are_held_to_the_budget() {
    let folder = Folder::new();
    for name in ["one", "two"] {
        folder.add_prop(name, "skin.png", [9, 9, 9]);
    }
    folder.succeed("bake . --ratios 0.5");
    let report = folder.report("audit .");
    let [apart, together] = [&report["assets"], &report["totals"]]
        .map(|rows| rows.as_array().unwrap().iter().map(|row| row["disk_bytes"].as_u64().unwrap()).sum::<u64>());
    assert_eq!(apart - together, folder.read("skin.png").len() as u64);
    write_project(&folder, ".", json!({ "budget": { "disk_bytes": together } }));
    folder.succeed("audit .");
    write_project(&folder, ".", json!({ "budget": { "disk_bytes": together - 1 } }));
    let run = folder.run("audit .");
    assert!(run.code == Some(1) && run.stdout.contains("over the budget"), "{}", run.stdout);
}

#[test]
#[cfg(unix)]
fn names_stay_text_in_its_reports_and_a_broken_asset_hides_no_other() {
    let folder = Folder::new();
    folder.write("=1+<img src=x>.glb", glb(&asset(lump().build())));
    folder.succeed("bake . --ratios 0.5");
    folder.write("broken.lod.json", "{");
    let run = folder.run("audit . --csv a.csv --html a.html --junit a.xml");
    assert!(run.code == Some(2) && run.stderr.contains("broken.lod.json"), "{}", run.stderr);
    let [sheet, page, tests] = ["a.csv", "a.html", "a.xml"].map(|file| String::from_utf8(folder.read(file)).unwrap());
    assert!(sheet.contains("\n'=1+") && sheet.contains("unreadable"), "{sheet}");
    assert!([&page, &tests].iter().all(|text| text.contains("&lt;img src=x") && !text.contains("<img src=x")));
    assert!(page.matches("data:image/").count() >= 4, "a thumbnail, and three pictures of its worst switch");
    folder.write("notes.html", "mine");
    folder.refuse("audit . --html notes.html", &["notes.html"]);
}
