//! Boot code, consoles and fault handlers that run barebench benchmarks.
#![no_std]
