//! The one box that every number is typed into.

use std::cell::Cell;
use std::ops::RangeInclusive;

use eframe::egui::{DragValue, Response, Ui, Widget};
use lodscope_base::error::{Invalid, ensure};
use lodscope_base::human;
use lodscope_base::quantity::Unit;

use super::refusal;

/// Text that cannot be read, or that is out of range, changes nothing. A notice then says why.
pub(crate) struct NumberBox<'a> {
    pub name: &'a str,
    pub value: &'a mut f64,
    pub unit: Unit,
    pub limits: RangeInclusive<f64>,
    /// The change in value for each point dragged.
    pub speed: f64,
}

impl NumberBox<'_> {
    fn format(unit: Unit, value: f64) -> String {
        if let Unit::Count(_) = unit { human::count(value.round() as usize) } else { human::number(value) }
    }

    fn read(text: &str, unit: Unit, limits: &RangeInclusive<f64>) -> Result<f64, Invalid> {
        let value = unit.parse(text)?;
        let [least, most] = [limits.start(), limits.end()].map(|&limit| Self::format(unit, limit));
        // A limit is shown rounded, and what is shown must be allowed.
        let is_shown_limit = [&least, &most].iter().any(|limit| unit.parse(limit) == Ok(value));
        let suffix = unit.suffix();
        ensure!(limits.contains(&value) || is_shown_limit, "\"{}\" is not from {least} to {most}{suffix}", text.trim());
        Ok(value)
    }
}

impl Widget for NumberBox<'_> {
    fn ui(self, ui: &mut Ui) -> Response {
        let Self { name, value, unit, limits, speed } = self;
        let as_shown = Self::format(unit, *value);
        let refusal = Cell::new(None);
        let parse = |text: &str| {
            // Merely clicking into the box and out again must not round a value that was typed into a manifest.
            let typed = Some(text).filter(|text| *text != as_shown)?;
            Self::read(typed, unit, &limits).map_err(|cause| refusal.set(Some(cause))).ok()
        };
        let drag_value = DragValue::new(value)
            .range(limits.clone())
            .clamp_existing_to_range(false)
            .speed(speed)
            // Apply the value only when typing ends: on the way to "21 cm", the text is "21" for a moment.
            .update_while_editing(false)
            .suffix(unit.suffix())
            .custom_formatter(|number, _| Self::format(unit, number))
            .custom_parser(parse);
        let response = ui.add(drag_value);
        ui.ctx().accesskit_node_builder(response.id, |node| node.set_label(name));
        if let Some(cause) = refusal.take() {
            refusal::refuse(ui.ctx(), format!("{name} is unchanged: {cause}."));
        }
        response
    }
}
