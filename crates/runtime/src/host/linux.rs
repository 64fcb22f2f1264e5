//! Signals in place of exceptions, and a descriptor of its own in place of a UART.

use super::FRAMES;
use crate::failure::{self, Trap};
use crate::options;
use barebench_wire::Cause;
use core::ffi::{c_int, c_void};
use core::{mem, ptr};
use std::io;
use std::os::fd::AsFd;

const FAULTS: [(c_int, &str); 6] = [
    (libc::SIGSEGV, "segmentation fault"),
    (libc::SIGBUS, "bus error"),
    (libc::SIGILL, "undefined instruction"),
    (libc::SIGFPE, "arithmetic fault"),
    (libc::SIGTRAP, "breakpoint"),
    (libc::SIGABRT, "abort"),
];
/// The signal with which the runner asks where a silent program stands.
const WHERE: c_int = libc::SIGUSR1;
const HANDLER_STACK_BYTES: usize = 256 << 10;

pub(super) fn prepare_process() {
    if options::filled() {
        let stdout = io::stdout().as_fd().try_clone_to_owned();
        FRAMES.get_or_init(|| stdout.expect("stdout is closed").into());
        // SAFETY: both descriptors stay open. What the user prints must not mix with the frames.
        unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) };
        // The runner works out where the program was loaded from the address of the options block.
        super::write(&(options::block().as_ptr().addr() as u64).to_le_bytes());
    }
    for signal in FAULTS.map(|(signal, _)| signal).into_iter().chain([WHERE]) {
        // SAFETY: zeros are a valid `sigaction`, and the handler has the form that the flags say.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            action.sa_sigaction = handle as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigfillset(&mut action.sa_mask);
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    }
    // Block the runner's signal on this thread, so that the benchmarks' thread answers it.
    mask_where(libc::SIG_BLOCK);
}

pub(super) fn prepare_thread() {
    let stack = libc::stack_t {
        ss_sp: std::vec![0_u8; HANDLER_STACK_BYTES]
            .leak()
            .as_mut_ptr()
            .cast(),
        ss_flags: 0,
        ss_size: HANDLER_STACK_BYTES,
    };
    // SAFETY: the memory is leaked, so it outlives the thread.
    unsafe { libc::sigaltstack(&stack, ptr::null_mut()) };
    mask_where(libc::SIG_UNBLOCK);
}

fn mask_where(how: c_int) {
    // SAFETY: zeros are the empty set.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigaddset(&mut set, WHERE);
        libc::pthread_sigmask(how, &set, ptr::null_mut());
    }
}

extern "C" fn handle(signal: c_int, info: &libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the system passes the interrupted context.
    let mut trap = locate(unsafe { &*context.cast() });
    if matches!(signal, libc::SIGSEGV | libc::SIGBUS) {
        // SAFETY: these signals carry an address.
        trap.address = Some(unsafe { info.si_addr() }.addr());
    }
    match FAULTS.iter().find(|(fault, _)| *fault == signal) {
        Some((_, name)) => failure::fault(name, trap),
        None => failure::stop_at(Cause::Hang, "", trap),
    }
}

#[cfg(target_arch = "x86_64")]
fn locate(context: &libc::ucontext_t) -> Trap {
    let register = |name: c_int| context.uc_mcontext.gregs[name as usize] as usize;
    let top = register(libc::REG_RSP);
    let caller = super::stack().contains(&top).then(|| {
        // SAFETY: the word lies in the program's stack.
        unsafe { ptr::with_exposed_provenance::<usize>(top).read_unaligned() }
    });
    Trap {
        pc: register(libc::REG_RIP),
        caller,
        address: None,
    }
}

#[cfg(target_arch = "aarch64")]
fn locate(context: &libc::ucontext_t) -> Trap {
    let caller = Some(context.uc_mcontext.regs[30] as usize);
    Trap {
        pc: context.uc_mcontext.pc as usize,
        caller,
        address: None,
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn locate(_: &libc::ucontext_t) -> Trap {
    Trap {
        pc: 0,
        caller: None,
        address: None,
    }
}
