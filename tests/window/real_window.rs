//! The real program in a real window, with GL, driven by xdotool.

use std::process::{Child, Command};
use std::time::Duration;

use image::RgbImage;
use lodscope_base::palette;
use lodscope_test_support::*;

struct Running {
    child: Child,
    window: String,
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn output(program: &str, line: &str) -> Vec<u8> {
    let output = Command::new("timeout").args(["120", program]).args(line.split(' ')).output().unwrap();
    assert!(output.status.success(), "{program} {line}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// The wait is long, since it only ever runs out on a failure.
#[track_caller]
fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let mut waited_out = (0..600).map(|_| std::thread::sleep(Duration::from_millis(200)));
    assert!(waited_out.any(|()| holds()), "never saw {what}");
}

impl Running {
    fn start(folder: &Folder, file: &str) -> Self {
        let mut command = Command::new(program());
        let child = command
            .arg(folder.at(file))
            .env("XDG_DATA_HOME", folder.at("state"))
            .env("WINIT_X11_SCALE_FACTOR", "1")
            .spawn()
            .unwrap();
        let mut running = Self { child, window: String::new() };
        running.window = String::from_utf8(output("xdotool", &format!("search --sync --onlyvisible --name {file}")))
            .unwrap()
            .trim()
            .to_owned();
        running.act(&format!("windowmove {0} 0 0 windowfocus --sync {0}", running.window));
        running
    }

    fn act(&self, line: &str) {
        output("xdotool", line);
    }

    /// The 3D views, without the panels round them.
    fn views(&self) -> RgbImage {
        let bytes = output("import", &format!("-silent -window {} -crop 950x396+0+87 png:-", self.window));
        image::load_from_memory(&bytes).unwrap().into_rgb8()
    }
}

fn count(image: &RgbImage, is_wanted: impl Fn([f32; 3]) -> bool) -> usize {
    image.pixels().filter(|pixel| is_wanted(pixel.0.map(f32::from))).count()
}

fn red(image: &RgbImage) -> usize {
    count(image, |[red, green, _]| red > 2.0 * green && red > 120.0)
}

#[test]
#[ignore = "needs an X display with GL, xdotool and ImageMagick"]
fn the_real_window() {
    // These run in sequence, since they share a keyboard.
    it_draws_answers_and_saves();
    a_material_with_two_maps_is_right_when_first_drawn();
}

fn a_material_with_two_maps_is_right_when_first_drawn() {
    let folder = Folder::with_hero();
    folder.write("hero.lod.json", r#"{ "source": "hero.obj", "bake": { "levels": [{ "billboard": {} }] } }"#);
    let running = Running::start(&folder, "hero.obj");
    eventually("red billboards", || {
        red(&image::imageops::crop_imm(&running.views(), 475, 0, 475, 396).to_image()) > 8000
    });
}

fn it_draws_answers_and_saves() {
    let folder = Folder::with_hero();
    folder.write("hero.lod.json", serde_json::json!({ "source": "hero.obj", "bake": four_ratios() }).to_string());
    let running = Running::start(&folder, "hero.obj");

    eventually("five textured levels", || {
        let views = running.views();
        // Three in the first row, and two in the second.
        let cells = [(0, 0, 316), (316, 0, 316), (632, 0, 316), (0, 198, 475), (475, 198, 475)];
        cells.iter().all(|&(x, y, width)| red(&image::imageops::crop_imm(&views, x, y, width, 198).to_image()) > 4000)
    });

    let plain = red(&running.views());
    running.act("key z");
    eventually("a wireframe", || red(&running.views()) < plain * 9 / 10);

    running.act("key z key 2");
    eventually("instances in the levels' colours", || {
        let views = running.views();
        // Light adds white to a colour, and leaves its hue.
        let hue = |color: [f32; 3]| {
            let tint = glam::Vec3::from(color) - glam::Vec3::from(color).min_element();
            if tint.length() > 40.0 { tint.normalize() } else { glam::Vec3::ZERO }
        };
        let like = |level: usize| {
            let wanted = hue(palette::level(level).map(f32::from));
            count(&views, |color| hue(color).dot(wanted) > 0.99)
        };
        // Require more pixels than the legend's own chips account for.
        (2..=4).all(|level| like(level) > 900)
    });

    running.act("key ctrl+s");
    eventually("the saved chain", || folder.json("hero.lod.json")["levels"].is_array());
    assert_eq!(folder.report("bake hero.lod.json")["assets"][0]["written"], serde_json::json!([]));
}
