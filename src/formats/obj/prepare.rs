//! A pass over the lines before tobj parses them. It reports, with a line number, what tobj would reject, and rewrites
//! what tobj would misread. It starts a new group wherever the smoothing group or the form of the faces changes.

use std::cell::OnceCell;
use std::fmt::Write;

use lodscope_asset::Topology;
use lodscope_base::error::{Invalid, ensure, invalid};

use super::lines::{Statement, numbers, statements};

/// The statements that a corner's three indices count.
const KEYWORDS: [&str; 3] = ["v", "vt", "vn"];
/// The first UV and normal that tobj gets. Corners with a bad index use these, and are repaired later.
const PLACEHOLDERS: &str = "vt nan nan\nvn nan nan nan\n";

/// Consecutive elements that differ only in their corners. tobj makes one model of each run.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct FaceRun {
    pub object: Option<String>,
    pub group: Option<String>,
    pub material: Option<String>,
    /// Zero for faceted.
    pub smoothing_group: u32,
    pub topology: Topology,
    /// Whether corners name a vertex, a texture coordinate and a normal.
    form: [bool; 3],
}

pub(crate) struct Prepared {
    /// The rewritten file, for tobj.
    pub text: String,
    pub runs: Vec<FaceRun>,
    pub libraries: Vec<String>,
    pub unused_vertices: usize,
    pub has_free_form: bool,
}

#[derive(Default)]
struct LinePass<'a> {
    source: &'a str,
    /// Each vertex's position, still as text if it needs no change.
    positions: Vec<String>,
    colors: Vec<Option<[f64; 3]>>,
    /// ZBrush lists its colours in comments, in the order of the vertices.
    painted: Vec<[f64; 3]>,
    attributes: String,
    elements: String,
    counts: [usize; 3],
    /// The whole file's counts, computed only if an index refers forward.
    totals: OnceCell<[usize; 3]>,
    /// Set while the latest statement is an element whose corners differ in form.
    uneven_line: Option<usize>,
    used: Vec<usize>,
    runs: Vec<FaceRun>,
}

pub(crate) fn prepare(text: &str) -> Result<Prepared, Invalid> {
    let mut pass = LinePass { source: text, ..LinePass::default() };
    let mut run = FaceRun {
        object: None,
        group: None,
        material: None,
        smoothing_group: 0,
        topology: Topology::Triangles,
        form: [false; 3],
    };
    let mut libraries = Vec::new();
    let mut has_free_form = false;
    for statement in statements(text) {
        let Statement { keyword, rest, .. } = &statement;
        pass.uneven_line = None;
        let name = || Some(rest.trim().to_owned()).filter(|name| !name.is_empty());
        match *keyword {
            "v" | "vt" | "vn" | "f" | "l" | "p" => {
                pass.geometry(&statement, &mut run)
                    .map_err(|cause| cause.within(format!("line {}", statement.line)))?;
            }
            "o" => {
                run.object = name();
                run.group = None;
            }
            "g" => run.group = name().filter(|name| name != "default" && Some(name) != run.object.as_ref()),
            "usemtl" => run.material = name().filter(|name| name != "(null)"),
            "mtllib" => libraries.extend(name()),
            "s" => run.smoothing_group = rest.parse().unwrap_or(u32::from(rest.eq_ignore_ascii_case("on"))),
            "curv" | "surf" => has_free_form = true,
            "#MRGB" => pass.painted.extend(rest.as_bytes().as_chunks().0.iter().filter_map(polypaint)),
            _ => {}
        }
    }
    if let Some(line) = pass.uneven_line.filter(|_| !text.ends_with(['\n', '\r'])) {
        let cause = "only some of its corners have a texture coordinate or a normal: the file may be truncated";
        return Err(invalid!("line {line}: {cause}"));
    }
    ensure!(!pass.runs.is_empty(), "it has no faces: it is truncated, or is not an OBJ file");
    let mut used = vec![false; pass.counts[0]];
    for &vertex in &pass.used {
        used[vertex - 1] = true;
    }
    let unused_vertices = used.iter().filter(|&&used| !used).count();
    Ok(Prepared { text: pass.text(), runs: pass.runs, libraries, unused_vertices, has_free_form })
}

/// Parses a ZBrush polypaint colour: mask, red, green and blue, as two hexadecimal digits each.
fn polypaint(digits: &[u8; 8]) -> Option<[f64; 3]> {
    let [_, color @ ..] = u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?.to_be_bytes();
    Some(color.map(|channel| f64::from(channel) / 255.0))
}

/// The numbers of a `vt` or a `vn`. Empty if any is NaN, however the exporter spells it.
fn optional_numbers(text: &str) -> Result<Vec<f64>, Invalid> {
    numbers(text).or_else(|cause| if text.contains(',') { Err(cause) } else { Ok(Vec::new()) })
}

