//! The C library on microcontrollers: what it counts, what it costs, and the recipes that build it.

use crate::arm::Console;
use crate::c::{BAD_SPEC, BUSY, UNSUPPORTED, compile, expect};
use crate::flash::flash;
use crate::support::{Ran, qemu, root, target_dir, tool};
use std::path::Path;
use std::sync::Mutex;
use tempfile::{NamedTempFile, TempDir};

struct Core {
    target: &'static str,
    clang: &'static str,
    /// Where a program's code and data lie.
    addresses: [u32; 2],
    qemu: &'static str,
    /// What cargo is told of the library's features.
    features: &'static [&'static str],
}

const CORTEX_M0: Core = Core {
    target: "thumbv6m-none-eabi",
    clang: "--target=thumbv6m-none-eabi",
    addresses: [0, 0x2000_0000],
    qemu: "qemu-system-arm -M microbit -icount shift=8 -global nrf51-soc.sram-size=0x10000",
    features: &[],
};
const RISCV: Core = Core {
    target: "riscv32imc-unknown-none-elf",
    clang: "--target=riscv32 -march=rv32imc -mno-relax",
    addresses: [0x8000_0000, 0x8020_0000],
    qemu: "qemu-system-riscv32 -M virt -cpu rv32,a=false -bios none -icount shift=0",
    features: &[],
};

impl Core {
    /// Builds the C library. Gives a copy, because builds with other features have the same name.
    fn library(&self) -> NamedTempFile {
        static BUILDING: Mutex<()> = Mutex::new(());
        let _building = BUILDING.lock();
        let mut cargo = tool("cargo", root());
        cargo.args("build --quiet --package barebench-capi --profile small --target".split(' '));
        Ran::of(cargo.arg(self.target).args(self.features)).exits(0);
        let built = target_dir()
            .join(self.target)
            .join("small/libbarebench_capi.a");
        let copy = NamedTempFile::new().unwrap();
        std::fs::copy(built, &copy).unwrap();
        copy
    }

    /// A program's console and its bytes of flash. Debian has no linker for these cores, so Rust's serves.
    fn run(&self, program: &str, define: &str) -> (Console, u64) {
        let objects = ["small.c", program].map(|c| {
            compile("clang", |cc| {
                cc.args(self.clang.split(' '))
                    .args(["-fomit-frame-pointer", define, "-c", c])
            })
        });
        let libraries = Ran::of(tool("rustc", root()).args(["--print", "target-libdir"])).stdout;
        let linker = Path::new(libraries.trim()).with_file_name("bin/rust-lld");
        let (kernel, [code, data]) = (NamedTempFile::new().unwrap(), self.addresses);
        let mut link = tool(linker.to_str().unwrap(), &root().join("tests/c"));
        link.args(["-flavor", "gnu", "--gc-sections", "--nmagic"]);
        link.args([
            format!("--defsym=code={code}"),
            format!("--defsym=data={data}"),
        ]);
        link.args(["-Tsmall.ld", "-o"]).arg(kernel.path());
        Ran::of(link.args(&objects).arg(self.library().path())).exits(0);

        let mut boot = tool("timeout", root());
        boot.args(["--signal=KILL", "60"])
            .args(self.qemu.split(' '));
        boot.args(["-nic", "none", "-display", "none", "-monitor", "none"]);
        boot.args(["-serial", "stdio", "-no-reboot", "-kernel"]);
        let console = Console(Ran::of(boot.arg(kernel.path())).exits(0).stdout);
        let bytes = std::fs::read(kernel.path()).unwrap();
        (console, flash(&object::File::parse(&*bytes).unwrap()))
    }

    /// The flash and the stack that open, measure, read and close take.
    fn cost(&self) -> [u64; 2] {
        let (console, with) = self.run("cost.c", "-DSPEC=\"instructions,cycles\"");
        assert_eq!(console.number("measured"), 20);
        let cost = [
            with - self.run("cost.c", "-DWITHOUT").1,
            console.number("stack"),
        ];
        println!(
            "{}: {} bytes of flash, {} of stack",
            self.target, cost[0], cost[1]
        );
        cost
    }
}

#[test]
fn slow_a_program_counts_on_a_core_with_no_compare_and_swap() {
    for core in [CORTEX_M0, RISCV] {
        let (console, _) = core.run("set.c", "-DNDEBUG");
        let lines = [
            ("open", "0"),
            ("measured", "137"),
            ("dead event", UNSUPPORTED),
            ("last error", UNSUPPORTED),
            ("second set", BUSY),
            ("misspelt", BAD_SPEC),
        ];
        expect(&console, &lines);
        assert!(console.text("last message").contains("generic name"));
        assert!(console.text("misspelt message").contains("instructions"));
    }
}

#[test]
fn systick_counts_under_the_dwts_name() {
    // An instruction takes 256 ns, and SysTick runs at 16 MHz.
    let (console, _) = CORTEX_M0.run("cost.c", "-DSPEC=\"cyccnt\"");
    assert!(
        (81..=83).contains(&console.number("measured")),
        "{}",
        console.0
    );
}

#[test]
fn with_no_default_features_a_microcontroller_takes_the_whole_syntax() {
    let whole = Core {
        features: &["--no-default-features"],
        ..CORTEX_M0
    };
    let (console, _) = whole.run("cost.c", "-DSPEC=\"{instructions,cycles}\"");
    assert_eq!(console.number("measured"), 20);
}

#[test]
fn four_calls_fit_a_small_chip() {
    let [flash, stack] = CORTEX_M0.cost();
    assert!(flash < 12 << 10 && stack < 1 << 10, "{flash}, {stack}");
    let [flash, stack] = RISCV.cost();
    assert!(flash < 16 << 10 && stack < 1 << 10, "{flash}, {stack}");
}

#[test]
fn slow_the_make_and_cmake_recipes_build_firmware_that_counts() {
    let example = root().join("examples/c-counters");
    let (by_make, by_cmake) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let rust = format!("RUST_BUILD={}", target_dir().display());
    let mut make = tool("make", &example);
    Ran::of(
        make.arg(&rust)
            .arg(format!("BUILD={}", by_make.path().display())),
    )
    .exits(0);
    Ran::of(
        tool("cmake", &example)
            .args(["-D", &rust, "-B"])
            .arg(by_cmake.path()),
    )
    .exits(0);
    Ran::of(tool("cmake", &example).arg("--build").arg(by_cmake.path())).exits(0);
    for folder in [by_make, by_cmake] {
        let firmware = folder.path().join("firmware.elf");
        // The firmware's exit status is its count.
        Ran::of(&mut qemu("cortex-m3", None, &firmware)).exits(40);
        assert!(
            flash(&object::File::parse(&*std::fs::read(firmware).unwrap()).unwrap()) < 12 << 10
        );
    }
}
