//! Every colour and size of the window, for both themes.

use eframe::egui;
use eframe::egui::{Color32, CornerRadius, FontId, Stroke, TextStyle, Theme, Ui, vec2};
use glam::Vec3;
use lodscope_base::palette;

use crate::render::{Backdrop, GroundGrid};

#[derive(Clone, Copy)]
pub(crate) struct Colors {
    pub panel: Color32,
    pub bar: Color32,
    pub well: Color32,
    pub control: Color32,
    pub line: Color32,
    pub text: Color32,
    pub strong: Color32,
    pub weak: Color32,
    pub accent: Color32,
    /// The colour of a selected part.
    pub highlight: Color32,
    pub good: Color32,
    pub warning: Color32,
    pub error: Color32,
    sky: [Color32; 2],
    grid: Color32,
}

const fn rgb(hex: u32) -> Color32 {
    Color32::from_rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

const DARK: Colors = Colors {
    panel: rgb(0x212327),
    bar: rgb(0x191A1D),
    well: rgb(0x16171A),
    control: rgb(0x35383F),
    line: rgb(0x34373D),
    text: rgb(0xD2D5DA),
    strong: rgb(0xF6F7F9),
    weak: rgb(0x969BA5),
    accent: rgb(0x3A72C4),
    highlight: rgb(0xFF9E3D),
    good: rgb(0x5CC596),
    warning: rgb(0xEDB653),
    error: rgb(0xF4827A),
    sky: [rgb(0x4B4E54), rgb(0x323438)],
    grid: rgb(0x64686F),
};

const LIGHT: Colors = Colors {
    panel: rgb(0xF2F3F5),
    bar: rgb(0xE4E6E9),
    well: rgb(0xFFFFFF),
    control: rgb(0xD9DCE1),
    line: rgb(0xCBCED4),
    text: rgb(0x22252A),
    strong: rgb(0x050608),
    weak: rgb(0x5A606A),
    accent: rgb(0x9CC2F5),
    highlight: rgb(0xFF9E3D),
    good: rgb(0x16794F),
    warning: rgb(0x8F5B00),
    error: rgb(0xB3261E),
    sky: [rgb(0xD3D6DB), rgb(0xAEB2B9)],
    grid: rgb(0x8E939B),
};

/// What is drawn on the meshes is the same in both themes.
pub(crate) mod marks {
    use super::{Color32, rgb};

    pub(crate) const CLAY: Color32 = rgb(0xB9B4AC);
    /// The surface under lines that must stand out.
    pub(crate) const DARK_CLAY: Color32 = rgb(0x77746F);
    pub(crate) const BACK_FACE: Color32 = rgb(0xE5484D);
    pub(crate) const CREASE: Color32 = rgb(0xFFD83D);
    pub(crate) const SEAM: Color32 = rgb(0x2FD6FF);
    /// The creases or seams that a level has lost.
    pub(crate) const LOST: Color32 = rgb(0xFF2D55);
    pub(crate) const BORDER: Color32 = rgb(0xFFFFFF);
    pub(crate) const FAULT: Color32 = rgb(0xFF3DC8);
    pub(crate) const HELD: Color32 = rgb(0xFF7A1A);
    pub(crate) const HIDDEN: Color32 = rgb(0xE8603C);
    pub(crate) const COARSE: Color32 = rgb(0x4C9BE8);
    /// The curve of tiles or clusters, which is plotted beside the levels' colours.
    pub(crate) const PIECES: Color32 = rgb(0xA583F2);
    pub(crate) const PROTECTED: Color32 = rgb(0x2BE58F);
    /// The per-channel maximum of this and [`LEVEL_ONLY`] is grey. Both are brighter than [`NIGHT`] in every channel.
    pub(crate) const SOURCE_ONLY: Color32 = rgb(0xD23C3C);
    pub(crate) const LEVEL_ONLY: Color32 = rgb(0x28D2D2);
    pub(crate) const NIGHT: Color32 = rgb(0x1C1D20);
}

pub(crate) fn colors(ui: &Ui) -> Colors {
    if ui.visuals().dark_mode { DARK } else { LIGHT }
}

pub(crate) fn level_color(level: usize) -> Color32 {
    let [red, green, blue] = palette::level(level);
    Color32::from_rgb(red, green, blue)
}

/// A level's colour for thin lines. It is darkened in the light theme, where it would be hard to see.
pub(crate) fn level_ink(ui: &Ui, level: usize) -> Color32 {
    level_color(level).lerp_to_gamma(Color32::BLACK, if ui.visuals().dark_mode { 0.0 } else { 0.33 })
}

pub(crate) fn to_vec3(color: Color32) -> Vec3 {
    Vec3::from_slice(&color.to_normalized_gamma_f32())
}

impl Colors {
    pub(crate) fn backdrop(&self, ground: GroundGrid) -> Backdrop {
        Backdrop { top: to_vec3(self.sky[0]), bottom: to_vec3(self.sky[1]), grid: to_vec3(self.grid), ground }
    }

    /// The frame for text over a 3D view.
    pub(crate) fn card(&self) -> egui::Frame {
        egui::Frame::new().fill(self.bar.gamma_multiply(0.96)).corner_radius(5).inner_margin(vec2(8.0, 6.0))
    }
}

pub(crate) fn install(ctx: &egui::Context) {
    for (theme, colors) in [(Theme::Dark, DARK), (Theme::Light, LIGHT)] {
        ctx.style_mut_of(theme, |style| {
            let sizes = [
                (TextStyle::Small, 11.5),
                (TextStyle::Body, 13.0),
                (TextStyle::Button, 13.0),
                (TextStyle::Heading, 16.0),
            ];
            style.text_styles.extend(sizes.map(|(name, size)| (name, FontId::proportional(size))));
            style.spacing.item_spacing = vec2(6.0, 4.0);
            style.spacing.button_padding = vec2(7.0, 2.0);
            style.spacing.interact_size.y = 20.0;
            style.spacing.slider_rail_height = 4.0;
            style.spacing.tooltip_width = 340.0;
            style.spacing.scroll = egui::style::ScrollStyle::thin();
            style.interaction.selectable_labels = false;
            paint(&mut style.visuals, colors);
        });
    }
}

fn paint(visuals: &mut egui::Visuals, colors: Colors) {
    visuals.panel_fill = colors.panel;
    visuals.window_fill = colors.panel;
    visuals.window_stroke = Stroke::new(1.0, colors.line);
    visuals.extreme_bg_color = colors.well;
    visuals.faint_bg_color = colors.panel.lerp_to_gamma(colors.control, 0.3);
    visuals.weak_text_color = Some(colors.weak);
    visuals.warn_fg_color = colors.warning;
    visuals.error_fg_color = colors.error;
    visuals.selection.bg_fill = colors.accent;
    visuals.selection.stroke = Stroke::new(1.0, colors.strong);
    visuals.slider_trailing_fill = true;
    visuals.handle_shape = egui::style::HandleShape::Rect { aspect_ratio: 0.45 };
    visuals.indent_has_left_vline = false;
    let widgets = &mut visuals.widgets;
    widgets.noninteractive.bg_stroke = Stroke::new(1.0, colors.line);
    widgets.noninteractive.fg_stroke.color = colors.text;
    let states = [
        (&mut widgets.inactive, 0.0),
        (&mut widgets.hovered, 0.1),
        (&mut widgets.open, 0.1),
        (&mut widgets.active, 0.18),
    ];
    for (widget, emphasis) in states {
        widget.bg_fill = colors.control.lerp_to_gamma(colors.strong, emphasis);
        widget.weak_bg_fill = widget.bg_fill;
        widget.fg_stroke.color = if emphasis > 0.0 { colors.strong } else { colors.text };
        widget.corner_radius = CornerRadius::same(4);
        widget.expansion = 0.0;
    }
}
