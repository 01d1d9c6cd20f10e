//! Tiles, clusters, wind and billboards in the window.

use eframe::egui::{Key, Modifiers};
use egui_kittest::kittest::Queryable;
use lodscope_gui::render::DrawStyle;
use lodscope_scene::samples;
use lodscope_test_support::*;

use crate::driver::Window;

fn drawn(window: &Window) -> usize {
    window.0.state().views()[0].items[0].draw_mesh.0.surface().faces.len()
}

#[test]
fn the_cut_follows_the_camera_until_it_is_frozen() {
    let folder = Folder::new();
    folder.write("land.glb", glb(&samples::terrain(80).unwrap()));
    folder.write("land.lod.json", r#"{ "source": "land.glb", "bake": { "levels": [{ "ratio": 0.1 }] } }"#);
    let mut window = Window::open(&[folder.at("land.glb")]);
    for (key, button, file) in [
        (Key::Num4, "Write 3D Tiles", "export/land_tiles/tileset.json"),
        (Key::Num5, "Write the hierarchy", "land.clusters.glb"),
    ] {
        window.press(Modifiers::NONE, key);
        assert_eq!(window.0.state().views()[0].items[0].style, DrawStyle::VertexColors);
        let near = drawn(&window);
        window.wait_for(|window| window.0.query_by_label("Triangle plot").map(drop));
        let plot = window.0.get_by_label("Triangle plot").rect();
        window.drag(plot.center(), plot.lerp_inside([0.95, 0.5]));
        let far = drawn(&window);
        let far_eye = window.0.state().views()[0].camera.eye;
        assert!(far * 2 < near, "{far} and {near}");

        window.click("Freeze");
        window.press(Modifiers::NONE, Key::F);
        assert!(drawn(&window) == far && window.0.state().views()[0].camera.eye != far_eye);
        let eye = window.0.state().views()[0].camera.eye;
        window.drag(plot.center(), plot.lerp_inside([0.1, 0.5]));
        assert!(drawn(&window) > far && window.0.state().views()[0].camera.eye == eye, "the plot moves the frozen eye");
        window.press(Modifiers::NONE, Key::C);
        assert_eq!(drawn(&window), near);
        window.click(button);
        assert!(folder.at(file).exists());
    }
}

#[test]
fn the_wind_blows_on_every_level_and_billboards_stay_last() {
    let folder = Folder::new();
    folder.write("tile.glb", glb(&samples::tile().unwrap()));
    let mut window = Window::by_ratio(folder.at("tile.glb"));
    window.click("End with billboards");
    window.click("Add level");
    let bake = &window.document().tuning().bake;
    assert!(bake.has_ending() && bake.levels.len() == 6);
    // The tile cannot be seen from below, so that side has no picture.
    assert!(window.document().baking.latest().chain.entries.last().unwrap().level.counts.triangles < 16);

    assert!(window.0.state().views().iter().all(|view| view.wind.is_none()));
    window.click("Play");
    let winds: Vec<_> = window.0.state().views().iter().map(|view| view.wind.unwrap()).collect();
    window.0.run_steps(2);
    assert!(winds.iter().all(|wind| *wind == winds[0]) && window.0.state().views()[0].wind != Some(winds[0]));
}
