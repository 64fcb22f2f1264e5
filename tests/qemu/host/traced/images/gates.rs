//! Baselines, comparisons and pages of images whose names and cases change.

use super::super::firmware::Firmware;
use super::run;

const OPTIONS: &str = "--board nrf52840 --function fir,main -e instructions";

/// A folder with images that each call `fir` for two lengths. A call takes `2 * length + 1` instructions.
fn images(all: &[(&str, [u32; 2])]) -> Firmware {
    let build = |[first, second]: [u32; 2]| {
        let text = format!(
            "function main\npush {{lr}}; movs r0, #{first}; bl fir; movs r0, #{second}; bl fir; pop {{pc}}\n\
             function fir\nsubs r0, #1; bne fir; bx lr"
        );
        Firmware::new("cortex-m3", &text)
    };
    let home = build([1, 1]);
    for &(name, lengths) in all {
        std::fs::copy(
            build(lengths).0.dir().join("firmware.elf"),
            home.0.dir().join(name),
        )
        .unwrap();
    }
    home
}

#[test]
fn a_case_that_gives_way_to_a_costlier_one_does_not_pass() {
    let home = images(&[("old.elf", [4, 16]), ("new.elf", [4, 32])]);
    let by = "--board nrf52840 --function fir -e instructions --by arg0";
    run(
        &home.0,
        &format!("measure old.elf {by} --save-baseline main"),
    )
    .exits(0);
    let gate = |image| {
        run(
            &home.0,
            &format!("measure {image} {by} --baseline main --fail-above 0"),
        )
    };
    gate("old.elf").exits(0);
    gate("new.elf").exits(2).says("fir/16").says("fir/32");
    run(
        &home.0,
        &format!("compare --elf old.elf --elf new.elf {by} --fail-above 0"),
    )
    .exits(2);

    std::fs::copy(home.0.dir().join("new.elf"), home.0.dir().join("old.elf")).unwrap();
    gate("old.elf").exits(2);
    run(
        &home.0,
        &format!("measure old.elf {by} --save-baseline main"),
    )
    .exits(0)
    .says("fir/16");
    assert!(
        !home
            .0
            .read("benches/baselines/main.json")
            .contains("fir/16")
    );
}

#[test]
fn the_image_that_was_saved_last_stands_in_for_a_new_name() {
    let home = images(&[("a.elf", [4, 4]), ("b.elf", [9, 9]), ("new.elf", [9, 9])]);
    for image in ["a.elf", "b.elf", "a.elf"] {
        run(
            &home.0,
            &format!("measure {image} {OPTIONS} --save-baseline main"),
        )
        .exits(0);
    }
    let gate = |image| {
        run(
            &home.0,
            &format!("measure {image} {OPTIONS} --baseline main --fail-above 0"),
        )
    };
    gate("new.elf").exits(1).says("from 9 to 19");
    gate("b.elf").exits(0);
}

#[test]
fn images_share_their_rows_in_a_comparison_and_have_their_own_pages() {
    let home = images(&[("a.elf", [200, 200]), ("b.elf", [111, 111])]);
    let table = run(
        &home.0,
        &format!("compare --elf a.elf --elf b.elf {OPTIONS}"),
    )
    .exits(0)
    .stdout;
    let rows: Vec<_> = table
        .lines()
        .filter(|line| line.starts_with("fir"))
        .collect();
    assert!(
        matches!(rows[..], [row] if row.contains("401") && row.contains("223")),
        "{table}"
    );

    run(&home.0, &format!("measure a.elf {OPTIONS}")).exits(0);
    run(&home.0, "report --elf b.elf")
        .exits(2)
        .says("no results for b.elf");
    run(&home.0, &format!("measure b.elf {OPTIONS}")).exits(0);
    run(&home.0, "report --elf a.elf -o page.html").exits(0);
    let page = home.0.read("page.html");
    assert!(page.contains(">401<") && !page.contains(">223<"), "{page}");
}
