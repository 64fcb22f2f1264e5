//! What a description must satisfy beyond the types of its keys.

use crate::rtl::{self, is_word};
use crate::{Architecture, Board, Bytes, Core, Error, Mcu, Qemu, Region, Rtl, Runs};

/// What the harness needs for its samples, its statics and its own frames, and a little for a body.
const LEAST_RAM: Bytes = Bytes(8 << 10);
/// The finest boundary of a Cortex-M's memory protection unit.
const REGION_ALIGNMENT: u64 = 32;
/// The largest `-icount` shift that QEMU accepts.
const LARGEST_ICOUNT_SHIFT: u8 = 10;
const REGION: &str = "{ start = 0x2000_0000, size = \"64KiB\" }";

fn ensure(holds: bool, key: &str, problem: impl std::fmt::Display) -> Result<(), Error> {
    if holds {
        Ok(())
    } else {
        Err(Error::at(key, problem))
    }
}

/// Checks a board that is not the host.
pub(crate) fn check(board: &Board) -> Result<(), Error> {
    let name = &board.name;
    ensure(
        name.starts_with(char::is_alphanumeric)
            && name
                .chars()
                .all(|letter| letter.is_alphanumeric() || "-_.".contains(letter)),
        "name",
        format_args!("{name:?} cannot name a folder: use letters, digits, `-`, `_` and `.`"),
    )?;
    if board.is_incomplete() {
        return Ok(());
    }
    let architecture = architecture(board)?;
    memory(board, architecture)?;
    runner(board)?;
    timing(board)?;
    ensure(
        !board.supervisor
            || (architecture == Architecture::Riscv64 && board.memory.flash.is_none()),
        "supervisor",
        "only a 64-bit RISC-V image that runs from RAM can start in this mode: leave it out",
    )?;
    match &board.code {
        Some(code) => ensure(
            is_word(code),
            "code",
            format_args!("{code:?} is no type's name: write the name that `board!` is given"),
        ),
        None => ensure(
            architecture.has_semihosting(),
            "code",
            "this core has no semihosting: extend one of barebench's boards, or name a type of \
             yours that implements `Board`",
        ),
    }
}

fn architecture(board: &Board) -> Result<Architecture, Error> {
    let Some(default) = board.targets.first() else {
        let remedy = "name the Rust target, as in `target = \"thumbv7m-none-eabi\"`, or a board \
                      to start from, as in `extends = \"cortex-m3\"`";
        return Err(Error::at("target", remedy));
    };
    let of = |target: &String| {
        Architecture::of(target).ok_or_else(|| {
            let known = "thumbv6m, thumbv7m, thumbv7em, thumbv8m.base, thumbv8m.main, riscv32i*, \
                         riscv64*, armv7a, aarch64, s390x or x86_64";
            let problem = format!("barebench cannot start {target:?}: use a target of {known}");
            Error::at("target", problem)
        })
    };
    let architecture = of(default)?;
    for other in &board.targets {
        ensure(
            of(other)? == architecture,
            "target",
            format_args!("{other} is for another core than {default}: give it a board of its own"),
        )?;
    }
    Ok(architecture)
}

fn memory(board: &Board, architecture: Architecture) -> Result<(), Error> {
    let memory = &board.memory;
    let missing = || Error::at("memory.ram", format_args!("say where the RAM is: {REGION}"));
    let ram = memory.ram.ok_or_else(missing)?;
    region("memory.ram", ram, architecture)?;
    ensure(
        ram.size >= LEAST_RAM,
        "memory.ram",
        format_args!(
            "{} is too small: the harness needs {LEAST_RAM}. Write a size with its unit, such as \"64KiB\"",
            ram.size
        ),
    )?;
    match memory.flash {
        Some(flash) => {
            ensure(
                architecture.runs_from_flash(),
                "memory.flash",
                "only a Cortex-M or a RISC-V core runs from flash: leave it out",
            )?;
            region("memory.flash", flash, architecture)?;
            ensure(
                !flash.overlaps(ram),
                "memory.flash",
                format_args!(
                    "it overlaps `memory.ram`, which is {:#x} to {:#x}: correct one of them",
                    ram.start.0,
                    ram.end()
                ),
            )?;
        }
        None => ensure(
            architecture != Architecture::CortexM,
            "memory.flash",
            "say where the vector table and the code go: { start = 0, size = \"256KiB\" }",
        )?,
    }
    if let Some(stack) = memory.stack {
        ensure(
            (Bytes(1024)..ram.size).contains(&stack),
            "memory.stack",
            format_args!("give at least 1 KiB, and less than the RAM's {}", ram.size),
        )?;
    }
    ensure(
        memory
            .guard
            .is_none_or(|guard| guard.0.is_power_of_two() && guard.0 >= 4096),
        "memory.guard",
        "give a power of two from 4 KiB up",
    )
}

fn region(key: &str, region: Region, architecture: Architecture) -> Result<(), Error> {
    let start = region.start.0;
    ensure(
        start.is_multiple_of(REGION_ALIGNMENT),
        key,
        format_args!("it starts at {start:#x}: start at a multiple of {REGION_ALIGNMENT}"),
    )?;
    let bits = if architecture.is_64_bit() { 48 } else { 32 };
    ensure(
        region.size.0 > 0 && region.end() < 1 << bits,
        key,
        format_args!("it is empty, or ends past {bits}-bit addresses: correct its size"),
    )
}

