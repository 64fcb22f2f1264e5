//! Reads the words that the plugin sends.

use super::{Damaged, Feed};
use crate::Error;
use crate::code::Instruction;
use crate::protocol::{self, LONGEST_BLOCK, Record};
use crate::windows::Windows;
use std::io::{ErrorKind, Read};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;

const BUFFER_WORDS: usize = 1 << 14;
const WORD: usize = size_of::<u64>();

/// Feeds a stream until it ends, which is in mid-record if the machine was killed, or until no more
/// is wanted. Says whether anything came.
pub(crate) fn read_words<W: Windows>(
    mut stream: impl Read,
    feed: &mut Feed<W>,
) -> Result<bool, Error> {
    let (mut buffer, mut filled) = (vec![0_u64; BUFFER_WORDS], 0);
    let mut has_heard = false;
    while !feed.is_done() {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut buffer);
        match stream.read(&mut bytes[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            // The stream has a time limit, to notice a sleep that nothing ends.
            Err(error) if error.kind() == ErrorKind::WouldBlock && feed.is_idle => break,
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                feed.silence.store(true, Relaxed);
                continue;
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(error) => return Err(error.into()),
        }
        has_heard = true;
        let used = WORD * take_whole_records(&buffer[..filled / WORD], feed)?;
        bytemuck::cast_slice_mut::<_, u8>(&mut buffer).copy_within(used..filled, 0);
        filled -= used;
    }
    Ok(has_heard)
}

/// Feeds batches of whole records from a microcontroller in this process, until they end or no more is
/// wanted.
pub(crate) fn read_batches<W: Windows>(
    batches: Receiver<Vec<u64>>,
    feed: &mut Feed<W>,
) -> Result<(), Error> {
    while !feed.is_done()
        && let Ok(words) = batches.recv()
    {
        take_whole_records(&words, feed)?;
    }
    Ok(())
}

/// Feeds the whole records at the start of `words`, and gives the number of words that they had.
#[inline(never)]
pub(crate) fn take_whole_records<W: Windows>(
    words: &[u64],
    feed: &mut Feed<W>,
) -> Result<usize, Damaged> {
    let mut rest = words;
    while let [word, after @ ..] = rest {
        let (mut after, mut is_cut_off) = (after, false);
        let second = || {
            is_cut_off = after.is_empty();
            after.split_off_first().copied()
        };
        match Record::decode(*word, second) {
            Some(Record::Define {
                address,
                count,
                is_thumb,
            }) => {
                if !(1..=LONGEST_BLOCK).contains(&count.into()) {
                    return Err(Damaged);
                }
                let Some(text) = after.split_off(..2 * usize::from(count)) else {
                    break;
                };
                feed.define(&instructions(address, text)?, is_thumb);
            }
            Some(record) => feed.take(record)?,
            None if is_cut_off => break,
            None => return Err(Damaged),
        }
        rest = after;
    }
    Ok(words.len() - rest.len())
}

#[cold]
fn instructions(mut address: u64, text: &[u64]) -> Result<Vec<Instruction>, Damaged> {
    let mut all = Vec::new();
    for &words in text.as_chunks().0 {
        let (size, encoding) = protocol::instruction_in(words);
        if usize::from(size) > encoding.len() {
            return Err(Damaged);
        }
        let instruction = Instruction {
            address,
            size,
            encoding,
        };
        address = instruction.end();
        all.push(instruction);
    }
    Ok(all)
}
