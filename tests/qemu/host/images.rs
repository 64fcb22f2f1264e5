//! The very files that `image` writes boot and count.

use crate::support::{Ran, barebench, build_kernel, kernels_dir, qemu, root, tool};
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// Makes an image of the bodies of known length, and gives its path.
pub(crate) fn image(board: &str, folder: &Path, arguments: &[&str]) -> PathBuf {
    let mut command = barebench(&kernels_dir());
    command.args([
        "image", "--quiet", "--bench", "exact", "--board", board, "--output",
    ]);
    let ran = Ran::of(command.arg(folder).args(arguments)).exits(0);
    assert!(!ran.stderr.contains("will not boot"), "{}", ran.stderr);
    ran.stdout.trim_end().into()
}

/// All that a machine sends before it powers off.
pub(crate) fn console(machine: &mut Command) -> Vec<u8> {
    let output = machine.output().unwrap();
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(
        matches!(output.status.code(), Some(0 | 33)),
        "{}: {complaints}",
        output.status
    );
    output.stdout
}

pub(crate) fn capture(board: &str) -> Command {
    let mut command = barebench(&kernels_dir());
    command.args(["capture", "--format", "json", "--board", board]);
    command
}

pub(crate) fn capture_bytes(board: &str, bytes: &[u8], arguments: &[&str]) -> Ran {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Ran::of(capture(board).arg(file.path()).args(arguments))
}

#[track_caller]
fn has_the_table(text: &str) {
    for row in [
        ["one", "instructions", "1"],
        ["many", "instructions", "5000"],
    ] {
        assert!(
            text.lines().any(|line| line.split_whitespace().eq(row)),
            "{text}"
        );
    }
}

#[test]
fn the_pi_2_counts_exactly_wherever_its_image_is_loaded() {
    let (board, folder) = ("armv7-raspi2b", TempDir::new().unwrap());
    let file = image(board, folder.path(), &[]);
    assert_eq!(file, folder.path().join("kernel7.img"));
    let ran = capture_bytes(board, &console(&mut qemu(board, None, &file)), &[]).exits(0);
    assert_eq!(ran.exact(board, "some", "instructions"), 137);
    assert_eq!(ran.exact(board, "many", "instructions"), 5000);

    // QEMU puts firmware at 0x8000, where a real Pi puts the kernel. All four cores start there,
    // in secure state, which prohibits counting.
    let mut machine = machine("qemu-system-arm", &["-M", "raspi2b", "-bios"]);
    let ran = capture_bytes(board, &console(machine.arg(&file)), &[]).exits(0);
    assert_eq!(
        ran.row(board, "many", "instructions")["status"],
        "prohibited"
    );
}

#[test]
fn a_plain_image_does_not_pass_the_hosts_time_off_as_cycles() {
    let folder = TempDir::new().unwrap();
    let file = image("aarch64-raspi3b", folder.path(), &["--plain"]);
    let mut qemu = tool("timeout", root());
    qemu.args(
        "--signal=KILL 300 qemu-system-aarch64 -M raspi3b -nic none -display none".split(' '),
    );
    qemu.args("-nodefaults -no-reboot -serial file:/dev/stdout -kernel".split(' '));
    let table = String::from_utf8(console(qemu.arg(file))).unwrap();
    assert!(
        table.contains("(emulated)") && table.contains("-icount") && !table.contains(" cycles "),
        "{table}"
    );
}

fn machine(program: &str, arguments: &[&str]) -> Command {
    let mut command = tool("timeout", root());
    command.args([
        "--signal=KILL",
        "300",
        program,
        "-nic",
        "none",
        "-display",
        "none",
    ]);
    command.args(["-nodefaults", "-no-reboot", "-icount", "shift=0,sleep=off"]);
    command
        .args(["-serial", "file:/dev/stdout"])
        .args(arguments);
    command
}

const UEFI: [&str; 2] = ["-bios", "/usr/share/ovmf/OVMF.fd"];
const EXIT_DEVICE: [&str; 2] = ["-device", "isa-debug-exit,iobase=0xf4,iosize=4"];

/// A PC with a screen, and `disk` as a USB stick.
fn pc(disk: &Path, firmware: &[&str]) -> Command {
    let mut command = machine(
        "qemu-system-x86_64",
        &["-M", "q35", "-m", "200M", "-device", "VGA"],
    );
    let stick = format!(
        "if=none,id=stick,format=raw,readonly=on,file={}",
        disk.display()
    );
    command.args(["-device", "qemu-xhci", "-drive", &stick]);
    command
        .args(["-device", "usb-storage,drive=stick"])
        .args(firmware);
    command
}

