//! The code that `measure` opens windows on.

use crate::InlinedCopy;

/// Code to measure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stretch {
    /// From a function's first instruction to the end of its return.
    Function(Pieces),
    /// From an instruction at any of `from` up to one at any of `to`.
    #[allow(missing_docs, reason = "see above")]
    Between { from: Vec<u64>, to: Vec<u64> },
    /// All that runs from the program's first instruction on.
    Whole {
        /// The window ends after the block in which it gets to this many instructions.
        most_instructions: u64,
        /// Each thread and each handler is a case of its own.
        is_split: bool,
    },
}

/// All that the compiler has made of one function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pieces {
    /// Where the function starts, and where each clone of it starts that does the whole of a call.
    pub entries: Vec<u64>,
    /// Where each part starts that does the rest of a call, after a first test.
    pub parts: Vec<u64>,
    /// Its copies inside other functions.
    pub inlined: Vec<InlinedCopy>,
}

impl Stretch {
    /// The function at this address, and nothing else.
    pub fn at(address: u64) -> Self {
        Self::at_any(vec![address])
    }

    /// The functions at these addresses, as one.
    pub fn at_any(entries: Vec<u64>) -> Self {
        Self::Function(Pieces {
            entries,
            ..Pieces::default()
        })
    }

    /// The addresses at which a window on it may open, close or pause.
    pub fn cuts(&self) -> Vec<u64> {
        match self {
            Self::Function(Pieces {
                entries,
                parts,
                inlined,
            }) => {
                let ranges = inlined.iter().flat_map(|copy| &copy.ranges);
                let edges = ranges.flat_map(|range| [range.start, range.end]);
                let starts = entries.iter().chain(parts).copied();
                starts
                    .chain(edges)
                    .chain(inlined.iter().map(|copy| copy.entry))
                    .collect()
            }
            Self::Between { from, to } => [from.as_slice(), to].concat(),
            Self::Whole { .. } => Vec::new(),
        }
    }

    /// The addresses at which a window on it may open.
    pub fn starts(&self) -> Vec<u64> {
        match self {
            Self::Between { from, .. } => from.clone(),
            _ => self.cuts(),
        }
    }

    /// Whether a window on it may open or close at a block with no cut inside it.
    pub(super) fn marks(&self, address: u64) -> bool {
        match self {
            Self::Function(Pieces {
                entries,
                parts,
                inlined,
            }) => {
                entries.contains(&address)
                    || parts.contains(&address)
                    || inlined.iter().any(|copy| copy.holds(address))
            }
            Self::Between { from, to } => from.contains(&address) || to.contains(&address),
            Self::Whole { .. } => false,
        }
    }
}
