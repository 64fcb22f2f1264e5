//! Records what instructions read and write.

use super::watching::send_operands;
use super::{CommonRegisters, Recorder};
use crate::block::{Block, Wanted};
use crate::protocol::{self, Record};
use crate::settings::Accesses;
use std::cell::Cell;

/// An instruction whose accesses are wanted.
pub(crate) struct Site {
    block: &'static Block,
    place: u16,
    wanted: Wanted,
    /// QEMU's description of the last access, and the word for such an access but for the address.
    last: Cell<Option<(u32, u64)>>,
    /// The bits that the address of a usual access lacks. All are set until the access's size is known.
    unusual_bits: Cell<u64>,
}

impl Site {
    pub(crate) fn new(block: &'static Block, place: u16, wanted: Wanted) -> Self {
        Self {
            block,
            place,
            wanted,
            last: Cell::new(None),
            unusual_bits: Cell::new(u64::MAX),
        }
    }
}

impl Recorder {
    /// Records that an instruction has read or written memory. `description` is QEMU's, of the access.
    #[inline]
    pub(crate) fn access(&mut self, site: &Site, description: u32, address: u64) {
        if std::ptr::eq(site, self.settled) {
            return site.unusual_bits.update(|bits| bits | self.odd_word);
        }
        if site.wanted == Wanted::IfUnusual {
            if self.settings.accesses != Accesses::ToDevices {
                self.settled = site;
            }
            if address & site.unusual_bits.get() == 0 && self.settings.is_ram(address) {
                return;
            }
        }
        if let Some((known, head)) = site.last.get()
            && known == description
            && std::ptr::eq(site.block, self.last)
            && let Some(word) = protocol::near_access(head, address)
        {
            return self.output.push(word);
        }
        self.access_with_care(site, description, address);
    }

    #[cold]
    #[inline(never)]
    fn access_with_care(&mut self, site: &Site, description: u32, address: u64) {
        let size = 1 << (self.qemu.mem_size_shift)(description);
        let is_store = (self.qemu.mem_is_store)(description);
        site.unusual_bits
            .set(u64::from(size - 1) | if is_store { 0 } else { self.odd_word });
        // At a device QEMU leaves the block, and runs the instruction again in a translation of its
        // own, of whose start it says nothing.
        let place = if std::ptr::eq(site.block, self.last) {
            site.place
        } else {
            self.place_reached()
        };
        self.output.send(Record::Access {
            place,
            address,
            size,
            is_store,
        });
        match (site.wanted, &self.usual) {
            (Wanted::Operand, Some(CommonRegisters { registers, .. })) => {
                let mut bytes = vec![0; size.into()];
                if registers.load(address, &mut bytes).is_some() {
                    send_operands(&mut self.output, place, &bytes);
                }
            }
            // LIDT reads the table's length first, in two bytes.
            (Wanted::Gates, Some(CommonRegisters { registers, .. })) if size == 2 => {
                self.vectors.load_gates(address, registers)
            }
            (Wanted::Gates, _) if size == 4 => self.vectors.narrow_gates(),
            (Wanted::Gates, _) => {}
            _ => site.last.set(
                protocol::near_access_head(site.place, size, is_store)
                    .map(|head| (description, head)),
            ),
        }
    }
}
