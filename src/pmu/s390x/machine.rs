//! The instructions that the drivers use.

use crate::pmu::Call;

/// The 64 bytes that QCTRI and QSI store and LSCTL loads. Fields are big-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(8))]
pub struct Block(pub [u8; 64]);

impl Default for Block {
    fn default() -> Self {
        Self([0; 64])
    }
}

/// The storage operands of a counting window.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Gate {
    /// The controls that start the sets.
    pub run: u64,
    /// The controls that stop the sets.
    pub pause: u64,
    /// The TOD clock before the start.
    pub opened: u64,
    /// The TOD clock after the stop.
    pub closed: u64,
    /// What QCTRI showed just before the stop.
    pub seen: Block,
}

/// An s390x CPU, or a model of one. A `u8` result is the condition code.
///
/// An instruction traps where its facility or the privilege for it is missing.
///
/// # Safety
/// Each method that is given a `Call` must make it, once, unless it panics: its result is then read.
pub unsafe trait Machine: Copy {
    /// Whether the CPU is in the supervisor state.
    fn supervisor(self) -> bool;
    /// The first 192 facility bits.
    fn stfle(self) -> [u8; 24];
    /// The CPU's identifier.
    fn stidp(self) -> u64;
    /// The CPU's address.
    fn stap(self) -> u16;
    /// The TOD clock, once earlier instructions have finished.
    fn stckf(self) -> u64;

    /// Queries the counter facility.
    fn qctri(self) -> Block;
    /// Loads the controls of the counter sets.
    fn lcctl(self, controls: u64) -> u8;
    /// Reads one counter.
    fn ecctr(self, counter: u16) -> (u64, u8);
    /// Reads the first counters of the set with this code.
    fn stcctm<const SET: u8>(self, values: &mut [u64]) -> u8;

    /// Queries the sampling facility.
    fn qsi(self) -> Block;
    /// Loads the sampling controls.
    ///
    /// # Safety
    /// The machine writes to the blocks that the controls lead to, until sampling is turned off.
    unsafe fn lsctl(self, controls: &Block) -> u8;
    /// Loads the program parameter.
    fn lpp(self, parameter: u64);
    /// The real address of mapped memory.
    fn real_address(self, memory: *mut u8) -> u64;
    /// Stores `new` if `place` holds `old`, in one step, and gives what it held.
    ///
    /// # Safety
    /// `place` must be writable and aligned to 16 bytes.
    unsafe fn cdsg(self, place: *mut [u8; 16], old: [u8; 16], new: [u8; 16]) -> [u8; 16];

    /// Sets whether measurement alerts may interrupt, and gives the earlier setting.
    fn allow_alerts(self, allowed: bool) -> bool;
    /// Takes the pending measurement alerts, and gives their parameter. None is 0.
    fn take_alerts(self) -> u32;

    /// Makes a call. A model counts it here.
    #[inline(always)]
    fn run(self, call: Call<'_>) {
        call.run();
    }

    /// Starts the counter sets.
    fn open(self, gate: &mut Gate) {
        gate.opened = self.stckf();
        self.lcctl(gate.run);
    }

    /// Stops the counter sets. It queries them first, since a set that other code has stopped shows only
    /// until then.
    fn close(self, gate: &mut Gate) {
        gate.seen = self.qctri();
        self.lcctl(gate.pause);
        gate.closed = self.stckf();
    }

    /// Makes a call between `open` and `close`.
    fn count(self, gate: &mut Gate, call: Call<'_>) {
        self.open(gate);
        self.run(call);
        self.close(gate);
    }

    /// The ticks of the TOD clock around a call.
    fn time(self, call: Call<'_>) -> u64 {
        let opened = self.stckf();
        self.run(call);
        self.stckf().wrapping_sub(opened)
    }
}
