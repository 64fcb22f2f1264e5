//! The few functions of QEMU's plugin interface that the tracer calls, and the choice of its version.

use crate::os::{on_load, symbol};
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::atomic::{AtomicI32, Ordering};

pub(crate) type Handle = *const c_void;
/// QEMU's callback for a translation. Before [`WITHOUT_ID`] it gets the plugin's number and the block; since,
/// the block and our data.
type OnTranslate = unsafe extern "C" fn(Handle, Handle);
pub(crate) type OnExecute = unsafe extern "C" fn(cpu: c_uint, data: *const c_void);
type OnAccess = unsafe extern "C" fn(cpu: c_uint, access: u32, address: u64, data: *const c_void);
type OnExit = unsafe extern "C" fn();

/// From this version of the interface on, a callback is not told the plugin's number.
pub(crate) const WITHOUT_ID: c_int = 7;

pub(crate) const NO_REGISTERS: c_int = 0;
pub(crate) const READS_REGISTERS: c_int = 1;
pub(crate) const LOADS_AND_STORES: c_int = 3;

/// The start of what QEMU says about itself.
#[repr(C)]
pub(crate) struct Emulator {
    target: *const c_char,
    oldest_version: c_int,
    pub(crate) version: c_int,
    is_system: bool,
    pub(crate) cores: c_int,
}

/// One of GLib's growing arrays.
#[repr(C)]
pub(crate) struct Array<T> {
    data: *const T,
    pub(crate) length: c_uint,
}

impl<T> Array<T> {
    /// An array that borrows `items`. It may only be read, and only while they last.
    pub(crate) fn of(items: &[T]) -> Self {
        Self {
            data: items.as_ptr(),
            length: items.len() as c_uint,
        }
    }

    pub(crate) fn items(&self) -> &[T] {
        match self.length {
            0 => &[],
            // SAFETY: whoever has made the array keeps `length` items at `data`.
            length => unsafe { std::slice::from_raw_parts(self.data, length as usize) },
        }
    }

    /// The items of an array that holds more of each than `T` declares.
    ///
    /// # Safety
    /// Each item has `size` bytes, and starts with a `T`.
    pub(crate) unsafe fn starts_of_items(&self, size: usize) -> impl Iterator<Item = &T> + Clone {
        // SAFETY: the caller's promise.
        (0..self.length as usize).map(move |index| unsafe { &*self.data.byte_add(index * size) })
    }
}

/// The functions that every QEMU has. They are looked up by name, as a library for Windows cannot
/// be linked against a program whose name is not known.
pub(crate) struct Interface {
    /// Soon drops every callback and all translated code, and then calls back.
    pub(crate) reset: unsafe extern "C" fn(plugin: u64, OnExit, data: *const c_void),
    pub(crate) register_atexit_cb: unsafe extern "C" fn(plugin: u64, OnExit, data: *const c_void),
    /// Registers the callback for translations. Before [`WITHOUT_ID`], QEMU ignores `data`.
    pub(crate) register_vcpu_tb_trans_cb:
        unsafe extern "C" fn(plugin: u64, OnTranslate, data: *const c_void),
    pub(crate) tb_n_insns: unsafe extern "C" fn(block: Handle) -> usize,
    pub(crate) tb_get_insn: unsafe extern "C" fn(block: Handle, index: usize) -> Handle,
    pub(crate) insn_vaddr: unsafe extern "C" fn(instruction: Handle) -> u64,
    pub(crate) insn_size: unsafe extern "C" fn(instruction: Handle) -> usize,
    insn_data: unsafe extern "C" fn(instruction: Handle, into: *mut u8, length: usize) -> *const u8,
    pub(crate) register_vcpu_tb_exec_cb:
        unsafe extern "C" fn(block: Handle, OnExecute, registers: c_int, data: *const c_void),
    pub(crate) register_vcpu_insn_exec_cb:
        unsafe extern "C" fn(instruction: Handle, OnExecute, registers: c_int, data: *const c_void),
    pub(crate) register_vcpu_mem_cb: unsafe extern "C" fn(
        instruction: Handle,
        OnAccess,
        registers: c_int,
        directions: c_int,
        data: *const c_void,
    ),
    pub(crate) mem_size_shift: extern "C" fn(access: u32) -> c_uint,
    pub(crate) mem_is_store: extern "C" fn(access: u32) -> bool,
}

impl Interface {
    pub(crate) fn find() -> Option<Self> {
        // SAFETY: each field has the type of the function that it is named after.
        unsafe {
            Some(Self {
                reset: function(c"qemu_plugin_reset")?,
                register_atexit_cb: function(c"qemu_plugin_register_atexit_cb")?,
                register_vcpu_tb_trans_cb: function(c"qemu_plugin_register_vcpu_tb_trans_cb")?,
                tb_n_insns: function(c"qemu_plugin_tb_n_insns")?,
                tb_get_insn: function(c"qemu_plugin_tb_get_insn")?,
                insn_vaddr: function(c"qemu_plugin_insn_vaddr")?,
                insn_size: function(c"qemu_plugin_insn_size")?,
                insn_data: function(c"qemu_plugin_insn_data")?,
                register_vcpu_tb_exec_cb: function(c"qemu_plugin_register_vcpu_tb_exec_cb")?,
                register_vcpu_insn_exec_cb: function(c"qemu_plugin_register_vcpu_insn_exec_cb")?,
                register_vcpu_mem_cb: function(c"qemu_plugin_register_vcpu_mem_cb")?,
                mem_size_shift: function(c"qemu_plugin_mem_size_shift")?,
                mem_is_store: function(c"qemu_plugin_mem_is_store")?,
            })
        }
    }

    /// Fills `into` with the first bytes of an instruction.
    ///
    /// # Safety
    /// `instruction` is being translated, and is no shorter than `into`.
    pub(crate) unsafe fn read_instruction(
        &self,
        version: c_int,
        instruction: Handle,
        into: &mut [u8],
    ) {
        // SAFETY: from version 3 on, QEMU copies the bytes. Before, it ignores the last two
        // arguments and returns the address of its own copy.
        unsafe {
            let bytes = (self.insn_data)(instruction, into.as_mut_ptr(), into.len());
            if version < 3 {
                bytes.copy_to_nonoverlapping(into.as_mut_ptr(), into.len());
            }
        }
    }
}

/// The version of the interface that the plugin claims. QEMU 7.2 takes versions up to 1, 10.0 none below 2,
/// and 11.1 none below 7. QEMU reads this before it calls the plugin, so the choice is made while the library
/// loads.
#[unsafe(export_name = "qemu_plugin_version")]
static VERSION: AtomicI32 = AtomicI32::new(1);

on_load!(choose_version);

extern "C" fn choose_version() {
    // No function came with version 7, so the host must say.
    if std::env::var_os(crate::settings::NEW_INTERFACE_VARIABLE).is_some() {
        VERSION.store(WITHOUT_ID, Ordering::Relaxed);
    } else if symbol(c"qemu_plugin_scoreboard_new").is_some() {
        VERSION.store(2, Ordering::Relaxed);
    }
}

/// A function of QEMU or of its libraries, if this QEMU has it.
///
/// # Safety
/// `F` is the type of a pointer to that function.
pub(crate) unsafe fn function<F>(name: &CStr) -> Option<F> {
    // SAFETY: the caller's promise.
    symbol(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
}
