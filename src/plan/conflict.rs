//! Why events cannot be placed.

use core::fmt;

/// Events that cannot be counted together, or one that cannot be counted at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conflict {
    /// The colliding events' places among those asked for, one bit each.
    #[doc(hidden)]
    pub events: u64,
}

impl Conflict {
    /// The colliding events' places among those asked for, from 0.
    pub fn places(self) -> impl Iterator<Item = usize> + Clone {
        super::members(self.events)
    }

    /// The conflict's message, with the events' names in it. `asked` are the events, in the order asked for.
    pub fn among<T: fmt::Display>(self, asked: &[T]) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            self.explain(f, |f, place| match asked.get(place) {
                Some(name) => write!(f, "`{name}`"),
                None => write!(f, "event {place}"),
            })
        })
    }

    fn explain(
        self,
        f: &mut fmt::Formatter<'_>,
        name: impl Fn(&mut fmt::Formatter<'_>, usize) -> fmt::Result,
    ) -> fmt::Result {
        let count = self.places().count();
        for (rank, place) in self.places().enumerate() {
            f.write_str(match rank {
                0 => "",
                _ if rank + 1 == count => " and ",
                _ => ", ",
            })?;
            name(f, place)?;
        }
        f.write_str(match count {
            1 => " has no counter to run on: drop its pin, or pick another event",
            _ => " compete for counters or registers: count one of them in another pass",
        })
    }
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.explain(f, |f, place| write!(f, "event {place}"))
    }
}

impl core::error::Error for Conflict {}
