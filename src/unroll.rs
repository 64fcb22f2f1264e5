//! A loop that is unrolled even when optimising for size.

/// Runs the block for each place below the constant `$count`.
///
/// Typed events are constants. With a few of them unrolled, the compiler admits, seats and
/// classifies them at build time, and the code for that never reaches the flash.
macro_rules! unrolled {
    ($place:ident < $count:expr => $body:block) => {
        if const { $count > 3 } {
            #[allow(clippy::needless_range_loop, reason = "the unrolled copies index too")]
            for $place in 0..$count $body
        } else {
            unrolled!(@ $place, $count, $body, 0 1 2);
        }
    };
    (@ $place:ident, $count:expr, $body:block, $($number:literal)*) => {$(
        if const { $count > $number } {
            // The remainder keeps the unused copies in bounds.
            let $place = $number % $count.max(1);
            $body
        }
    )*};
}
