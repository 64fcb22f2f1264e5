//! The example on `cortex-m-rt`. QEMU's monitor stands in for a probe, and reads its memory.

use crate::flash::{FOR_SIZE, flash};
use crate::support::{build_with, qemu};
use object::{Object, ObjectSymbol};
use std::io::Write;
use std::process::Stdio;
use std::time::Duration;
use std::{fs, thread};
use tempfile::{NamedTempFile, TempPath};

const RAM_START: usize = 0x2000_0000;
const RAM_BYTES: usize = 16 << 10;
/// What `cortex-m-rt` fills the stack with.
const PAINT: [u8; 4] = [0xcc; 4];

/// The example, after it has run to its end.
pub(crate) struct Example {
    pub(crate) elf: TempPath,
    /// What the example wrote to RTT.
    pub(crate) sent: Vec<u8>,
    pub(crate) flash: u64,
    /// The bytes of the statics but for the RTT buffer, and of the stack at its peak.
    pub(crate) ram: usize,
}

pub(crate) fn run_example() -> Example {
    let package = [
        "-p",
        "barebench-cortex-m-example",
        "--bin",
        "cortex-m",
        "-F",
        "chip,cortex-m-rt/paint-stack",
    ];
    let arguments = [&package[..], &FOR_SIZE].concat();
    let path = build_with("build", "thumbv7em-none-eabihf", &arguments);
    let bytes = fs::read(&path).unwrap();
    let elf = object::File::parse(&*bytes).unwrap();
    let offset = |name| elf.symbol_by_name(name).expect(name).address() as usize - RAM_START;

    let dump = NamedTempFile::new().unwrap();
    let mut command = qemu("cortex-m4", None, &path);
    // The example's exit then stops the core and not QEMU, as it does under a probe.
    command.args(["-semihosting-config", "enable=off"]);
    command.args(["-monitor", "stdio"]).stdin(Stdio::piped());
    let command = command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut machine = command.spawn().unwrap();
    let mut monitor = machine.stdin.take().unwrap();
    let save = format!("memsave {RAM_START} {RAM_BYTES} {:?}\n", dump.path());
    let found = (0..3000).find_map(|_| {
        monitor.write_all(save.as_bytes()).unwrap();
        thread::sleep(Duration::from_millis(20));
        let ram = fs::read(&dump).unwrap();
        let word = |at: usize| Some(u32::from_le_bytes(*ram.get(at..)?.first_chunk()?) as usize);
        // The first channel follows the header: its name, buffer, size and write position.
        let channel = offset("_SEGGER_RTT") + 24;
        let buffer = word(channel + 4)?.checked_sub(RAM_START)?;
        let sent = ram.get(buffer..)?.get(..word(channel + 12)?)?.to_vec();
        let size = word(channel + 8)?;
        (ram.len() == RAM_BYTES && is_done(&bytes, &sent)).then_some((ram, sent, size))
    });
    monitor.write_all(b"quit\n").unwrap();
    machine.wait().unwrap();

    let (ram, sent, rtt_buffer) = found.expect("the example did not finish");
    let free = ram[offset("_stack_end")..].chunks(4);
    let untouched = 4 * free.take_while(|word| *word == PAINT).count();
    Example {
        sent,
        flash: flash(&elf),
        ram: RAM_BYTES - untouched - rtt_buffer,
        elf: path,
    }
}

/// The lines that a probe's tool would print.
pub(crate) fn decoded(elf: &[u8], sent: &[u8]) -> Vec<String> {
    let table = defmt_decoder::Table::parse(elf).unwrap().unwrap();
    let mut decoder = table.new_stream_decoder();
    decoder.received(sent);
    std::iter::from_fn(|| Some(decoder.decode().ok()?.display(false).to_string())).collect()
}

fn is_done(elf: &[u8], sent: &[u8]) -> bool {
    use barebench_wire::{FRAME_PREFIX, Record};
    decoded(elf, sent).last().is_some_and(|line| {
        let sealed: Vec<u8> = serde_json::from_str(&line[FRAME_PREFIX.len()..]).unwrap();
        matches!(Record::read(&sealed), Ok((_, Record::Done)))
    })
}
