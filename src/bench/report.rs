//! Where the harness sends its records.

use barebench_wire as wire;

/// Where results go: [`Text`](crate::Text) for people, or `Frames` for `cargo barebench`.
pub trait Report {
    /// Takes one record. Never called inside a window.
    #[doc(hidden)]
    fn send(&mut self, record: &wire::Record<'_>);

    /// Whether this report checks limits itself, and one has not held.
    #[doc(hidden)]
    fn has_broken_a_limit(&self) -> bool {
        false
    }
}

impl<R: Report + ?Sized> Report for &mut R {
    fn send(&mut self, record: &wire::Record<'_>) {
        (**self).send(record);
    }

    fn has_broken_a_limit(&self) -> bool {
        (**self).has_broken_a_limit()
    }
}
