//! Reads object placements from a CSV file, in the forms that spreadsheets save.

use csv::StringRecord;
use glam::{DQuat, DVec3, EulerRot};
use lodscope_base::error::{Invalid, ensure, invalid};

use super::catalog::Catalog;
use super::{MAX_OBJECTS, Object};

/// The header must be within this many lines of the top. Titles may come before it.
const PREAMBLE_LINES: usize = 30;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum CsvColumn {
    Asset,
    Name,
    Position(usize),
    /// An Euler angle, in degrees.
    Angle(usize),
    Quaternion(usize),
    Scale(usize),
    UniformScale,
}

impl CsvColumn {
    /// The column that a title names. `Pos X`, `position_x` and `X (m)` are all the same.
    fn titled(title: &str) -> Option<Self> {
        let plain: String =
            title.split(['(', '[']).next()?.to_lowercase().chars().filter(char::is_ascii_alphanumeric).collect();
        let axis = |prefixes: &[&str]| {
            prefixes.iter().find_map(|prefix| {
                ["x", "y", "z", "w"].iter().position(|axis| plain.strip_prefix(prefix) == Some(axis))
            })
        };
        let spatial = |prefixes: &[&str]| axis(prefixes).filter(|&axis| axis < 3);
        match plain.as_str() {
            "asset" | "mesh" | "model" | "prefab" | "file" => Some(Self::Asset),
            "name" | "label" | "id" => Some(Self::Name),
            "pitch" => Some(Self::Angle(0)),
            "yaw" | "rotation" | "heading" => Some(Self::Angle(1)),
            "roll" => Some(Self::Angle(2)),
            "scale" => Some(Self::UniformScale),
            _ => (spatial(&["", "p", "pos", "position", "location", "translation"]).map(Self::Position))
                .or(spatial(&["s", "scale"]).map(Self::Scale))
                .or(axis(&["q", "quat"]).map(Self::Quaternion))
                // If a `w` column is among these, `columns` reads all four as a quaternion.
                .or(axis(&["r", "rot", "rotation"]).map(Self::Angle)),
        }
    }

    fn is_number(self) -> bool {
        !matches!(self, Self::Asset | Self::Name)
    }
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = Result<StringRecord, csv::Error>> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes())
        .into_records()
}

/// The decimal mark that a number reveals, if any. `1,234` and `1.234` reveal none, since the mark may group thousands.
fn decimal_mark(cell: &str) -> Option<char> {
    let at = cell.rfind(['.', ','])?;
    let mark = char::from(cell.as_bytes()[at]);
    let whole = cell[..at].trim_start_matches(['-', '+', '−']);
    let could_group = cell.len() - at == 4
        && (1..=3).contains(&whole.len())
        && !whole.starts_with('0')
        && !whole.contains(['.', ',']);
    (!could_group && !whole.contains(mark)).then_some(mark)
}

/// Parses a number. `mark` is the table's decimal mark, if any cell has revealed it.
fn number(cell: &str, mark: Option<char>) -> Result<f64, Invalid> {
    ensure!(
        mark.is_some() || !cell.contains(','),
        "\"{cell}\" could have a decimal comma or a thousands mark: save it without separators"
    );
    let mark = mark.unwrap_or('.');
    let bare = cell.replace('−', "-").replace([' ', '\u{a0}', '\u{202f}', '\'', '°'], "");
    let (whole, fraction) = bare.split_once(mark).unwrap_or((&bare, "0"));
    let is_sound = whole.split(['.', ',']).skip(1).all(|group| group.len() == 3);
    let plain = if bare.contains(mark) {
        format!("{}.{fraction}", whole.replace(['.', ','], ""))
    } else {
        whole.replace(['.', ','], "")
    };
    plain
        .parse()
        .ok()
        .filter(|number: &f64| is_sound && number.is_finite())
        .ok_or_else(|| invalid!("\"{cell}\" is not a number"))
}

