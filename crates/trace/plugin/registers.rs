//! Reads the first CPU's registers and memory.
//!
//! From QEMU 9.0 on the plugin interface does that. Before, this calls the debugger's accessors,
//! which a QEMU built with modules exports, as those of Linux distributions are. They give what
//! QEMU last stored, which is sure to be current only at the start of a block and before a
//! conditional instruction. So [`Registers::stop_at`] makes a block of each instruction in a page.

use crate::abi::{self, Array, Handle};
use crate::protocol::Register;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

/// The start of what QEMU says about a register. Newer versions say more.
#[repr(C)]
struct Descriptor {
    handle: Handle,
    name: *const c_char,
}

type Cpu = *mut c_void;
type NewBytes = unsafe extern "C" fn() -> *mut Array<u8>;
type List = unsafe extern "C" fn() -> *mut Array<Descriptor>;
type ItemSize = unsafe extern "C" fn(*mut Array<Descriptor>) -> c_uint;
type Read = unsafe extern "C" fn(register: Handle, to: *mut Array<u8>) -> c_int;
type GetCpu = unsafe extern "C" fn(index: c_int) -> Cpu;
type Append = unsafe extern "C" fn(cpu: Cpu, to: *mut Array<u8>, number: c_int) -> c_int;
type Break = unsafe extern "C" fn(cpu: Cpu, at: u64, flags: c_int, made: *mut Handle) -> c_int;
type Dump = unsafe extern "C" fn(cpu: Cpu, to: *mut c_void, flags: c_int);
type Load = unsafe extern "C" fn(at: u64, to: *mut Array<u8>, length: usize) -> bool;
type Peek = unsafe extern "C" fn(Cpu, at: u64, to: *mut u8, length: usize, write: bool) -> c_int;
type OpenStream = unsafe extern "C" fn(text: *mut *mut c_char, length: *mut usize) -> *mut c_void;
type CloseStream = unsafe extern "C" fn(stream: *mut c_void) -> c_int;
type Free = unsafe extern "C" fn(memory: *mut c_char);

enum Route {
    Interface {
        list: List,
        item_size: ItemSize,
        read: Read,
        /// QEMU lists them only to a CPU that runs, so this is empty at first.
        handles: Vec<Option<Handle>>,
    },
    Debugger {
        get_cpu: GetCpu,
        append: Append,
        dump: Dump,
        set_breakpoint: Break,
    },
}

pub(crate) struct Registers {
    route: Route,
    wanted: Vec<Register>,
    is_big_endian: bool,
    bytes: *mut Array<u8>,
}

// SAFETY: nothing else has the array, and the handles are plain numbers.
unsafe impl Send for Registers {}

impl Registers {
    /// `family` starts the name of the debugger's accessor. `None` if QEMU offers no route.
    pub(crate) fn new(wanted: Vec<Register>, family: &str) -> Option<Self> {
        let accessor = std::ffi::CString::new(format!("{family}_cpu_gdb_read_register")).ok()?;
        // SAFETY: the functions have these types in every QEMU that takes this route.
        unsafe {
            let route = match abi::function(c"qemu_plugin_read_register") {
                Some(read) => Route::Interface {
                    list: abi::function(c"qemu_plugin_get_registers")?,
                    item_size: abi::function(c"g_array_get_element_size")?,
                    read,
                    handles: Vec::new(),
                },
                None => Route::Debugger {
                    get_cpu: abi::function(c"qemu_get_cpu")?,
                    append: abi::function(&accessor)?,
                    dump: abi::function(c"cpu_dump_state")?,
                    set_breakpoint: abi::function(c"cpu_breakpoint_insert")?,
                },
            };
            Some(Self {
                route,
                wanted,
                is_big_endian: family == "s390",
                bytes: abi::function::<NewBytes>(c"g_byte_array_new")?(),
            })
        }
    }

    /// Whether a register is current in any callback that has asked for registers.
    pub(crate) fn are_always_current(&self) -> bool {
        matches!(self.route, Route::Interface { .. })
    }

    /// Makes them current before the instruction at `address`, and all others in its page.
    pub(crate) fn stop_at(&self, address: u64) {
        const FOR_DEBUGGER: c_int = 0x10;
        if let Route::Debugger {
            get_cpu,
            set_breakpoint,
            ..
        } = self.route
        {
            // QEMU steps through a page that has a breakpoint. One inside an instruction is never hit.
            // SAFETY: CPU 0 exists, and this is its thread.
            unsafe { set_breakpoint(get_cpu(0), address + 1, FOR_DEBUGGER, std::ptr::null_mut()) };
        }
    }

    /// The register at this place among the wanted ones.
    pub(crate) fn read(&mut self, index: usize) -> Option<u128> {
        // SAFETY: this is a callback of CPU 0, and both routes append to the array.
        let bytes = unsafe {
            (*self.bytes).length = 0;
            match &mut self.route {
                Route::Interface {
                    list,
                    item_size,
                    read,
                    handles,
                } => {
                    if handles.is_empty() {
                        let all = list();
                        let all = (*all).starts_of_items(item_size(all) as usize);
                        handles.extend(self.wanted.iter().map(|Register { name, .. }| {
                            let is_it = |it: &&Descriptor| {
                                CStr::from_ptr(it.name).to_bytes() == name.as_bytes()
                            };
                            all.clone().find(is_it).map(|it| it.handle)
                        }));
                    }
                    read(handles[index]?, self.bytes)
                }
                &mut Route::Debugger {
                    get_cpu,
                    append,
                    dump,
                    ..
                } => match self.wanted[index].legacy.parse() {
                    Ok(number) => append(get_cpu(0), self.bytes, number),
                    Err(_) => return dumped(dump, get_cpu(0), &self.wanted[index].legacy),
                },
            };
            (*self.bytes).items()
        };
        let append = |value: u128, byte: &u8| value << 8 | u128::from(*byte);
        (!bytes.is_empty()).then(|| match self.is_big_endian {
            true => bytes.iter().fold(0, append),
            false => bytes.iter().rev().fold(0, append),
        })
    }

    /// Fills `into` from the guest's memory.
    pub(crate) fn load(&mut self, address: u64, into: &mut [u8]) -> Option<()> {
        // SAFETY: this is a callback of CPU 0, and the functions have these types wherever they exist.
        unsafe {
            if let Some(load) = abi::function::<Load>(c"qemu_plugin_read_memory_vaddr") {
                load(address, self.bytes, into.len()).then_some(())?;
                into.copy_from_slice((*self.bytes).items().get(..into.len())?);
                return Some(());
            }
            let cpu = abi::function::<GetCpu>(c"qemu_get_cpu")?(0);
            let peek = abi::function::<Peek>(c"cpu_memory_rw_debug")?;
            (peek(cpu, address, into.as_mut_ptr(), into.len(), false) == 0).then_some(())
        }
    }
}

/// The debugger's accessors for most FPUs are private, but the monitor's dump of a CPU has them.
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
