//! Marks that name a span of code for `cargo barebench measure`.

/// Begins a span that `cargo barebench measure` finds by itself, and that [`end!`](crate::end) ends.
///
/// A mark is no instruction and takes no room in the flash, so it can stay in firmware that ships. The
/// compiler moves no access to memory across a mark. It may move arithmetic on registers.
///
/// ```ignore
/// barebench::begin!("filter");
/// filter.process(&mut samples);
/// barebench::end!("filter");
/// ```
#[macro_export]
macro_rules! begin {
    ($name:literal) => {
        $crate::__mark!(0, $name)
    };
}

/// Ends the span that [`begin!`](crate::begin) has begun with the same name.
#[macro_export]
macro_rules! end {
    ($name:literal) => {
        $crate::__mark!(1, $name)
    };
}

/// Notes the address of the next instruction in a section that is not loaded. Only ELF files have such marks.
#[doc(hidden)]
#[macro_export]
macro_rules! __mark {
    ($is_end:literal, $name:literal) => {{
        #[cfg(any(target_os = "none", target_os = "linux"))]
        // SAFETY: the assembly has no instruction.
        unsafe {
            ::core::arch::asm!(
                "2:",
                ".pushsection .barebench.marks, \"\", %progbits",
                ".dc.a 2b",
                ::core::concat!(".byte ", $is_end),
                ::core::concat!(".asciz ", ::core::stringify!($name)),
                ".popsection",
                options(nostack, preserves_flags, raw),
            );
        }
    }};
}
