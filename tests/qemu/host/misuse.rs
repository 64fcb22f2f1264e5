//! Wrong uses of the library that the compiler refuses, each for the right reason.

use crate::support::{Ran, Scratch, root, tool};

/// A name, the body of a `main` that has a `pmu`, and a part of the error.
const PROGRAMS: [(&str, &str, &str); 9] = [
    (
        "a_token_sent_to_another_core",
        "std::thread::spawn(move || drop(pmu));",
        "cannot be sent between threads",
    ),
    (
        "two_sets_at_once",
        "let sets = (pmu.counters([Cycles]), pmu.counters([Ticks]));",
        "as mutable more than once",
    ),
    (
        "counters_that_outlive_their_token",
        "let set = pmu.counters([Cycles]); drop(pmu); drop(set);",
        "because it is borrowed",
    ),
    (
        "another_architectures_event",
        "_ = pmu.counters([barebench::event::riscv::Event::CYCLES]);",
        "IntoEvent",
    ),
    (
        "too_many_events",
        "_ = pmu.counters([Cycles; 65]);",
        "at most 64 events",
    ),
    (
        "a_reading_taken_for_a_number",
        "let count: u64 = pmu.counters([Cycles]).unwrap().read()[0];",
        "found `Reading`",
    ),
    (
        "a_result_that_borrows_the_input",
        "_ = |b: &mut Bencher| b.with_inputs(|| [0]).bench_refs(|input| &input[0]);",
        "lifetime may not live long enough",
    ),
    (
        "an_input_with_no_body",
        "_ = |b: &mut Bencher| { b.with_inputs(|| 0); };",
        "nothing is measured",
    ),
    (
        "a_driver_from_outside",
        "struct Mine; impl barebench::pmu::Backend for Mine {}",
        "Sealed",
    ),
];

#[test]
fn misuse_does_not_compile() {
    let manifest = format!(
        "[package]\nname = 'misuse'\nedition = '2024'\n[dependencies]\nbarebench.path = {:?}\n",
        root()
    );
    let user = Scratch::new(&[("Cargo.toml", &manifest)]);
    for (name, body, _) in PROGRAMS {
        let program = format!(
            "#![deny(unused_must_use)]\nuse barebench::{{Bencher, Generic::*, Pmu}};\n\
             fn main() {{ let mut pmu = Pmu::take().unwrap(); {body} }}"
        );
        user.write(&format!("src/bin/{name}.rs"), &program);
    }
    let build = ["build", "--keep-going", "--message-format=json"];
    let rows = Ran::of(tool("cargo", user.dir()).args(build))
        .exits(101)
        .rows();
    for (name, _, expected) in PROGRAMS {
        let own = rows.iter().filter(|row| row["target"]["name"] == name);
        let errors = own.filter(|row| row["message"]["level"] == "error");
        let text: String = errors
            .filter_map(|row| row["message"]["rendered"].as_str())
            .collect();
        assert!(text.contains(expected), "{name}: {text}");
    }
}
