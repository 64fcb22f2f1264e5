//! What each instruction does to the model.

use super::Cpu;
use crate::conformance::{ModelledCore as _, Work};
use barebench::pmu::Call;
use barebench::pmu::s390x::{Block, Machine};

const PROGRAM_PARAMETER: u8 = 40;
const COUNTERS: u8 = 67;
const SAMPLING: u8 = 68;
const STORE_MULTIPLE: u8 = 142;

impl Cpu {
    /// Counts a privileged instruction that needs these facilities.
    #[track_caller]
    fn privileged(&self, needs: &[u8]) {
        for facility in needs {
            let installed = self.config.facilities.contains(facility);
            assert!(installed, "operation exception: no facility {facility}");
        }
        assert!(self.config.supervisor, "privileged-operation exception");
        self.execute(Work::plain(1));
    }
}

// SAFETY: every window makes the call that it is given.
unsafe impl Machine for &Cpu {
    fn supervisor(self) -> bool {
        self.config.supervisor
    }

    fn stfle(self) -> [u8; 24] {
        let mut list = [0; 24];
        for &facility in self.config.facilities {
            list[usize::from(facility / 8)] |= 0x80 >> (facility % 8);
        }
        list
    }

    fn stidp(self) -> u64 {
        self.privileged(&[]);
        let [high, low] = self.config.machine_type.to_be_bytes();
        u64::from_be_bytes([0xff, 0x12, 0x34, 0x56, high, low, 0x80, 0])
    }

    fn stap(self) -> u16 {
        self.privileged(&[]);
        self.address
    }

    fn stckf(self) -> u64 {
        self.execute(Work::plain(1));
        (u128::from(self.nanoseconds.get()) * 4096 / 1000) as u64
    }

    fn qctri(self) -> Block {
        self.privileged(&[PROGRAM_PARAMETER, COUNTERS]);
        let (sets, config) = (self.counters.borrow(), self.config);
        let fields = [
            config.cfvn,
            sets.authorised,
            sets.enabled,
            sets.active,
            495,
            config.csvn,
        ];
        let mut block = Block::default();
        block.0[..12].copy_from_slice(fields.map(u16::to_be_bytes).as_flattened());
        block
    }

    fn lcctl(self, controls: u64) -> u8 {
        self.privileged(&[PROGRAM_PARAMETER, COUNTERS]);
        let refused = self.refuses.get() && controls != 0;
        if !refused && self.counters.borrow_mut().load(controls) {
            0
        } else {
            3
        }
    }

    fn ecctr(self, counter: u16) -> (u64, u8) {
        self.privileged(&[PROGRAM_PARAMETER, COUNTERS]);
        self.ecctrs.update(|runs| runs + 1);
        self.counters
            .borrow()
            .value(counter)
            .map_or((0, 3), |value| (value, 0))
    }

    fn stcctm<const SET: u8>(self, values: &mut [u64]) -> u8 {
        self.privileged(&[PROGRAM_PARAMETER, COUNTERS, STORE_MULTIPLE]);
        self.stcctms.update(|runs| runs + 1);
        let sets = self.counters.borrow();
        let numbers = sets.numbers(SET).take(self.stcctm_limit.get());
        let short = numbers.len() < values.len();
        for (number, place) in numbers.zip(values) {
            let Some(value) = sets.value(number) else {
                return 3;
            };
            *place = value;
        }
        if short { 2 } else { 0 }
    }

    fn qsi(self) -> Block {
        self.privileged(&[PROGRAM_PARAMETER, SAMPLING]);
        Block(self.sampling.borrow().query(self.suspended.get()))
    }

    unsafe fn lsctl(self, controls: &Block) -> u8 {
        self.privileged(&[PROGRAM_PARAMETER, SAMPLING]);
        let refused = self.refuses.get() && *controls != Block::default();
        if !refused && self.sampling.borrow_mut().load(&controls.0) {
            0
        } else {
            3
        }
    }

    fn lpp(self, parameter: u64) {
        self.privileged(&[PROGRAM_PARAMETER]);
        self.sampling.borrow_mut().parameter = parameter;
    }

    fn real_address(self, memory: *mut u8) -> u64 {
        self.privileged(&[]);
        memory.expose_provenance() as u64 ^ self.config.translation
    }

    unsafe fn cdsg(self, place: *mut [u8; 16], old: [u8; 16], new: [u8; 16]) -> [u8; 16] {
        assert_eq!(place.addr() % 16, 0, "specification exception");
        // A sample may fall due between the program's read of `place` and this compare-and-swap.
        self.execute(Work::plain(1));
        // SAFETY: the caller answers for the place.
        unsafe {
            let found = place.read();
            if found == old {
                place.write(new);
            }
            found
        }
    }

    fn allow_alerts(self, allowed: bool) -> bool {
        self.privileged(&[]);
        self.alerts_allowed.replace(allowed)
    }

    fn take_alerts(self) -> u32 {
        self.privileged(&[]);
        self.pending.take()
    }

    fn run(self, call: Call<'_>) {
        self.execute(Work::of_known_loop(&call).unwrap_or_default());
        call.run();
    }
}
