//! From samples to what people read: statistics, baselines, the gate and every output format.

pub mod results;
