//! A small least-recently-used cache for values that are slow to make.

use std::sync::{Arc, Mutex, PoisonError};

pub(super) struct Recent<K, V> {
    /// The entries, most recently used last.
    list: Mutex<Vec<(K, Arc<V>)>>,
    most: usize,
}

impl<K: PartialEq + Clone, V> Recent<K, V> {
    pub(super) fn new(most: usize) -> Self {
        Self { list: Mutex::default(), most }
    }

    /// The most recently used value whose key `fits`.
    pub(super) fn latest(&self, fits: impl Fn(&K) -> bool) -> Option<Arc<V>> {
        let known = self.list.lock().unwrap_or_else(PoisonError::into_inner);
        known.iter().rfind(|known| fits(&known.0)).map(|known| known.1.clone())
    }

    /// No lock is held while a value is made, as that uses rayon.
    pub(super) fn get_or_make<E>(&self, key: &K, make: impl FnOnce() -> Result<V, E>) -> Result<Arc<V>, E> {
        let known = || self.list.lock().unwrap_or_else(PoisonError::into_inner);
        let value = self.latest(|known| known == key).map_or_else(|| make().map(Arc::new), Ok)?;
        let mut known = known();
        known.retain(|known| known.0 != *key);
        known.push((key.clone(), value.clone()));
        let surplus = known.len().saturating_sub(self.most);
        known.drain(..surplus);
        Ok(value)
    }
}
