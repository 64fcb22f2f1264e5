//! Gives QEMU's s390x the measurement facilities, by way of the model.
//!
//! The compiled CPU-MF instructions raise an operation exception, and the handler carries each out
//! on the model. Program-event recording stops at every other instruction too, which is how
//! the model counts them, and how STFLE comes to list the facilities. QEMU 7.2 keeps the
//! condition code across such a stop only if it translates one instruction at a time.

use barebench::pmu::s390x::{Block, Machine};
use barebench_boards::hooks::{self, Interrupted};
use barebench_models::conformance::{ModelledCore as _, Work};
use barebench_models::s390x::{Config, Cpu, Psw};
use core::arch::asm;
use core::ptr::with_exposed_provenance_mut as at;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

const PSW_EXTERNAL: u64 = 1 << 56;
const CR0_ALERTS: u64 = 1 << 5;
const OPERATION_EXCEPTION: u16 = 0x01;
const STEP: u16 = 0x80;

static mut CPU: Option<Cpu> = None;

/// Makes a new model, and steps all code from here on.
pub fn install(config: Config) {
    let config = Config {
        translation: 0,
        ..config
    };
    hooks::set_program_handler(interruption);
    unstepped(|| {
        // SAFETY: the handler does not run meanwhile.
        unsafe { CPU = Some(Cpu::new(config)) };
        stop_everywhere_but(1);
    });
}

/// Acts on the model, unseen by it.
pub fn with_model<T>(action: impl FnOnce(&Cpu) -> T) -> T {
    unstepped(|| action(cpu()))
}

/// Runs code at full speed and uncounted, then steps again.
pub fn unstepped<T>(action: impl FnOnce() -> T) -> T {
    // SAFETY: only the mask of program-event recording changes.
    unsafe { asm!("stnsm 0({}), 0xbf", in(reg_addr) &mut 0u8, options(nostack)) };
    let result = action();
    // SAFETY: only the mask of program-event recording changes.
    unsafe { asm!("stosm 0({}), 0x40", in(reg_addr) &mut 0u8, options(nostack)) };
    result
}

/// Control register 0.
pub fn cr0() -> u64 {
    let mut value = 0;
    // SAFETY: this only copies a register.
    unsafe { asm!("stctg %c0, %c0, 0({})", in(reg_addr) &mut value, options(nostack)) };
    value
}

fn cpu() -> &'static Cpu {
    let cpu = &raw const CPU;
    // SAFETY: only `install` writes the static, while nothing borrows it.
    unsafe { &*cpu }.as_ref().expect("no model is installed")
}

/// Memory as the handler sees it, with translation off.
fn load<T>(address: u64) -> T {
    // SAFETY: the address is in the low core, or is one that an instruction has just used.
    unsafe { at::<T>(address as usize).read_volatile() }
}

fn store<T>(address: u64, value: T) {
    // SAFETY: as for `load`.
    unsafe { at::<T>(address as usize).write_volatile(value) }
}

/// The address that a base register and a 12-bit displacement give.
fn operand(state: &Interrupted, [high, low]: [u8; 2]) -> u64 {
    let base = match usize::from(high >> 4) {
        0 => 0,
        register => state.registers[register],
    };
    base + u64::from(u16::from_be_bytes([high & 0xf, low]))
}

fn interruption(state: &mut Interrupted) -> bool {
    /// The instruction that was last let through, or 0 once the model has been told of it.
    static LET_THROUGH: AtomicU64 = AtomicU64::new(0);
    let (cpu, address) = (cpu(), LET_THROUGH.swap(0, Relaxed));
    cpu.psw.set(Psw {
        address,
        ..Psw::default()
    });
    match state.code {
        OPERATION_EXCEPTION => {
            return emulate(cpu, state, load(state.address - u64::from(state.length)));
        }
        STEP if address != 0 => follow(cpu, state, load(address)),
        STEP => {}
        _ => return false,
    }
    if state.mask & PSW_EXTERNAL != 0 && cr0() & CR0_ALERTS != 0 && cpu.alert_is_pending() {
        interrupt(state, cpu.take_alerts());
    }
    unfold_execute(state);
    LET_THROUGH.store(state.address, Relaxed);
    stop_everywhere_but(state.address);
    true
}

