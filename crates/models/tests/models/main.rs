//! Runs each driver against its model.

mod arm;
mod netburst;
mod timer;
mod x86;
