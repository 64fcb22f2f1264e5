//! How long a simulator takes to build, and how fast it runs.

#[expect(dead_code, reason = "memory is not measured here")]
mod watched;

use std::process::ExitCode;
use watched::watch;

const FEWEST_MILLIONS_ON_IBEX: f64 = 1.5;
const MOST_SECONDS_TO_BUILD: f64 = 60.0;
const CALLS: u32 = 20;

fn main() -> ExitCode {
    let cache = tempfile::tempdir().unwrap();
    // SAFETY: there is no other thread.
    unsafe { std::env::set_var("XDG_CACHE_HOME", cache.path()) };
    let mut within_limits = true;
    println!("board         seconds to download and build  million cycles a second");
    for board in ["ibex", "ibex-maxperf", "cv32e40p"] {
        let suite = format!("--package=barebench-suite --board={board}");
        let run = |calls| {
            watch(&format!(
                "run {suite} --events=cycles --samples={calls} sort/4096"
            ))
        };
        // The image is built first, so that the simulator alone is timed.
        watch(&format!("run {suite} --events=cycles --samples=1 sort/16"));
        std::fs::remove_dir_all(cache.path().join("barebench")).unwrap();

        let [first, one, many] = [1, 1, 1 + CALLS].map(run);
        let build = first.seconds - one.seconds;
        // The time also holds the making of inputs, so the rate errs low.
        let cycles = f64::from(CALLS) * many.rows[0]["median"].as_f64().unwrap();
        let millions = cycles / 1e6 / (many.seconds - one.seconds);
        println!("{board:12}  {build:29.0}  {millions:23.1}");
        within_limits &= build < MOST_SECONDS_TO_BUILD
            && (board != "ibex" || millions >= FEWEST_MILLIONS_ON_IBEX);
    }
    if !within_limits {
        eprintln!(
            "error: the limits are {MOST_SECONDS_TO_BUILD} s, and {FEWEST_MILLIONS_ON_IBEX} \
             million a second on ibex"
        );
    }
    ExitCode::from(u8::from(!within_limits))
}
