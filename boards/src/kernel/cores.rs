//! A second core that works beside the body.

use super::{controller, or_skip};
use barebench::Bencher;
use barebench_runtime::traps::{Lack, SecondCore, Stack, cpu};
use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::{Acquire, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr};

/// How often the first core gives way before it concludes that there is no second core.
const PATIENCE: u32 = if cfg!(target_arch = "x86_64") {
    100_000
} else {
    10_000_000
};

// The second core's stack is kept out of the memory that the harness hashes and restores. Otherwise it would
// make the first core's calls seem to differ, and be overwritten while in use.
#[cfg_attr(
    target_os = "none",
    unsafe(link_section = ".bss.barebench.second_core")
)]
static STACK: Stack = Stack::new();
static mut PLAN: MaybeUninit<SecondCore> = MaybeUninit::uninit();
static IS_RUNNING: AtomicBool = AtomicBool::new(false);
/// The function that the second core is to call, and the one that it has called last. Both may be null.
static WANTED: AtomicPtr<()> = AtomicPtr::new(core::ptr::null_mut());
static DONE: AtomicPtr<()> = AtomicPtr::new(core::ptr::null_mut());

/// Has a second core call `work` again and again, for as long as `benchmark` runs. The counts are the first
/// core's own.
///
/// `work` must return, and has a stack of 16 KiB. An emulator runs its cores in turn, so there they never
/// contend, and the figures are `approximate`.
pub fn beside(b: &mut Bencher<'_>, work: fn(), benchmark: impl FnOnce(&mut Bencher<'_>)) {
    if or_skip(b, start()).is_none() {
        return;
    }
    hand_over(work as *mut ());
    b.note_company();
    benchmark(b);
    hand_over(core::ptr::null_mut());
}

fn hand_over(work: *mut ()) {
    WANTED.store(work, Release);
    while DONE.load(Acquire) != work {
        cpu::give_way();
    }
}

fn start() -> Result<(), Lack> {
    if IS_RUNNING.load(Acquire) {
        return Ok(());
    }
    let plan = (&raw mut PLAN).cast::<SecondCore>();
    // SAFETY: no other core is running that could read the plan.
    unsafe {
        plan.write(SecondCore {
            stack: STACK.top(),
            run: serve,
            root: cpu::root(),
        })
    };
    controller::start_second_core(plan)?;
    let has_started = (0..PATIENCE).any(|_| {
        cpu::give_way();
        IS_RUNNING.load(Acquire)
    });
    if has_started {
        Ok(())
    } else {
        Err(controller::ONE_CORE)
    }
}

extern "C" fn serve() -> ! {
    IS_RUNNING.store(true, Release);
    loop {
        let wanted = WANTED.load(Acquire);
        // SAFETY: the pointer is null or a `fn()`, which is how this `Option` is laid out.
        if let Some(work) = unsafe { core::mem::transmute::<*mut (), Option<fn()>>(wanted) } {
            work();
        }
        DONE.store(wanted, Release);
        cpu::give_way();
    }
}
