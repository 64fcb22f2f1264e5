//! The prefetcher, which follows a few streams of misses.

const STREAMS: usize = 4;
/// The prefetcher follows strides of up to this many lines.
const WIDEST_STRIDE: u64 = 4;

#[derive(Clone, Copy, Default, Hash)]
struct Stream {
    line: u64,
    stride: u64,
}

/// The streams that the prefetcher follows. The stream that missed last comes first.
#[derive(Default, Hash)]
pub(super) struct Streams([Stream; STREAMS]);

impl Streams {
    /// Learns of a miss of the line with this number, and says whether that goes on with a stream.
    pub(super) fn foresaw(&mut self, line: u64) -> bool {
        let is_near = |stream: &Stream| line.abs_diff(stream.line) <= WIDEST_STRIDE;
        let place = self.0.iter().position(is_near).unwrap_or(STREAMS - 1);
        self.0[..=place].rotate_right(1);
        let stride = line.wrapping_sub(self.0[0].line);
        let earlier = std::mem::replace(&mut self.0[0], Stream { line, stride });
        is_near(&earlier) && earlier.stride == stride
    }
}
