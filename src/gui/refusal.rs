//! Says why an input had no effect.

fn refusal_id() -> eframe::egui::Id {
    eframe::egui::Id::unique("refused input")
}

/// Says why an input had no effect. Widgets lie deep inside panels, which have no other way to post a notice.
pub(crate) fn refuse(ctx: &eframe::egui::Context, message: String) {
    ctx.data_mut(|data| data.insert_temp(refusal_id(), message));
    ctx.request_repaint();
}

pub(crate) fn take_refusal(ctx: &eframe::egui::Context) -> Option<String> {
    ctx.data_mut(|data| data.remove_temp(refusal_id()))
}
