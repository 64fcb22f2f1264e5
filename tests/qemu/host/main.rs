//! Builds kernels, boots them under QEMU, and uses the command as a user does.
//!
//! Tests named `slow_*` run only in `./make test-all`.

mod arm;
mod budgets;
mod c;
mod crosscheck;
mod event_file;
mod events;
mod exact;
mod firmware;
mod boards;
mod budgets;
mod capture;
mod exact;
mod failures;
mod floors;
mod gate;
mod images;
mod init;
mod runner;
mod s390x;
mod support;
mod traced;
mod window;
mod x86;
mod x86_specs;
