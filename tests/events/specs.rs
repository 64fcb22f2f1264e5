//! The three syntaxes. Selector values follow from the layout of Intel's PERFEVTSEL: event in bits
//! 0-7, unit mask 8-15, user 16, kernel 17, edge 18, enable 22, invert 23, counter mask 24-31.

use crate::{encode, pmu};
use barebench::event::{Catalog, Spec};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

fn selectors(spec: &str) -> Vec<u64> {
    encode("skl", spec)
        .iter()
        .map(|event| event.registers["evtsel"])
        .collect()
}

fn counters(spec: &str) -> Vec<String> {
    encode("arm_ac7", spec)
        .into_iter()
        .map(|event| event.counter)
        .collect()
}

/// The text at fault, and the message.
fn refusal<'a>(name: &str, spec: &'a str) -> (&'a str, String) {
    let error = pmu(name).parse(spec).expect_err(spec);
    (&spec[error.span()], error.to_string())
}

#[test]
fn one_event_can_be_spelt_in_many_ways() {
    for spec in [
        "skl::BR_INST_RETIRED:CONDITIONAL:u:c=2",
        "br_inst_retired.conditional:U:cmask=2",
        "br_inst_retired.conditional.u.c=2",
        "BR_INST_RETIRED:0x1:u=1:k=0:c=0x2",
        "\u{feff} SKL :: br_inst_retired : cond : u : c = 2 ,\r\n",
        "r20001c4:u",
        "R0x020001C4:u",
        "cpu/event=0xc4,umask=1,cmask=2/u",
        "CPU/ umask = 1 , event = 196 , cmask = 2 , /:u",
        "cpu/config=0x20001c4/u",
        "cpu/r20001c4/u",
        "cpu/br_inst_retired.conditional,cmask=2/u",
        "br_inst_retired.conditional/cmask=2/u",
        "pic0=BR_INST_RETIRED:u,umask0=1,cmask=02",
        "0xc4:u,umask=0x1,cmask=2",
        "branches:u:umask=1:c=2",
        "{r20001c4:u},",
    ] {
        assert_eq!(selectors(spec), [0x0241_01c4], "{spec}");
    }
}

#[test]
fn every_level_counts_unless_the_spec_narrows_it() {
    let levels = |spec| {
        selectors(spec)
            .iter()
            .map(|s| s >> 16 & 3)
            .collect::<Vec<_>>()
    };
    assert_eq!(levels("rc4,rc5:k,rc4:u,rc5:uk"), [3, 2, 1, 3]);
    assert_eq!(levels("rc4,sys,rc5"), [3, 3]);
    assert_eq!(levels("rc4,nouser,sys,rc5"), [2, 2]);
    assert_eq!(levels("rc4,rc5,nouser1,sys1"), [3, 2]);
}

#[test]
fn a_unit_mask_wins_over_a_modifier() {
    let selector = |spec| encode("nhm", spec)[0].registers["evtsel"];
    assert_eq!(selector("L1D_CACHE_LD:E_STATE:i:c=1") >> 23, 3);
    let mut checked = 0;
    for catalog in Catalog::all() {
        for (entry, mask) in catalog
            .rows()
            .filter_map(|(entry, mask)| Some((entry, mask?)))
        {
            if ["E", "I"].contains(&mask.name) {
                let event = &encode(
                    catalog.name,
                    &format!("{}:{}", entry.name, mask.name.to_lowercase()),
                )[0];
                assert_eq!(
                    event.registers["evtsel"] & 0x84_ff00,
                    mask.config & 0x84_ff00
                );
                checked += 1;
            }
        }
    }
    assert!(checked > 0);
}

#[test]
fn cpustats_settings_apply_to_all_events_or_to_one_counter() {
    assert_eq!(selectors("rc4,umask=0x10,rc5"), [0x43_10c4, 0x43_10c5]);
    assert_eq!(selectors("rc4,cmask=010,inv"), [0x08c3_00c4]);
    assert_eq!(selectors("pic2=rc4,rc5,umask3=4"), [0x43_00c4, 0x43_04c5]);
}

