//! Errors and warnings. They stay until they are dismissed.

use eframe::egui::{Align, Frame, Label, Layout, RichText, ScrollArea, Ui, vec2};
use lodscope_document::{Notice, Severity};

use super::command::Request;
use super::theme::colors;
use super::widgets::{Icon, icon_button};

const MAX_HEIGHT: f32 = 110.0;

pub(crate) fn show(ui: &mut Ui, notices: &[Notice], requests: &mut Vec<Request>) {
    if notices.is_empty() {
        return;
    }
    let colors = colors(ui);
    ScrollArea::vertical().id_salt("notices").max_height(MAX_HEIGHT).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 1.0;
        for (index, notice) in notices.iter().enumerate().rev() {
            let (word, color) = match notice.severity {
                Severity::Done => ("Done", colors.good),
                Severity::Warning => ("Warning", colors.warning),
                Severity::Error => ("Error", colors.error),
            };
            Frame::new().fill(colors.panel.lerp_to_gamma(color, 0.16)).inner_margin(vec2(10.0, 5.0)).show(ui, |ui| {
                ui.with_layout(Layout::right_to_left(Align::Min), |ui| {
                    if icon_button(ui, Icon::Close, "Dismiss", true).clicked() {
                        requests.push(Request::Dismiss(index));
                    }
                    ui.with_layout(Layout::left_to_right(Align::Min), |ui| {
                        ui.label(RichText::new(word).color(color));
                        ui.add(Label::new(RichText::new(&notice.text).strong()).wrap().selectable(true));
                    });
                });
            });
        }
    });
}
