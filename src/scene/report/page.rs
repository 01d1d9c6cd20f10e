//! The frame of every HTML page that lodscope writes. A page needs no other file and runs no script.

use base64::Engine;
use lodscope_asset::images;
use lodscope_measure::pop::Frame;
use maud::{DOCTYPE, Markup, PreEscaped, html};

/// The texts that identify a kind of page: the start of its title, and the end of its first paragraph.
pub(crate) struct PageKind {
    pub title: &'static str,
    pub signature: &'static str,
}

impl PageKind {
    /// Whether a text is a page of this kind.
    pub(crate) fn matches(&self, text: &str) -> bool {
        text.starts_with(DOCTYPE.0)
            && text.contains(&format!("<title>{}", self.title))
            && text.contains(&format!("{}</p>", self.signature))
            && text.ends_with("</html>\n")
    }

    pub(crate) fn page(&self, name: &str, has_passed: bool, subject: &str, body: Markup) -> String {
        let verdict = if has_passed { "passed" } else { "failed" };
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) (name) }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    h1 { (name) " " span class=(verdict) { (verdict) } }
                    p.weak { (subject) (self.signature) }
                    (body)
                }
            }
        };
        page.into_string() + "\n"
    }
}

pub(crate) fn image(frame: &Frame, label: &str) -> Markup {
    let [width, height] = frame.size_px.map(|side| side as u32);
    let image = image::RgbImage::from_raw(width, height, frame.pixels.as_flattened().to_vec());
    let png = image.and_then(|image| images::encode(&image.into(), image::ImageFormat::Png).ok()).unwrap_or_default();
    html! { img alt=(label) src=(format!("data:image/png;base64,{}", base64::prelude::BASE64_STANDARD.encode(png))); }
}

/// The level before a switch, the level after it, and where they differ.
pub(crate) fn switch_pictures(frames: [&Frame; 3], level: usize, verdict: &str, flip: f64) -> Markup {
    let labels = [format!("LOD {}", level - 1), format!("LOD {level}"), format!("{verdict}: FLIP {flip:.3}")];
    html! {
        div.pictures { @for (frame, label) in frames.into_iter().zip(labels) { div.weak { (image(frame, &label)) (label) } } }
    }
}
