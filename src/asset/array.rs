//! Typed data, such as one vertex attribute or one animation track.

use glam::{Vec2, Vec3, Vec4};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Component {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl Component {
    pub fn bytes(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }
}

/// How values are stored in a file, kept so that a level is stored as its source was.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Encoding {
    pub component: Component,
    pub normalized: bool,
}

impl Encoding {
    pub const FLOAT: Self = Self { component: Component::F32, normalized: false };

    /// The stored number that stands for 1.
    pub fn unit(self) -> f64 {
        match (self.normalized, self.component) {
            (true, Component::I8) => 127.0,
            (true, Component::U8) => 255.0,
            (true, Component::I16) => 32767.0,
            (true, Component::U16) => 65535.0,
            _ => 1.0,
        }
    }
}

/// Rows of `width` numbers. A float holds every 8 and 16-bit integer exactly, so one type serves all encodings.
#[derive(Debug, Clone, PartialEq)]
pub struct Array {
    pub values: Vec<f32>,
    pub width: usize,
    pub encoding: Encoding,
}

impl Array {
    pub fn from_rows<const WIDTH: usize>(rows: impl IntoIterator<Item = [f32; WIDTH]>) -> Self {
        Self { values: rows.into_iter().flatten().collect(), width: WIDTH, encoding: Encoding::FLOAT }
    }

    #[inline]
    pub fn rows(&self) -> usize {
        self.values.len() / self.width
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.width..][..self.width]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.values[row * self.width..][..self.width]
    }

    /// All rows, which must be two wide.
    pub fn vec2s(&self) -> &[Vec2] {
        assert_eq!(self.width, 2);
        bytemuck::cast_slice(&self.values)
    }

    #[inline]
    pub fn vec2(&self, row: usize) -> Vec2 {
        Vec2::from_slice(self.row(row))
    }

    #[inline]
    pub fn vec3(&self, row: usize) -> Vec3 {
        Vec3::from_slice(self.row(row))
    }

    /// A row of three is padded with 1, the alpha of an opaque colour.
    #[inline]
    pub fn vec4(&self, row: usize) -> Vec4 {
        self.vec3(row).extend(self.row(row).get(3).copied().unwrap_or(1.0))
    }

    pub fn is_finite_at(&self, row: usize) -> bool {
        self.row(row).iter().all(|value| value.is_finite())
    }

    pub fn is_zero(&self) -> bool {
        self.values.iter().all(|&value| value == 0.0)
    }

    pub fn gather(&self, rows: &[u32]) -> Self {
        let mut values = Vec::with_capacity(rows.len() * self.width);
        for &row in rows {
            values.extend(self.row(row as usize).iter().copied());
        }
        Self { values, ..*self }
    }
}
