//! What a chip behind a probe needs at each start: its watchdog stopped, and its debug port left open.

/// A chip's address space.
pub(crate) trait Bus {
    fn read(&mut self, address: usize) -> u32;
    fn write(&mut self, address: usize, value: u32);
}

/// Each nRF52, and the letter of its first build that locks its debug port at every reset.
const NRF52: [(&str, u8); 7] = [
    ("nrf52805", b'B'),
    ("nrf52810", b'E'),
    ("nrf52811", b'B'),
    ("nrf52820", b'D'),
    ("nrf52832", b'G'),
    ("nrf52833", b'B'),
    ("nrf52840", b'F'),
];

/// The address of WDT_MR in each of Microchip's families whose watchdog runs from reset.
const SAM_WATCHDOGS: [(&str, usize); 9] = [
    ("atsam3u", 0x400e_1254),
    ("atsam3x", 0x400e_1a54),
    ("atsam4c", 0x400e_1454),
    ("atsam4e", 0x400e_1854),
    ("atsam4n", 0x400e_1454),
    ("atsam4s", 0x400e_1454),
    ("atsame70", 0x400e_1854),
    ("atsamg5", 0x400e_1454),
    ("atsamv71", 0x400e_1854),
];

/// The addresses of the flash controller in an nRF52, and in an nRF53 or an nRF91.
const NRF52_NVMC: usize = 0x4001_e000;
const SECURE_NVMC: usize = 0x5003_9000;
/// What a word of Nordic's settings, the UICR, holds to allow a debugger.
const NRF52_OPEN: u32 = 0x5a;
const OPEN: u32 = 0x50fa_50fa;

/// Stops the chip's watchdog or opens its debug port, as the chip needs. `chip` is probe-rs's name for it, in
/// lower case. The name is a constant, so an image has the code of its own chip alone.
#[inline(always)]
pub(crate) fn prepare(chip: &str, bus: &mut impl Bus) {
    const WATCHDOG_DISABLED: u32 = 1 << 15;
    let is = |family: &str| chip.starts_with(family);
    if let Some(&(_, first_locking)) = NRF52.iter().find(|(family, _)| is(family)) {
        open_nrf52(bus, first_locking);
    } else if let Some(&(_, mode)) = SAM_WATCHDOGS.iter().find(|(family, _)| is(family)) {
        bus.write(mode, WATCHDOG_DISABLED);
    } else if is("nrf5340") {
        open_nrf5340(bus);
    } else if is("nrf9151") || is("nrf9161") {
        open_nrf91x1(bus);
    } else if is("nrf54l15") {
        open_nrf54l(bus, 0x500d_c000);
    } else if is("nrf54lm20") {
        open_nrf54l(bus, 0x500e_f000);
    } else if is("s32k1") {
        stop_s32k1_watchdog(bus);
    }
}

fn open_nrf52(bus: &mut impl Bus, first_locking: u8) {
    const VARIANT: usize = 0x1000_0104;
    let [_, build, ..] = bus.read(VARIANT).to_le_bytes();
    // On a build before `first_locking`, this write to the settings would lock the port.
    if (first_locking..=b'Z').contains(&build) {
        set_if_erased(bus, NRF52_NVMC, 0x1000_1208, NRF52_OPEN);
        bus.write(0x4000_0558, NRF52_OPEN);
    }
}

fn open_nrf5340(bus: &mut impl Bus) {
    for (setting, key) in [(0x00ff_8000, 0x5000_6544), (0x00ff_801c, 0x5000_654c)] {
        set_if_erased(bus, SECURE_NVMC, setting, OPEN);
        bus.write(key, OPEN);
    }
}

fn open_nrf91x1(bus: &mut impl Bus) {
    const UNPROTECTED: u32 = 0x5a;
    for (setting, switch) in [(0x00ff_8000, 0x5003_9e10), (0x00ff_802c, 0x5003_9e00)] {
        set_if_erased(bus, SECURE_NVMC, setting, OPEN);
        bus.write(switch, UNPROTECTED);
    }
}

/// Opens an nRF54L's debug port. Erased settings allow a debugger only once the firmware has raised these
/// signals of the tamper controller.
fn open_nrf54l(bus: &mut impl Bus, controller: usize) {
    const SIGNALS: [usize; 5] = [0x500, 0x508, 0x510, 0x518, 0x700];
    const KEY: u32 = 0x50fa << 16;
    const CLEAR_WRITE_PROTECTION: u32 = 0xf << 4;
    const LOCKED: u32 = 1 << 1;
    const HIGH: u32 = 1;
    for signal in SIGNALS.map(|offset| controller + offset) {
        if bus.read(signal) & LOCKED == 0 {
            bus.write(signal, KEY | CLEAR_WRITE_PROTECTION);
            bus.write(signal, KEY | HIGH);
        }
    }
}

/// Programs a word of Nordic's settings, unless the chip's owner has already set that word.
fn set_if_erased(bus: &mut impl Bus, controller: usize, setting: usize, value: u32) {
    const READ_ONLY: u32 = 0;
    const WRITABLE: u32 = 1;
    let (ready, mode) = (controller + 0x400, controller + 0x504);
    if bus.read(setting) == u32::MAX {
        for (address, value) in [(mode, WRITABLE), (setting, value), (mode, READ_ONLY)] {
            bus.write(address, value);
            while bus.read(ready) & 1 == 0 {}
        }
    }
}

fn stop_s32k1_watchdog(bus: &mut impl Bus) {
    const CONTROL: usize = 0x4005_2000;
    const COUNTER: usize = 0x4005_2004;
    const TIMEOUT: usize = 0x4005_2008;
    const UNLOCK: u32 = 0xd928_c520;
    /// A control word with 32-bit commands, the slow clock and later changes allowed, and the enable bit
    /// clear.
    const STOPPED: u32 = 1 << 13 | 1 << 8 | 1 << 5;
    bus.write(COUNTER, UNLOCK);
    // Reading back makes the unlock key arrive before the settings do.
    bus.read(COUNTER);
    bus.write(CONTROL, STOPPED);
    bus.write(TIMEOUT, 0xffff);
}

#[cfg(test)]
mod tests;
