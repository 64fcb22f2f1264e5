//! The operands of s390x's storage-to-storage instructions, which QEMU 7.2 keeps from plugins.
//!
//! They matter: a table lookup often compiles to a one-byte `mvc`. That version of the interface
//! cannot read registers either, so this uses the debugger's accessor, which a QEMU built with
//! modules exports. Where it is missing, the host notices the silence and says so.

use crate::abi;
use crate::protocol::{Opcode, Record};
use std::ffi::{c_int, c_uint, c_void};
use std::mem::transmute;

const MVC: u8 = 0xd2;
const XC: u8 = 0xd7;
/// The debugger's number for general register 0.
const FIRST_REGISTER: c_int = 2;

/// GLib's growing array of bytes.
#[repr(C)]
struct Bytes {
    data: *const [u8; 8],
    length: c_uint,
}

type GetCpu = unsafe extern "C" fn(index: c_int) -> *mut c_void;
type NewBytes = unsafe extern "C" fn() -> *mut Bytes;
type AppendRegister =
    unsafe extern "C" fn(cpu: *mut c_void, to: *mut Bytes, number: c_int) -> c_int;

pub(crate) struct BlockMoves {
    get_cpu: GetCpu,
    append_register: AppendRegister,
    bytes: *mut Bytes,
}

// SAFETY: nothing else has the array.
unsafe impl Send for BlockMoves {}

impl BlockMoves {
    /// `None` for other architectures, and for later versions, which report these accesses.
    pub(crate) fn new(version: c_int) -> Option<Self> {
        let append_register = abi::symbol(c"s390_cpu_gdb_read_register").filter(|_| version < 2)?;
        // SAFETY: the functions have these types in every QEMU with this version of the interface.
        unsafe {
            Some(Self {
                get_cpu: transmute::<*mut c_void, GetCpu>(abi::symbol(c"qemu_get_cpu")?),
                append_register: transmute::<*mut c_void, AppendRegister>(append_register),
                bytes: transmute::<*mut c_void, NewBytes>(abi::symbol(c"g_byte_array_new")?)(),
            })
        }
    }

    /// Whether this is `mvn`, `mvc`, `mvz`, `nc`, `oc` or `xc`.
    pub(crate) fn covers(opcode: Opcode) -> bool {
        matches!(opcode[0], 0xd1..=0xd4 | 0xd6 | 0xd7)
    }

    /// The accesses of an instruction that has just run. It changed no register, and QEMU
    /// stored them all before it.
    pub(crate) fn accesses(
        &mut self,
        [code, length, a, b, c, d]: Opcode,
    ) -> impl Iterator<Item = Record> + use<> {
        let (to, from) = (self.address([a, b]), self.address([c, d]));
        let access = |address, store| Record::Access {
            address,
            size: u16::from(length) + 1,
            store,
        };
        let clears = code == XC && to == from;
        [
            (!clears).then(|| access(from, false)),
            (!clears && code != MVC).then(|| access(to, false)),
            Some(access(to, true)),
        ]
        .into_iter()
        .flatten()
    }

    /// Four bits of base register, where 0 means none, and twelve of displacement.
    fn address(&mut self, operand: [u8; 2]) -> u64 {
        let operand = u16::from_be_bytes(operand);
        let base = match operand >> 12 {
            0 => 0,
            // SAFETY: CPU 0 exists, and the accessor appends the register's eight bytes.
            register => unsafe {
                (*self.bytes).length = 0;
                (self.append_register)(
                    (self.get_cpu)(0),
                    self.bytes,
                    FIRST_REGISTER + c_int::from(register),
                );
                u64::from_be_bytes(*(*self.bytes).data)
            },
        };
        base.wrapping_add(u64::from(operand & 0xfff))
    }
}
