//! Cortex-M firmware that is written in assembly or C, and knows nothing of barebench.

use crate::support::{Ran, Scratch, barebench, tool};
use serde_json::Value;

/// Calls `main`, then ends QEMU. Exceptions 11 and 15 have handlers, if the text defines them.
const START: &str = r#"
    .syntax unified
    .thumb
    .macro function name
    .balign 16
    .type \name, %function
\name:
    .endm
    .weak on_svc, on_tick
    .word 0x20002000, _start, fault, fault, 0, 0, 0, 0, 0, 0, 0, on_svc, 0, 0, 0, on_tick
    .global _start
function _start
    bl main
    movs r0, #0x18
    ldr r1, =0x20026
    bkpt 0xab
    .ltorg
function fault
    b .
"#;

pub(super) struct Firmware(pub(super) Scratch);

impl Firmware {
    /// Assembles `text` into `firmware.elf`, for the board with the name of this core.
    pub(super) fn new(core: &str, text: &str) -> Self {
        Self::with_c(core, text, "", &[])
    }

    /// Like `new`, with a file of C, whose statics must start as 0, and flags for GCC.
    pub(super) fn with_c(core: &str, text: &str, c: &str, flags: &[&str]) -> Self {
        let scratch = Scratch::new(&[("firmware.s", &format!("{START}{text}\n")), ("more.c", c)]);
        let flash = crate::support::board(core).memory.flash.unwrap().start.0;
        let mut gcc = tool("arm-none-eabi-gcc", scratch.dir());
        gcc.args([format!("-mcpu={core}"), format!("-Ttext={flash:#x}")]);
        // The vectors must stay first.
        gcc.args(["-fno-reorder-functions", "-Tbss=0x20000000"])
            .args(flags);
        Ran::of(gcc.args(["-nostdlib", "firmware.s", "more.c", "-o", "firmware.elf"])).exits(0);
        Self(scratch)
    }

    /// `measure` as JSON. `arguments` are separated by spaces.
    pub(super) fn measure(&self, arguments: &str) -> Ran {
        let mut command = barebench(self.0.dir());
        Ran::of((command.args(["measure", "--format=json"])).args(arguments.split(' ')))
    }
}

/// The row of one event of one function.
#[track_caller]
pub(super) fn row(ran: &Ran, function: &str, event: &str) -> Value {
    ran.row(ran.rows()[0]["board"].as_str().unwrap(), function, event)
}

/// The number of calls, and their least, median and greatest figure.
#[track_caller]
pub(super) fn figures(ran: &Ran, function: &str, event: &str) -> [f64; 4] {
    let row = row(ran, function, event);
    ["samples", "min", "median", "max"]
        .map(|key| row[key].as_f64().unwrap_or_else(|| panic!("{row}")))
}
