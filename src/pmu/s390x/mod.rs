//! s390x: the CPU-measurement counter and sampling facilities, or else the TOD clock.
//!
//! The drivers are generic over the instructions that they use, so that they also run against a
//! model. No emulator has either facility.

mod blocks;
mod counting;
#[cfg(target_arch = "s390x")]
pub(crate) mod cpu;
mod driver;
#[cfg(target_arch = "s390x")]
mod hardware;
mod machine;
mod ring;
mod sampler;
mod tod;

pub use driver::Driver;
#[doc(hidden)]
pub use machine::{Block, Gate, Machine};
pub use ring::Page;
pub use sampler::{BlockSampler, Mode};

reasons! {
    S390X_SET_NOT_AUTHORISED = 0x301, Prohibited,
        "this partition may not use the counter's set: authorise the set in the counter facility \
         security options of its activation profile";
    S390X_SET_REFUSED = 0x302, Prohibited,
        "the machine refused to enable the counter's set: check the partition's authorisation, \
         then measure again";
    S390X_NO_MULTITHREADING = 0x303, Unsupported,
        "the MT-diagnostic counters run only under multithreading: turn it on, or count cycles";
    S390X_COUNTER_UNAVAILABLE = 0x304, Unsupported,
        "the machine would not give this counter's value: pick one from `cargo barebench events`";
    S390X_COUNTS_LOST = 0x305, Prohibited,
        "the machine reported a loss of counter data during the window: measure again";
    S390X_OTHER_MODEL = 0x306, Unsupported,
        "this extended counter belongs to another machine, and its number means something else \
         here: pick one from `cargo barebench events`";
    S390X_UNNAMED_COUNTER = 0x307, Approximate,
        "an extended counter given by its number alone read 0, as it also does where the machine \
         leaves it undefined: give it by name, or with `Counter::of`";
    S390X_SAMPLING_NOT_AUTHORISED = 0x310, Prohibited,
        "this partition may not sample in this mode: authorise it in the sampling facility \
         security options of its activation profile";
    S390X_SAMPLING_SUSPENDED = 0x311, Prohibited,
        "the machine has withdrawn sampling for the time being: try again later";
    S390X_SAMPLING_BUSY = 0x312, Prohibited,
        "other code on this CPU has sampling enabled: let it turn sampling off first";
    S390X_SAMPLING_REFUSED = 0x313, Prohibited,
        "the machine refused the sampling controls: check the partition's authorisation, then \
         start again";
    S390X_SAMPLE_FORMAT = 0x314, Unsupported,
        "this machine's sample entries have a size that this release cannot read: update barebench";
    S390X_SAMPLES_LOST = 0x315, Prohibited,
        "sampling was cut short, and the machine did not count what it missed: drain the \
         sampler, and start it again";
    S390X_SAMPLE_MEMORY = 0x316, Unsupported,
        "the machine could not use the sampler's pages: lend it ordinary memory that stays where \
         it is";
}
