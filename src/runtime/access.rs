//! The memory that a call touches.

use std::ops::Range;

/// The addresses from a view's lowest element to its highest, and whether it is an output.
///
/// The gaps count, because kernels load whole chunks and may read them. So the top and bottom of a
/// row-major matrix are apart, and its left and right are not.
#[derive(Clone, Debug)]
pub(crate) struct Access {
    pub bytes: Range<usize>,
    pub writes: bool,
}

impl Access {
    /// Whether the two must not run at once.
    pub(super) fn conflicts_with(&self, other: &Self) -> bool {
        (self.writes || other.writes)
            && self.bytes.start < other.bytes.end
            && other.bytes.start < self.bytes.end
    }

    /// Whether all that conflicts with `other` conflicts with this.
    pub(super) fn covers(&self, other: &Self) -> bool {
        (self.writes || !other.writes)
            && self.bytes.start <= other.bytes.start
            && other.bytes.end <= self.bytes.end
    }

    /// Widens this until it covers `other`.
    pub(super) fn absorb(&mut self, other: &Self) {
        self.bytes = self.bytes.start.min(other.bytes.start)..self.bytes.end.max(other.bytes.end);
        self.writes |= other.writes;
    }
}