fn timing(board: &Board) -> Result<(), Error> {
    let timing = board.timing;
    ensure(
        timing
            .line_buffer
            .is_none_or(|bytes| bytes.0.is_power_of_two() && (8..=256).contains(&bytes.0)),
        "timing.line-buffer",
        "give its bytes, a power of two from 8 to 256",
    )?;
    board.check_clock()?;
    ensure(
        timing.cache.is_some() || timing.cache_wait_states == 0,
        "timing.cache-wait-states",
        "there is no cache: describe it in `timing.cache`",
    )?;
    ensure(
        timing.cache.is_some() || timing.miss_wait_states == 0,
        "timing.miss-wait-states",
        "there is no cache: describe it in `timing.cache`",
    )?;
    ensure(
        !timing.small_multiplier
            || matches!(timing.core, Some(Core::CortexM0 | Core::CortexM0plus)),
        "timing.small-multiplier",
        "only the M0 and the M0+ can have one: leave it out",
    )
}

fn runner(board: &Board) -> Result<(), Error> {
    match board.runs() {
        Runs::Qemu(keys) => qemu(keys),
        Runs::Mcu(keys) => microcontroller(board, keys),
        Runs::Rtl(keys) => simulation(board, keys),
        Runs::Probe(_) => ensure(
            board.architecture() == Some(Architecture::CortexM),
            "probe",
            "only a Cortex-M runs through a probe: give any other chip a `command`",
        ),
        Runs::Command(command) => ensure(
            !command.0.is_empty(),
            "command",
            "name a program that runs an image and prints its console",
        ),
        Runs::Process => {
            let remedy = "nothing runs this board: name QEMU's machine, as in `qemu.machine = \
                          \"lm3s6965evb\"`, or a program, as in `command = \"./run.sh\"`";
            Err(Error::at("qemu.machine", remedy))
        }
    }
}

fn microcontroller(board: &Board, keys: &Mcu) -> Result<(), Error> {
    /// The largest flash, RAM or ROM, since the microcontroller holds every byte in the host's memory.
    const LARGEST_MEMORY: Bytes = Bytes(256 << 20);
    ensure(
        board.timing.core.is_some_and(Core::is_cortex_m)
            && board.architecture() == Some(Architecture::CortexM),
        "timing.core",
        "`[mcu]` runs a Cortex-M: name its core, such as \"cortex-m4\", and a target for that",
    )?;
    ensure(
        board.clock.or(keys.top_clock).is_some(),
        "mcu.top-clock",
        "give the chip's fastest clock, such as \"64MHz\"",
    )?;
    ensure(
        keys.priority_bits
            .is_none_or(|bits| (2..=8).contains(&bits)),
        "mcu.priority-bits",
        "give a number from 2 to 8",
    )?;
    let own = [
        ("memory.flash", board.memory.flash),
        ("memory.ram", board.memory.ram),
        ("mcu.rom", keys.rom),
    ];
    let others = keys.more_ram.iter().map(|&ram| ("mcu.more-ram", ram));
    for (key, memory) in own
        .into_iter()
        .filter_map(|(key, memory)| Some((key, memory?)))
        .chain(others)
    {
        region(key, memory, Architecture::CortexM)?;
        ensure(
            memory.size <= LARGEST_MEMORY,
            key,
            format_args!("it has over {LARGEST_MEMORY}: describe only what the firmware uses"),
        )?;
    }
    for (key, values) in [
        ("mcu.reset-values", &keys.reset_values),
        ("mcu.fixed-values", &keys.fixed_values),
    ] {
        if let Some(Bytes(address)) = values
            .keys()
            .find(|address| !address.0.is_multiple_of(4) || address.0 > u32::MAX.into())
        {
            return Err(Error::at(
                key,
                format_args!("no register lies at {address:#x}: give the address of a whole word"),
            ));
        }
    }
    Ok(())
}

fn simulation(board: &Board, keys: &Rtl) -> Result<(), Error> {
    ensure(
        board.architecture() == Some(Architecture::Riscv32),
        "target",
        "this core is a 32-bit RISC-V: give a target such as riscv32imc-unknown-none-elf",
    )?;
    if let Some(name) = keys.parameters.keys().find(|name| !is_word(name)) {
        let problem = format!("{name:?} is no parameter's name: write it as the top module does");
        return Err(Error::at("rtl.parameters", problem));
    }
    let memory = &board.memory;
    for (key, region) in [("memory.flash", memory.flash), ("memory.ram", memory.ram)] {
        let mut devices = rtl::DEVICES.iter();
        if let Some(device) =
            devices.find(|device| region.is_some_and(|own| own.overlaps(**device)))
        {
            let problem = format!(
                "the simulated system has a device at {:#x}: move the memory, which changes no cycle",
                device.start.0
            );
            return Err(Error::at(key, problem));
        }
    }
    Ok(())
}

fn qemu(qemu: &Qemu) -> Result<(), Error> {
    ensure(
        qemu.machine.is_some(),
        "qemu.machine",
        "name one of the machines that QEMU lists for `-M help`",
    )?;
    ensure(
        qemu.icount_shift
            .is_none_or(|shift| shift <= LARGEST_ICOUNT_SHIFT),
        "qemu.icount-shift",
        format_args!("give a number from 0 to {LARGEST_ICOUNT_SHIFT}"),
    )
}
