//! The questions that the window asks. Each returns its answer in the frame in which it is given.

use std::path::PathBuf;

use eframe::egui;
use eframe::egui::{Align, Button, Frame, Grid, Id, Key, Label, Layout, Modal, ScrollArea, TextEdit, Ui};
use lodscope_base::files;
use lodscope_store::Conflict;

use super::command::Command;
use super::theme::colors;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Answer {
    /// The highlighted button.
    Yes,
    No,
    Cancel,
}

/// `buttons` go from right to left.
fn ask(
    ctx: &egui::Context,
    title: &str,
    buttons: &[(&str, Answer)],
    body: impl FnOnce(&mut Ui) -> Option<Answer>,
) -> Option<Answer> {
    let frame = Frame::popup(&ctx.global_style()).inner_margin(16);
    let modal = Modal::new(Id::unique(title)).frame(frame).show(ctx, |ui| {
        ui.set_width(460.0);
        ui.label(egui::RichText::new(title).heading().strong());
        ui.add_space(6.0);
        let mut answer = body(ui);
        ui.add_space(10.0);
        ui.with_layout(Layout::right_to_left(Align::Min), |ui| {
            for &(label, meaning) in buttons {
                let button = Button::new(label).min_size(egui::vec2(72.0, 24.0));
                if ui.add(if meaning == Answer::Yes { button.fill(colors(ui).accent) } else { button }).clicked() {
                    answer = Some(meaning);
                }
            }
        });
        answer
    });
    modal.inner.or(modal.should_close().then_some(Answer::Cancel))
}

pub(crate) fn unsaved(ctx: &egui::Context, name: &str) -> Option<Answer> {
    ask(
        ctx,
        "Save your changes?",
        &[("Save", Answer::Yes), ("Cancel", Answer::Cancel), ("Discard", Answer::No)],
        |ui| {
            ui.label(format!("The settings of {name} have changed, and will be lost unless they are saved."));
            ui.input(|input| input.key_pressed(Key::Enter))
                .then_some(Answer::Yes)
                .filter(|_| ui.memory(|memory| memory.focused().is_none()))
        },
    )
}

/// [`Answer::No`] asks to save under another name.
pub(crate) fn overwrite(ctx: &egui::Context, conflicts: &[Conflict]) -> Option<Answer> {
    ask(
        ctx,
        "Files are in the way",
        &[("Cancel", Answer::Cancel), ("Save as…", Answer::No), ("Overwrite", Answer::Yes)],
        |ui| {
            ui.label("Nothing has been saved. Overwriting these cannot be undone.");
            ScrollArea::vertical().max_height(200.0).show(ui, |ui| {
                for Conflict { path, reason } in conflicts {
                    ui.add(
                        Label::new(egui::RichText::new(format!("{}: {reason}.", files::name(path))).strong()).wrap(),
                    )
                    .on_hover_text(path.display().to_string());
                }
            });
            None
        },
    )
}

pub(crate) fn typed_path(
    ctx: &egui::Context,
    title: &str,
    verb: &str,
    hint: &str,
    text: &mut String,
) -> Option<Answer> {
    let answer = ask(ctx, title, &[(verb, Answer::Yes), ("Cancel", Answer::Cancel)], |ui| {
        let label = ui.label(hint);
        // Request the focus before the box is shown, or text typed in this frame would be lost.
        let id = Id::unique("typed path");
        if ui.memory(|memory| memory.focused().is_none()) {
            ui.memory_mut(|memory| memory.request_focus(id));
        }
        let field = TextEdit::singleline(text).id(id).desired_width(f32::INFINITY).margin(5);
        let is_entered =
            ui.add(field).labelled_by(label.id).lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
        is_entered.then_some(Answer::Yes)
    });
    answer.filter(|&answer| answer != Answer::Yes || !text.trim().is_empty())
}

/// Parses a pasted path: quoted by Explorer, a URL from a file manager, or starting with `~`.
pub(crate) fn pasted_path(text: &str) -> PathBuf {
    let text = text.trim().trim_matches(['"', '\'']);
    if let Some(url) = text.strip_prefix("file://") {
        // Windows writes `file:///C:/art`.
        let path = url.strip_prefix('/').filter(|rest| rest.get(1..2) == Some(":")).unwrap_or(url);
        return percent_encoding::percent_decode_str(path).decode_utf8_lossy().as_ref().into();
    }
    text.strip_prefix("~/")
        .or(text.strip_prefix("~\\"))
        .zip(std::env::home_dir())
        .map_or_else(|| text.into(), |(rest, home)| home.join(rest))
}

const MOUSE_AND_FLIGHT: [(&str, &str); 7] = [
    ("Orbit, or look around the field", "Drag"),
    ("Pan", "Middle drag, right drag or Shift+drag"),
    ("Zoom", "Wheel, or Alt+right drag"),
    ("Close in on a point", "Double-click"),
    ("Fly through the field", "W A S D, faster with Shift"),
    ("Fly down and up", "Q E"),
    ("Scale the interface", "Ctrl+Plus, Ctrl+Minus"),
];

pub(crate) fn shortcuts(ctx: &egui::Context) -> Option<Answer> {
    ask(ctx, "Shortcuts", &[("Close", Answer::Cancel)], |ui| {
        let keys = |command: Command| {
            command.shortcuts().iter().map(|keys| ctx.format_shortcut(keys)).collect::<Vec<_>>().join(" or ")
        };
        let commands = Command::WITH_SHORTCUTS.map(|command| (command.text().0.trim_end_matches('…'), keys(command)));
        let grid = Grid::new("shortcuts").striped(true).min_col_width(225.0).min_row_height(15.0);
        let tallest = ctx.content_rect().height() - 150.0;
        ScrollArea::vertical().max_height(tallest).min_scrolled_height(tallest).show(ui, |ui| {
            grid.show(ui, |ui| {
                for (action, keys) in
                    commands.into_iter().chain(MOUSE_AND_FLIGHT.map(|(action, keys)| (action, keys.to_owned())))
                {
                    ui.label(action);
                    ui.strong(keys);
                    ui.end_row();
                }
            })
        });
        None
    })
}
