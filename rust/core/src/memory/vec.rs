//! The standard vector, but one that unwinds where that would abort for lack of memory.

#![allow(clippy::disallowed_types)]

use std::alloc::{Layout, alloc_zeroed};
use std::collections::BinaryHeap;
use std::ops::{Deref, DerefMut, Range, RangeBounds};
use std::ptr::NonNull;
use std::{slice, vec};

use bytemuck::Zeroable;

use super::or_unwind;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Vec<T>(vec::Vec<T>);

impl<T> Vec<T> {
    pub const fn new() -> Self {
        Self(vec::Vec::new())
    }

    #[inline]
    pub fn with_capacity(capacity: usize) -> Self {
        let mut items = vec::Vec::new();
        or_unwind(items.try_reserve_exact(capacity));
        Self(items)
    }

    /// Unlike `filled`, it leaves fresh pages untouched.
    #[inline]
    pub fn zeros(len: usize) -> Self
    where
        T: Zeroable,
    {
        let layout = or_unwind(Layout::array::<T>(len));
        if layout.size() == 0 {
            return (0..len).map(|_| T::zeroed()).collect();
        }
        // SAFETY: the size is not zero. The block is the global allocator's, and holds `len` valid items.
        let items = unsafe {
            NonNull::new(alloc_zeroed(layout))
                .map(|start| vec::Vec::from_raw_parts(start.as_ptr().cast(), len, len))
        };
        Self(or_unwind(items.ok_or(())))
    }

    #[inline]
    pub fn reserve(&mut self, additional: usize) {
        if additional > self.0.capacity() - self.0.len() {
            self.grow(additional);
        }
    }

    #[cold]
    fn grow(&mut self, additional: usize) {
        or_unwind(self.0.try_reserve(additional));
    }

    #[inline]
    pub fn push(&mut self, item: T) {
        let len = self.0.len();
        if len == self.0.capacity() {
            self.grow(1);
        }
        // SAFETY: there is room for one more item, and it is written before it counts.
        unsafe {
            self.0.as_mut_ptr().add(len).write(item);
            self.0.set_len(len + 1);
        }
    }

    #[inline]
    pub fn insert(&mut self, index: usize, item: T) {
        self.reserve(1);
        self.0.insert(index, item);
    }

    #[inline]
    pub fn resize_with(&mut self, len: usize, item: impl FnMut() -> T) {
        self.reserve(len.saturating_sub(self.0.len()));
        self.0.resize_with(len, item);
    }

    pub fn remove(&mut self, index: usize) -> T {
        self.0.remove(index)
    }

    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.0.pop()
    }

    #[inline]
    pub fn swap_remove(&mut self, index: usize) -> T {
        self.0.swap_remove(index)
    }

    #[inline]
    pub fn drain(&mut self, range: impl RangeBounds<usize>) -> vec::Drain<'_, T> {
        self.0.drain(range)
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        self.0.retain(keep);
    }

    #[inline]
    pub fn dedup_by(&mut self, is_same: impl FnMut(&mut T, &mut T) -> bool) {
        self.0.dedup_by(is_same);
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A heap that aborts if it must grow past this vector's capacity and cannot.
    pub fn into_heap(self) -> BinaryHeap<T>
    where
        T: Ord,
    {
        self.0.into()
    }
}

impl<T: Clone> Vec<T> {
    #[inline]
    pub fn filled(item: T, len: usize) -> Self {
        let mut items = Self::with_capacity(len);
        items.0.resize(len, item);
        items
    }

    pub fn concat(parts: &[impl Deref<Target = [T]>]) -> Self {
        let mut items = Self::with_capacity(parts.iter().map(|part| part.len()).sum());
        parts.iter().for_each(|part| items.0.extend_from_slice(part));
        items
    }

    #[inline]
    pub fn resize(&mut self, len: usize, item: T) {
        self.reserve(len.saturating_sub(self.0.len()));
        self.0.resize(len, item);
    }

    #[inline]
    pub fn extend_from_slice(&mut self, items: &[T]) {
        self.reserve(items.len());
        self.0.extend_from_slice(items);
    }

    #[inline]
    pub fn extend_from_within(&mut self, range: Range<usize>) {
        self.reserve(range.len());
        self.0.extend_from_within(range);
    }

    /// Replaces the items, and keeps the allocation.
    #[inline]
    pub fn assign(&mut self, items: &[T]) {
        self.clear();
        self.extend_from_slice(items);
    }
}

impl<T, const N: usize> Vec<[T; N]> {
    pub fn into_flattened(self) -> Vec<T> {
        Vec(self.0.into_flattened())
    }
}

impl<T> Extend<T> for Vec<T> {
    #[inline]
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        let items = items.into_iter();
        let (least, most) = items.size_hint();
        self.reserve(least);
        if most == Some(least) {
            self.0.extend(items);
        } else {
            items.for_each(|item| self.push(item));
        }
    }
}

impl<'a, T: Copy + 'a> Extend<&'a T> for Vec<T> {
    #[inline]
    fn extend<I: IntoIterator<Item = &'a T>>(&mut self, items: I) {
        self.extend(items.into_iter().copied());
    }
}

impl<T> FromIterator<T> for Vec<T> {
    #[inline]
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let items = items.into_iter();
        let mut collected = Self::with_capacity(items.size_hint().0);
        collected.extend(items);
        collected
    }
}

impl<T: Clone> From<&[T]> for Vec<T> {
    #[inline]
    fn from(items: &[T]) -> Self {
        let mut copy = Self::with_capacity(items.len());
        copy.0.extend_from_slice(items);
        copy
    }
}

impl<T, const N: usize> From<[T; N]> for Vec<T> {
    fn from(items: [T; N]) -> Self {
        items.into_iter().collect()
    }
}

impl<T> From<vec::Vec<T>> for Vec<T> {
    fn from(items: vec::Vec<T>) -> Self {
        Self(items)
    }
}

impl<T> From<Vec<T>> for vec::Vec<T> {
    fn from(items: Vec<T>) -> Self {
        items.0
    }
}

impl<T: Clone> Clone for Vec<T> {
    #[inline]
    fn clone(&self) -> Self {
        Self::from(&self[..])
    }
}

impl<T> Default for Vec<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Deref for Vec<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for Vec<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<T> IntoIterator for Vec<T> {
    type Item = T;
    type IntoIter = vec::IntoIter<T>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a, T> IntoIterator for &'a Vec<T> {
    type Item = &'a T;
    type IntoIter = slice::Iter<'a, T>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T> IntoIterator for &'a mut Vec<T> {
    type Item = &'a mut T;
    type IntoIter = slice::IterMut<'a, T>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}
