//! The description of a board: what to build for, where its memory is, and what runs an image.
//!
//! The build of an image and `cargo barebench` both read descriptions through this crate, so the
//! two cannot disagree. It serves those two alone: what barebench promises is the file's keys,
//! which the manual lists under "A board's file", and not these types.
//!
//! ```
//! let board = barebench_board::Description::built_in("cortex-m4")?.board;
//! assert_eq!(board.targets[0], "thumbv7em-none-eabihf");
//! # Ok::<(), barebench_board::Error>(())
//! ```

mod architecture;
mod cache;
mod cached_memory;
mod chip;
mod compiler;
mod description;
mod error;
mod flash;
mod keys;
mod mcu;
mod memory;
mod quantity;
mod reader;
mod rtl;
mod rules;
mod runners;
mod schema;
mod timing;

pub use architecture::Architecture;
pub use cache::{Cache, Caches};
pub use cached_memory::CachedMemory;
pub use chip::Chip;
pub use compiler::floats_in_software;
pub use description::Description;
pub use error::Error;
pub use flash::{Field, FlashControl, FlashSettings};
pub use keys::nearest;
pub use mcu::{Alias, DeviceKind, Fpu, Mcu};
pub use memory::{Memory, Region};
pub use quantity::{Bytes, Frequency};
pub use rtl::{Design, Parameter, Rtl};
pub use runners::{Layout, Probe, Qemu, Runs, Words};
pub use schema::{Board, BootFile, Build, Medium};
pub use timing::{Core, Timing};

/// The variable that gives the build the path of a user's description, or the name of one of
/// barebench's chips.
pub const FILE_VARIABLE: &str = "BAREBENCH_BOARD";
