//! Small widgets that several panels share.

use std::ops::RangeInclusive;

use eframe::egui::emath::Numeric;
use eframe::egui::{
    Align, Align2, Button, Color32, ComboBox, Direction, FontId, Key, Label, Layout, Modifiers, Popup, ProgressBar,
    Response, RichText, Role, Sense, Shape, Slider, SliderClamping, Stroke, TextStyle, Ui, UiBuilder, Vec2, WidgetInfo,
    vec2,
};
use lodscope_base::human::{rounded, shortened_among};
use lodscope_base::quantity::Unit;

use super::number_box::NumberBox;
use super::theme::{colors, level_color};

const LABEL_WIDTH: f32 = 92.0;
const VALUE_WIDTH: f32 = 68.0;
const ICON_SIZE: f32 = 18.0;

/// A level's number, on its colour.
pub(crate) fn level_chip(ui: &mut Ui, level: usize) -> Response {
    let (rect, response) = ui.allocate_exact_size(vec2(if level > 9 { 48.0 } else { 42.0 }, 16.0), Sense::hover());
    let text = format!("LOD {level}");
    response.widget_info(|| WidgetInfo::labeled(Role::Label, true, &text));
    ui.painter().rect_filled(rect, 3, level_color(level));
    // Draw the text twice to embolden it: the window's one font is too light to read on a bright ground.
    for nudge in [-0.2, 0.2] {
        ui.painter().text(
            rect.center() + vec2(nudge, 0.0),
            Align2::CENTER_CENTER,
            &text,
            FontId::proportional(11.0),
            Color32::BLACK,
        );
    }
    response
}

pub(crate) fn dot(ui: &mut Ui, color: Color32) -> Response {
    let (rect, response) = ui.allocate_exact_size(vec2(10.0, 14.0), Sense::hover());
    ui.painter().circle_filled(rect.center(), 3.5, color);
    response
}

pub(crate) fn heading(ui: &mut Ui, text: &str) {
    ui.add_space(3.0);
    ui.label(RichText::new(text).small().weak());
}

/// The name of row `index` of a list, cut to the width that is left so that it still differs from the rows near it.
pub(crate) fn fitted_name<N: AsRef<str>>(
    ui: &Ui,
    style: TextStyle,
    index: usize,
    name_of: impl Fn(usize) -> Option<N>,
) -> String {
    /// About as many rows as are on screen at once.
    const NEARBY_ROWS: usize = 30;
    let Some(name) = name_of(index).map(|name| name.as_ref().to_owned()) else { return String::new() };
    let room = ui.available_width() - 2.0 * ui.spacing().button_padding.x;
    let font = style.resolve(ui.style());
    let width =
        |text: &str| ui.fonts_mut(|fonts| text.chars().map(|letter| fonts.glyph_width(&font, letter)).sum::<f32>());
    if width(&name) <= room {
        return name;
    }
    let nearby = Vec::from_iter((index.saturating_sub(NEARBY_ROWS)..index + NEARBY_ROWS).filter_map(name_of));
    let cut = |most: usize| shortened_among(&name, nearby.iter().map(AsRef::as_ref), most);
    let likely = (name.chars().count() as f32 * room / width(&name)) as usize;
    (5..=likely + 1).rev().map(cut).find(|cut| width(cut) <= room).unwrap_or_else(|| cut(4))
}

/// Lays `contents` out in the room that is left. A row that is too wide for it can then never widen a panel.
pub(crate) fn within_room<R>(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> R) -> R {
    let room = ui.available_rect_before_wrap();
    let inner = contents(&mut ui.new_child(UiBuilder::new().max_rect(room)));
    ui.advance_cursor_after_rect(room);
    inner
}

/// A button that stays lit while `is_on`.
pub(crate) fn latch(is_on: bool, label: &str) -> Button<'_> {
    Button::selectable(is_on, label).frame_when_inactive(true)
}

