//! The interrupt controller of QEMU's `virt` machine, which only sampling needs.
//!
//! Under KVM the controller has the same GIC version as the host's.

use arm_gic::InterruptGroup::{Group0, Group1};
use arm_gic::gicv2::GicV2;
use arm_gic::gicv3::{GicCpuInterface, GicV3, Group};
use arm_gic::{IntId, UniqueMmioPointer};
use barebench::pmu::arm::on_sampled_call_interrupt;
use barebench_runtime::arch::hooks;
use barebench_runtime::kernel::Register;
use core::ptr::{NonNull, with_exposed_provenance_mut as at};

const PMU: IntId = IntId::ppi(7);
const DISTRIBUTOR: usize = 0x0800_0000;
const CPU_INTERFACE: usize = 0x0801_0000;
const REDISTRIBUTOR: usize = 0x080a_0000;

/// Passes the PMU's interrupt on to the harness. If that fails, the sampler's trial interrupt does not
/// come, and the reading says so.
pub(crate) fn route_pmu() {
    /// The field of GICD_TYPER that gives the width of an interrupt's number, which version 2 lacks.
    const ID_BITS: u32 = 0x1f << 19;
    // SAFETY: both versions have that register there.
    if unsafe { Register::at(DISTRIBUTOR + 4) }.read() & ID_BITS == 0 {
        route_in_version_2();
    } else {
        route_in_version_3();
    }
    hooks::unmask_irqs();
}

fn version_2() -> GicV2<'static> {
    // SAFETY: the GIC's distributor and CPU interface are at these addresses. The harness runs on one core,
    // and the handler makes its driver only once the set-up has dropped its own.
    unsafe { GicV2::new(at(DISTRIBUTOR), at(CPU_INTERFACE)) }
}

fn route_in_version_2() {
    let mut gic = version_2();
    gic.setup();
    // In Secure state `setup` has chosen group 1, which does not raise this core's IRQ.
    gic.set_group(PMU, Group0);
    gic.enable_group0(true);
    _ = gic.enable_interrupt(PMU, true);
    hooks::set_irq_handler(|pc| {
        version_2().handle_interrupt(Group0, |_| take_sample(pc));
    });
}

fn route_in_version_3() -> Option<()> {
    let (distributor, redistributor) = (
        NonNull::new(at(DISTRIBUTOR))?,
        NonNull::new(at(REDISTRIBUTOR))?,
    );
    // SAFETY: the GIC's distributor and the first core's redistributor are at these addresses, and nothing
    // else uses them.
    let mut gic =
        unsafe { GicV3::new(UniqueMmioPointer::new(distributor), redistributor, 1) }.ok()?;
    gic.setup(0);
    GicCpuInterface::set_priority_mask(u8::MAX);
    gic.set_group(PMU, Some(0), Group::Group1NS).ok()?;
    gic.enable_interrupt(PMU, Some(0), true).ok()?;
    hooks::set_irq_handler(|pc| {
        GicCpuInterface::handle_interrupt(Group1, |_| take_sample(pc));
    });
    Some(())
}

fn take_sample(pc: usize) {
    // SAFETY: only the interrupt handler of the one core that runs the harness calls this.
    unsafe { on_sampled_call_interrupt(pc) };
}
