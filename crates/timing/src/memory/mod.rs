//! Memories: a chip's flash with its buffers, caches and TLBs.

mod cache;
mod flash;
mod flash_cache;
mod hierarchy;
mod tlb;

pub(crate) use cache::{Cache, Lookup};
pub(crate) use flash::{Bus, Controller};
pub(crate) use flash_cache::{FlashCache, Use};
pub use hierarchy::{Hierarchy, Misses, Shapes};
pub(crate) use tlb::MicroTlb;
