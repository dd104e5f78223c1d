//! Keeps what was decoded lately. Only for what never changes under its key.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Starts afresh when it would hold more than about `MIB` mebibytes.
pub(super) struct Cache<K, V, const MIB: usize>(Mutex<Content<K, V>>);

struct Content<K, V> {
    values: HashMap<K, Arc<V>>,
    bytes: usize,
}

impl<K, V, const MIB: usize> Default for Cache<K, V, MIB> {
    fn default() -> Self {
        Self(Mutex::new(Content { values: HashMap::new(), bytes: 0 }))
    }
}

impl<K: Hash + Eq, V, const MIB: usize> Cache<K, V, MIB> {
    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<Arc<V>>
    where
        K: Borrow<Q>,
    {
        self.content().values.get(key).cloned()
    }

    pub fn keep(&self, key: K, value: V, bytes: usize) -> Arc<V> {
        let (mut content, value) = (self.content(), Arc::new(value));
        if content.bytes + bytes > MIB << 20 {
            content.values.clear();
            content.bytes = 0;
        }
        content.bytes += bytes;
        content.values.insert(key, value.clone());
        value
    }

    fn content(&self) -> MutexGuard<'_, Content<K, V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_within_its_size() {
        let cache = Cache::<u8, u8, 1>::default();
        (0..3).for_each(|key| drop(cache.keep(key, key, 400_000)));
        assert_eq!([0, 1, 2].map(|key| cache.get(&key)), [None, None, Some(Arc::new(2))]);
    }
}
