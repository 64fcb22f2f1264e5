//! A QEMU plugin that sends all that the cores execute to a socket. It analyses nothing.
//!
//! It chooses the fewest callbacks as a block is translated: one as the block starts, and more only
//! for the instructions whose accesses, conditions or operands are wanted. QEMU may leave a block half
//! way, as it does for each fault and each access to a device, so the translated code also counts the
//! places that it gets past.

mod abi;
mod before_9;
mod block;
mod cores;
mod cortex_m;
mod faults;
mod opcodes;
mod os;
mod output;
mod progress;
#[expect(dead_code, reason = "only the host decodes")]
mod protocol;
mod recorder;
mod registers;
#[expect(dead_code, reason = "only the host encodes")]
#[allow(unreachable_pub, reason = "the host offers a part")]
mod settings;
mod vectors;

use abi::Handle;
use block::Block;
use progress::Progress;
use recorder::{Recorder, Site};
use settings::Settings;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::Relaxed};

static mut RECORDER: MaybeUninit<Recorder> = MaybeUninit::uninit();
/// The version of the interface that this QEMU has.
static INTERFACE: AtomicI32 = AtomicI32::new(0);
/// The number that QEMU knows this plugin by.
static ID: AtomicU64 = AtomicU64::new(0);

/// # Safety
/// The caller is one of the plugin's callbacks, and calls this once. Those are registered after the
/// recorder is made. With `-icount`, which every traced machine has, one thread runs all cores, and
/// they have stopped by the time that QEMU ends.
#[inline]
unsafe fn recorder() -> &'static mut Recorder {
    // SAFETY: the caller's promise.
    unsafe { &mut *(&raw mut RECORDER).cast::<Recorder>() }
}