/// A [`latch`] that flips a value.
pub(crate) fn toggle(ui: &mut Ui, is_on: &mut bool, label: &str, help: &str) -> bool {
    let is_clicked = ui.add(latch(*is_on, label)).on_hover_text(help).clicked();
    *is_on ^= is_clicked;
    is_clicked
}

pub(crate) fn progress_bar(ui: &mut Ui, fraction: f32, width: f32) -> Response {
    let bar = |ui: &mut Ui| {
        ui.visuals_mut().extreme_bg_color = colors(ui).control;
        ui.add(ProgressBar::new(fraction).desired_width(width).desired_height(6.0))
    };
    ui.scope(bar).inner
}

#[derive(Clone, Copy)]
pub(crate) enum Icon {
    Reset,
    Close,
    /// Three dots, lit if a setting behind them has been changed.
    More(bool),
}

/// Icons are drawn, not set in a font, so that they look the same on every machine.
pub(crate) fn icon_button(ui: &mut Ui, icon: Icon, name: &str, enabled: bool) -> Response {
    let (rect, response) = ui.allocate_exact_size(
        vec2(ICON_SIZE, ICON_SIZE.min(ui.spacing().interact_size.y)),
        if enabled { Sense::click() } else { Sense::hover() },
    );
    response.widget_info(|| WidgetInfo::labeled(Role::Button, enabled, name));
    let colors = colors(ui);
    let painter = ui.painter();
    let center = rect.center();
    if enabled && (response.hovered() || response.has_focus()) {
        painter.rect_filled(rect, 4, colors.control);
    }
    let stroke = Stroke::new(1.3, if enabled { colors.text } else { colors.line.lerp_to_gamma(colors.weak, 0.2) });
    match icon {
        Icon::Reset => {
            let arc: Vec<_> = (0..=16).map(|step| center + Vec2::angled(-2.5 + step as f32 * 0.32) * 4.5).collect();
            painter.add(Shape::line(
                vec![arc[0] + vec2(-0.6, -3.2), arc[0] + vec2(-0.6, 0.6), arc[0] + vec2(3.2, 0.6)],
                stroke,
            ));
            painter.add(Shape::line(arc, stroke));
        }
        Icon::More(is_lit) => {
            for step in [-4.5, 0.0, 4.5] {
                painter.circle_filled(
                    center + vec2(step, 0.0),
                    1.5,
                    if is_lit { colors.warning } else { stroke.color },
                );
            }
        }
        Icon::Close => {
            for slope in [vec2(3.5, 3.5), vec2(3.5, -3.5)] {
                painter.line_segment([center - slope, center + slope], stroke);
            }
        }
    }
    response.on_hover_text(name)
}

/// What the user is doing with a slider.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grip {
    Free,
    Hovered,
    /// Held by the pointer, or focused by the keyboard.
    Held,
}

/// How one number is shown and edited.
#[derive(Clone)]
pub(crate) struct Setting<'a> {
    pub name: &'a str,
    /// The tooltip, which says what the setting trades.
    pub help: &'a str,
    /// The useful values, which the slider spans.
    pub span: RangeInclusive<f64>,
    /// The values that can be typed.
    pub limits: RangeInclusive<f64>,
    pub logarithmic: bool,
    /// A value in percent is kept as a fraction.
    pub unit: Unit,
}

