//! `measure`, `profile`, `leaks`, `compare` and `report` on images that know nothing of barebench.
//! The expected figures are counted from the assembly of each test.

mod endings;
mod gates;
mod kernels;
mod paths;
mod profiles;
mod returns;
mod secrets;
mod sizes;
mod spans;
mod standalone;

use crate::support::{Ran, Scratch, barebench, root, tool};

/// A command in a folder. `arguments` are split as a shell would split them.
fn run(scratch: &Scratch, arguments: &str) -> Ran {
    Ran::of(barebench(scratch.dir()).args(shlex::split(arguments).unwrap()))
}

/// Assembly for one of the larger cores, as `kernel.elf`. It starts with `_start`.
struct Kernel {
    scratch: Scratch,
    board: &'static str,
}

impl Kernel {
    fn new(board: &'static str, text: &str) -> Self {
        let kernel = Self {
            scratch: Scratch::new(&[]),
            board,
        };
        let address = match board {
            "aarch64-virt" | "armv7-virt" => "0x40100000",
            "riscv64-virt" => "0x80000000",
            _ => "0x100000",
        };
        kernel.build("kernel", address, text);
        kernel
    }

    /// Assembles `NAME.elf`, for an address.
    fn build(&self, name: &str, address: &str, text: &str) {
        let (compiler, header) = match self.board {
            "aarch64-virt" => ("aarch64-linux-gnu-gcc -static", ""),
            "armv7-virt" => ("arm-none-eabi-gcc -marm", ""),
            "riscv64-virt" => ("riscv64-unknown-elf-gcc -march=rv64gc -mno-relax", ""),
            _ => (
                "clang --target=i386-linux-gnu -static",
                ".long 0x1badb002, 0, -0x1badb002",
            ),
        };
        let start = "#include <barebench_marks.h>\n.macro function name\n.type \\name, %function\n\\name:\n.endm\n.text\n.global _start";
        self.scratch.write(
            &format!("{name}.S"),
            &format!("{start}\n{header}\nfunction _start\n{text}\n"),
        );
        let line = format!(
            "{compiler} -g -nostdlib -Wl,-N,--build-id=none,-Ttext={address} {name}.S -o {name}.elf"
        );
        let mut words = line.split(' ');
        let mut command = tool(words.next().unwrap(), self.scratch.dir());
        Ran::of(
            command
                .args(words)
                .arg("-I")
                .arg(root().join("crates/capi/include")),
        )
        .exits(0);
    }

    fn measure(&self, arguments: &str) -> Ran {
        run(
            &self.scratch,
            &format!(
                "measure kernel.elf --board {} --format json {arguments}",
                self.board
            ),
        )
    }

    fn profile(&self, arguments: &str) -> Ran {
        run(
            &self.scratch,
            &format!(
                "profile --elf kernel.elf --board {} --format json {arguments}",
                self.board
            ),
        )
    }
}

/// One field of the row that a profile has for a function.
#[track_caller]
fn profiled(ran: &Ran, subject: &str, function: &str, field: &str) -> u64 {
    let row = ran
        .rows()
        .into_iter()
        .find(|row| row["benchmark"] == subject && row["function"] == function);
    row.and_then(|row| row[field].as_u64())
        .unwrap_or_else(|| panic!("no {field} of {function} in {subject}: {}", ran.stdout))
}

/// The flag with which GCC finds the header of the marks.
fn include_marks() -> String {
    format!("-I{}", root().join("crates/capi/include").display())
}
