use std::sync::{Arc, Weak};

/// The GPU's copy of each piece of shared data, kept for as long as the data itself is.
pub(crate) struct GpuCache<K, V>(Vec<(Weak<K>, V)>);

impl<K, V> Default for GpuCache<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K, V> GpuCache<K, V> {
    pub(crate) fn get(&mut self, key: &Arc<K>, upload: impl FnOnce() -> V) -> &mut V {
        let index = self.0.iter().position(|(known, _)| known.as_ptr() == Arc::as_ptr(key)).unwrap_or_else(|| {
            self.0.retain(|(known, _)| known.strong_count() > 0);
            self.0.push((Arc::downgrade(key), upload()));
            self.0.len() - 1
        });
        &mut self.0[index].1
    }
}
