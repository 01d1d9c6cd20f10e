//! Values on a mesh, of any interpolation.

use lodscope_base::error::Invalid;
use openusd::usd::{Attribute, Prim};

use super::values::{Numbers, malformed, metadata, numbers, numbers_of, words_in};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Rate {
    Constant,
    Face,
    Point,
    Corner,
}

/// One corner of one face, as indices into the mesh's lists.
#[derive(Clone, Copy)]
pub(super) struct Corner {
    pub face: usize,
    pub corner: usize,
    pub point: usize,
}

#[derive(Clone)]
pub(super) struct Primvar {
    pub name: String,
    pub numbers: Numbers,
    pub rate: Rate,
    /// Empty if the primvar is not indexed.
    indices: Vec<usize>,
    /// How many rows each face, point or corner has.
    pub element_size: usize,
}

impl Primvar {
    /// None if the attribute holds no numbers. `default_rate` applies if it gives no interpolation.
    pub(super) fn new(attribute: &Attribute, default_rate: Rate) -> Result<Option<Self>, Invalid> {
        let Some(values) = numbers_of(attribute, None)? else { return Ok(None) };
        let rate = match words_in(metadata(attribute, "interpolation")?).first().map(String::as_str) {
            Some("constant") => Rate::Constant,
            Some("uniform") => Rate::Face,
            Some("vertex" | "varying") => Rate::Point,
            Some("faceVarying") => Rate::Corner,
            _ => default_rate,
        };
        let element_size = metadata(attribute, "elementSize")?.and_then(|size| size.cast::<i64>().ok());
        let element_size = element_size.unwrap_or(1).clamp(1, values.len() as i64) as usize;
        let name = attribute.path().split_property().map(|(_, name)| name).unwrap_or_default();
        let indices = numbers(&attribute.prim(), &format!("{name}:indices"))?.indices();
        Ok(Some(Self {
            name: name.trim_start_matches("primvars:").to_owned(),
            numbers: values,
            rate,
            indices,
            element_size,
        }))
    }

    /// A prim's primvars, sorted by name.
    pub(super) fn all_of(prim: &Prim) -> Result<Vec<Self>, Invalid> {
        let mut names = prim.property_names().map_err(malformed)?;
        names.retain(|name| name.starts_with("primvars:") && !name.ends_with(":indices"));
        names.sort();
        names.iter().filter_map(|name| Self::new(&prim.attribute(name), Rate::Constant).transpose()).collect()
    }

    /// The `element_size` rows at a corner. None if the file has too few.
    #[inline]
    pub(super) fn at(&self, Corner { face, corner, point }: Corner) -> Option<&[f64]> {
        let place = [0, face, point, corner][self.rate as usize];
        let place = if self.indices.is_empty() { place } else { *self.indices.get(place)? };
        let length = self.numbers.width * self.element_size;
        self.numbers.values.get(place.checked_mul(length)?..)?.get(..length)
    }
}
