//! All that serves a QEMU before 9.0, whose plugins can read neither registers nor memory.
//!
//! This calls the debugger's accessors, which a QEMU built with modules exports, as those of Linux
//! distributions are. They give what QEMU last stored. That is sure to be current at the start of a
//! block, before a conditional instruction, and before one that writes a system register. For any
//! other place, [`Debugger::stop_at`] makes a block of each instruction in a page.

use crate::abi::{self, Array, Handle};
use crate::protocol::Record;
use crate::settings::{Family, Register};
use std::ffi::{CStr, c_char, c_int, c_void};

/// The smallest of QEMU's pages.
pub(crate) const PAGE_BYTES: u64 = 1024;

type Cpu = *mut c_void;
type AddBefore =
    unsafe extern "C" fn(instruction: Handle, operation: c_int, at: *mut u64, amount: u64);
type GetCpu = unsafe extern "C" fn(index: c_int) -> Cpu;
type Append = unsafe extern "C" fn(cpu: Cpu, to: *mut Array<u8>, number: c_int) -> c_int;
type Break = unsafe extern "C" fn(cpu: Cpu, at: u64, flags: c_int, made: *mut Handle) -> c_int;
type Dump = unsafe extern "C" fn(cpu: Cpu, to: *mut c_void, flags: c_int);
type Peek = unsafe extern "C" fn(Cpu, at: u64, to: *mut u8, length: usize, write: bool) -> c_int;
type OpenStream = unsafe extern "C" fn(text: *mut *mut c_char, length: *mut usize) -> *mut c_void;
type CloseStream = unsafe extern "C" fn(stream: *mut c_void) -> c_int;
type Free = unsafe extern "C" fn(memory: *mut c_char);

/// Cuts a Thumb instruction's bytes to its length. Near the end of a page QEMU peeks at the next instruction,
/// and adds those bytes to this one's.
pub(crate) fn trim_thumb(bytes: &mut Vec<u8>) {
    let is_wide = bytes.get(1).is_some_and(|&high| high >= 0xe8);
    bytes.truncate(if is_wide { 4 } else { 2 });
}

/// A counter that the translated code of every core adds to.
pub(crate) struct Counter {
    count: *mut u64,
    add_before: AddBefore,
}

impl Counter {
    pub(crate) fn new() -> Option<Self> {
        Some(Self {
            count: Box::into_raw(Box::new(0)),
            // SAFETY: the function has this type.
            add_before: unsafe { abi::function(c"qemu_plugin_register_vcpu_insn_exec_inline") }?,
        })
    }

    /// # Safety
    /// The instruction is being translated.
    pub(crate) unsafe fn count_before(&self, instruction: Handle) {
        const ADD: c_int = 0;
        // SAFETY: the caller's promise. The counter is never freed.
        unsafe { (self.add_before)(instruction, ADD, self.count, 1) }
    }

    pub(crate) fn address(&self) -> *const u64 {
        self.count
    }
}

/// Where the debugger finds a register.
pub(crate) enum DebuggerRegister {
    Numbered(c_int),
    /// The register's value follows this label in a dump of the CPU.
    Dumped(String),
}

impl DebuggerRegister {
    pub(crate) fn of(register: &Register) -> Self {
        (register.legacy.parse())
            .map_or_else(|_| Self::Dumped(register.legacy.clone()), Self::Numbered)
    }
}

/// Reads the core that is running. It may be made and used only on the thread that runs the cores.
pub(crate) struct Debugger {
    /// QEMU's thread-local variable for the running core.
    running: *const Cpu,
    get_cpu: GetCpu,
    append: Append,
    dump: Dump,
    peek: Peek,
    set_breakpoint: Break,
}

impl Debugger {
    pub(crate) fn new(family: Family) -> Option<Self> {
        let accessor = match family {
            Family::CortexM | Family::Armv7 => c"arm_cpu_gdb_read_register",
            Family::Aarch64 => c"aarch64_cpu_gdb_read_register",
            Family::X86_64 => c"x86_cpu_gdb_read_register",
            Family::S390x => c"s390_cpu_gdb_read_register",
            Family::Riscv32 | Family::Riscv64 => c"riscv_cpu_gdb_read_register",
        };
        // SAFETY: the functions have these types in every QEMU before 9.0.
        unsafe {
            Some(Self {
                running: crate::os::symbol(c"current_cpu")?.cast(),
                get_cpu: abi::function(c"qemu_get_cpu")?,
                append: abi::function(accessor)?,
                dump: abi::function(c"cpu_dump_state")?,
                peek: abi::function(c"cpu_memory_rw_debug")?,
                set_breakpoint: abi::function(c"cpu_breakpoint_insert")?,
            })
        }
    }

