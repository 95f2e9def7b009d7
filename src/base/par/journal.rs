//! A list that any thread may add to.

use std::sync::{Arc, Mutex, PoisonError};

/// Entries from several threads come in the order of arrival, so only traces may use this.
pub struct Journal<T>(Arc<Mutex<Vec<T>>>);

impl<T> Journal<T> {
    pub fn push(&self, entry: T) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(entry);
    }

    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl<T> Default for Journal<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Clone for Journal<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}
