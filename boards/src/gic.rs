//! The interrupt controller of QEMU's `virt` machine, which only sampling needs.

use arm_gic::gicv2::GicV2;
use arm_gic::{IntId, InterruptGroup::Group0};
use barebench_runtime::arch::hooks;
use core::ptr::with_exposed_provenance_mut as at;

const PMU: IntId = IntId::ppi(7);

fn driver() -> GicV2<'static> {
    // SAFETY: its distributor and CPU interface are there. The harness runs on one core, and the
    // handler makes its driver only once the set-up has dropped its own.
    unsafe { GicV2::new(at(0x0800_0000), at(0x0801_0000)) }
}

/// Passes the PMU's interrupt on to the harness.
pub(crate) fn route_pmu() {
    {
        let mut gic = driver();
        gic.setup();
        // In Secure state `setup` has chosen the other group, which is not for this core's IRQ.
        gic.set_group(PMU, Group0);
        gic.enable_group0(true);
        // If this fails, the sampler's trial interrupt does not come, and the reading says so.
        let _ = gic.enable_interrupt(PMU, true);
    }
    hooks::set_irq_handler(|pc| {
        driver().handle_interrupt(Group0, |_| {
            // SAFETY: this is the handler of the one core that runs the harness.
            unsafe { barebench::pmu::arm::on_sampled_call_interrupt(pc) };
        });
    });
    hooks::unmask_irqs();
}
