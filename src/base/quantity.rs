//! Numbers with units, as people type them.

use crate::error::{Invalid, ensure, invalid};

/// What a field's number counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Metres,
    Millimetres,
    Percent,
    Degrees,
    Pixels,
    Seconds,
    Factor,
    /// A whole number of things, with the word for them if it is shown.
    Count(&'static str),
}

/// The names of each unit of length, with its size as a power of ten of a metre.
const LENGTHS: [(&[&str], i32); 5] = [
    (&["m", "metre", "metres", "meter", "meters"], 0),
    (&["cm"], -2),
    (&["mm"], -3),
    (&["km"], 3),
    (&["µm", "μm", "um"], -6),
];

impl Unit {
    /// The unit as it is written after a number.
    pub fn suffix(self) -> String {
        match self {
            Self::Metres => " m".into(),
            Self::Millimetres => " mm".into(),
            Self::Percent => "%".into(),
            Self::Degrees => "°".into(),
            Self::Pixels => " px".into(),
            Self::Seconds => " s".into(),
            Self::Factor => "×".into(),
            Self::Count("") => String::new(),
            Self::Count(things) => format!(" {things}"),
        }
    }

    /// The power of ten that turns a number in the typed unit into one in this. None if they measure different things.
    fn exponent_of(self, typed: &str) -> Option<i32> {
        let length = || LENGTHS.iter().find(|(names, _)| names.contains(&typed)).map(|length| length.1);
        match (self, typed) {
            (_, "")
            | (Self::Percent, "%")
            | (Self::Degrees, "°" | "º" | "deg" | "degrees")
            | (Self::Pixels, "px" | "pixel" | "pixels")
            | (Self::Seconds, "s")
            | (Self::Factor, "×" | "x") => Some(0),
            (Self::Seconds, "ms") => Some(-3),
            (Self::Factor, "%") => Some(-2),
            (Self::Metres, _) => length(),
            (Self::Millimetres, _) => Some(length()? + 3),
            (Self::Count(things), _) => (typed == things).then_some(0),
            _ => None,
        }
    }

    fn wanted(self) -> &'static str {
        match self {
            Self::Metres | Self::Millimetres => "a length in mm, cm, m or km",
            Self::Percent => "a percentage",
            Self::Degrees => "an angle in degrees",
            Self::Pixels => "a number of pixels",
            Self::Seconds => "a time in s or ms",
            Self::Factor => "a factor",
            Self::Count(_) => "a whole number",
        }
    }

    /// Parses typed text into this unit. A number with no unit is taken to be in this one.
    pub fn parse(self, text: &str) -> Result<f64, Invalid> {
        let text = text.trim();
        let refusal = || invalid!("\"{text}\" is not {}", self.wanted());
        let lower = text.to_lowercase().replace('−', "-");
        let number = lower.trim_end_matches(|c: char| !c.is_ascii_digit() && c != '.');
        let shift = self.exponent_of(lower[number.len()..].trim()).ok_or_else(refusal)?;
        let (digits, exponent) = number.split_once('e').unwrap_or((number, "0"));
        let exponent = exponent.parse::<i16>().map_err(|_| refusal())?;
        let digits = plain_digits(digits).ok_or_else(refusal)?;
        // Shifted in decimal, so that 21 cm is exactly what 0.21 is.
        let value: f64 = format!("{digits}e{}", i32::from(exponent) + shift).parse().map_err(|_| refusal())?;
        ensure!(value.is_finite(), "\"{text}\" is too large");
        if let Self::Count(_) = self {
            // In much of the world, 2.000 is two thousand.
            let may_be_grouped = exponent == 0 && digits.split_once('.').is_some_and(|(_, rest)| rest.len() == 3);
            if value.fract() != 0.0 || may_be_grouped {
                return Err(refusal());
            }
        }
        Ok(value)
    }
}

/// Rewrites digits with a decimal point and no separators. A comma before groups of three is the thousands separator
/// that lodscope shows, and any other is a decimal comma.
fn plain_digits(text: &str) -> Option<String> {
    let unsigned = text.trim_start_matches(['-', '+']);
    let sign = &text[..text.len() - unsigned.len()];
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let read = |decimal_mark: char, separator: char| {
        let (whole, fraction) = unsigned.split_once(decimal_mark).unwrap_or((unsigned, ""));
        let groups: Vec<_> =
            whole.split(|c: char| c == separator || c.is_whitespace() || matches!(c, '\'' | '’')).collect();
        let is_grouped = (1..=3).contains(&groups[0].len())
            && !groups[0].starts_with('0')
            && groups[1..].iter().all(|group| group.len() == 3);
        let whole = groups.concat();
        ((groups.len() == 1 || is_grouped) && is_digits(&whole) && is_digits(fraction))
            .then(|| format!("{sign}{whole}.{fraction}"))
    };
    read('.', ',').or_else(|| read(',', '.'))
}
