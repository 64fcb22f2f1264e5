//! The code that is a board's own.
//!
//! One benchmark file runs on many boards, so it may hold the code of several. Each gets a symbol
//! with its type's name in it, and the linker script picks the one that the description names.

/// What only a board knows: how to start its clocks, and how to reach its console.
///
/// Implement it for a type of yours, register that with [`board!`](crate::board), and give the
/// type's name as `code` in the board's description.
///
/// ```
/// # use barebench_runtime as barebench_boards;
/// struct Sensor;
///
/// impl barebench_boards::Board for Sensor {
///     fn write(bytes: &[u8]) {
///         let (data, flags) = (0x4000_c000 as *mut u32, 0x4000_c018 as *const u32);
///         for &byte in bytes {
///             // SAFETY: this chip's first UART lies there.
///             unsafe {
///                 while flags.read_volatile() & 1 << 5 != 0 {}
///                 data.write_volatile(byte.into());
///             }
///         }
///     }
/// }
///
/// barebench_boards::board!(Sensor);
/// ```
pub trait Board {
    /// Runs once, before anything is written or measured: the place for clocks and a UART.
    ///
    /// Statics have their values, and there is no heap yet.
    fn set_up() {}

    /// Sends bytes to the console, unchanged and none lost. A fault handler may call it.
    fn write(bytes: &[u8]);

    /// Stops the machine, once the console has drained. `status` is 0 if all went well.
    ///
    /// The default spins, and `cargo barebench` then ends whatever runs the image.
    fn power_off(status: u8) -> ! {
        _ = status;
        loop {
            core::hint::spin_loop();
        }
    }

    /// Routes the PMU's interrupt to the harness.
    #[doc(hidden)]
    fn prepare_sampling() {}

    /// The rate to which `set_up` has set the core's clock.
    #[doc(hidden)]
    fn clock_hertz() -> Option<u32> {
        None
    }

    /// Whether the core has run below [`clock_hertz`](Self::clock_hertz) since this was last asked.
    #[doc(hidden)]
    fn was_throttled() -> bool {
        false
    }
}

/// An implementation of [`Board`], in the form that a linker can choose among.
#[derive(Debug)]
#[cfg_attr(
    not(target_os = "none"),
    expect(dead_code, reason = "a process has no board")
)]
pub struct Functions {
    pub(crate) set_up: fn(),
    pub(crate) write: fn(&[u8]),
    pub(crate) power_off: fn(u8) -> !,
    pub(crate) prepare_sampling: fn(),
    pub(crate) clock_hertz: fn() -> Option<u32>,
    pub(crate) was_throttled: fn() -> bool,
}

impl Functions {
    /// The functions of board `B`.
    pub const fn of<B: Board>() -> Self {
        Self {
            set_up: B::set_up,
            write: B::write,
            power_off: B::power_off,
            prepare_sampling: B::prepare_sampling,
            clock_hertz: B::clock_hertz,
            was_throttled: B::was_throttled,
        }
    }
}

/// Offers a type that implements [`Board`] to the descriptions that name it as their `code`.
///
/// Other boards link none of it, so the same benchmark file still runs on them.
#[macro_export]
macro_rules! board {
    ($type:ident) => {
        const _: () = {
            #[unsafe(export_name = ::core::concat!("__barebench_board_", ::core::stringify!($type)))]
            static FUNCTIONS: $crate::Functions = $crate::Functions::of::<$type>();
        };
    };
}
