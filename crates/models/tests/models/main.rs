//! Runs each driver against its model.

mod arm;
mod arm_control;
mod netburst;
mod regions;
mod s390x;
mod timer;
mod x86;
