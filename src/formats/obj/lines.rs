//! The statements of an OBJ or MTL file, however its lines are ended, continued and commented.

use std::borrow::Cow;

pub(crate) struct Statement<'a> {
    /// The line number, counted from 1.
    pub line: usize,
    pub keyword: &'a str,
    pub rest: Cow<'a, str>,
}

/// Whether a statement's arguments are names, in which `#` need not start a comment: 3ds Max writes `Material #25`.
fn holds_names(keyword: &str) -> bool {
    matches!(keyword, "o" | "g" | "usemtl" | "newmtl" | "mtllib") || is_map(keyword)
}

fn is_in_number(text: &str, at: usize) -> bool {
    text[..at].ends_with("1.") && text[at + 1..].starts_with(['I', 'Q', 'S'])
}

/// Whether a line ends in a continuation. In Shift JIS and Big5, a character's second byte can look like a backslash.
fn is_continued(text: &str) -> bool {
    text.strip_suffix('\\').is_some_and(|start| start.chars().next_back().is_none_or(|last| last.is_ascii()))
}

fn without_comment<'a>(keyword: &str, text: &'a str) -> &'a str {
    // Windows programs print NaN as `-1.#IND` and `1.#QNAN`.
    let outside_numbers = || text.match_indices('#').map(|(at, _)| at).find(|&at| !is_in_number(text, at));
    let start = if holds_names(keyword) { text.find(" # ").or_else(|| text.find("\t# ")) } else { outside_numbers() };
    text[..start.unwrap_or(text.len())].trim()
}

/// A comment line is a statement too, with a keyword that starts with `#`: ZBrush keeps colours in them.
pub(crate) fn statements(text: &str) -> impl Iterator<Item = Statement<'_>> {
    let mut lines = text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r')).zip(1..);
    std::iter::from_fn(move || {
        let (text, line) = lines.find(|(text, _)| !text.trim().is_empty())?;
        let (keyword, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
        let mut rest = Cow::Borrowed(without_comment(keyword, rest));
        while is_continued(&rest) && !keyword.starts_with('#') {
            let joined = rest.to_mut();
            joined.pop();
            joined.push(' ');
            joined.push_str(lines.next().map_or("", |(next, _)| without_comment(keyword, next)));
        }
        Some(Statement { line, keyword, rest })
    })
}

/// The numbers of a statement, or what is wrong with the first word that is not one.
pub(crate) fn numbers(text: &str) -> Result<Vec<f64>, lodscope_base::error::Invalid> {
    let number = |word: &str| match word.parse::<f64>() {
        Ok(number) if number.is_finite() => Ok(number),
        Ok(_) => Err(lodscope_base::error::invalid!("\"{word}\" is not a finite number (NaN or infinity)")),
        Err(_) if word.contains(',') => {
            Err(lodscope_base::error::invalid!("\"{word}\" is not a number: it needs a decimal point, not a comma"))
        }
        Err(_) => Err(lodscope_base::error::invalid!("\"{word}\" is not a number")),
    };
    text.split_whitespace().map(number).collect()
}

pub(crate) fn is_map(keyword: &str) -> bool {
    let starts_with_map = keyword.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("map_"));
    starts_with_map || ["bump", "norm", "disp", "decal", "refl"].iter().any(|map| map.eq_ignore_ascii_case(keyword))
}
