//! Helpers for every CSV file that lodscope writes.

/// A writer that starts with a byte order mark, so that Excel reads names as UTF-8.
pub(crate) fn writer() -> csv::Writer<Vec<u8>> {
    csv::Writer::from_writer("\u{feff}".as_bytes().to_vec())
}

/// Escapes a cell that a spreadsheet would run as a formula.
pub(crate) fn text(cell: &str) -> String {
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']) || cell.starts_with(['\t', '\r']);
    if is_formula { format!("'{cell}") } else { cell.to_owned() }
}
