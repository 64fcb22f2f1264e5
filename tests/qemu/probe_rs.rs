//! Stands in for `probe-rs`, with QEMU as the chip and its GDB stub as the probe.
//!
//! It reads RTT as a probe does, through the chip's memory. It is as late as a probe can be: it
//! reads nothing until the buffer is full or has stopped filling.

use barebench_board::Description;
use object::{Object, ObjectSection, ObjectSymbol};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

/// What the real program prints of each chip.
const INFO: &str = include_str!("probe-rs-chips.txt");
/// Each chip, and the board whose machine has its memory.
const MACHINES: [(&str, &str); 4] = [
    ("STM32F100RB", "stm32f100"),
    ("nRF51822_xxAA", "cortex-m0"),
    ("nRF52840_xxAA", "cortex-m4"),
    ("RP2040", "cortex-m0plus"),
];

/// Every call fails once QEMU has ended.
struct Stub(BufReader<UnixStream>);

impl Stub {
    fn send(&mut self, packet: &str) -> Option<()> {
        let sum = packet.bytes().fold(0, u8::wrapping_add);
        write!(self.0.get_mut(), "${packet}#{sum:02x}").ok()
    }

    fn answer(&mut self) -> Option<String> {
        let mut packet = Vec::new();
        self.0.skip_until(b'$').ok()?;
        self.0.read_until(b'#', &mut packet).ok()?;
        self.0.read_exact(&mut [0; 2]).ok()?;
        self.0.get_mut().write_all(b"+").ok()?;
        packet.pop();
        String::from_utf8(packet).ok()
    }

    fn read(&mut self, address: u32, length: u32) -> Option<Vec<u8>> {
        self.send(&format!("m{address:x},{length:x}"))?;
        hex::decode(self.answer()?).ok()
    }

    fn write(&mut self, address: u32, word: u32) -> Option<String> {
        self.send(&format!(
            "M{address:x},4:{}",
            hex::encode(word.to_le_bytes())
        ))?;
        self.answer()
    }

    fn run_a_little(&mut self) -> Option<String> {
        self.send("c")?;
        std::thread::sleep(Duration::from_millis(2));
        self.0.get_mut().write_all(&[3]).ok()?;
        self.answer().filter(|stop| stop.starts_with('T'))
    }

    /// Copies the first channel of the control block at `block` to stdout.
    fn follow(&mut self, block: u32) -> Option<()> {
        let mut last_written = 0;
        loop {
            self.run_a_little()?;
            let head = self.read(block, 48)?;
            let word = |at: usize| u32::from_le_bytes([0, 1, 2, 3].map(|byte| head[at + byte]));
            let [buffer, size, written, read] = [28, 32, 36, 40].map(word);
            let is_filling = std::mem::replace(&mut last_written, written) != written;
            if !head.starts_with(b"SEGGER RTT\0") || is_filling || written == read {
                continue;
            }
            let end = if written < read { size } else { written };
            let mut stdout = std::io::stdout();
            stdout
                .write_all(&self.read(buffer + read, end - read)?)
                .ok()?;
            stdout.flush().ok()?;
            self.write(block + 40, end % size)?;
        }
    }
}

fn run(chip: &str, path: &str) -> Option<ExitCode> {
    let bytes = std::fs::read(path).ok()?;
    let elf = object::File::parse(&*bytes).ok()?;
    let (_, board) = MACHINES
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(chip))?;
    let qemu = cargo_barebench::qemu_command_line(&Description::built_in(board).ok()?.board, None);
    let (ours, theirs) = UnixStream::pair().ok()?;
    let mut command = Command::new("timeout");
    command
        .args(["--foreground", "--signal=KILL", "300"])
        .args(qemu.ok()?);
    command.args([
        "-S",
        "-chardev",
        "socket,id=probe,fd=0",
        "-gdb",
        "chardev:probe",
    ]);
    match elf.section_by_name(".vector_table")?.address() {
        0x2000_0000.. => command.args(["-device", &format!("loader,cpu-num=0,file={path}")]),
        _ => command.args(["-kernel", path]),
    };
    let mut machine = command
        .stdin(OwnedFd::from(theirs))
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    drop(command);
    Stub(BufReader::new(ours)).follow(elf.symbol_by_name("_SEGGER_RTT")?.address() as u32);
    machine.wait().ok()?.success().then_some(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let print = |text: &str| {
        println!("{text}");
        ExitCode::SUCCESS
    };
    let outcome = match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--version"] => Some(print("probe-rs 0.32.0 on QEMU")),
        ["chip", "info", "--", chip] => {
            let is_of_the_chip = |info: &&str| {
                info.lines()
                    .next()
                    .is_some_and(|name| name.eq_ignore_ascii_case(chip))
            };
            INFO.split("\n\n").find(is_of_the_chip).map(print)
        }
        ["run", chip, ref options @ .., path] if !options.contains(&"--probe=absent") => {
            run(chip.trim_start_matches("--chip="), path)
        }
        _ => None,
    };
    outcome.unwrap_or_else(|| {
        eprintln!("Error: cannot do {words:?}");
        ExitCode::FAILURE
    })
}
