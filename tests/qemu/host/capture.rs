//! `capture` on what a Pi 3 sends, as clean and as dirty as a serial line makes it.

use crate::images::{capture, capture_bytes, console, image};
use crate::support::{Ran, kernels_dir, qemu, run_bench, until_timeout};
use serialport::{SerialPort, TTYPort};
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::LazyLock;

const BOARD: &str = "aarch64-raspi3b";
const CHATTER: &[u8] = b"\0\xff\0U-Boot 2024.01\r\n\x1b[2J\x01\0\x02\x7f\0Starting kernel ...\r\n";

struct Streams {
    /// From an image that has since been replaced.
    older: Vec<u8>,
    latest: Vec<u8>,
}

static STREAMS: LazyLock<Streams> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let stream = |arguments| {
        console(&mut qemu(
            BOARD,
            None,
            &image(BOARD, folder.path(), arguments),
        ))
    };
    Streams {
        older: stream(&["some"]),
        latest: stream(&[]),
    }
});

fn read(bytes: &[u8]) -> Ran {
    capture_bytes(BOARD, bytes, &[])
}

fn clean() -> &'static str {
    static CLEAN: LazyLock<String> = LazyLock::new(|| read(&STREAMS.latest).exits(0).stdout);
    &CLEAN
}

/// The stream's frames, and the place among them of the record that begins `many`.
fn frames() -> (Vec<Vec<u8>>, usize) {
    let frames = STREAMS.latest.split_inclusive(|&byte| byte == 0);
    let frames: Vec<_> = frames.map(<[u8]>::to_vec).collect();
    let many = frames
        .iter()
        .position(|frame| frame.windows(4).any(|bytes| bytes == b"many"));
    (frames, many.unwrap())
}

fn without_cpu(ran: &Ran) -> Vec<serde_json::Value> {
    let mut rows = ran.rows();
    for row in &mut rows {
        row["cpu"].take();
    }
    rows
}

#[track_caller]
fn says(ran: &Ran, words: &str) {
    assert!(ran.stderr.contains(words), "{}", ran.stderr);
}

#[test]
fn the_image_counts_exactly_and_reports_as_run_does() {
    let ran = read(&STREAMS.latest).exits(0);
    for (benchmark, count) in [("empty", 0), ("one", 1), ("some", 137), ("many", 5000)] {
        assert_eq!(ran.exact(BOARD, benchmark, "instructions"), count);
    }
    // Only `run` knows which core QEMU was asked for, and has cycles from a trace.
    assert_eq!(
        without_cpu(&run_bench("exact", &[BOARD], &["--events=instructions"]).exits(0)),
        without_cpu(&ran)
    );
}

#[test]
fn a_baseline_from_a_capture_gates_the_next() {
    let name = format!("capture-{}", std::process::id());
    capture_bytes(BOARD, &STREAMS.latest, &["--save-baseline", &name]).exits(0);
    let ran = capture_bytes(
        BOARD,
        &STREAMS.latest,
        &["--baseline", &name, "--fail-above", "0"],
    );
    let folder = kernels_dir().join("benches/baselines");
    std::fs::remove_file(folder.join(name + ".json")).unwrap();
    let _ = std::fs::remove_dir(folder);
    assert_eq!(
        ran.exits(0).row(BOARD, "many", "instructions")["baseline"],
        5000
    );
}

#[test]
fn a_serial_port_is_read_raw_and_left_at_the_last_record() {
    let stream = [CHATTER, &STREAMS.latest].concat();
    let folder = tempfile::tempdir().unwrap();
    let saved = folder.path().join("bytes");
    let (mut board, port) = TTYPort::pair().unwrap();
    let path = port.name().unwrap();
    // A port starts out as a terminal, which edits lines and acts on control characters.
    Ran::of(std::process::Command::new("stty").args(["-F", &path, "sane"])).exits(0);
    let mut command = capture(BOARD);
    command
        .args([&path, "--timeout", "60", "--save"])
        .arg(&saved);
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stderr = BufReader::new(child.stderr.take().unwrap());
    let mut line = String::new();
    stderr.read_line(&mut line).unwrap();
    assert!(line.starts_with("listening"), "{line}");

    board
        .set_timeout(std::time::Duration::from_secs(60))
        .unwrap();
    for bytes in stream.chunks(7) {
        board.write_all(bytes).unwrap();
    }
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    assert_eq!(String::from_utf8(output.stdout).unwrap(), clean());
    assert_eq!(std::fs::read(saved).unwrap(), stream);
}

/// Sends bytes down a pipe that stays open.
fn piped(bytes: &[u8], timeout: &str) -> Ran {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(bytes).unwrap();
    Ran::of(capture(BOARD).args(["--timeout", timeout]).stdin(reader))
}

#[test]
fn stdin_need_not_end() {
    assert_eq!(piped(&STREAMS.latest, "60").exits(0).stdout, clean());
    says(&piped(CHATTER, "0.1").exits(2), "no record");
}