#[test]
fn pins_are_kept_and_other_events_move_round_them() {
    assert_eq!(counters("pic3=r1,r2"), ["3", "0"]);
    assert_eq!(counters("r1,PIC0=r2"), ["1", "0"]);
    assert_eq!(counters("pic2=r1,r2,sys3"), ["2", "3"]);
    assert_eq!(counters("pic1=cycles"), ["1"]);
}

#[test]
fn names_do_not_depend_on_case_or_spaces() {
    let names = |spec| {
        encode("skl", spec)
            .into_iter()
            .map(|event| event.name)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        names(
            "CYCLES : K, papi_TOT_ins, skl::br_inst_retired.cond:C=0X2, R01C4, cpu/ event=0xC4 /, cpu/rc5,name=Missed/"
        ),
        [
            "cycles:k",
            "PAPI_tot_ins",
            "BR_INST_RETIRED:COND:c=0x2",
            "r01c4",
            "cpu/event=0xc4/",
            "Missed"
        ]
    );
    assert_eq!(names("pic1=rc4,rc5,umask2=4"), ["rc4", "rc5:umask=4"]);
}

#[test]
fn nonsense_is_refused_at_its_token() {
    for (spec, token, cause) in [
        ("", "", "names no event"),
        (" , ", "", "names no event"),
        ("sys", "sys", "names no event"),
        ("rc4,,rc5", "", "stray separator"),
        (",rc4", "", "stray separator"),
        ("rc4:", "", "stray separator"),
        ("rc4,umask=5x", "umask=5x", "no whole number"),
        ("rc4,umask=08", "umask=08", "no whole number"),
        ("rc4,umask=-1", "umask=-1", "no whole number"),
        ("rc4,umask=", "umask=", "no whole number"),
        (
            "rc4:c=99999999999999999999",
            "c=99999999999999999999",
            "no whole number",
        ),
        ("5x", "5x", "neither a number"),
        ("rc4:c=256", "c=256", "at most 255"),
        ("rc4,cmask=1,cmask=2", "cmask=2", "contradicts"),
        ("rc4:u,nouser", "nouser", "contradicts"),
        ("rc4,sys=0", "sys=0", "takes no value"),
        (
            "pic1=rc4,umask0=1",
            "umask0=1",
            "no event is on this counter",
        ),
        ("rc4,sys300", "sys300", "no event is on this counter"),
        ("pic0=rc4,pic0=rc5", "pic0=rc5", "has an event already"),
        ("pic9=rc4", "pic9=rc4", "no such counter"),
        ("pic01=rc4", "pic01=rc4", "no such"),
        ("pic1=", "pic1=", "has no event"),
        ("pic32=rc4", "rc4", "drop the pin"),
        ("rffffffffffff", "rffffffffffff", "stay within"),
        ("cpu/event=1", "cpu/event=1", "closing slash"),
        ("cpu/umask=1/", "cpu", "no term names the event"),
        ("cpu/rc4,name==1+1/", "name==1+1", "starts with a letter"),
        ("hsw::rc4", "hsw", "another PMU"),
        ("nope::rc4", "nope", "no PMU has this name"),
        (
            "cycles instructions",
            "cycles instructions",
            "commas between",
        ),
        ("rc4,{rc5}", "{", "whole spec"),
        ("IDQ", "IDQ", "needs a unit mask"),
        (
            "cycles,instrutions",
            "instrutions",
            "did you mean `instructions`",
        ),
        (
            "BR_INST_RETRED.COND",
            "BR_INST_RETRED.COND",
            "did you mean `BR_INST_RETIRED`",
        ),
        (
            "BR_INST_RETIRED:NEAR_CAL",
            "NEAR_CAL",
            "did you mean `NEAR_CALL`",
        ),
        ("rc4,umsk=1", "umsk=1", "did you mean `umask`"),
        ("\u{1b}[2J", "\u{1b}[2J", "`\\u{1b}[2J`"),
    ] {
        let (found, message) = refusal("skl", spec);
        assert!(
            found == token && message.contains(cause),
            "{spec}: `{found}`, {message}"
        );
    }
}

