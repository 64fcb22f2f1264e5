//! Runs each driver against its model.

mod arm;
mod netburst;
mod s390x;
mod timer;
mod x86;
