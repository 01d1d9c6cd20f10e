//! Attributes as plain numbers and words, in whichever of USD's many types they were written.

use bytemuck::{Pod, cast_slice};
use glam::{DAffine3, DMat4, DQuat, DVec3};
use lodscope_base::error::{Invalid, invalid};
use openusd::gf::f16;
use openusd::sdf::Value;
use openusd::usd::{Attribute, Prim, TimeCode};

pub(super) fn malformed(error: impl std::fmt::Display) -> Invalid {
    invalid!("it is truncated or is not valid USD: {error:#}")
}

/// Rows of `width` numbers. A quaternion's real part comes first.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Numbers {
    pub values: Vec<f64>,
    pub width: usize,
}

impl Numbers {
    fn of(value: &Value) -> Option<Self> {
        fn rows<Scalar: Pod + Into<f64>, Row: Pod>(rows: &[Row]) -> Numbers {
            let values = cast_slice::<_, Scalar>(rows).iter().map(|&value| value.into()).collect();
            Numbers { values, width: size_of::<Row>() / size_of::<Scalar>() }
        }
        macro_rules! by_type {
            ($($scalar:ty: $($one:ident $many:ident)*;)*) => {
                match value {
                    $($(Value::$one(row) => rows::<$scalar, _>(&[*row]), Value::$many(all) => rows::<$scalar, _>(all),)*)*
                    Value::Bool(flag) => rows::<u8, _>(&[u8::from(*flag)]),
                    Value::Int64(value) => rows::<f64, _>(&[*value as f64]),
 Value::Int64Vec(all) => Self { values: all.iter().map(|&value| value as f64).collect(), width: 1 },
                    _ => return None,
                }
            };
        }
        Some(by_type! {
            i32: Int IntVec Vec2i Vec2iVec Vec3i Vec3iVec Vec4i Vec4iVec;
            u32: Uint UintVec;
            f16: Half HalfVec Vec2h Vec2hVec Vec3h Vec3hVec Vec4h Vec4hVec Quath QuathVec;
            f32: Float FloatVec Vec2f Vec2fVec Vec3f Vec3fVec Vec4f Vec4fVec Quatf QuatfVec;
            f64: Double DoubleVec Vec2d Vec2dVec Vec3d Vec3dVec Vec4d Vec4dVec Quatd QuatdVec Matrix4d Matrix4dVec;
        })
    }

    pub(super) fn len(&self) -> usize {
        self.values.len() / self.width.max(1)
    }

    /// None if there is no such row, or rows are narrower than `WIDTH`.
    pub(super) fn row<const WIDTH: usize>(&self, row: usize) -> Option<[f64; WIDTH]> {
        let start = row.checked_mul(self.width).filter(|_| WIDTH <= self.width)?;
        self.values.get(start..)?.first_chunk().copied()
    }

    pub(super) fn vector(&self, row: usize) -> Option<DVec3> {
        self.row(row).map(DVec3::from)
    }

    pub(super) fn rotation(&self, row: usize) -> Option<DQuat> {
        let [w, x, y, z] = self.row(row)?;
        glam::dvec4(x, y, z, w).try_normalize().map(DQuat::from_vec4)
    }

    /// USD's rows are our columns, since it multiplies from the other side.
    pub(super) fn matrix(&self, row: usize) -> Option<DAffine3> {
        self.row(row).map(|values| DAffine3::from_mat4(DMat4::from_cols_array(&values)))
    }

    /// The values as indices. A negative one becomes `usize::MAX`, which is out of every range.
    pub(super) fn indices(&self) -> Vec<usize> {
        self.values.iter().map(|&value| if value < 0.0 { usize::MAX } else { value as usize }).collect()
    }
}

/// An attribute's value at a time. With no time, its default or else its first sample.
pub(super) fn value(attribute: &Attribute, time: Option<f64>) -> Result<Option<Value>, Invalid> {
    let at = |time: Option<TimeCode>| attribute.get_at::<Value>(time).map_err(malformed);
    match at(time.map(TimeCode::new))? {
        None if time.is_none() => at(Some(TimeCode::EARLIEST)),
        found => Ok(found),
    }
}

pub(super) fn numbers_of(attribute: &Attribute, time: Option<f64>) -> Result<Option<Numbers>, Invalid> {
    let at = |time| {
        Ok::<_, Invalid>(value(attribute, time)?.as_ref().and_then(Numbers::of).filter(|numbers| numbers.len() > 0))
    };
    let found = at(time)?;
    // Interpolate scalars here: openusd reads a text sample such as `360` as an integer, and holds it until the next.
    if let Some(time) = time.filter(|_| found.as_ref().is_some_and(|numbers| numbers.values.len() == 1))
        && let Some((from, to)) = attribute.bracketing_time_samples(TimeCode::new(time)).map_err(malformed)?
        && let Some((before, after)) = at(Some(from))?.zip(at(Some(to))?).filter(|_| from < to)
    {
        let (before, after) = (before.values[0], after.values[0]);
        return Ok(Some(Numbers { values: vec![before + (after - before) * (time - from) / (to - from)], width: 1 }));
    }
    Ok(found)
}

/// An attribute's numbers. Empty if it has none.
pub(super) fn numbers(prim: &Prim, name: &str) -> Result<Numbers, Invalid> {
    Ok(numbers_of(&prim.attribute(name), None)?.unwrap_or_default())
}

pub(super) fn words_in(value: Option<Value>) -> Vec<String> {
    match value {
        Some(Value::Token(word)) => vec![word.to_string()],
        Some(Value::String(word)) => vec![word],
        Some(Value::TokenVec(words)) => words.iter().map(ToString::to_string).collect(),
        Some(Value::StringVec(words)) => words,
        _ => Vec::new(),
    }
}

pub(super) fn words(prim: &Prim, name: &str) -> Result<Vec<String>, Invalid> {
    Ok(words_in(value(&prim.attribute(name), None)?))
}

/// An attribute's token or string. Empty if it has none.
pub(super) fn word(prim: &Prim, name: &str) -> Result<String, Invalid> {
    Ok(words(prim, name)?.pop().unwrap_or_default())
}

pub(super) fn metadata(attribute: &Attribute, key: &str) -> Result<Option<Value>, Invalid> {
    attribute.get_metadata(key).map_err(malformed)
}

pub(super) fn targets(prim: &Prim, relationship: &str) -> Result<Vec<Prim>, Invalid> {
    let paths = prim.relationship(relationship).forwarded_targets().map_err(malformed)?;
    Ok(paths.into_iter().map(|path| prim.stage().prim(path)).collect())
}

pub(super) fn type_name(prim: &Prim) -> Result<String, Invalid> {
    Ok(prim.type_name().map_err(malformed)?.map(|name| name.to_string()).unwrap_or_default())
}

pub(super) fn name(prim: &Prim) -> &str {
    prim.path().name().unwrap_or_default()
}
