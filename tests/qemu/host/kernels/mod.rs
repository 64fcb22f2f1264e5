//! Benchmarks of what kernels do, and counting inside a kernel of somebody else's.

mod harness;
mod inside;
