//! The numbers that assets are ranked and compared by. For each of them, less is better.

use lodscope_base::human;
use serde::{Serialize, Serializer};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Figure {
    WorstFlip,
    Triangles,
    MeanTriangles,
    MeanDrawCalls,
    AddedBytes,
    MemoryBytes,
    DiskBytes,
}

/// A value for each of [`Figure::ALL`].
pub type Figures = [f64; Figure::ALL.len()];

impl Figure {
    pub const ALL: [Self; 7] = [
        Self::WorstFlip,
        Self::Triangles,
        Self::MeanTriangles,
        Self::MeanDrawCalls,
        Self::AddedBytes,
        Self::MemoryBytes,
        Self::DiskBytes,
    ];

    /// The figure's key in JSON and CSV, its column's title, and its help text.
    fn words(self) -> [&'static str; 3] {
        match self {
            Self::WorstFlip => {
                ["worst_flip", "Worst pop", "The FLIP score of its worst switch. From 0.14 it may be seen"]
            }
            Self::Triangles => ["triangles", "Triangles", "Of its first level"],
            Self::MeanTriangles => [
                "mean_triangles",
                "Mean triangles",
                "From where it fills half the screen's height to where it is a speck",
            ],
            Self::MeanDrawCalls => ["mean_draw_calls", "Mean draws", "Draw calls, over the same distances"],
            Self::AddedBytes => ["added_bytes", "Added", "The memory that its further levels add to the first"],
            Self::MemoryBytes => ["memory_bytes", "Memory", "Of all its levels' meshes and textures on the GPU"],
            Self::DiskBytes => ["disk_bytes", "On disk", "Of those levels' files and their textures"],
        }
    }

    pub fn key(self) -> &'static str {
        self.words()[0]
    }

    pub fn title(self) -> &'static str {
        self.words()[1]
    }

    pub fn help(self) -> &'static str {
        self.words()[2]
    }

    pub fn is_bytes(self) -> bool {
        matches!(self, Self::AddedBytes | Self::MemoryBytes | Self::DiskBytes)
    }

    /// A value of this figure, as people write it.
    pub fn text(self, value: f64) -> String {
        match self {
            Self::WorstFlip => format!("{value:.3}"),
            Self::Triangles | Self::MeanTriangles => human::count(value.round() as usize),
            Self::MeanDrawCalls => format!("{value:.1}"),
            Self::AddedBytes | Self::MemoryBytes | Self::DiskBytes => human::bytes(value as usize),
        }
    }

    /// A value of this figure as JSON. Counts and bytes are written as integers.
    pub(super) fn json(self, value: f64) -> serde_json::Value {
        if self.is_bytes() || self == Self::Triangles { (value as u64).into() } else { value.into() }
    }

    /// A change of this much or less is ignored, however large it is as a share.
    pub(super) fn least_change(self) -> f64 {
        match self {
            Self::WorstFlip => 0.005,
            Self::MeanDrawCalls => 0.05,
            Self::Triangles | Self::MeanTriangles => 2.0,
            Self::AddedBytes | Self::MemoryBytes | Self::DiskBytes => 1000.0,
        }
    }
}

impl Serialize for Figure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.key())
    }
}
