//! All that involves cargo and the compiler: the user's packages, their boards, and the build.

mod arguments;
pub(crate) mod boards;
mod chip;
mod compile;
mod destination;
pub(crate) mod flags;
mod graph;
mod hints;
pub(crate) mod init;
pub(crate) mod linker;
mod memory_x;
mod modules;
mod outcome;
pub(crate) mod project;
pub(crate) mod revision;
pub(crate) mod tools;
mod unused;
pub(crate) mod variants;
mod vectors;
pub(crate) mod wrapper;

pub(crate) use arguments::BuildArgs;
pub(crate) use destination::Destination;
