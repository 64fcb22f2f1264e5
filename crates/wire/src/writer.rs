//! Writes a record in postcard's encoding.
//!
//! The derived serialiser repeats its loop for every integer field, which takes 4 KiB of a microcontroller's
//! flash. A test checks that this writer and the derived one give the same bytes.

use crate::envelope::{self, Error, FORMAT};
use crate::record::{EarlyStop, Failure, Hello, Record, Series};

/// Fills a buffer, and counts on past its end.
struct Writer<'b> {
    buffer: &'b mut [u8],
    length: usize,
}

impl Writer<'_> {
    #[inline(never)]
    fn byte(&mut self, byte: u8) -> &mut Self {
        if let Some(place) = self.buffer.get_mut(self.length) {
            *place = byte;
        }
        self.length += 1;
        self
    }

    #[inline(never)]
    fn number(&mut self, mut number: u64) -> &mut Self {
        while number >= 0x80 {
            self.byte(number as u8 | 0x80);
            number >>= 7;
        }
        self.byte(number as u8)
    }

    #[inline(never)]
    fn word(&mut self, word: u32) -> &mut Self {
        self.number(word.into())
    }

    #[inline(never)]
    fn maybe(&mut self, number: &Option<impl Into<u64> + Copy>) -> &mut Self {
        match *number {
            Some(number) => self.byte(1).number(number.into()),
            None => self.byte(0),
        }
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.word(text.len() as u32);
        text.bytes().fold(self, Self::byte)
    }

    fn list(&mut self, values: &[u64]) -> &mut Self {
        self.word(values.len() as u32);
        values.iter().copied().fold(self, Self::number)
    }

    fn hello(&mut self, hello: &Hello) -> &mut Self {
        self.number(hello.build).byte(hello.family);
        hello.words.iter().copied().fold(&mut *self, Self::word);
        self.number(hello.counters).byte(hello.width);
        self.byte(hello.emulated.into());
        hello.trouble.iter().fold(self, Self::maybe)
    }

    fn series(&mut self, series: &Series) -> &mut Self {
        let event = &series.event;
        match event.family {
            Some(family) => self.byte(1).byte(family),
            None => self.byte(0),
        };
        self.number(event.config).number(event.extra);
        self.number(event.counters).byte(event.levels);
        self.byte(series.position).byte(series.pass);
        self.maybe(&series.reason).word(series.batch);
        self.word(series.step).word(series.yardstick);
        self.byte(series.disturbed.into())
    }

    fn failure(&mut self, failure: &Failure<'_>) -> &mut Self {
        self.byte(failure.cause as u8).text(failure.message);
        match failure.location {
            Some((file, line)) => self.byte(1).text(file).word(line),
            None => self.byte(0),
        };
        self.maybe(&failure.pc).maybe(&failure.caller)
    }

    fn record(&mut self, record: &Record<'_>) -> &mut Self {
        match record {
            Record::Hello(hello) => self.byte(0).hello(hello),
            Record::Begin { index, name } => self.byte(1).word(*index).text(name),
            Record::Series(series) => self.byte(2).series(series),
            Record::Samples { role, values } => self.byte(3).byte(*role as u8).list(values),
            Record::Used { resource, amount } => {
                let number = amount.unwrap_or_else(u64::from);
                self.byte(4).byte(*resource as u8);
                self.byte(amount.is_err().into()).number(number)
            }
            Record::Addresses { values, lost } => self.byte(5).list(values).number(*lost),
            Record::Unsampled(reason) => self.byte(6).word((*reason).into()),
            Record::End {
                bytes,
                items,
                body,
                empty,
                traced,
            } => {
                self.byte(7).maybe(bytes).maybe(items);
                self.number(*body).number(*empty).word(*traced)
            }
            Record::Failed(failure) => self.byte(8).failure(failure),
            Record::Done => self.byte(9),
            Record::Outlook(reason) => self.byte(10).maybe(reason),
            Record::Repeated { role, value, count } => {
                self.byte(11).byte(*role as u8).number(*value).word(*count)
            }
            Record::Costliest(input) => self.byte(12).text(input),
            Record::Limits(limits) => self.byte(13).text(limits),
            Record::Paused => self.byte(14),
            Record::Secrets {
                are_patterns,
                allowed,
            } => self.byte(15).byte((*are_patterns).into()).text(allowed),
            Record::Clock(hertz) => self.byte(16).word(*hertz),
            Record::Wrap(wrap) => self
                .byte(17)
                .byte(wrap.bits)
                .number(wrap.plain)
                .maybe(&wrap.wrapped),
            Record::First { reading, overhead } => self.byte(18).number(*reading).number(*overhead),
            Record::Stopped(EarlyStop::Repeats { period }) => self.byte(19).byte(0).word(*period),
            Record::Stopped(EarlyStop::CutShort) => self.byte(19).byte(1),
            Record::Throttled => self.byte(20),
            Record::Input(place) => self.byte(21).word(*place),
            Record::Company => self.byte(22),
            Record::Totals {
                calls,
                total,
                least,
                greatest,
            } => self
                .byte(23)
                .number(*calls)
                .number(*total)
                .number(*least)
                .number(*greatest),
        }
    }
}

impl Record<'_> {
    /// Seals the record as number `sequence` of its boot, counting from 0.
    pub fn write<'b>(&self, sequence: u32, buffer: &'b mut [u8]) -> Result<&'b [u8], Error> {
        let mut writer = Writer { buffer, length: 0 };
        writer.byte(FORMAT).word(sequence).record(self);
        envelope::add_checksum(writer.buffer, writer.length)
    }
}
