//! One module for each command. Each holds its arguments, and hands the work on.

mod capture;
mod compare;
mod doctor;
mod encode;
mod events;
mod firmware;
mod image;
mod init;
mod leaks;
mod measure;
mod measuring;
mod profile;
mod report;
mod run;
mod verify;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Set a crate up. Safe to repeat
    Init(init::Init),
    /// Build the benchmarks, boot them and report
    Run(run::RunCommand),
    /// Put opt-levels, features, flags, toolchains, git revisions or images side by side
    Compare(Box<compare::Compare>),
    /// Measure functions and spans of firmware that knows nothing of barebench
    Measure(measure::MeasureCommand),
    /// List what a PMU or a board can count
    Events(events::EventsCommand),
    /// Show the counters, passes and register values of some events
    Encode(encode::Encode),
    /// Check the tools, boot a board and explain its self-test
    Doctor(doctor::Doctor),
    /// Check a board's counters against loops of known content
    Verify(verify::Verify),
    /// Write the latest results as one HTML page
    Report(report::ReportCommand),
    /// Write a file that a real board boots
    Image(image::MakeImage),
    /// Report what a real board sends, from a serial port, a file or stdin
    Capture(capture::CaptureCommand),
    /// Show where the instructions and cycles went, by function, line or instruction
    Profile(profile::ProfileCommand),
    /// Look for branches, addresses and divisions that depend on a secret
    Leaks(leaks::Leaks),
    /// Boot one built image. `cargo bench --target T` calls this, as set up by `init`
    Runner(run::RunnerCommand),
}

impl Command {
    /// False if a benchmark failed, regressed or leaked.
    pub(crate) fn run(self) -> anyhow::Result<bool> {
        match self {
            Self::Init(command) => command.run(),
            Self::Run(command) => command.run(),
            Self::Compare(command) => command.run(),
            Self::Measure(command) => command.run(),
            Self::Events(command) => command.run(),
            Self::Encode(command) => command.run(),
            Self::Doctor(command) => command.run(),
            Self::Verify(command) => command.run(),
            Self::Report(command) => command.run(),
            Self::Image(command) => command.run(),
            Self::Capture(command) => command.run(),
            Self::Profile(command) => command.run(),
            Self::Leaks(command) => command.run(),
            Self::Runner(command) => command.run(),
        }
    }
}
