//! The harness. The target only measures: statistics run on the host.

mod arch;
mod bencher;
mod board_harness;
mod body;
mod codes;
#[cfg(feature = "defmt")]
mod frames;
mod harness;
mod inputs;
mod job;
mod lines;
mod marks;
mod noise;
mod pace;
mod passes;
mod peaks;
mod platform;
mod polling;
mod regions;
mod repeats;
mod report;
mod resources;
mod sampler;
mod samples;
mod secret;
mod seeds;
mod stack;
mod text;
mod traced;

pub use bencher::Bencher;
#[doc(hidden)]
pub use board_harness::{BoardHarness, Machine};
#[cfg(feature = "defmt")]
pub use frames::Frames;
pub use harness::Harness;
pub use inputs::Inputs;
#[doc(hidden)]
pub use inputs::latest_input;
pub use lines::Lines;
pub use platform::{HeapUse, Platform};
pub use report::Report;
pub use secret::Secret;
pub use seeds::seeds;
pub use text::Text;

#[doc(hidden)]
pub use barebench_wire as wire;
