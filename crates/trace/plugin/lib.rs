//! A QEMU plugin that sends what the first CPU executes inside each traced window to a socket.
//!
//! It watches single instructions, because QEMU may leave a block half way, as it does for each
//! device access. It joins them into runs, which keeps the stream short, and analyses nothing.

mod abi;
mod block_moves;
mod cortex_m;
mod operands;
#[path = "../src/os.rs"]
mod os;
#[expect(dead_code, reason = "only the host decodes")]
#[allow(unreachable_pub, reason = "the host offers a part")]
#[path = "../src/protocol.rs"]
mod protocol;
mod recorder;
mod registers;

use block_moves::BlockMoves;
use cortex_m::CortexM;
use operands::{Operands, Sources};
use recorder::{Instruction, Recorder};
use std::cell::UnsafeCell;
use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ops::Range;
use std::sync::{Once, OnceLock};

struct Plugin {
    qemu: abi::Interface,
    version: c_int,
    /// The function whose calls are the windows. If it is empty, the whole run is one.
    traced_call: Range<u64>,
    accesses: bool,
    is_cortex_m: bool,
    /// The instructions whose operands are wanted, by address.
    sources: HashMap<u64, Sources>,
    recorder: UnsafeCell<Recorder>,
}

// SAFETY: only callbacks for CPU 0 touch the recorder, and one thread runs that CPU.
unsafe impl Sync for Plugin {}

static PLUGIN: OnceLock<Plugin> = OnceLock::new();

impl Plugin {
    fn new(version: c_int, arguments: &[&str]) -> Option<Self> {
        let value = |key| {
            arguments
                .iter()
                .find_map(|argument| argument.strip_prefix(key))
        };
        let qemu = abi::Interface::find()?;
        // The host removes the file once the plugin has connected.
        let probes = std::fs::read_to_string(value("probes=")?).ok()?;
        let socket = os::connect(value("socket=")?.as_ref()).ok()?;
        let accesses: bool = value("accesses=")?.parse().ok()?;
        let block_moves = BlockMoves::new(version).filter(|_| accesses);
        let traced_call = value("start=")?.parse().ok()?..value("end=")?.parse().ok()?;
        let is_cortex_m = value("cortex-m=") == Some("true");
        let cortex_m = is_cortex_m.then(CortexM::new).flatten();
        let (operands, sources) = Operands::new(&probes, value("family=")?);
        let is_endless = traced_call.is_empty();
        let recorder = Recorder::new(socket, is_endless, block_moves, cortex_m, operands);
        Some(Self {
            qemu,
            version,
            traced_call,
            accesses,
            is_cortex_m,
            sources,
            recorder: UnsafeCell::new(recorder),
        })
    }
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
    let Some(plugin) = Plugin::new(emulator.version, &arguments) else {
        return 1;
    };
    let qemu = &PLUGIN.get_or_init(|| plugin).qemu;
    // SAFETY: `id` is this plugin's.
    unsafe {
        (qemu.register_vcpu_tb_trans_cb)(id, on_translate, std::ptr::null());
        (qemu.register_atexit_cb)(id, on_exit, std::ptr::null());
    }
    0
}

/// Whether this is WFI or HLT on some architecture. To be wrong costs only a write to the socket.
/// QEMU's own callback for an idle CPU is not made while it counts instructions.
fn sleeps(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [0x30, 0xbf]
            | [0xaf, 0xf3, 0x03, 0x80]
            | [0x03, 0xf0, 0x20, 0xe3]
            | [0x7f, 0x20, 0x03, 0xd5]
            | [0x73, 0x00, 0x50, 0x10]
            | [0xf4]
    )
}

unsafe extern "C" fn on_exit() {
    if let Some(plugin) = PLUGIN.get() {
        // SAFETY: CPU 0 has been stopped, or it is what ends QEMU.
        unsafe { (*plugin.recorder.get()).pause(false) }
    }
}

unsafe extern "C" fn on_translate(first: abi::Handle, second: abi::Handle) {
    let Some(plugin) = PLUGIN.get() else { return };
    let block = if plugin.version < abi::WITHOUT_ID {
        second
    } else {
        first
    };
    static PREPARED: Once = Once::new();
    PREPARED.call_once(|| {
        // SAFETY: no CPU has run yet, and each waits here.
        if let Some(operands) = unsafe { &(*plugin.recorder.get()).operands } {
            let long = plugin.sources.iter().filter(|it| !it.1.is_one_byte);
            operands.prepare(long.map(|it| *it.0));
        }
    });
    let qemu = &plugin.qemu;
    // A block may start inside an IT block.
    let mut conditional_until = cortex_m::LONGEST_IT_BLOCK;
    // SAFETY: the block and its instructions are valid during this callback, and the data that
    // later callbacks receive is never freed.
    unsafe {
        for index in 0..(qemu.tb_n_insns)(block) {
            let handle = (qemu.tb_get_insn)(block, index);
            let address = (qemu.insn_vaddr)(handle);
            let size = (qemu.insn_size)(handle);
            let mut opcode = protocol::Opcode::default();
            let known = size.min(opcode.len());
            qemu.read_instruction(plugin.version, handle, &mut opcode[..known]);
            if cortex_m::is_it(opcode) {
                conditional_until = index + 1 + cortex_m::LONGEST_IT_BLOCK;
            }
            let sources = plugin.sources.get(&address);
            let registers = match plugin.is_cortex_m && index < conditional_until {
                false if sources.is_none() => abi::NO_REGISTERS,
                _ => abi::READS_REGISTERS,
            };
            let instruction = Box::new(Instruction {
                address,
                size: size as u8,
                opcode,
                starts_block: index == 0,
                opens_window: address == plugin.traced_call.start,
                hidden: plugin.traced_call.contains(&address),
                sources,
                sleeps: sleeps(&opcode[..known]),
                in_thread: false.into(),
                number: None.into(),
            });
            let data = Box::into_raw(instruction).cast();
            (qemu.register_vcpu_insn_exec_cb)(handle, on_execute, registers, data);
            if plugin.accesses {
                (qemu.register_vcpu_mem_cb)(
                    handle,
                    on_access,
                    abi::NO_REGISTERS,
                    abi::LOADS_AND_STORES,
                    data,
                );
            }
        }
    }
}

unsafe extern "C" fn on_execute(cpu: c_uint, data: *const c_void) {
    if let (0, Some(plugin)) = (cpu, PLUGIN.get()) {
        // SAFETY: this is CPU 0, and `data` is the instruction that `on_translate` registered.
        unsafe { (*plugin.recorder.get()).execute(&*data.cast()) }
    }
}

unsafe extern "C" fn on_access(cpu: c_uint, access: u32, address: u64, _: *const c_void) {
    if let (0, Some(plugin)) = (cpu, PLUGIN.get()) {
        let size = 1 << (plugin.qemu.mem_size_shift)(access);
        let store = (plugin.qemu.mem_is_store)(access);
        // SAFETY: this is CPU 0.
        unsafe {
            (*plugin.recorder.get()).access(protocol::Record::Access {
                address,
                size,
                store,
            })
        }
    }
}
