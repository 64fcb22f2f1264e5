//! The models of the Cortex-A7, A53 and A55.

mod commands;
mod instructions;
mod memory;

use super::firmware::figures;
use crate::support::{Ran, Scratch, barebench, root, tool};

/// How often `run_all` calls each function.
const CALLS: usize = 3;

/// A board, and the code that it is given.
#[derive(Clone, Copy)]
struct Core {
    board: &'static str,
    /// `arm` or `thumb`, unless the code is of 64 bits.
    state: Option<&'static str>,
}

const A53: Core = Core {
    board: "cortex-a53",
    state: None,
};
const A55: Core = Core {
    board: "cortex-a55",
    state: None,
};
const A7: Core = Core {
    board: "cortex-a7",
    state: Some("arm"),
};
const A7_THUMB: Core = Core {
    state: Some("thumb"),
    ..A7
};
const A53_AARCH32: Core = Core {
    board: "cortex-a53-aarch32",
    ..A7
};

impl Core {
    /// Builds `a.out` with a function `f0`, `f1` and so on for each body. A function's first argument
    /// points to a word that holds its own address.
    fn build(self, bodies: &[impl AsRef<str>]) -> Scratch {
        let (mut text, compiler, processor, start, set_up, [leave, leave_all]) = match self.state {
            None => (
                ".global run_all\nrun_all: mov x28, x30\n".to_owned(),
                "aarch64-linux-gnu-gcc",
                "-mcpu=cortex-a55+crypto",
                "aarch64_start.s",
                "mov x0, #0x41000000; str x0, [x0]",
                ["ret", "ret x28"],
            ),
            Some(state) => (
                format!(
                    ".syntax unified; .fpu crypto-neon-fp-armv8; .{state}; .global run_all; .type run_all, %function\nrun_all: mov r11, lr\n"
                ),
                "arm-none-eabi-gcc",
                "-mcpu=cortex-a53",
                "armv7_start.s",
                "mov r0, #0x41000000; str r0, [r0]",
                ["bx lr", "bx r11"],
            ),
        };
        for index in 0..bodies.len() {
            text += &format!("{set_up}; bl f{index}\n").repeat(CALLS);
        }
        text += leave_all;
        for (index, body) in bodies.iter().map(AsRef::as_ref).enumerate() {
            text += &format!(
                "\n.type f{index}, %function\nf{index}: {body}\n{leave}\n.size f{index}, . - f{index}\n"
            );
        }
        let scratch = Scratch::new(&[("bodies.s", &text)]);
        let mut gcc = tool(compiler, scratch.dir());
        gcc.args([
            processor,
            "-static",
            "-nostdlib",
            "-Wl,-Ttext-segment=0x40100000",
        ]);
        Ran::of(
            gcc.arg(root().join("tests/qemu/fixtures").join(start))
                .arg("bodies.s"),
        )
        .exits(0);
        scratch
    }

    /// Measures some events of each body.
    fn measure(self, bodies: &[impl AsRef<str>], events: &str) -> Ran {
        let scratch = self.build(bodies);
        let names: Vec<_> = (0..bodies.len()).map(|index| format!("f{index}")).collect();
        let arguments = [
            "measure",
            "a.out",
            "--format=json",
            "--board",
            self.board,
            "--events",
            events,
            "--function",
            &names.join(","),
        ];
        Ran::of(barebench(scratch.dir()).args(arguments)).exits(0)
    }

    /// Checks the cycles that each more repetition of some instructions adds.
    #[track_caller]
    fn check(self, cases: &[(&str, f64)]) {
        let repeated = |&(body, _): &(&str, f64)| {
            [20, 60].map(|times| format!(".rept {times}; {body}; .endr"))
        };
        let ran = self.measure(
            &cases.iter().flat_map(repeated).collect::<Vec<_>>(),
            "cycles",
        );
        assert!(!ran.stdout.contains("does not know"), "{}", ran.stdout);
        let found = (0..cases.len()).map(|case| {
            (least(&ran, 2 * case + 1, "cycles") - least(&ran, 2 * case, "cycles")) / 40.0
        });
        // The last instruction of one call can hold the next call up by a cycle.
        let wrong: Vec<_> = cases
            .iter()
            .zip(found)
            .filter(|((_, right), found)| (right - found).abs() > 1.5 / 40.0)
            .collect();
        assert!(wrong.is_empty(), "{}: {wrong:#?}", self.board);
    }
}

/// The least count of an event in a call of body number `index`.
fn least(ran: &Ran, index: usize, event: &str) -> f64 {
    figures(ran, &format!("f{index}"), event)[1]
}
