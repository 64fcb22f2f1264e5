//! The plugin needs a Unix host. Elsewhere the rest of the command still builds and works.

use crate::{Analysis, Error, Program};
use std::convert::Infallible;
use std::marker::PhantomData;

/// Cannot exist on this host.
pub struct Tracer<A>(Infallible, PhantomData<A>);

impl<A: Analysis> Tracer<A> {
    /// Fails with [`Error::Host`].
    pub fn new(_: &str, _: &Program, _: impl FnMut() -> Result<A, Error>) -> Result<Self, Error> {
        Err(Error::Host)
    }

    /// What to add to QEMU's command line.
    pub fn arguments(&self) -> &[String] {
        match self.0 {}
    }

    /// The outcomes of each boot.
    pub fn finish(self) -> Result<Vec<Vec<A::Outcome>>, Error> {
        match self.0 {}
    }
}
