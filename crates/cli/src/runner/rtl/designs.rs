//! What differs between the cores.

use barebench_board::Design;

pub(super) struct RtlCore {
    pub(super) title: &'static str,
    pub(super) package: Release,
    /// The files that must be read first, in this order. Paths start at the top of a checkout.
    pub(super) packages_first: &'static [&'static str],
    /// Where Verilator looks for modules and included files.
    pub(super) folders: &'static [&'static str],
    /// The module that fits the core to the system.
    pub(super) adapter: &'static str,
    /// What the boot ROM runs before it jumps to the image.
    pub(super) set_up: &'static [u32],
}

/// A release on PyPI.
pub(super) struct Release {
    /// The package's name, with underscores as in its file's name.
    pub(super) name: &'static str,
    pub(super) version: &'static str,
    pub(super) licence: &'static str,
    pub(super) url: &'static str,
    pub(super) sha256: &'static str,
}

pub(super) fn core(design: Design) -> &'static RtlCore {
    match design {
        Design::Ibex => &IBEX,
        Design::Cv32e40p => &CV32E40P,
    }
}

/// `csrsi cpuctrlsts, 1`, which does nothing on an Ibex with no instruction cache.
const ENABLE_ICACHE: u32 = 0x7c00_e073;

const IBEX: RtlCore = RtlCore {
    title: "Ibex",
    package: Release {
        name: "pythondata_cpu_ibex",
        version: "0.0.post2937",
        licence: "Apache-2.0",
        url: "https://files.pythonhosted.org/packages/56/37/\
              2cbe3ea74c33c57c60e737728058f4e0a31ed1c1d14a231b74906f1f2739/\
              pythondata_cpu_ibex-0.0.post2937.tar.gz",
        sha256: "89d1be10126e40e4c3223d24286b9fd5e4f683fecb39894cba0c16c38d1d4b07",
    },
    packages_first: &[
        "rtl/ibex_pkg.sv",
        "dv/uvm/core_ibex/common/prim/prim_pkg.sv",
        "vendor/lowrisc_ip/ip/prim/rtl/prim_util_pkg.sv",
        "vendor/lowrisc_ip/ip/prim/rtl/prim_mubi_pkg.sv",
        "vendor/lowrisc_ip/ip/prim/rtl/prim_count_pkg.sv",
        "vendor/lowrisc_ip/ip/prim/rtl/prim_secded_pkg.sv",
        "vendor/lowrisc_ip/ip/prim/rtl/prim_cipher_pkg.sv",
        "vendor/lowrisc_ip/ip/prim/rtl/prim_ram_1p_pkg.sv",
    ],
    folders: &[
        "rtl",
        "dv/uvm/core_ibex/common/prim",
        "vendor/lowrisc_ip/ip/prim/rtl",
        "vendor/lowrisc_ip/ip/prim_generic/rtl",
        "vendor/lowrisc_ip/dv/sv/dv_utils",
    ],
    adapter: include_str!("system/ibex.sv"),
    set_up: &[ENABLE_ICACHE],
};

const CV32E40P: RtlCore = RtlCore {
    title: "CV32E40P",
    package: Release {
        name: "pythondata_cpu_cv32e40p",
        version: "1.0.1.post1909",
        licence: "Solderpad",
        url: "https://files.pythonhosted.org/packages/1b/85/\
              c9f0e01f9e543037dec8e9e87c1ffd285aff8746a80dd92e7d79ddc26fff/\
              pythondata_cpu_cv32e40p-1.0.1.post1909.tar.gz",
        sha256: "fa3ab6a7176578f49d7c6e8a1a7b4c76404e23fb399d4830daf4739a74f8fc55",
    },
    packages_first: &[
        "rtl/include/cv32e40p_apu_core_pkg.sv",
        "rtl/include/cv32e40p_fpu_pkg.sv",
        "rtl/include/cv32e40p_pkg.sv",
        "rtl/vendor/pulp_platform_common_cells/src/cf_math_pkg.sv",
        "rtl/vendor/pulp_platform_fpnew/src/fpnew_pkg.sv",
        // This file's module has another name than the file, so Verilator would not find it.
        "rtl/cv32e40p_register_file_ff.sv",
    ],
    folders: &[
        "rtl",
        "rtl/include",
        "rtl/vendor/pulp_platform_common_cells/include",
        "rtl/vendor/pulp_platform_common_cells/src",
        "rtl/vendor/pulp_platform_fpnew/src",
        "rtl/vendor/pulp_platform_fpnew/vendor/opene906/E906_RTL_FACTORY/gen_rtl/clk/rtl",
        "rtl/vendor/pulp_platform_fpnew/vendor/opene906/E906_RTL_FACTORY/gen_rtl/fdsu/rtl",
        "rtl/vendor/pulp_platform_fpnew/vendor/opene906/E906_RTL_FACTORY/gen_rtl/fpu/rtl",
    ],
    adapter: include_str!("system/cv32e40p.sv"),
    set_up: &[],
};