pub(crate) fn read(text: &str, catalog: &mut Catalog) -> Result<(Vec<Object>, Vec<String>), Invalid> {
    let header_by = |delimiter: u8| {
        let is_header = |record: &StringRecord| {
            [CsvColumn::Asset, CsvColumn::Position(0)]
                .iter()
                .all(|&wanted| record.iter().any(|title| CsvColumn::titled(title) == Some(wanted)))
        };
        records(text, delimiter)
            .take(PREAMBLE_LINES)
            .enumerate()
            .find_map(|(row, record)| Some((delimiter, row, record.ok().filter(is_header)?)))
    };
    let (delimiter, header_row, header) = b",;\t|"
        .iter()
        .copied()
        .find_map(header_by)
        .ok_or_else(|| invalid!("it has no header with the columns asset, x, y and z"))?;
    let columns = columns(&header)?;
    let rows = records(text, delimiter)
        .skip(header_row + 1)
        .filter(|row| row.as_ref().map_or(true, |row| row.iter().any(|cell| !cell.is_empty()) && *row != header));
    let mut rows: Vec<_> = rows.take(MAX_OBJECTS + 1).collect::<Result<_, _>>().map_err(|error| invalid!("{error}"))?;
    // Drop a spreadsheet's final row of totals.
    let is_sum = |label: &str| ["total", "totals", "sum"].contains(&label.to_lowercase().as_str());
    rows.pop_if(|last| is_sum(&last[0]) && matches!(catalog.find(&last[0]), Ok(None)));

    let numbers = rows
        .iter()
        .flat_map(|row| row.iter().zip(&columns))
        .filter(|(_, column)| column.is_some_and(CsvColumn::is_number));
    // Spreadsheets separate cells with semicolons in locales whose decimal mark is the comma.
    let has_only_commas = numbers.clone().all(|(cell, _)| !cell.contains('.'));
    let mark = numbers
        .clone()
        .find_map(|(cell, _)| decimal_mark(cell))
        .or((delimiter == b';' && has_only_commas).then_some(','));
    let object = |row: &StringRecord| {
        let line = row.position().map_or(0, csv::Position::line);
        object(row, (&header, &columns), mark, catalog).map_err(|cause| cause.within(format_args!("line {line}")))
    };
    let unused: Vec<_> = header
        .iter()
        .zip(&columns)
        .filter(|(title, column)| column.is_none() && !title.is_empty())
        .map(|(title, _)| title)
        .collect();
    let warning = (!unused.is_empty()).then(|| format!("These columns are not used: {}", unused.join(", ")));
    Ok((rows.iter().map(object).collect::<Result<_, _>>()?, Vec::from_iter(warning)))
}

fn columns(header: &StringRecord) -> Result<Vec<Option<CsvColumn>>, Invalid> {
    let mut columns: Vec<_> = header.iter().map(CsvColumn::titled).collect();
    let is_quaternion = columns.contains(&Some(CsvColumn::Angle(3)));
    for (index, title) in header.iter().enumerate() {
        if let Some(CsvColumn::Angle(axis)) = columns[index].filter(|_| is_quaternion) {
            columns[index] = Some(CsvColumn::Quaternion(axis));
        }
        let is_repeat =
            columns[index].is_some_and(|column| column != CsvColumn::Name && columns[..index].contains(&Some(column)));
        ensure!(!is_repeat, "the column \"{title}\" says what an earlier one does");
        let unit = title.split(['(', '[']).nth(1).map(|unit| unit.trim_end_matches([')', ']']).trim().to_lowercase());
        let is_expected_unit = unit.is_none_or(|unit| match columns[index] {
            Some(CsvColumn::Position(_)) => unit == "m" || unit.starts_with("met"),
            Some(CsvColumn::Angle(_)) => unit == "°" || unit.starts_with("deg"),
            _ => true,
        });
        ensure!(
            is_expected_unit,
            "the column \"{title}\" is in other units: positions are in metres, and angles in degrees"
        );
    }
    ensure!(
        (0..3).all(|axis| columns.contains(&Some(CsvColumn::Position(axis)))),
        "it needs all of the columns x, y and z, with y up"
    );
    Ok(columns)
}

fn object(
    row: &StringRecord,
    (header, columns): (&StringRecord, &[Option<CsvColumn>]),
    mark: Option<char>,
    catalog: &mut Catalog,
) -> Result<Object, Invalid> {
    ensure!(
        row.iter().skip(columns.len()).all(str::is_empty),
        "it has more cells than the header. A decimal comma needs quotes, or semicolons between the cells"
    );
    let mut position = DVec3::ZERO;
    let mut angles_deg = DVec3::ZERO;
    let mut scale = DVec3::ONE;
    let mut quaternion = DQuat::IDENTITY.to_array();
    let mut asset = "";
    let mut name = None;
    for (index, column) in columns.iter().enumerate().filter_map(|(index, column)| Some((index, (*column)?))) {
        let cell = row.get(index).unwrap_or_default();
        ensure!(
            !cell.is_empty() || !matches!(column, CsvColumn::Asset | CsvColumn::Position(_)),
            "its \"{}\" is empty",
            &header[index]
        );
        let value = || number(cell, mark).map_err(|cause| cause.within(&header[index]));
        match column {
            _ if cell.is_empty() => {}
            CsvColumn::Asset => asset = cell,
            CsvColumn::Name => name = Some(cell.to_owned()),
            CsvColumn::Position(axis) => position[axis] = value()?,
            CsvColumn::Angle(axis) => angles_deg[axis] = value()?,
            CsvColumn::Quaternion(axis) => quaternion[axis] = value()?,
            CsvColumn::Scale(axis) => scale[axis] *= value()?,
            CsvColumn::UniformScale => scale *= value()?,
        }
    }
    let [pitch, yaw, roll] = angles_deg.to_array().map(f64::to_radians);
    let rotation = DQuat::from_array(quaternion) * DQuat::from_euler(EulerRot::YXZ, yaw, pitch, roll);
    // An asset that is not found keeps its name, and is later reported as a missing bake.
    let object = Object {
        name,
        ..Object::new(catalog.find(asset)?.unwrap_or_else(|| asset.to_owned()), position, rotation, scale)
    };
    object.validate().map(|()| object)
}
