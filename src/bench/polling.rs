//! Runs an async body with the least executor that there can be.

use core::cell::Cell;
use core::pin::pin;
use core::task::{Context, Poll, Waker};

/// A body's output. It notes its polls as it is dropped, which is outside the window.
pub(super) struct Polled<'m, O> {
    _output: O,
    polls: u32,
    most: &'m Cell<u32>,
}

impl<O> Drop for Polled<'_, O> {
    fn drop(&mut self) {
        self.most.update(|most| most.max(self.polls));
    }
}

/// Polls the future until it is ready. It polls again at once, whether or not anything has woken the future.
#[inline(always)]
pub(super) fn to_completion<F: Future>(future: F, most: &Cell<u32>) -> Polled<'_, F::Output> {
    let (mut future, mut polls) = (pin!(future), 0_u32);
    loop {
        polls = polls.wrapping_add(1);
        if let Poll::Ready(_output) = future
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            return Polled {
                _output,
                polls,
                most,
            };
        }
    }
}
