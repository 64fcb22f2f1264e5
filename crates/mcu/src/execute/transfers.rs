//! Loads and stores. Each changes a register only once all its accesses are made, so that it can run again
//! after a fault.

use super::integer::extended;
use crate::bus::Core;
use crate::fault::{Fault, Trap};
use crate::op::{Address, Data, Multiple, PC, Register, Special};

/// The registers of a list, from the lowest.
fn listed(mut list: u16) -> impl Iterator<Item = Register> {
    std::iter::from_fn(move || {
        let lowest = (list != 0).then(|| list.trailing_zeros() as Register)?;
        list &= list - 1;
        Some(lowest)
    })
}

fn aligned(address: u32, bytes: u32) -> Result<u32, Trap> {
    if address.is_multiple_of(bytes) {
        Ok(address)
    } else {
        Err(Fault::Unaligned(address).into())
    }
}

impl Core {
    #[inline(always)]
    pub(super) fn address(&self, address: Address) -> u32 {
        let value = |register| self.registers.get(register);
        match address {
            Address::Offset(base, offset) | Address::MovedBefore(base, offset) => {
                value(base).wrapping_add_signed(offset)
            }
            Address::Indexed(base, index, shift) => value(base).wrapping_add(value(index) << shift),
            Address::MovedAfter(base, _) => value(base),
            Address::Literal(address) => address,
        }
    }

    #[inline(always)]
    fn move_base(&mut self, address: Address) {
        if let Address::MovedBefore(base, offset) | Address::MovedAfter(base, offset) = address {
            self.registers
                .set(base, self.registers.get(base).wrapping_add_signed(offset));
        }
    }

    #[inline(always)]
    pub(super) fn load_register(
        &mut self,
        data: Data,
        register: Register,
        address: Address,
    ) -> Result<(), Trap> {
        let value = extended(self.load(self.address(address), data.bytes())?, data);
        self.move_base(address);
        if register == PC {
            return self.exchange(value);
        }
        self.registers.set(register, value);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn store_register(
        &mut self,
        data: Data,
        register: Register,
        address: Address,
    ) -> Result<(), Trap> {
        self.store(
            self.address(address),
            data.bytes(),
            self.registers.get(register),
        )?;
        self.move_base(address);
        Ok(())
    }

    pub(super) fn load_specially(
        &mut self,
        special: Special,
        data: Data,
        register: Register,
        address: Address,
    ) -> Result<(), Trap> {
        if special == Special::Unprivileged {
            return self.without_privilege(|core| core.load_register(data, register, address));
        }
        let start = aligned(self.address(address), data.bytes())?;
        self.load_register(data, register, address)?;
        if let Special::Exclusive(_) = special {
            self.registers.exclusive = Some(start);
        }
        Ok(())
    }

    pub(super) fn store_specially(
        &mut self,
        special: Special,
        data: Data,
        register: Register,
        address: Address,
    ) -> Result<(), Trap> {
        if special == Special::Unprivileged {
            return self.without_privilege(|core| core.store_register(data, register, address));
        }
        let start = aligned(self.address(address), data.bytes())?;
        let Special::Exclusive(status) = special else {
            return self.store_register(data, register, address);
        };
        let succeeds = self.registers.exclusive == Some(start);
        if succeeds {
            self.store_register(data, register, address)?;
        }
        self.registers.exclusive = None;
        self.registers.set(status, (!succeeds).into());
        Ok(())
    }

    #[inline(always)]
    pub(super) fn load_words(&mut self, start: u32, words: &mut [u32]) -> Result<(), Trap> {
        let mut address = aligned(start, 4)?;
        for word in words {
            *word = self.load(address, 4)?;
            address = address.wrapping_add(4);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn store_words(&mut self, start: u32, words: &[u32]) -> Result<(), Trap> {
        let mut address = aligned(start, 4)?;
        for &word in words {
            self.store(address, 4, word)?;
            address = address.wrapping_add(4);
        }
        Ok(())
    }

    pub(super) fn load_pair(
        &mut self,
        [first, second]: [Register; 2],
        address: Address,
    ) -> Result<(), Trap> {
        let mut words = [0; 2];
        self.load_words(self.address(address), &mut words)?;
        self.move_base(address);
        self.registers.set(first, words[0]);
        self.registers.set(second, words[1]);
        Ok(())
    }

    pub(super) fn store_pair(&mut self, pair: [Register; 2], address: Address) -> Result<(), Trap> {
        self.store_words(
            self.address(address),
            &pair.map(|register| self.registers.get(register)),
        )?;
        self.move_base(address);
        Ok(())
    }

    /// Has `transfer` move so many words at the address that it is given, and then moves the base.
    #[inline(always)]
    pub(super) fn around(
        &mut self,
        multiple: Multiple,
        words: usize,
        transfer: impl FnOnce(&mut Self, u32) -> Result<(), Trap>,
    ) -> Result<(), Trap> {
        let (base, bytes) = (self.registers.get(multiple.base), 4 * words as u32);
        let moved = if multiple.descends {
            base.wrapping_sub(bytes)
        } else {
            base.wrapping_add(bytes)
        };
        transfer(self, if multiple.descends { moved } else { base })?;
        if multiple.writes_back {
            self.registers.set(multiple.base, moved);
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn load_multiple(&mut self, multiple: Multiple, list: u16) -> Result<(), Trap> {
        let words = &mut [0; 16][..list.count_ones() as usize];
        self.around(multiple, words.len(), |core, start| {
            core.load_words(start, words)
        })?;
        for (register, &word) in listed(list).zip(&*words) {
            if register == PC {
                return self.exchange(word);
            }
            self.registers.set(register, word);
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn store_multiple(&mut self, multiple: Multiple, list: u16) -> Result<(), Trap> {
        let words = &mut [0; 16][..list.count_ones() as usize];
        for (register, word) in listed(list).zip(&mut *words) {
            *word = self.registers.get(register);
        }
        self.around(multiple, words.len(), |core, start| {
            core.store_words(start, words)
        })
    }
}
