//! How a written file refers to the files beside it.

/// Where the files that levels share are, relative to the levels.
#[derive(Debug, Clone, Default)]
pub struct Links {
    /// One for each of the scene's images. An embedded image with no path stays embedded.
    pub images: Vec<Option<String>>,
    pub material_library: String,
    /// Marks the file as one that a scan of its folder must not take for a source.
    pub is_export: bool,
    /// Whether the buffer is compressed with meshopt. That is lossless for an asset that has been quantised.
    pub is_compressed: bool,
}

impl Links {
    pub fn of_export() -> Self {
        Self { is_export: true, ..Self::default() }
    }

    pub(crate) fn image(&self, index: usize) -> Option<&str> {
        self.images.get(index)?.as_deref()
    }
}
