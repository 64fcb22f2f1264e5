//! Reads the registers and the memory of the core that is running.

use crate::abi::{self, Array, Handle};
use crate::before_9::{Debugger, DebuggerRegister};
use crate::settings::{Family, Register};
use std::ffi::{CStr, c_char, c_int, c_uint};

/// The start of what QEMU says about a register. Newer versions say more.
#[repr(C)]
struct Descriptor {
    handle: Handle,
    name: *const c_char,
}

type NewBytes = unsafe extern "C" fn() -> *mut Array<u8>;
type List = unsafe extern "C" fn() -> *mut Array<Descriptor>;
type ItemSize = unsafe extern "C" fn(*mut Array<Descriptor>) -> c_uint;
type Read = unsafe extern "C" fn(register: Handle, to: *mut Array<u8>) -> c_int;
type Load = unsafe extern "C" fn(at: u64, to: *mut Array<u8>, length: usize) -> bool;
type Store = unsafe extern "C" fn(at: u64, from: *const Array<u8>) -> bool;

/// A register that has been looked up.
pub(crate) enum Found {
    InInterface(Handle),
    InDebugger(DebuggerRegister),
    Nowhere,
}

/// Reads a core's registers and memory. It may be made and used only in a running core's callbacks.
pub(crate) struct Registers {
    /// The plugin interface's function, and the name and the handle of each register.
    interface: Option<(Read, Vec<(String, Handle)>)>,
    load: Option<Load>,
    debugger: Option<Debugger>,
    family: Family,
    bytes: *mut Array<u8>,
}

impl Registers {
    /// Finds a way to the registers. `None` if this QEMU offers none.
    pub(crate) fn new(family: Family) -> Option<Self> {
        // SAFETY: the functions have these types wherever they exist, and a core is running.
        unsafe {
            let read = abi::function::<Read>(c"qemu_plugin_read_register");
            let registers = Self {
                interface: read.and_then(|read| Some((read, handles()?))),
                load: abi::function(c"qemu_plugin_read_memory_vaddr"),
                debugger: Debugger::new(family),
                family,
                bytes: abi::function::<NewBytes>(c"g_byte_array_new")?(),
            };
            (registers.interface.is_some() || registers.debugger.is_some()).then_some(registers)
        }
    }

    /// The debugger, if it is the only way to the registers. Then they are not current everywhere.
    pub(crate) fn only_debugger(&self) -> Option<&Debugger> {
        self.debugger.as_ref().filter(|_| self.interface.is_none())
    }

    pub(crate) fn find(&self, register: &Register) -> Found {
        let Some((_, handles)) = &self.interface else {
            return Found::InDebugger(DebuggerRegister::of(register));
        };
        let named = handles.iter().find(|(name, _)| *name == register.name);
        named.map_or(Found::Nowhere, |&(_, handle)| Found::InInterface(handle))
    }

    /// The general register with the number that instructions give it. Not for x86.
    pub(crate) fn general(&self, number: usize) -> Found {
        const ARM: [&str; 3] = ["sp", "lr", "pc"];
        const RISCV: &str = "zero ra sp gp tp t0 t1 t2 fp s1 a0 a1 a2 a3 a4 a5 a6 a7 \
            s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6";
        self.find(&match self.family {
            Family::CortexM | Family::Armv7 if number >= 13 => {
                Register::new(ARM[number - 13], number)
            }
            Family::CortexM | Family::Armv7 => Register::new(format!("r{number}"), number),
            Family::Aarch64 => Register::new(format!("x{number}"), number),
            Family::S390x => Register::new(format!("r{number}"), number + 2),
            Family::Riscv32 | Family::Riscv64 => {
                Register::new(RISCV.split(' ').nth(number).unwrap_or_default(), number)
            }
            Family::X86_64 => return Found::Nowhere,
        })
    }

    pub(crate) fn stack_pointer(&self) -> Found {
        match self.family {
            Family::CortexM | Family::Armv7 => self.general(13),
            Family::Aarch64 => self.find(&Register::new("sp", 31)),
            Family::X86_64 => self.find(&Register::new("rsp", 7)),
            Family::S390x => self.general(15),
            Family::Riscv32 | Family::Riscv64 => self.general(2),
        }
    }

    /// The flags and the state of a 32-bit Arm core.
    pub(crate) fn status(&self) -> Found {
        match self.family {
            Family::CortexM => self.find(&Register::new("xpsr", 25)),
            Family::Armv7 => self.find(&Register::new("cpsr", 25)),
            _ => Found::Nowhere,
        }
    }

    #[inline]
    pub(crate) fn read(&self, register: &Found) -> Option<u128> {
        // SAFETY: a core is running, and both ways append to the array, which nothing else uses.
        let bytes = unsafe {
            (*self.bytes).length = 0;
            match register {
                Found::InInterface(handle) => _ = self.interface.as_ref()?.0(*handle, self.bytes),
                Found::InDebugger(DebuggerRegister::Numbered(number)) => {
                    self.debugger.as_ref()?.append(*number, self.bytes)
                }
                Found::InDebugger(DebuggerRegister::Dumped(label)) => {
                    return self.debugger.as_ref()?.dumped(label);
                }
                Found::Nowhere => return None,
            }
            (*self.bytes).items()
        };
        let append = |value: u128, byte: &u8| value << 8 | u128::from(*byte);
        match *bytes {
            [] => None,
            _ if self.family == Family::S390x => Some(bytes.iter().fold(0, append)),
            [a, b, c, d] => Some(u32::from_le_bytes([a, b, c, d]).into()),
            _ => Some(bytes.iter().rev().fold(0, append)),
        }
    }

    /// The low 64 bits of a register.
    #[inline]
    pub(crate) fn word(&self, register: &Found) -> Option<u64> {
        self.read(register).map(|value| value as u64)
    }

    /// Fills `into` from the guest's memory.
    pub(crate) fn load(&self, address: u64, into: &mut [u8]) -> Option<()> {
        let Some(load) = self.load else {
            return self.debugger.as_ref()?.load(address, into);
        };
        // SAFETY: a core is running, and nothing else uses the array.
        unsafe {
            load(address, self.bytes, into.len()).then_some(())?;
            into.copy_from_slice((*self.bytes).items().get(..into.len())?);
        }
        Some(())
    }

    /// Writes to the guest's memory, and says whether the bytes are there.
    pub(crate) fn store(&self, address: u64, bytes: &[u8]) -> bool {
        // SAFETY: the function has this type wherever it exists, and only reads the array. A core is running.
        unsafe {
            match abi::function::<Store>(c"qemu_plugin_write_memory_vaddr") {
                Some(store) => _ = store(address, &Array::of(bytes)),
                None => {
                    if let Some(debugger) = &self.debugger {
                        debugger.store(address, bytes);
                    }
                }
            }
        }
        let mut found = vec![0; bytes.len()];
        self.load(address, &mut found).is_some() && found == bytes
    }
}

/// # Safety
/// A core is running.
unsafe fn handles() -> Option<Vec<(String, Handle)>> {
    // SAFETY: the caller's promise. QEMU gives an array of descriptors, whose names are C strings.
    unsafe {
        let all = abi::function::<List>(c"qemu_plugin_get_registers")?();
        let size = abi::function::<ItemSize>(c"g_array_get_element_size")?(all);
        let named = |register: &Descriptor| {
            (
                CStr::from_ptr(register.name).to_string_lossy().into_owned(),
                register.handle,
            )
        };
        Some((*all).starts_of_items(size as usize).map(named).collect())
    }
}