impl Setting<'_> {
    /// A label, a slider, a box to type in and a reset button.
    pub(crate) fn row(&self, ui: &mut Ui, value: &mut f64, default: f64) -> Grip {
        let before = *value;
        let row = ui.horizontal(|ui| {
            cell(ui, |ui| ui.add(Label::new(self.name).truncate()).on_hover_text(self.help));
            let is_held = self.controls_before(ui, value, 1);
            if icon_button(ui, Icon::Reset, &format!("Reset {}", self.name.to_lowercase()), *value != default).clicked()
            {
                *value = default;
            }
            is_held
        });
        match row.inner || *value != before {
            true => Grip::Held,
            false if ui.rect_contains_pointer(row.response.rect) => Grip::Hovered,
            false => Grip::Free,
        }
    }

    /// The slider and the box, leaving room for some icons after them. Returns whether the user has hold of either.
    pub(crate) fn controls_before(&self, ui: &mut Ui, value: &mut f64, icons: u8) -> bool {
        let gap = ui.spacing().item_spacing.x;
        ui.spacing_mut().slider_width = ui.available_width() - VALUE_WIDTH - gap - f32::from(icons) * (ICON_SIZE + gap);
        let mut slid = *value;
        let slider =
            Slider::new(&mut slid, self.span.clone()).logarithmic(self.logarithmic).clamping(SliderClamping::Edits);
        // The label and the box have the tooltip. On the slider it would cover the figures that a drag changes.
        let response = ui.add(slider.show_value(false));
        response.widget_info(|| WidgetInfo::slider(true, slid, self.name));
        if response.changed() {
            *value = rounded(slid);
        }
        [response, self.value_box(ui, value)].iter().any(|part| part.is_pointer_button_down_on() || part.has_focus())
    }

    pub(crate) fn value_box(&self, ui: &mut Ui, value: &mut f64) -> Response {
        let scale = if self.unit == Unit::Percent { 100.0 } else { 1.0 };
        let mut shown = *value * scale;
        let speed = (shown.abs() * 0.01).max(self.span.end() * scale * if self.logarithmic { 1e-5 } else { 2e-3 });
        let limits = self.limits.start() * scale..=self.limits.end() * scale;
        let number = NumberBox { name: self.name, value: &mut shown, unit: self.unit, limits, speed };
        // A box that grew with its text would widen the panel, and the slider with it, a little more in every frame.
        let (_, rect) = ui.allocate_space(vec2(VALUE_WIDTH, ui.spacing().interact_size.y));
        let mut fixed =
            ui.new_child(UiBuilder::new().max_rect(rect).layout(Layout::centered_and_justified(Direction::TopDown)));
        fixed.spacing_mut().button_padding.x = 2.0;
        let response = fixed.add(number).on_hover_text(self.help);
        if response.changed() {
            let exact = format!("{:.9e}", shown / scale).parse().unwrap_or(*value);
            *value =
                if response.dragged() { rounded(exact) } else { exact }.clamp(*self.limits.start(), *self.limits.end());
        }
        response
    }
}

/// A box for a whole number, with thousands separators. `things` is the word after it, if any.
pub(crate) fn count_box<T: Numeric>(
    ui: &mut Ui,
    name: &str,
    things: &'static str,
    value: &mut T,
    range: RangeInclusive<T>,
) -> Response {
    let mut shown = value.to_f64();
    let speed = (shown * 0.005).max(0.2);
    let limits = range.start().to_f64()..=range.end().to_f64();
    let response = ui.add(NumberBox { name, value: &mut shown, unit: Unit::Count(things), limits, speed });
    if response.changed() {
        *value = T::from_f64(shown.round());
    }
    response
}

/// A drop-down list. `name` is for screen readers, and `help` its tooltip.
pub(crate) fn choice<T: PartialEq>(
    ui: &mut Ui,
    name: &str,
    help: &str,
    value: &mut T,
    choices: impl IntoIterator<Item = (T, String)>,
) {
    let choices: Vec<_> = choices.into_iter().collect();
    let chosen = choices.iter().find(|choice| choice.0 == *value).map(|choice| choice.1.clone()).unwrap_or_default();
    let menu = ComboBox::from_id_salt(name)
        .width(0.0)
        .height(320.0)
        .selected_text(lodscope_base::human::shortened(&chosen, 20))
        .show_ui(ui, |ui| {
            for (choice, text) in choices {
                ui.selectable_value(value, choice, text);
            }
        });
    ui.ctx().accesskit_node_builder(menu.response.id, |node| node.set_label(name));
    menu.response.on_hover_text(help);
}

