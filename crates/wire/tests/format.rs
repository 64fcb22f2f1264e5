//! The bytes of the format, worked out from postcard's specification, and what damage does.

use barebench_wire::*;

/// CRC-32C, a bit at a time.
fn checksum(bytes: &[u8]) -> [u8; 4] {
    let step = |sum: u32, _| (sum >> 1) ^ (0x82f6_3b78 * (sum & 1));
    let sum = bytes
        .iter()
        .fold(!0, |sum, &byte| (0..8).fold(sum ^ u32::from(byte), step));
    (!sum).to_le_bytes()
}

fn sealed(content: &[u8]) -> Vec<u8> {
    [content, &checksum(content)].concat()
}

const BEGIN: Record = Record::Begin {
    index: 300,
    name: "crc",
};
/// Format 1, record 7, variant 1, 300 in base 128, and three bytes of text.
const BEGIN_BYTES: [u8; 9] = [1, 7, 1, 0xac, 0x02, 3, b'c', b'r', b'c'];

#[test]
fn a_record_is_its_format_number_content_and_checksum() {
    assert_eq!(checksum(b"123456789"), 0xe306_9283_u32.to_le_bytes());
    let bytes = sealed(&BEGIN_BYTES);
    assert_eq!(BEGIN.write(7, &mut [0; 64]), Ok(bytes.as_slice()));
    assert_eq!(Record::read(&bytes), Ok((7, BEGIN)));
}

#[test]
fn every_flipped_bit_and_every_cut_is_noticed() {
    let bytes = sealed(&BEGIN_BYTES);
    for bit in 0..bytes.len() * 8 {
        let mut damaged = bytes.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert_eq!(Record::read(&damaged), Err(Error::Damaged));
        assert_eq!(Record::read(&bytes[..bit / 8]), Err(Error::Damaged));
    }
}

#[test]
fn a_later_format_is_told_from_damage() {
    assert_eq!(Record::read(&sealed(&[2, 0, 0])), Err(Error::Format(2)));
}

#[test]
fn the_largest_record_fits_its_buffer() {
    let text = "x".repeat(MAX_TEXT_BYTES);
    let largest = Record::Failed(Failure {
        cause: Cause::Panic,
        message: &text,
        location: Some((&text, u32::MAX)),
        pc: Some(u64::MAX),
        caller: Some(u64::MAX),
    });
    assert!(largest.write(u32::MAX, &mut [0; MAX_RECORD_BYTES]).is_ok());
    assert_eq!(largest.write(0, &mut [0; 100]), Err(Error::TooLong(100)));

    let (index, name) = (u32::MAX, &text[..MAX_NAME_BYTES]);
    let (values, lost) = ([u64::MAX; MAX_SAMPLES_PER_RECORD].into(), u64::MAX);
    for plain in [
        Record::Begin { index, name },
        Record::Addresses { values, lost },
    ] {
        assert!(
            plain
                .write(u32::MAX, &mut [0; MAX_PLAIN_RECORD_BYTES])
                .is_ok()
        );
    }
}

#[test]
fn the_most_events_fit_the_options_block_and_an_unfilled_one_is_none() {
    let event = EventCode {
        family: Some(u8::MAX),
        config: u64::MAX,
        extra: u64::MAX,
        counters: u64::MAX,
        levels: u8::MAX,
    };
    let options = Options {
        events: [event; MAX_EVENTS].into(),
        filters: ["a filter of ordinary length"; MAX_FILTERS].into(),
        ..Options::default()
    };
    let mut block = [0; OPTIONS_BYTES];
    assert_eq!(Options::read(&block), Ok(None));
    options.write(&mut block).unwrap();
    assert_eq!(Options::read(&block), Ok(Some(options)));
}

#[test]
fn every_kind_of_record_is_written_as_postcard_would() {
    let event = |family| EventCode {
        family,
        config: 1 << 40,
        extra: 300,
        counters: u64::MAX,
        levels: 200,
    };
    let series = |family, reason| Series {
        event: event(family),
        position: 130,
        pass: 131,
        reason,
        batch: 1 << 16,
        step: 26,
        yardstick: 800,
        disturbed: true,
    };
    let failure = |location, pc, caller| Failure {
        cause: Cause::Misuse,
        message: "é",
        location,
        pc,
        caller,
    };
    let used = |resource, amount| Record::Used { resource, amount };
    let values = || [0, 127, 128, u64::MAX].into_iter().collect();
    let records = [
        Record::Hello(Hello {
            build: u64::MAX - 1,
            family: 129,
            words: [1, 2, 3, 4, 5, 6, 700, u32::MAX],
            counters: 1 << 63,
            width: 200,
            emulated: true,
            trouble: [None, Some(0x3001), Some(5)],
        }),
        BEGIN,
        Record::Series(series(None, Some(0x1011))),
        Record::Series(series(Some(200), None)),
        Record::Samples {
            role: Role::Yardstick,
            values: values(),
        },
        used(Resource::HeapBytes, Ok(1 << 33)),
        used(Resource::StackBytes, Err(0x3014)),
        Record::Addresses {
            values: values(),
            lost: 999,
        },
        Record::Unsampled(0x3017),
        Record::End {
            bytes: Some(1024),
            items: None,
            body: 1 << 47,
            empty: 1 << 46,
            traced: 3,
        },
        Record::Failed(failure(Some(("a.rs", 700)), None, Some(9))),
        Record::Failed(failure(None, Some(1 << 31), None)),
        Record::Done,
        Record::Outlook(Some(0x3003)),
        Record::Repeated {
            role: Role::Empty,
            value: 1 << 40,
            count: 300,
        },
        Record::Costliest("é"),
        Record::Limits("cycles=640"),
        Record::Paused,
        Record::Secrets {
            are_patterns: true,
            allowed: "sample",
        },
        Record::Clock(1_200_000_000),
        Record::Wrap(Wrap {
            bits: 200,
            plain: 1 << 40,
            wrapped: Some(300),
        }),
        Record::Wrap(Wrap {
            bits: 32,
            plain: 5,
            wrapped: None,
        }),
        Record::First {
            reading: 1 << 35,
            overhead: 130,
        },
        Record::Stopped(EarlyStop::Repeats { period: 300 }),
        Record::Stopped(EarlyStop::CutShort),
        Record::Throttled,
        Record::Input(70_000),
        Record::Company,
        Record::Totals {
            calls: 300,
            total: 1 << 50,
            least: 1,
            greatest: 1 << 20,
        },
    ];
    for record in records {
        let mut buffer = [0; MAX_RECORD_BYTES];
        let expected = sealed(postcard::to_slice(&(1u8, 70_000u32, &record), &mut buffer).unwrap());
        assert_eq!(
            record.write(70_000, &mut buffer),
            Ok(&*expected),
            "{record:?}"
        );
    }
}

#[test]
fn options_from_the_first_release_still_open() {
    // `List`, emulated, from the third benchmark, nothing else set, and build 9.
    let sealed = sealed(&[1, 1, 1, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 9]);
    let mut block = [0; OPTIONS_BYTES];
    block[0] = sealed.len() as u8;
    block[2..][..sealed.len()].copy_from_slice(&sealed);
    let expected = Options {
        action: Action::List,
        emulated: true,
        first: 2,
        build: 9,
        ..Options::default()
    };
    assert_eq!(Options::read(&block), Ok(Some(expected)));
}