/// If the next instruction is EXRL, which QEMU 7.2 cannot step, goes through a copy of its target.
/// The compiler uses it on storage-to-storage instructions, which are six bytes long.
fn unfold_execute(state: &mut Interrupted) {
    static mut COPY: [u16; 6] = [0; 6];
    const JUMP: u16 = 0xc0f4;
    let [0xc6, register, distance @ ..] = load::<[u8; 6]>(state.address) else {
        return;
    };
    if register & 0xf != 0 {
        return;
    }
    let target = state.address as i64 + 2 * i64::from(i32::from_be_bytes(distance));
    let [first, second, third]: [u16; 3] = load(target as u64);
    let first = first | state.registers[usize::from(register >> 4)] as u16 & 0xff;
    let copy = (&raw mut COPY).expose_provenance() as u64;
    let back = (state.address as i64 - copy as i64) / 2;
    store(
        copy,
        [first, second, third, JUMP, (back >> 16) as u16, back as u16],
    );
    state.address = copy;
}

/// Has the CPU stop before each instruction but this one. It must be before, because QEMU 7.2
/// forgets a taken branch if it stops after it.
fn stop_everywhere_but(address: u64) {
    const BEFORE_INSTRUCTION_FETCHES: u64 = 1 << 30 | 1 << 24;
    // A range that ends below its start wraps round.
    let controls = [BEFORE_INSTRUCTION_FETCHES, address + 1, address - 1];
    // SAFETY: the control registers only raise events for the handler.
    unsafe { asm!("lctlg %c9, %c11, 0({})", in(reg_addr) &controls, options(nostack)) };
}

/// Carries out an instruction that QEMU lacks. False if the model lacks it too.
fn emulate(cpu: &Cpu, state: &mut Interrupted, instruction: [u8; 6]) -> bool {
    let [first, second, third, fourth, ..] = instruction;
    let place = operand(state, [third, fourth]);
    let aligned = || {
        assert_eq!(place % 8, 0, "specification exception");
        place
    };
    let code = match (first, second) {
        (0xb2, 0x84) => cpu.lcctl(load(aligned())),
        // SAFETY: the program that ran LSCTL answers for the memory.
        (0xb2, 0x87) => unsafe { cpu.lsctl(&load::<Block>(aligned())) },
        (0xb2, 0x86 | 0x8e) => {
            store(
                aligned(),
                if second == 0x86 {
                    cpu.qsi()
                } else {
                    cpu.qctri()
                },
            );
            return true;
        }
        (0xb2, 0xe4) => {
            let number = state.registers[usize::from(fourth & 0xf)];
            let (value, code) = cpu.ecctr(number.try_into().expect("no counter's number"));
            state.registers[usize::from(fourth >> 4)] = value;
            code
        }
        (0xeb, _) if instruction[4..] == [0, 0x17] => {
            let count = state.registers[usize::from(second >> 4)] as usize;
            // SAFETY: the program asked for this many counters to be stored there.
            let values = unsafe { core::slice::from_raw_parts_mut(at(aligned() as usize), count) };
            match second & 0xf {
                0 => cpu.stcctm::<0>(values),
                1 => cpu.stcctm::<1>(values),
                2 => cpu.stcctm::<2>(values),
                3 => cpu.stcctm::<3>(values),
                5 => cpu.stcctm::<5>(values),
                _ => return false,
            }
        }
        _ => return false,
    };
    const CONDITION_CODE: u32 = 44;
    state.mask = state.mask & !(3 << CONDITION_CODE) | u64::from(code) << CONDITION_CODE;
    true
}

/// Tells the model of an instruction that QEMU has run.
fn follow(cpu: &Cpu, state: &Interrupted, instruction: [u8; 6]) {
    let place = operand(state, [instruction[2], instruction[3]]);
    match instruction {
        [0xb2, 0xb0, ..] => store(place, cpu.stfle()),
        [0xb2, 0x80, ..] => cpu.lpp(load(place)),
        [0xeb, 0x00, .., 0x2f] => _ = cpu.allow_alerts(cr0() & CR0_ALERTS != 0),
        _ => cpu.execute(Work::plain(1)),
    }
}

/// Makes the external interruption of a measurement alert.
fn interrupt(state: &mut Interrupted, alerts: u32) {
    store(0x80, u64::from(alerts) << 32 | 0x1407);
    store(0x130, [state.mask, state.address]);
    [state.mask, state.address] = load(0x1b0);
}
