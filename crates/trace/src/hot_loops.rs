//! Has this crate compile the loop over a trace's records, for each analysis that the command runs.
//!
//! Generic code is otherwise compiled in the crate that uses it, and an installed command is barely optimised
//! outside this crate. A crate that needs an `#[inline(never)]` function takes the copy of a dependency that has one.

use crate::stream::words::take_whole_records;
use crate::stream::{Damaged, Feed};
use crate::windows::{Calls, Harness};
use crate::{Inspection, LeakCheck, Profiler, Survey, Trial};

type Loop<W> = fn(&[u64], &mut Feed<W>) -> Result<usize, Damaged>;

#[used]
static SURVEY: Loop<Harness<Survey>> = take_whole_records;
#[used]
static PROFILE: Loop<Harness<Profiler>> = take_whole_records;
#[used]
static LEAK_CHECK: Loop<Harness<LeakCheck>> = take_whole_records;
#[used]
static INSPECTION: Loop<Calls<Inspection>> = take_whole_records;
#[used]
static TRIAL: Loop<Calls<Trial>> = take_whole_records;