#[test]
fn slow_the_pc_boots_from_a_stick_under_bios() {
    let (board, folder) = ("x86_64-pc", TempDir::new().unwrap());
    let disk = image(board, folder.path(), &[]);
    let ran = capture_bytes(board, &console(pc(&disk, &[]).args(EXIT_DEVICE)), &[]).exits(0);
    assert_eq!(ran.exact(board, "many", "instructions"), 5000);
}

/// Boots a plain image until it halts, and checks the table on the serial port and on the screen.
fn shows_the_table(firmware: &[&str]) {
    use std::io::{BufRead, BufReader, Write};
    use std::os::unix::net::UnixStream;

    let folder = TempDir::new().unwrap();
    let disk = image("x86_64-pc", folder.path(), &["--plain"]);
    let (monitor, picture) = (
        folder.path().join("monitor"),
        folder.path().join("screen.ppm"),
    );
    let mut pc = pc(&disk, firmware);
    pc.arg("-monitor")
        .arg(format!("unix:{},server,nowait", monitor.display()));
    let mut pc = pc.stdout(std::process::Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(pc.stdout.as_mut().unwrap()).split(b'\n');
    let lines = lines.map(|line| String::from_utf8_lossy(&line.unwrap()).into_owned());
    let serial = lines
        .take_while(|line| line != "done\r")
        .collect::<Vec<_>>()
        .join("\n");
    let mut monitor = UnixStream::connect(monitor).unwrap();
    writeln!(monitor, "screendump {}\nquit", picture.display()).unwrap();
    pc.wait().unwrap();
    has_the_table(&serial);
    has_the_table(&read_screen(&std::fs::read(picture).unwrap()));
}

/// The text in a PPM picture of 8 by 16 cells.
fn read_screen(picture: &[u8]) -> String {
    let header: Vec<_> = picture.splitn(5, u8::is_ascii_whitespace).collect();
    let number = |at: usize| {
        str::from_utf8(header[at])
            .unwrap()
            .parse::<usize>()
            .unwrap()
    };
    let (width, height, pixels) = (number(1), number(2), header[4]);
    let character = |column: usize, row: usize| {
        let lit =
            |x: usize, y: usize| pixels[3 * ((16 * row + 2 * y) * width + 8 * column + x)] > 0;
        let glyph: [u8; 8] =
            std::array::from_fn(|y| (0..8).map(|x| u8::from(lit(x, y)) << x).sum());
        let has_the_glyph = |c: &char| font8x8::legacy::BASIC_LEGACY[*c as usize] == glyph;
        (' '..='~').find(has_the_glyph).unwrap_or('\u{fffd}')
    };
    let line = |row| {
        (0..width / 8)
            .map(move |column| character(column, row))
            .chain(['\n'])
    };
    (0..height / 16).flat_map(line).collect()
}

#[test]
fn slow_a_plain_image_shows_its_table_under_bios() {
    shows_the_table(&[]);
}

#[test]
fn slow_a_plain_image_shows_its_table_under_uefi() {
    shows_the_table(&UEFI);
}

#[test]
fn requests_that_cannot_be_met_are_refused_before_any_build() {
    for (arguments, complaint) in [
        (&[][..], "name one board"),
        (&["--board", "aarch64-virt"], "aarch64-raspi3b"),
        (&["--board", "x86_64-pc", "--plain", "--cold"], "--plain"),
        (
            &["--board", "x86_64-pc", "--output", "/dev/null"],
            "not an ordinary file",
        ),
    ] {
        let ran = Ran::of(barebench(&kernels_dir()).arg("image").args(arguments)).exits(2);
        assert!(ran.stderr.contains(complaint), "{}", ran.stderr);
        assert!(!ran.stderr.contains("Finished"), "{}", ran.stderr);
    }
}

#[test]
fn a_pc_whose_serial_port_is_never_ready_still_finishes() {
    let file = build_kernel("x86_64-pc", &["--bench", "exact"]);
    let mut machine = qemu("x86_64-pc", None, &file);
    // This device takes the place of the port's status register, and reads as 0.
    machine.args(["-chardev", "null,id=none"]);
    machine.args([
        "-device",
        "isa-debugcon,iobase=0x3fd,readback=0,chardev=none",
    ]);
    has_the_table(&String::from_utf8_lossy(&console(&mut machine)));
}
