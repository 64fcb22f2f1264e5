//! The instructions of AArch64.

mod barrier;
pub(crate) mod cpu;

core::cfg_select! {
    any(target_os = "none", target_os = "uefi") => {
        pub(super) mod hardware;
        use hardware as platform;
    }
    _ => {
        mod hosted;
        use hosted as platform;
    }
}