    /// Makes registers current before the instruction at `address`, and all others in its page.
    pub(crate) fn stop_at(&self, address: u64) {
        const FOR_DEBUGGER: c_int = 0x10;
        // SAFETY: the function gives null for a core that the machine lacks.
        let cores = (0..).map(|index| unsafe { (self.get_cpu)(index) });
        for cpu in cores.take_while(|cpu| !cpu.is_null()) {
            // QEMU steps through a page that has a breakpoint. One inside an instruction is never hit.
            // SAFETY: the core exists, and no other thread runs it.
            unsafe { (self.set_breakpoint)(cpu, address + 1, FOR_DEBUGGER, std::ptr::null_mut()) };
        }
    }

    /// Appends the bytes of the register with this number.
    ///
    /// # Safety
    /// `to` is one of GLib's arrays of bytes.
    #[inline]
    pub(crate) unsafe fn append(&self, number: c_int, to: *mut Array<u8>) {
        // SAFETY: the caller's promise. A core is running, as this is one of its callbacks.
        unsafe { (self.append)(*self.running, to, number) };
    }

    pub(crate) fn dumped(&self, label: &str) -> Option<u128> {
        // SAFETY: this is a callback of the running core.
        unsafe { dumped(self.dump, *self.running, label) }
    }

    pub(crate) fn load(&self, address: u64, into: &mut [u8]) -> Option<()> {
        // SAFETY: this is a callback of the running core, and QEMU writes no more than `into` holds.
        let status =
            unsafe { (self.peek)(*self.running, address, into.as_mut_ptr(), into.len(), false) };
        (status == 0).then_some(())
    }

    pub(crate) fn store(&self, address: u64, bytes: &[u8]) {
        // SAFETY: this is a callback of the running core, and for a write QEMU only reads the bytes.
        unsafe {
            (self.peek)(
                *self.running,
                address,
                bytes.as_ptr().cast_mut(),
                bytes.len(),
                true,
            )
        };
    }
}

/// Reads the register after `label` in the monitor's dump of a CPU. The debugger's accessors for most FPUs
/// are private, but the dump has their registers.
///
/// # Safety
/// `cpu` is the one that makes this callback.
unsafe fn dumped(dump: Dump, cpu: Cpu, label: &str) -> Option<u128> {
    const WITH_FPU: c_int = 0x2_0000;
    let (mut start, mut length) = (std::ptr::null_mut(), 0);
    // SAFETY: these are the C library's functions. Closing the stream leaves a C string at
    // `start`, which is copied before it is freed.
    let text = unsafe {
        let open = abi::function::<OpenStream>(c"open_memstream")?;
        let close = abi::function::<CloseStream>(c"fclose")?;
        let free = abi::function::<Free>(c"free")?;
        let stream = std::ptr::NonNull::new(open(&mut start, &mut length))?.as_ptr();
        dump(cpu, stream, WITH_FPU);
        close(stream);
        let text = CStr::from_ptr(start).to_string_lossy().into_owned();
        free(start);
        text
    };
    let digits = text.split_once(label)?.1.split_whitespace().next()?;
    // On s390x the FPU's registers are the left halves of the vectors, which are dumped with no colon.
    let digits = (digits.get(..16).filter(|_| label.starts_with('V'))).unwrap_or(digits);
    u128::from_str_radix(&digits.replace(':', ""), 16).ok()
}

/// One of s390x's storage-to-storage instructions, whose accesses QEMU 7.2 keeps from plugins. They
/// matter: a table lookup often compiles to a one-byte `mvc`.
#[derive(Clone, Copy)]
pub(crate) struct BlockMove([u8; 6]);

impl BlockMove {
    /// The block move with these bytes. `None` unless they are `mvn`, `mvc`, `mvz`, `nc`, `oc` or `xc`.
    pub(crate) fn of(bytes: &[u8]) -> Option<Self> {
        let bytes = <[u8; 6]>::try_from(bytes).ok()?;
        matches!(bytes[0], 0xd1..=0xd4 | 0xd6 | 0xd7).then_some(Self(bytes))
    }

    /// The accesses that the instruction is about to make. `general` reads a register. QEMU has stored all
    /// registers, as it does before each instruction that one of its helpers carries out.
    pub(crate) fn accesses(
        self,
        place: u16,
        mut general: impl FnMut(usize) -> Option<u64>,
    ) -> Option<Vec<Record>> {
        const MVC: u8 = 0xd2;
        const XC: u8 = 0xd7;
        let [code, length, operands @ ..] = self.0;
        // Four bits of base register, where 0 means none, and twelve of displacement.
        let mut address = |high: u8, low: u8| {
            let base = if high >> 4 == 0 {
                0
            } else {
                general(usize::from(high >> 4))?
            };
            Some(base.wrapping_add(u16::from_be_bytes([high & 0xf, low]).into()))
        };
        let (to, from) = (
            address(operands[0], operands[1])?,
            address(operands[2], operands[3])?,
        );
        let access = |address, is_store| Record::Access {
            place,
            address,
            size: u16::from(length) + 1,
            is_store,
        };
        Some(match code {
            XC if to == from => vec![access(to, true)],
            MVC => vec![access(from, false), access(to, true)],
            _ => vec![access(from, false), access(to, false), access(to, true)],
        })
    }
}
