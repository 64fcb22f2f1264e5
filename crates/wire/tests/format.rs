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