impl LinePass<'_> {
    fn geometry(&mut self, statement: &Statement, run: &mut FaceRun) -> Result<(), Invalid> {
        let rest = &*statement.rest;
        match statement.keyword {
            "v" => {
                let (position, color) = match *numbers(rest)? {
                    [_, _, _] => (rest.to_string(), None),
                    // A fourth number weights a spline's control point, and means nothing to a polygon.
                    [x, y, z, _] => (format!("{x} {y} {z}"), None),
                    [x, y, z, r, g, b] | [x, y, z, r, g, b, _] => (format!("{x} {y} {z}"), Some([r, g, b])),
                    _ => return Err(invalid!("a vertex needs three coordinates, and may have a colour after them")),
                };
                self.positions.push(position);
                self.colors.push(color);
                self.counts[0] += 1;
            }
            "vt" => {
                let count = optional_numbers(rest)?.len();
                let given = if count > 0 { rest } else { "nan nan" };
                self.attributes.extend(["vt ", given, if count == 1 { " 0\n" } else { "\n" }]);
                self.counts[1] += 1;
            }
            "vn" => {
                let given = if optional_numbers(rest)?.len() >= 3 { rest } else { "nan nan nan" };
                self.attributes.extend(["vn ", given, "\n"]);
                self.counts[2] += 1;
            }
            _ => self.element(statement, run)?,
        }
        Ok(())
    }

    fn total(&self, kind: usize) -> usize {
        let count = |keyword| statements(self.source).filter(|statement| statement.keyword == keyword).count();
        self.totals.get_or_init(|| KEYWORDS.map(count))[kind]
    }

    /// The corner's absolute indices, counted from 1. Zero stands for one that is out of range.
    fn corner(&mut self, word: &str) -> Result<[Option<usize>; 3], Invalid> {
        let mut corner = [None; 3];
        for (kind, text) in word.split('/').enumerate().filter(|(_, text)| !text.is_empty()) {
            let index = text
                .parse::<isize>()
                .ok()
                .filter(|_| kind < 3)
                .ok_or_else(|| invalid!("\"{word}\" is not a corner"))?;
            let absolute =
                if index < 0 { (self.counts[kind] + 1).saturating_add_signed(index) } else { index as usize };
            let exists = absolute > 0 && (absolute <= self.counts[kind] || absolute <= self.total(kind));
            if kind == 0 {
                ensure!(absolute > 0, "vertex index {index} is out of range: indices count from 1");
                ensure!(exists, "vertex index {index} is out of range: the file has {}", self.total(kind));
            }
            // Some exporters index texture coordinates that they never write.
            corner[kind] = if exists { Some(absolute) } else { (kind == 2 || self.total(kind) > 0).then_some(0) };
        }
        self.used.push(corner[0].ok_or_else(|| invalid!("\"{word}\" names no vertex"))?);
        Ok(corner)
    }

    fn element(&mut self, statement: &Statement, run: &mut FaceRun) -> Result<(), Invalid> {
        let corners = statement.rest.split_whitespace().map(|word| self.corner(word));
        let corners: Vec<_> = corners.collect::<Result<_, _>>()?;
        let (topology, size) = match statement.keyword {
            "f" => (Topology::Triangles, corners.len()),
            "l" => (Topology::Lines, 2),
            _ => (Topology::Points, 1),
        };
        ensure!(corners.len() >= topology.corners(), "it has too few corners: the file may be truncated");
        let form = [0, 1, 2].map(|kind| corners.iter().any(|corner| corner[kind].is_some()));
        let is_uneven = corners.iter().any(|corner| corner.map(|index| index.is_some()) != form);
        self.uneven_line = is_uneven.then_some(statement.line);
        run.topology = topology;
        run.form = form;
        if self.runs.last() != Some(run) {
            self.runs.push(run.clone());
            self.elements.push_str("g run\n");
        }
        // tobj reads a face of one or two corners as a point or a line.
        for element in corners.windows(size) {
            self.elements.push('f');
            for corner in element {
                let vertex = corner[0].unwrap_or(0);
                // Add 1 to skip the placeholders.
                let [uv, normal] = [corner[1], corner[2]].map(|index| index.unwrap_or(0) + 1);
                let _ = match form {
                    [_, false, false] => write!(self.elements, " {vertex}"),
                    [_, true, false] => write!(self.elements, " {vertex}/{uv}"),
                    [_, false, true] => write!(self.elements, " {vertex}//{normal}"),
                    [_, true, true] => write!(self.elements, " {vertex}/{uv}/{normal}"),
                };
            }
            self.elements.push('\n');
        }
        Ok(())
    }

    /// The file for tobj, which needs a colour on every vertex or on none, and every vertex before the first face.
    fn text(&self) -> String {
        let has_colors = !self.painted.is_empty() || self.colors.iter().any(Option::is_some);
        // Some scanners write bytes where others write fractions.
        let full = if self.colors.iter().flatten().flatten().any(|&channel| channel > 2.0) { 255.0 } else { 1.0 };
        let mut text = String::new();
        for (vertex, (position, color)) in self.positions.iter().zip(&self.colors).enumerate() {
            text.extend(["v ", position]);
            if has_colors {
                let color = color.map(|color| color.map(|channel| channel / full));
                let [r, g, b] = color.or(self.painted.get(vertex).copied()).unwrap_or([1.0; 3]);
                let _ = write!(text, " {r} {g} {b}");
            }
            text.push('\n');
        }
        text + PLACEHOLDERS + &self.attributes + &self.elements
    }
}
