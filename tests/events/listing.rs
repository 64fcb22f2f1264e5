//! The listing of what a PMU can count.

use crate::pmu;
use barebench::event::Catalog;
use barebench::{Listing, Pmu};

fn headings(name: &str) -> Vec<String> {
    let listing = Listing::new(pmu(name)).width(200).to_string();
    let headings = listing
        .lines()
        .filter(|line| line.starts_with("Native events"));
    headings.map(String::from).collect()
}

#[test]
fn the_parts_stand_in_order() {
    let listing = Listing::new(pmu("arm_ac15")).to_string();
    let mut rest = listing.as_str();
    for part in [
        "arm_ac15",
        "6 general and 1 more (0-5, cycle), 32 bits wide",
        "Spec syntax",
        "Generic events",
        "Counts INST_RETIRED.",
        "Native events",
        "0x7e DMB barriers",
        "Attributes",
        "Cortex-A15 Technical Reference Manual",
    ] {
        let joined = rest.split_whitespace().collect::<Vec<_>>().join(" ");
        rest = joined
            .leak()
            .split_once(part)
            .unwrap_or_else(|| panic!("{part}\n{listing}"))
            .1;
    }
}

#[test]
fn counters_that_are_alike_share_one_list() {
    for name in ["arm_ac15", "arm_ac9", "arm_n2", "amd64_k8_revg"] {
        assert_eq!(headings(name), ["Native events"], "{name}");
    }
    assert!(headings("nhm").contains(&"Native events on counters 0-1".into()));
    assert!(headings("netburst").contains(&"Native events on counters 12-17".into()));
}

#[test]
fn only_a_core_that_shares_its_counters_says_so() {
    let says = |pmu| {
        Listing::new(pmu)
            .matching("cycles")
            .to_string()
            .contains("SMT siblings share")
    };
    let mut two_threads = pmu("netburst_p");
    two_threads.identity.words[1] = 2;
    assert!(says(two_threads) && !says(pmu("arm_ac53")));
}

#[test]
fn listings_keep_to_their_width() {
    keep_to_their_width(&["arm_n2", "netburst", "s390x_z16"]);
}

#[test]
fn slow_all_listings_keep_to_their_width() {
    let names: Vec<_> = Catalog::all().iter().map(|catalog| catalog.name).collect();
    keep_to_their_width(&names);
}

fn keep_to_their_width(names: &[&str]) {
    for (name, width) in names.iter().zip([40, 80, 120].into_iter().cycle()) {
        for line in Listing::new(pmu(name)).width(width).to_string().lines() {
            let one_word = !line.trim().contains(' ');
            assert!(line.len() <= width || one_word, "{name}: {line}");
            assert_eq!(line, line.trim_end());
        }
    }
}

#[test]
fn a_pattern_selects_by_name_or_alias() {
    let listing = |pattern| Listing::new(pmu("arm_ac15")).matching(pattern).to_string();
    assert!(listing(" l1d*refill ").contains("L1D_TLB_REFILL_ST"));
    assert!(!listing("l1d*refill").contains("L2D"));
    assert!(listing("inst_spec_exec_vfp").contains("VFP_SPEC"));
    assert!(listing("ref-cycles").contains("Unsupported here: ref-cycles."));
}

#[test]
fn a_live_pmu_marks_what_it_counts() {
    struct Stopped;
    impl barebench::Timer for Stopped {
        const BITS: u32 = 32;
        fn now(&mut self) -> u64 {
            0
        }
    }
    let listing = Pmu::from_timer(Stopped)
        .listing()
        .unwrap()
        .width(200)
        .to_string();
    assert!(
        listing.contains("[unsupported:1] Steps of a timer."),
        "{listing}"
    );
    assert!(listing.contains("the timer did not advance"), "{listing}");
}
