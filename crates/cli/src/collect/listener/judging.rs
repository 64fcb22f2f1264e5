//! Decides, once a console has ended, whether its boot can be used and what to say of its ending.

use super::{Listener, MOST_RESETS};
use crate::collect::Boot;
use crate::collect::audience::Audience;
use crate::runner::Ending;
use anyhow::{Result, bail};
use barebench_report::printable;

/// The records are from the build with this identity, which is not the expected one.
#[derive(Debug)]
pub(in crate::collect) struct OtherBuild(pub(in crate::collect) u64);

impl std::fmt::Display for OtherBuild {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the records are from another build ({:016x})", self.0)
    }
}

impl std::error::Error for OtherBuild {}

impl Listener<'_> {
    /// The boot, or why nothing of it can be used.
    pub(in crate::collect) fn finish(mut self, ending: Ending, timed_out: bool) -> Result<Boot> {
        if !self.has_heard_enough() {
            // The last record may lack only its zero or its line end.
            self.end_line()?;
            self.hear(&[0])?;
        }
        if self.is_ours {
            self.judge_our_boot(ending, timed_out)?;
        } else {
            self.judge_capture(ending.status)?;
        }
        Ok(self.boot)
    }

    fn judge_our_boot(&mut self, ending: Ending, timed_out: bool) -> Result<()> {
        let Ending {
            status,
            complaints,
            bad_access,
            ..
        } = ending;
        if let Some(access) = bad_access.filter(|_| !self.boot.is_over()) {
            self.boot.stop_for(access, self.image);
        }
        let board = &self.image.board.name;
        if self.other_build().is_some() {
            bail!(
                "{board} ran another image than the one that it was given: see that its command \
                 loads the file that it is passed, and prints nothing from earlier runs"
            );
        }
        if self.boot.hello.is_none() && !self.boot.stopped {
            let how = match self.records {
                0 if timed_out => "it stayed silent",
                0 => &status,
                _ => "its first record was lost: open the console before the board starts",
            };
            let preamble = self
                .preamble
                .lines()
                .map(printable)
                .collect::<Vec<_>>()
                .join("\n");
            let said = format!("{preamble}\n{complaints}");
            bail!(
                "{}",
                format!("{board} did not start ({how})\n{}", said.trim()).trim_end()
            );
        }
        if !self.boot.is_over() {
            let reason = format!("{board} stopped with no word of why ({status}) {complaints}");
            self.boot.fail(reason.trim_end().to_owned());
        } else if !complaints.is_empty() {
            self.display.log(&complaints);
        }
        Ok(())
    }

    fn judge_capture(&mut self, mut ending: String) -> Result<()> {
        if let Some(build) = self.other_build() {
            bail!(OtherBuild(build));
        }
        if self.resets > MOST_RESETS && !self.boot.is_over() {
            ending = format!("the board was reset {} times, and {ending}", self.resets);
        }
        match (self.build, self.records) {
            (_, 0) if self.resets > MOST_RESETS => bail!("{ending}"),
            (None, 0) => bail!(
                "{ending}, and no record was found. Check the baud rate, that the bytes are \
                 saved unchanged, and that the image was not made with --plain"
            ),
            (Some(_), 0) => bail!(
                "{ending}. The board started, but no record is whole: the bytes must be saved \
                 unchanged, not as text"
            ),
            (None, _) => {
                bail!("the capture lacks both its start and its end, which name its build")
            }
            (Some(_), _) => {}
        }
        if !self.boot.is_over() {
            self.boot.fail(format!("{ending} before the last record"));
        }
        Ok(())
    }
}
