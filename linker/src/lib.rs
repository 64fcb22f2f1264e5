//! The linker scripts of the barebench boards.
#![no_std]
