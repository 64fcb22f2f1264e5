//! Each board's interrupt controller, its timer, and its way to start a second core. `absent.rs` describes
//! the items.

core::cfg_select! {
    code = "ArmVirt" => {
        mod arm_timer;
        mod gic;
        pub(super) use gic::*;
    }
    code = "RaspberryPi" => {
        mod arm_timer;
        mod bcm2836;
        pub(super) use bcm2836::*;
    }
    all(code = "Pc", not(target_feature = "sse")) => {
        mod apic;
        pub(super) use apic::*;
    }
    code = "RiscvVirt" => {
        mod clint;
        pub(super) use clint::*;
    }
    _ => {
        mod absent;
        pub(super) use absent::*;
    }
}

pub(super) const ONE_CORE: &str = "it needs a second core: add --qemu-args '-smp 2'";
