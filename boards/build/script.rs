//! A board's linker script: the numbers from its description, then one of the layouts.

use barebench_board::{Architecture, Board, Region};
use std::fmt::Write;

/// The `code` of a board that names none.
pub(crate) const NO_CODE: &str = "Semihosted";
const KIB: u64 = 1 << 10;
/// The size of the null page, which covers the fields of a null pointer and a Cortex-M's vector table.
const NULL_BYTES: u64 = KIB;

pub(crate) fn code(board: &Board) -> &str {
    board.code.as_deref().unwrap_or(NO_CODE)
}

pub(crate) fn of(board: &Board, has_heap: bool) -> String {
    if board.is_host() {
        return barebench_linker::HOST.to_owned();
    }
    let (Some(ram), Some(architecture)) = (board.memory.ram, board.architecture()) else {
        let target = board.targets.concat();
        return format!(
            "ASSERT(0, \"none of barebench's boards has the target {target}: describe one in \
             benches/boards/, and run `cargo barebench run --board NAME`\")"
        );
    };
    let mut script = String::new();
    for (name, value) in numbers(board, ram, has_heap) {
        _ = writeln!(script, "__{name} = {value:#x};");
    }
    if ram.end() > 1 << 31 && architecture.is_64_bit() {
        script += barebench_linker::NEAR_STRINGS;
    }
    // Each layout has a placeholder, which is replaced with the board's memory map.
    let layout = match board.memory.flash {
        Some(_) => barebench_linker::FLASH,
        None => barebench_linker::KERNEL,
    };
    script += &layout.replace(barebench_linker::MACHINE, &machine(board, architecture));
    script += match board.probe {
        Some(_) => "__barebench_console = __barebench_board_Rtt;\n",
        None => "__barebench_console = __barebench_board;\n",
    };
    if board.probe.is_some() {
        // probe-rs starts an image in RAM only from a section of this name.
        script = script.replace(".text __flash_start", ".vector_table __flash_start");
    }
    let code = code(board);
    script
        + &format!(
            "__barebench_board = DEFINED(__barebench_board_{code}) ? __barebench_board_{code} : _start;
             ASSERT(DEFINED(__barebench_board_{code}), \"the `code` of {} is {code}, which is not \
             there: put `barebench_boards::board!({code});` in the benchmark file\")\n",
            board.name
        )
}

/// The symbols that the layouts need defined, without their leading underscores, and their values.
fn numbers(board: &Board, ram: Region, has_heap: bool) -> Vec<(&'static str, u64)> {
    let memory = &board.memory;
    let mut numbers = vec![
        ("ram_start", ram.start.0),
        ("ram_end", ram.end()),
        ("has_heap", has_heap.into()),
        ("samples_bytes", (ram.size.0 / 16).min(32 * KIB) & !15),
    ];
    let guard = memory.guard.map(|guard| guard.0);
    let stack = memory.stack.map(|stack| stack.0 & !63);
    match memory.flash {
        Some(flash) => {
            // The guard lies below the RAM, and an MPU needs it aligned to its size.
            let alignment = ram.start.0 & ram.start.0.wrapping_neg();
            let mut guard = guard.unwrap_or(KIB).min(alignment);
            while guard != 0 && (ram.start.0 - guard + 1..=ram.start.0).contains(&flash.end()) {
                guard /= 2;
            }
            numbers.extend([
                ("flash_start", flash.start.0),
                ("flash_end", flash.end()),
                ("guard_bytes", guard),
            ]);
            numbers.extend(stack.map(|stack| ("stack_bytes", stack)));
        }
        None => numbers.extend([
            ("guard_bytes", guard.unwrap_or(4 * KIB)),
            (
                "stack_bytes",
                stack.unwrap_or((ram.size.0 / 4).min(KIB * KIB) & !63),
            ),
            (
                "handler_stack_bytes",
                (ram.size.0 / 64).clamp(2 * KIB, 64 * KIB) & !63,
            ),
        ]),
    }
    numbers
}

/// The words that `kernel::layout` reads: the size of the null page, and the devices.
fn machine(board: &Board, architecture: Architecture) -> String {
    let memory = &board.memory;
    // A Cortex-M's flash starts with the vectors, which the core reads past its MPU.
    let has_vectors = |flash: &Region| architecture == Architecture::CortexM && flash.start.0 == 0;
    let flash = memory.flash.iter().filter(|flash| !has_vectors(flash));
    let mut used = flash.chain(&memory.ram).chain(&memory.devices);
    let is_free = used.all(|region| region.start.0 >= NULL_BYTES);

    let mut words = vec![u64::from(is_free) * NULL_BYTES, memory.devices.len() as u64];
    words.extend(
        memory
            .devices
            .iter()
            .flat_map(|device| [device.start.0, device.end()]),
    );
    words
        .iter()
        .map(|word| format!("QUAD({word:#x}) "))
        .collect()
}
