//! The interrupts of a board whose controller barebench knows.

use super::{controller, or_skip};
use barebench::Bencher;
use barebench_runtime::traps::cpu;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The number of an interrupt that [`Interrupts::raise`] can raise on any board that has one.
pub const SOFTWARE_INTERRUPT: u32 = controller::SOFTWARE;
/// The number of the interrupt that [`Interrupts::arm_timer`] leads to.
pub const TIMER_INTERRUPT: u32 = controller::TIMER;

/// How often to look whether an interrupt has been taken. A real controller needs some hundreds of cycles.
const PATIENCE: u32 = 1_000_000;

/// An interrupt has been raised, and no handler has started since.
static IS_AWAITED: AtomicBool = AtomicBool::new(false);

/// Lets a body raise the interrupts that [`interrupts!`](crate::interrupts) names.
#[derive(Clone, Copy, Debug)]
pub struct Interrupts(());

impl Interrupts {
    /// Prepares the controller and has the body run [with interrupts](Bencher::with_interrupts). On a board
    /// that cannot, it skips the benchmark and gives `None`.
    pub fn new(b: &mut Bencher<'_>) -> Option<Self> {
        or_skip(b, controller::check().and_then(|()| cpu::install()))?;
        b.with_interrupts();
        Some(Self(()))
    }

    /// Raises an interrupt at the controller, and waits until its handler has run.
    ///
    /// # Panics
    /// If the interrupt is not taken, because it has no handler or interrupts are masked.
    #[inline]
    pub fn raise(self, number: u32) {
        IS_AWAITED.store(true, Relaxed);
        controller::raise(number);
        if IS_AWAITED.load(Relaxed) {
            await_handler(number);
        }
    }

    /// Has [`TIMER_INTERRUPT`] raised once, after so many ticks of the board's timer.
    #[inline]
    pub fn arm_timer(self, ticks: u32) {
        controller::arm_timer(ticks);
    }
}

#[cold]
fn await_handler(number: u32) {
    let is_taken = (0..PATIENCE).any(|_| !core::hint::black_box(&IS_AWAITED).load(Relaxed));
    assert!(
        is_taken,
        "interrupt {number} was not taken: name its handler in `interrupts!`, and raise it in the body"
    );
}

/// The interrupt numbers and handlers that [`interrupts!`](crate::interrupts) lists.
#[doc(hidden)]
pub trait Handlers {
    const ALL: &[(u32, unsafe extern "C" fn())];
}

/// Enables each interrupt at the controller, where the board has one.
#[doc(hidden)]
pub fn set_up_interrupts<H: Handlers>() {
    if controller::check().and_then(|()| cpu::install()).is_ok() {
        cpu::on_interrupt(dispatch::<H>);
        for &(number, _) in H::ALL {
            controller::enable(number);
        }
    }
}

fn dispatch<H: Handlers>(cause: usize) {
    // The interrupt is ended at the controller first, because a handler that ends a window never returns.
    let Some(number) = controller::claim_and_end(cause) else {
        return;
    };
    IS_AWAITED.store(false, Relaxed);
    let Some((_, handler)) = H::ALL.iter().find(|(own, _)| *own == number) else {
        panic!("interrupt {number} has no handler");
    };
    // SAFETY: the user has named it as this interrupt's handler.
    unsafe { handler() }
}