#[test]
fn a_board_that_falls_silent_fails_the_benchmark_that_it_was_in() {
    let (frames, many) = frames();
    let start = frames[..=many].concat();
    let listen = |seconds: u32| piped(&start, &seconds.to_string());
    let silent = until_timeout(1, listen, |ran| ran.stdout.contains("\"many\""));
    for (ran, why) in [
        (silent, "--timeout"),
        (read(&start), "before the last record"),
    ] {
        let ran = ran.exits(1);
        assert_eq!(ran.exact(BOARD, "some", "instructions"), 137);
        let reason = &ran.row(BOARD, "many", "")["reason"];
        assert!(reason.as_str().unwrap().contains(why), "{reason}");
    }
}

#[test]
fn chatter_costs_no_record_even_between_frames() {
    let (mut frames, many) = frames();
    frames.insert(many + 1, b"under-voltage detected\r\n".to_vec());
    let stream = [CHATTER, &frames.concat(), CHATTER].concat();
    assert_eq!(read(&stream).exits(0).stdout, clean());
}

#[test]
fn a_lost_or_damaged_record_is_named_and_costs_one_benchmark() {
    let damages: [fn(&mut Vec<u8>); 4] = [
        |frame| frame.clear(),
        |frame| frame[5] ^= 0x10,
        |frame| frame.insert(6, 0),
        // The frame loses its closing zero too, and runs into the next one.
        |frame| frame.truncate(6),
    ];
    for damage in damages {
        let (mut frames, many) = frames();
        damage(&mut frames[many + 2]);
        // Before the records come a zero, the banner and the encoder's first zero.
        let number = many + 2 - 3;
        let ran = read(&frames.concat()).exits(1);
        assert_eq!(
            ran.row(BOARD, "many", "")["reason"],
            format!("record {number} was lost or damaged")
        );
        let others = |text: &str| {
            text.lines()
                .filter(|line| !line.contains("\"many\""))
                .collect::<String>()
        };
        assert_eq!(others(&ran.stdout), others(clean()));
    }
}

#[test]
fn a_capture_that_starts_late_keeps_what_it_has() {
    let (frames, many) = frames();
    let ran = read(&frames[many..].concat()).exits(1);
    says(&ran, &format!("records 0 to {} were lost", many - 4));
    assert_eq!(ran.exact(BOARD, "many", "instructions"), 5000);
    says(
        &read(&frames[many..many + 8].concat()).exits(2),
        "its build",
    );
}

#[test]
fn another_build_is_refused() {
    for ran in [read(&STREAMS.older), piped(&STREAMS.older, "60")] {
        let ran = ran.exits(2);
        says(&ran, "another build");
        assert_eq!(ran.stdout, "");
    }
    // Other code has other frames, which cannot be decoded. Only its banner can be read.
    let banner = STREAMS
        .older
        .split_inclusive(|&byte| byte == 0)
        .nth(1)
        .unwrap();
    says(&read(&[banner, CHATTER].concat()).exits(2), "another build");
}

#[test]
fn of_several_boots_in_a_file_the_last_counts() {
    let (frames, many) = frames();
    let stream = [
        &STREAMS.older[..],
        &frames[..many + 2].concat(),
        &STREAMS.latest,
    ]
    .concat();
    assert_eq!(read(&stream).exits(0).stdout, clean());
    says(
        &read(&[&STREAMS.latest[..], &STREAMS.older].concat()).exits(2),
        "another build",
    );
}

#[test]
fn a_file_with_no_records_gets_the_cause() {
    let as_text: Vec<_> = STREAMS
        .latest
        .iter()
        .copied()
        .filter(|&byte| byte != 0)
        .collect();
    says(&read(&as_text).exits(2), "unchanged");
    says(&read(b"").exits(2), "no record");
    says(
        &Ran::of(capture(BOARD).arg("absent.bin")).exits(2),
        "absent.bin",
    );
}

#[test]
fn slow_no_flipped_bit_changes_a_figure() {
    let length = STREAMS.latest.len();
    // The CPU's name and its clock are lost with their records.
    let right = without_cpu(&read(&STREAMS.latest).exits(0));
    // The start, one whole benchmark and the end.
    for at in (0..350).chain(length - 100..length) {
        let mut stream = STREAMS.latest.clone();
        stream[at] ^= 1 << (at % 8);
        let ran = read(&stream);
        let mut figures = without_cpu(&ran)
            .into_iter()
            .filter(|row| row["status"] != "failed");
        assert!(
            figures.all(|row| right.contains(&row)),
            "byte {at}: {}",
            ran.stdout
        );
        let is_whole = ran.stdout == clean();
        assert_eq!(
            ran.status,
            Some(i32::from(!is_whole)),
            "byte {at}: {}",
            ran.stderr
        );
    }
}

#[test]
fn a_board_that_resets_for_ever_runs_into_the_timeout() {
    let (frames, many) = frames();
    let start = frames[..many].concat();
    let mut command = capture(BOARD);
    command
        .arg("--timeout=1")
        .stdin(Stdio::piped())
        .stdout(Stdio::null());
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut line = child.stdin.take().unwrap();
    // Far longer than the timeout. The writes fail once the command has ended.
    let stopped = (0..3000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        line.write_all(&start).is_err()
    });
    drop(line);
    let said = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert!(stopped && said.contains("the board was reset"), "{said}");
}
