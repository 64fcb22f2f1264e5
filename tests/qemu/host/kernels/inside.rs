//! The C library in a small kernel whose FPU is off.

use crate::arm::Console;
use crate::c::{BUSY, compile, expect};
use crate::support::{Ran, Scratch, barebench, boot, root, target_dir, tool};
use tempfile::TempPath;

struct Kernel {
    board: &'static str,
    target: &'static str,
    features: &'static str,
    compiler: &'static str,
    flags: &'static str,
}

const AARCH64: Kernel = Kernel {
    board: "aarch64-virt",
    target: "aarch64-unknown-none-softfloat",
    features: "",
    compiler: "aarch64-linux-gnu-gcc",
    flags: "-mgeneral-regs-only -mstrict-align -DFLAGS=BAREBENCH_EMULATED virt.c -Wl,-Ttext-segment=0x40200000",
};
const ARMV7: Kernel = Kernel {
    board: "armv7-virt",
    target: "armv7a-none-eabi",
    features: "",
    compiler: "arm-none-eabi-gcc",
    flags: "-march=armv7-a -mno-unaligned-access -DFLAGS=BAREBENCH_EMULATED virt.c -Wl,-Ttext-segment=0x40200000",
};
const SUPERVISOR: Kernel = Kernel {
    board: "riscv64-virt",
    target: "riscv64imac-unknown-none-elf",
    features: "supervisor",
    compiler: "riscv64-unknown-elf-gcc",
    flags: "-march=rv64imac_zicsr -mabi=lp64 -mcmodel=medany -mno-relax -DFLAGS=BAREBENCH_EMULATED|BAREBENCH_NO_FIRMWARE \
            supervisor.c -Wl,--section-start=.start=0x80000000,-Ttext=0x80001000,-N",
};

impl Kernel {
    /// Its image, and what that prints.
    fn run(&self, define: &str) -> (TempPath, Console) {
        // The stack that a call takes follows the profile, so this is built as `./make c` builds it.
        let mut cargo = tool("cargo", root());
        cargo.args(["build", "--quiet", "--release", "--package=barebench-capi"]);
        let folder = target_dir().join("kernel-libraries");
        cargo.args(["--target", self.target, "--features", self.features]);
        Ran::of(cargo.arg("--target-dir").arg(&folder)).exits(0);
        let library = folder.join(self.target).join("release/libbarebench_capi.a");
        let image = compile(self.compiler, |gcc| {
            gcc.args(self.flags.split_whitespace())
                .args(["-DNO_FPU", "-static", "-fno-pie", "kernel.c"]);
            gcc.args(define.split(' '))
                .arg(&library)
                .arg("-Wl,--gc-sections,-z,noexecstack")
        });
        let console = Console(boot(self.board, None, &image, &[]));
        (image, console)
    }

    fn capture(&self, scratch: &Scratch, define: &str, arguments: &str) -> Ran {
        let (image, console) = self.run(define);
        std::fs::copy(image, scratch.dir().join("kernel")).unwrap();
        scratch.write("console.txt", &console.0);
        let arguments =
            format!("capture console.txt --elf kernel --board mine --format json {arguments}");
        Ran::of(barebench(scratch.dir()).args(arguments.split_whitespace()))
    }
}

#[test]
fn slow_the_library_needs_no_fpu_and_little_stack() {
    for kernel in [AARCH64, ARMV7, SUPERVISOR] {
        let (_, console) = kernel.run("-DWORK=100");
        expect(
            &console,
            &[
                ("open", "0"),
                ("measured", "137"),
                ("regions", "0"),
                ("again", BUSY),
                ("closed", "0"),
            ],
        );
        for (call, most) in [
            ("a bad spec", 256),
            ("open", 256),
            ("opening regions", 256),
            ("a region", 768),
            ("closing regions", 1024),
            ("the report", 2560),
        ] {
            let bytes = console.number(&format!("stack of {call}"));
            println!("{}: {call} takes {bytes} bytes of stack", kernel.target);
            assert!((1..most).contains(&bytes), "{}: {call}", kernel.target);
        }
    }
}

#[test]
fn slow_regions_give_a_table_with_each_threads_own_counts() {
    for kernel in [AARCH64, ARMV7, SUPERVISOR] {
        let ran = kernel
            .capture(&Scratch::new(&[]), "-DWORK=100", "")
            .exits(0);
        let figures = |region| {
            let row = ran.row("mine", region, "instructions");
            ["samples", "min", "mean", "max"].map(|field| row[field].as_f64().unwrap())
        };
        // The compiler adds a test, and the arguments of each call.
        let is_near = |found: f64, nops: f64| (found - nops).abs() <= 8.0;
        let [calls, least, mean, greatest] = figures("trap");
        assert!(
            calls == 3.0
                && is_near(least, 100.0)
                && is_near(mean, 200.0)
                && is_near(greatest, 400.0),
            "{}",
            ran.stdout
        );
        let [calls, own, ..] = figures("sleeps");
        assert!(calls == 1.0 && is_near(own, 500.0), "{}", ran.stdout);
    }
}

#[test]
fn slow_regions_are_held_to_a_baseline_and_to_limits() {
    let scratch = Scratch::new(&[]);
    AARCH64
        .capture(&scratch, "-DWORK=100", "--save-baseline main")
        .exits(0);
    AARCH64
        .capture(&scratch, "-DWORK=100", "--baseline main --fail-above 0")
        .exits(0);
    AARCH64
        .capture(&scratch, "-DWORK=101", "--baseline main --fail-above 0")
        .exits(1)
        .says("trap");
    AARCH64
        .capture(&scratch, "-DWORK=300", "--limit instructions=550")
        .exits(1)
        .says("trap");
    AARCH64
        .capture(&scratch, "-DWORK=100 -DUNMATCHED", "")
        .exits(1)
        .says("were not counted");
}
