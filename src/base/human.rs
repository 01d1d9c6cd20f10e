//! Numbers as people write them.

/// `12480` gives `12,480`.
pub fn count(value: usize) -> String {
    let digits = value.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `1 face`, `1,200 faces`.
pub fn counted(value: usize, one: &str, many: &str) -> String {
    format!("{} {}", count(value), if value == 1 { one } else { many })
}

/// Writes three significant digits, without trailing zeros.
pub fn number(value: f64) -> String {
    if value == 0.0 || !value.is_finite() {
        return value.to_string();
    }
    if value >= 999.5 {
        return count(value.round() as usize);
    }
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 12.0) as usize;
    let text = format!("{value:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').to_owned() }
}

/// Rounds to three significant digits, so that a manifest holds 0.35 and not 0.35000000000000003.
pub fn rounded(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}

/// Rounds to five significant digits, which place a switch to well within a pixel and keep a manifest readable.
pub fn finely_rounded(value: f64) -> f64 {
    format!("{value:.4e}").parse().unwrap_or(value)
}

/// `0.0032` gives `3.2 mm`.
pub fn length(metres: f64) -> String {
    let (scale, unit) = match metres.abs() {
        0.0 => (1.0, "m"),
        ..1e-5 => (1e6, "µm"),
        ..0.009_995 => (1e3, "mm"),
        ..0.999_5 => (1e2, "cm"),
        ..999.5 => (1.0, "m"),
        _ => (1e-3, "km"),
    };
    format!("{} {unit}", number(metres * scale))
}

/// `1_250_000` gives `1.25 MB`.
pub fn bytes(value: usize) -> String {
    match value {
        0..1000 => format!("{value} B"),
        1000..999_500 => format!("{} kB", number(value as f64 / 1e3)),
        _ => format!("{} MB", number(value as f64 / 1e6)),
    }
}

/// `63.7` gives `64 px`.
pub fn pixels(size_px: f64) -> String {
    format!("{} px", count(size_px.round().min(1e9) as usize))
}

/// `0.125` gives `12.5%`.
pub fn percent(fraction: f64) -> String {
    // Under 0.1%, one significant digit is enough, and more would be too wide for a column.
    format!(
        "{}%",
        number(if fraction < 0.001 {
            format!("{:.0e}", fraction * 100.0).parse().unwrap_or(0.0)
        } else {
            fraction * 100.0
        })
    )
}

/// Joins items as in a sentence: "a, b and c".
pub fn listed(items: &[impl std::borrow::Borrow<str>]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {}", most.join(", "), last.borrow()),
        _ => items.concat(),
    }
}

/// Shortens a name to at most `most` characters. The middle is cut, since similar names mostly differ at the end.
pub fn shortened(name: &str, most: usize) -> String {
    let letters: Vec<_> = name.chars().collect();
    let kept = most.saturating_sub(1);
    if letters.len() > most {
        letters[..kept / 2].iter().chain(&['…']).chain(&letters[letters.len() - kept.div_ceil(2)..]).collect()
    } else {
        name.to_owned()
    }
}

/// A name in at most `most` characters, cut so that it shows the word in which it differs from the likest of `others`.
pub fn shortened_among<'a>(name: &str, others: impl IntoIterator<Item = &'a str>, most: usize) -> String {
    let letters: Vec<_> = name.chars().collect();
    if letters.len() <= most {
        return name.to_owned();
    }
    let shared = |other: &str| letters.iter().zip(other.chars()).take_while(|(a, b)| **a == *b).count();
    let differs_at = others.into_iter().filter(|other| *other != name).map(shared).max().unwrap_or(0);
    let rest_of_word = letters.iter().skip(differs_at + 1).take_while(|letter| letter.is_alphanumeric()).count();
    let end = (differs_at + 1 + rest_of_word.min(most / 3)).max(most.saturating_sub(1)).min(letters.len());
    let tail = (end < letters.len()).then_some(&'…');
    let room = most.saturating_sub(usize::from(tail.is_some()));
    let start = if end > room { end - room.saturating_sub(1) } else { 0 };
    (start > 0).then_some(&'…').into_iter().chain(&letters[start..end]).chain(tail).collect()
}

/// `0.936` gives `94%`.
pub fn whole_percent(fraction: f64) -> String {
    format!("{}%", count((fraction * 100.0).round() as usize))
}

/// A ratio of `1.06` gives `6% more triangles`.
pub fn change(ratio: f64, things: &str) -> String {
    match ratio - 1.0 {
        0.005.. => format!("{} more {things}", whole_percent(ratio - 1.0)),
        ..=-0.005 => format!("{} fewer {things}", whole_percent(1.0 - ratio)),
        _ => format!("about as many {things}"),
    }
}