fn new_recorder(arguments: &[&str], cores: u32) -> Option<Recorder> {
    let value = |key| {
        arguments
            .iter()
            .find_map(|argument| argument.strip_prefix(key))
    };
    let (qemu, counters) = (abi::Interface::find()?, Progress::new(cores)?);
    // The host removes the file once the plugin has connected.
    let settings = Settings::decode(&std::fs::read_to_string(value("settings=")?).ok()?)?;
    let socket = os::connect(value("socket=")?.as_ref()).ok()?;
    Some(Recorder::new(qemu, counters, settings, socket, cores))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn qemu_plugin_install(
    id: u64,
    emulator: &abi::Emulator,
    count: c_int,
    arguments: *const *const c_char,
) -> c_int {
    let arguments: Vec<&str> = (0..count as usize)
        // SAFETY: QEMU passes `count` C strings.
        .map(|index| unsafe { CStr::from_ptr(*arguments.add(index)) })
        .filter_map(|argument| argument.to_str().ok())
        .collect();
    let Some(made) = new_recorder(&arguments, emulator.cores as u32) else {
        return 1;
    };
    INTERFACE.store(emulator.version, Relaxed);
    ID.store(id, Relaxed);
    // SAFETY: QEMU installs a plugin once, before any core runs. It aborts on the cores' thread, and outside
    // any callback, when a core locks up.
    unsafe {
        (&raw mut RECORDER).write(MaybeUninit::new(made));
        register();
        os::on_abort(on_abort);
    }
    0
}

/// # Safety
/// The recorder has been made, and the caller is a callback that does not hold it.
unsafe fn register() {
    // SAFETY: the caller's promise.
    unsafe {
        let qemu = &recorder().qemu;
        (qemu.register_vcpu_tb_trans_cb)(ID.load(Relaxed), on_translate, std::ptr::null());
        (qemu.register_atexit_cb)(ID.load(Relaxed), on_exit, std::ptr::null());
    }
}

/// Starts the trace, once QEMU has dropped the code that it translated while nothing was traced.
unsafe extern "C" fn on_wake() {
    // SAFETY: this is a callback.
    unsafe {
        recorder().make_registers_current();
        register();
    }
}

unsafe extern "C" fn on_abort(_: c_int) {
    // SAFETY: see `qemu_plugin_install`.
    let recorder = unsafe { recorder() };
    recorder.explain_lockup();
    recorder.finish();
}

unsafe extern "C" fn on_exit() {
    // SAFETY: this is a callback.
    unsafe { recorder() }.finish();
}

/// Keeps a value for as long as QEMU runs, as the data of a callback.
fn kept<T>(value: T) -> *const c_void {
    Box::into_raw(Box::new(value)).cast()
}

unsafe extern "C" fn on_translate(first: Handle, second: Handle) {
    let version = INTERFACE.load(Relaxed);
    let translation = if version < abi::WITHOUT_ID {
        second
    } else {
        first
    };
    // SAFETY: this is a callback. The block and its instructions are valid during it, and each later
    // callback gets data of the type that it expects, which is never freed.
    unsafe {
        let recorder = recorder();
        let qemu = &recorder.qemu;
        let handles: Vec<_> = (0..(qemu.tb_n_insns)(translation))
            .map(|place| (qemu.tb_get_insn)(translation, place))
            .collect();
        let Some(&first) = handles.first() else {
            return;
        };
        let bytes_of = |&handle: &Handle| {
            let mut bytes = vec![0; (qemu.insn_size)(handle).min(protocol::LONGEST_INSTRUCTION)];
            qemu.read_instruction(version, handle, &mut bytes);
            bytes
        };
        let (address, instructions) = (
            (qemu.insn_vaddr)(first),
            handles.iter().map(bytes_of).collect(),
        );
        let (block, mut callbacks) = recorder.translate(address, instructions, version);
        let block: &'static Block = Box::leak(Box::new(block));
        if recorder.wakes_at(block) {
            // The core leaves the block before its first instruction, to carry out the reset.
            (recorder.qemu.reset)(ID.load(Relaxed), on_wake, std::ptr::null());
        }
        let qemu = &recorder.qemu;
        if recorder.is_dormant {
            for of_instruction in &mut callbacks {
                of_instruction.keep_only_vectors();
            }
        } else {
            // Any block may follow a change of stacks, so each may read registers. That costs little, as QEMU
            // has just stored them all.
            (qemu.register_vcpu_tb_exec_cb)(
                translation,
                match recorder.several_cores {
                    Some(_) => on_block_of_any_core,
                    None => on_block,
                },
                abi::READS_REGISTERS,
                std::ptr::from_ref(block).cast(),
            );
            for &exit in &block.exits {
                recorder
                    .counters
                    .count_before(handles[usize::from(exit) + 1]);
            }
        }
        for ((place, &handle), callbacks) in (0..).zip(&handles).zip(callbacks) {
            if let Some(watched) = callbacks.before {
                (qemu.register_vcpu_insn_exec_cb)(
                    handle,
                    on_instruction,
                    abi::READS_REGISTERS,
                    kept(watched),
                );
            }
            if let Some(wanted) = callbacks.on_access {
                let site = kept(Site::new(block, place, wanted));
                (qemu.register_vcpu_mem_cb)(
                    handle,
                    on_access,
                    abi::NO_REGISTERS,
                    abi::LOADS_AND_STORES,
                    site,
                );
            }
        }
    }
}

unsafe extern "C" fn on_block(core: c_uint, block: *const c_void) {
    // SAFETY: this is a callback, and its data is what `on_translate` registered.
    unsafe { recorder().run(core, &*block.cast()) }
}

unsafe extern "C" fn on_block_of_any_core(told: c_uint, block: *const c_void) {
    // SAFETY: as in `on_block`.
    unsafe {
        let cores = recorder().several_cores.as_ref();
        on_block(cores.and_then(cores::Cores::running).unwrap_or(told), block);
    }
}

unsafe extern "C" fn on_instruction(_: c_uint, watched: *const c_void) {
    // SAFETY: as in `on_block`.
    unsafe { recorder().before(&*watched.cast()) }
}

unsafe extern "C" fn on_access(_: c_uint, description: u32, address: u64, site: *const c_void) {
    // SAFETY: as in `on_block`.
    unsafe { recorder().access(&*site.cast(), description, address) }
}
