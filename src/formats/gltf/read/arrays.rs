//! The accessors that are not geometry: keys, bind matrices and instances.

use std::sync::Arc;

use foldhash::HashMap;
use lodscope_asset::Array;
use lodscope_base::error::{Invalid, ensure};

use crate::gltf::accessors::Accessors;

/// Decodes each accessor once, since any number of objects may name it. The values may be NaN.
pub(crate) struct SharedArrays<'a> {
    accessors: &'a Accessors<'a>,
    decoded: HashMap<usize, Arc<Array>>,
}

impl<'a> SharedArrays<'a> {
    pub(crate) fn new(accessors: &'a Accessors<'a>) -> Self {
        Self { accessors, decoded: HashMap::default() }
    }

    pub(crate) fn get(&mut self, accessor: usize) -> Result<Arc<Array>, Invalid> {
        if let Some(array) = self.decoded.get(&accessor) {
            return Ok(array.clone());
        }
        let array = Arc::new(self.accessors.array(accessor, None)?);
        self.decoded.insert(accessor, array.clone());
        Ok(array)
    }

    pub(crate) fn of_width(&mut self, accessor: usize, width: usize) -> Result<Arc<Array>, Invalid> {
        let array = self.get(accessor)?;
        ensure!(array.width == width, "it needs data with {width} components");
        Ok(array)
    }
}