/// A plot that the pointer neither pans nor zooms, so that a drag can scrub.
pub(crate) fn fixed_plot<'a>(id: &str, grid: Color32) -> egui_plot::Plot<'a> {
    egui_plot::Plot::new(id)
        .allow_drag(false)
        .allow_zoom(false)
        .allow_scroll(false)
        .allow_boxed_zoom(false)
        .allow_axis_zoom_drag(false)
        .allow_double_click_reset(false)
        .show_x(false)
        .show_y(false)
        .grid_color(grid)
}

/// Room of a fixed width in a row, for a widget that would take all there is.
pub(crate) fn slot<R>(ui: &mut Ui, width: f32, contents: impl FnOnce(&mut Ui) -> R) -> R {
    let size = vec2(width, ui.spacing().interact_size.y);
    let fixed = |ui: &mut Ui| {
        ui.set_min_size(size);
        contents(ui)
    };
    ui.allocate_ui_with_layout(size, Layout::left_to_right(Align::Center), fixed).inner
}

/// A band of colours, with what its two ends stand for.
pub(crate) fn color_scale(ui: &mut Ui, color_at: impl Fn(f32) -> [u8; 3], [low, high]: [&str; 2]) {
    const STEPS: u8 = 24;
    ui.label(RichText::new(low).small());
    let (rect, _) = ui.allocate_exact_size(vec2(48.0, 8.0), Sense::hover());
    for step in 0..STEPS {
        let [red, green, blue] = color_at(f32::from(step) / f32::from(STEPS - 1));
        let left = rect.left() + f32::from(step) * 2.0;
        ui.painter().rect_filled(rect.with_min_x(left).with_max_x(left + 2.0), 0, Color32::from_rgb(red, green, blue));
    }
    ui.label(RichText::new(high).small());
}

/// The small windows for settings that are seldom needed. Each opens slightly offset from the one before.
#[derive(Debug, Clone, Copy, Hash)]
pub(crate) enum Tool {
    Level,
    Budget,
    Profile,
    Export,
}

/// Shows a small floating window. Returns whether it stays open.
pub(crate) fn tool_window(ui: &Ui, tool: Tool, title: &str, contents: impl FnOnce(&mut Ui)) -> bool {
    let mut is_open = true;
    let screen = ui.ctx().content_rect();
    let is_covered = Popup::is_any_open(ui.ctx()) || ui.memory(|memory| memory.top_modal_layer().is_some());
    let is_escaped = !is_covered && ui.input_mut(|input| input.consume_key(Modifiers::NONE, Key::Escape));
    let window = eframe::egui::Window::new(RichText::new(title).size(14.0).strong())
        .id(eframe::egui::Id::unique(tool))
        .open(&mut is_open);
    let corner = screen.left_top() + vec2(8.0, 92.0) + vec2(112.0, 10.0) * f32::from(tool as u8);
    window.collapsible(false).resizable(false).default_pos(corner).show(ui.ctx(), |ui| {
        ui.set_width(316.0);
        eframe::egui::ScrollArea::vertical()
            .max_height(screen.height() - 150.0)
            .min_scrolled_height(screen.height() - 150.0)
            .show(ui, contents);
    });
    is_open && !is_escaped
}

/// The first column of a row of settings.
pub(crate) fn cell<R>(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> R) -> R {
    slot(ui, LABEL_WIDTH, contents)
}

/// A number in a table, flush right in a column of the given width.
pub(crate) fn figure(ui: &mut Ui, width: f32, text: impl Into<RichText>) -> Response {
    let fixed = |ui: &mut Ui| {
        ui.set_min_width(width);
        ui.add(Label::new(text.into()).extend())
    };
    ui.allocate_ui_with_layout(vec2(width, 16.0), Layout::right_to_left(Align::Center), fixed).inner
}
