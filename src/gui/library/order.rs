//! Which of an audit's rows are listed, and in what order.

use std::cmp::Ordering;

use lodscope_base::quantity::Unit;
use lodscope_scene::audit::{AuditRow, Figure};

type Filter = Box<dyn Fn(&AuditRow) -> bool>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Column {
    Name,
    State,
    Figure(Figure),
    Warnings,
}

impl Column {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        [Self::Name, Self::State].into_iter().chain(Figure::ALL.map(Self::Figure)).chain([Self::Warnings])
    }

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Name => "Asset",
            Self::State => "State",
            Self::Figure(figure) => figure.title(),
            Self::Warnings => "Warnings",
        }
    }

    /// Names sort from A to Z, and every other column with the worst first.
    fn compare(self, a: &AuditRow, b: &AuditRow) -> Ordering {
        match self {
            Self::Name => a.name.cmp(&b.name),
            Self::State => (a.state, a.warnings.is_empty()).cmp(&(b.state, b.warnings.is_empty())),
            Self::Figure(figure) => {
                let [a, b] = [a, b].map(|row| row.figures.map_or(-1.0, |figures| figures[figure as usize]));
                b.total_cmp(&a)
            }
            Self::Warnings => b.warnings.len().cmp(&a.warnings.len()),
        }
    }

    /// The filter for the text typed under this column. None if a figure's text is not a number.
    pub(super) fn filter(self, typed: &str) -> Option<Filter> {
        let typed = typed.trim().to_lowercase();
        let Self::Figure(figure) = self else {
            let has = move |text: &str| text.to_lowercase().contains(&typed);
            return Some(Box::new(move |row| match self {
                Self::Name => has(&row.label()),
                Self::State => has(row.state.text()) || row.faults.iter().any(|fault| has(&fault.message)),
                _ => row.warnings.iter().any(|warning| has(warning)),
            }));
        };
        let (is_upper_bound, number) = (typed.starts_with('<'), typed.trim_start_matches(['<', '>', '=', ' ']));
        let units = [("kb", 1e3), ("mb", 1e6), ("gb", 1e9), ("", 1e6)].into_iter().filter(|_| figure.is_bytes());
        let mut scaled = units.filter_map(|(unit, scale)| Some((number.strip_suffix(unit)?, scale)));
        let (number, scale) = scaled.next().unwrap_or((number, 1.0));
        let is_count = matches!(figure, Figure::Triangles | Figure::MeanTriangles);
        let bound = if is_count { Unit::Count("") } else { Unit::Factor }.parse(number).ok()? * scale;
        let passes = move |value: f64| if is_upper_bound { value <= bound } else { value >= bound };
        Some(Box::new(move |row| row.figures.is_some_and(|figures| passes(figures[figure as usize]))))
    }
}

#[derive(Clone, PartialEq)]
pub(super) struct Order {
    pub column: Column,
    pub is_reversed: bool,
    /// What has been typed under each title.
    pub filters: Vec<(Column, String)>,
}

impl Default for Order {
    fn default() -> Self {
        let filters = Column::all().map(|column| (column, String::new())).collect();
        Self { column: Column::Figure(Figure::WorstFlip), is_reversed: false, filters }
    }
}

impl Order {
    /// The indices of the rows that pass every filter, in sorted order.
    pub(super) fn of(&self, rows: &[AuditRow]) -> Vec<usize> {
        let typed = self.filters.iter().filter(|(_, typed)| !typed.trim().is_empty());
        let filters = Vec::from_iter(typed.filter_map(|(column, typed)| column.filter(typed)));
        let mut places =
            Vec::from_iter((0..rows.len()).filter(|&place| filters.iter().all(|passes| passes(&rows[place]))));
        places.sort_by(|&a, &b| self.column.compare(&rows[a], &rows[b]));
        if self.is_reversed {
            places.reverse();
        }
        places
    }
}
