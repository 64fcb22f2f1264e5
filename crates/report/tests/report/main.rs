//! The report crate, driven as the command drives it.

mod baselines;
mod doubts;
mod formats;
mod gate;
mod page;
mod statistics;
mod support;
mod table;
