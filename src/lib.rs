//! Hardware performance counters and a benchmark harness for code without an operating system.
#![no_std]
