//! What every CSV that lodscope writes shares.

/// With the byte order mark, by which Excel reads names as UTF-8.
pub(crate) fn writer() -> csv::Writer<Vec<u8>> {
    csv::Writer::from_writer("\u{feff}".as_bytes().to_vec())
}

/// A spreadsheet would run a cell that begins as a formula does.
pub(crate) fn text(cell: &str) -> String {
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']) || cell.starts_with(['\t', '\r']);
    if is_formula { format!("'{cell}") } else { cell.to_owned() }
}