#[test]
fn the_limits_are_4_kib_and_64_events() {
    let pmu = pmu("arm_ac15");
    assert_eq!(
        pmu.parse(&"r1,".repeat(64))
            .unwrap()
            .place()
            .unwrap()
            .passes(),
        11
    );
    assert!(
        refusal("arm_ac15", &"nope,".repeat(65))
            .1
            .contains("at most 64 events")
    );
    let longest = format!("{:1$}", "r1", Spec::MAX_BYTES);
    assert!(pmu.parse(&longest).is_ok());
    assert!(
        refusal("arm_ac15", &(longest + " "))
            .1
            .contains("4096 bytes")
    );
}

#[test]
fn braces_demand_one_pass() {
    let passes = |spec| {
        pmu("arm_ac7")
            .parse(spec)
            .unwrap()
            .place()
            .map(|placement| placement.passes())
    };
    assert_eq!(passes("cycles,r1,r2,r3,r4,r5"), Ok(2));
    assert_eq!(passes("{cycles,r1,r2,r3,r4}"), Ok(1));
    assert_eq!(
        passes("{pic31=cycles,r1,r2,r3,r4,r5}").unwrap_err().events,
        0b11_1110
    );
}

/// Takes a spec through all that `encode` does with it.
fn exercise(catalog: &Catalog, text: &str) {
    match pmu(catalog.name).parse(text) {
        Ok(spec) => {
            for place in 0..spec.events().len() {
                assert!(!spec.name(place).to_string().is_empty());
            }
            for placed in spec
                .place()
                .iter()
                .flat_map(|placement| placement.events())
                .flatten()
            {
                placed.registers(|_, _| {});
                assert!(!placed.counter().to_string().is_empty());
            }
        }
        Err(error) => {
            assert!(text.get(error.span()).is_some());
            assert!(!error.to_string().contains(char::is_control));
        }
    }
}

const PIECES: &str = ", , , : : : = = . / / :: { } é \u{feff} pic pic0= pic1= pic12= 0 1 2 31 63 64 255 0x ff \
    ffffffffffffffff r rc4 r3c cpu cpu/ event= umask umask= config= config1= name= u k h e i c= sys nouser \
    cycles instructions INST_RETIRED OFFCORE_RESPONSE_0 replay_event execution_event NBOGUS tag emask thr ldlat";

proptest! {
    #![proptest_config(crate::seeded(1500))]

    #[test]
    fn random_bytes_never_panic(catalog in select(Catalog::all()), bytes in vec(any::<u8>(), 0..40)) {
        exercise(catalog, &String::from_utf8_lossy(&bytes));
    }

    #[test]
    fn random_syntax_never_panics(
        catalog in select(Catalog::all()),
        pieces in vec(select(PIECES.split(' ').collect::<Vec<_>>()), 0..9),
    ) {
        exercise(catalog, &pieces.concat());
    }

    #[test]
    fn random_numbers_never_panic(catalog in select(Catalog::all()), config: u64, extra: u64, shift in 0..64) {
        exercise(catalog, &format!("r{:x}", config >> shift));
        exercise(catalog, &format!("r{:x}:config1={},cycles", config >> shift, extra >> shift));
    }
}

#[test]
fn one_word_means_to_a_microcontroller_what_it_means_in_a_spec() {
    for (name, has_short_names) in [("cortex_m", true), ("riscv", true), ("arm_ac53", false)] {
        let pmu = crate::pmu(name);
        let generic = barebench::Generic::ALL
            .iter()
            .flat_map(|generic| generic.names());
        let native = pmu.catalog.events.iter().flat_map(|entry| entry.names());
        let native = native.filter(|_| has_short_names);
        for word in generic.chain(native).chain(["r4", "r0x04"]) {
            let typed = format!(" {}\r\n", word.to_uppercase());
            let brief = barebench::Event::of_word(typed.as_bytes(), pmu.catalog.family);
            assert_eq!(brief, Some(pmu.parse(word).unwrap().events()[0]), "{word}");
        }
        for word in [
            "",
            "r",
            "rx",
            "cycles:u",
            "instrutions",
            "r10000000000000000",
        ] {
            assert_eq!(
                barebench::Event::of_word(word.as_bytes(), pmu.catalog.family),
                None
            );
        }
    }
}
