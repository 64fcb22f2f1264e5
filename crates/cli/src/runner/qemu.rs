//! A board that QEMU emulates, or runs under KVM.

use super::child::Child;
use super::complaints::Complaints;
use super::monitor::Monitor;
use super::text_mode::TextMode;
use super::{Abilities, Ending, Guest, Hang, Launch, PATIENCE, Runner, RunnerArgs, Sound, kvm};
use crate::install::Package;
use crate::os::{self, Cores};
use crate::tool;
use anyhow::{Context, Result, bail, ensure};
use barebench_board::{self as board, Architecture, Board, Layout, Runs};
use barebench_report::results::Setup;
use barebench_trace::{NEW_INTERFACE_VARIABLE, Traceable};
use std::process::Command;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// Complaints that only say that a finished guest slept with no timer set, that a
/// network card which the machine cannot do without has no network, that a timer is unused, or that
/// QEMU's own Ibex lacks an extension that QEMU 11.1 gave it.
const HARMLESS: [&str; 4] = [
    "disabling xlrbr extension",
    "no active timers",
    "has no peer",
    "Timer with period zero, disabling",
];
/// A machine that still runs after this long is taken to have no way of powering off.
const TIME_TO_POWER_OFF: Duration = Duration::from_millis(250);
/// How much of QEMU's stderr is shown.
const COMPLAINT_BYTES: u64 = 4096;
/// The first version whose plugins have the new interface: that of the work on 11.1.
const NEW_PLUGINS: [u32; 3] = [11, 0, 50];
/// The first version whose plugins can read registers.
const READS_REGISTERS: [u32; 3] = [9, 0, 0];
/// The first version whose s390x has the CPU for which Rust's target compiles.
const RUNS_S390X: [u32; 3] = [7, 1, 0];
/// The instructions that even a busy machine emulates and models in a second.
const TRACED_PACE: u64 = 25_000_000;
/// QEMU's exit statuses for an x86 kernel that succeeded. A kernel that writes N to the port for exits
/// gets the status 2N + 1, and kernels write 0 or 0x10 for success.
const GOOD_EXITS_OF_X86: [i32; 2] = [1, 33];
/// The start of QEMU's line for a fatal error. A dump of every register follows that line.
const FATAL: &str = "qemu: fatal:";

/// What differs between QEMU's programs.
struct System {
    program: &'static str,
    /// The package with the program. Releases of Debian and Ubuntu divide the programs differently, but
    /// all know this name.
    debian_package: &'static str,
    /// The program counter's name in the monitor's `info registers`.
    pc: &'static str,
    least_version: [u32; 3],
}

impl System {
    fn of(architecture: Architecture) -> Self {
        let (program, debian_package, pc) = match architecture {
            Architecture::Armv7 | Architecture::CortexM => {
                ("qemu-system-arm", "qemu-system-arm", "R15")
            }
            Architecture::Aarch64 => ("qemu-system-aarch64", "qemu-system-arm", "PC"),
            Architecture::Riscv32 => ("qemu-system-riscv32", "qemu-system-riscv32", "pc"),
            Architecture::Riscv64 => ("qemu-system-riscv64", "qemu-system-riscv64", "pc"),
            Architecture::S390x => ("qemu-system-s390x", "qemu-system-s390x", "addr"),
            Architecture::X86_64 => ("qemu-system-x86_64", "qemu-system-x86", "RIP"),
        };
        Self {
            program,
            debian_package,
            pc,
            least_version: if architecture == Architecture::S390x {
                RUNS_S390X
            } else {
                [0; 3]
            },
        }
    }
}

pub(super) struct QemuRunner {
    system: System,
    program: String,
    /// The arguments of every boot, but for the kernel, the monitor and the console.
    arguments: Vec<String>,
    architecture: Architecture,
    uses_semihosting: bool,
    /// The board's or the user's arguments say what the UART is attached to.
    attaches_uart: bool,
    layout: Layout,
    /// The CPU model and the user's further arguments, as a baseline records them.
    cpu: String,
    is_kvm: bool,
    is_in_text_mode: bool,
    version: OnceLock<String>,
}

impl QemuRunner {
    pub(super) fn new(board: &Board, keys: &board::Qemu, machine: &RunnerArgs) -> Result<Self> {
        let architecture = board.architecture();
        let architecture = architecture.context("the board is from a later release")?;
        let system = System::of(architecture);
        let cpu = machine
            .cpu
            .as_deref()
            .map(str::trim)
            .or(keys.cpu.as_deref());
        let extra = machine.qemu_args.iter().flat_map(|words| &words.0);
        let label = cpu.or(keys.machine.as_deref()).into_iter();
        let label: Vec<_> = label.chain(extra.clone().map(String::as_str)).collect();

        let mut arguments = Vec::new();
        let mut add = |words: &[&str]| arguments.extend(words.iter().map(|&word| word.to_owned()));
        if let Some(name) = &keys.machine {
            add(&["-M", name]);
        }
        if let Some(model) = cpu {
            add(&["-cpu", model]);
        }
        // With `sleep=off` virtual time never follows the host's, so every boot counts alike.
        let shift = keys.icount_shift.unwrap_or(default_shift(architecture));
        if keys.kvm {
            add(&["-accel", "kvm"]);
        } else {
            add(&["-icount", &format!("shift={shift},sleep=off")]);
        }
        add(&["-nic", "none", "-display", "none"]);
        add(&["-nodefaults", "-no-reboot"]);
        arguments.extend(keys.args.0.iter().chain(extra).cloned());
        Ok(Self {
            program: keys
                .program
                .clone()
                .unwrap_or_else(|| system.program.to_owned()),
            system,
            architecture,
            uses_semihosting: board.uses_semihosting(),
            attaches_uart: arguments.iter().any(|word| {
                word.contains("chardev:console")
                    || word.contains("chardev=console")
                    || word == "-serial"
            }),
            arguments,
            layout: keys.image,
            cpu: label.join(" "),
            is_kvm: keys.kvm,
            version: OnceLock::new(),
            is_in_text_mode: os::SEMIHOSTING_ADDS_CR && board.uses_semihosting(),
        })
    }

    /// The arguments that attach the console to a character device of this kind. Firmware of the user's
    /// own may print through semihosting, or on the UART, or both.
    fn console(&self, device: &str, is_foreign: bool) -> Vec<String> {
        let attaches_uart = !self.attaches_uart && (is_foreign || !self.uses_semihosting);
        let is_shared = is_foreign && self.uses_semihosting;
        let device = format!(
            "{device},id=console{}",
            if is_shared { ",mux=on" } else { "" }
        );
        let mut words = vec!["-chardev", &device];
        if self.uses_semihosting {
            words.extend([
                "-semihosting-config",
                "enable=on,target=native,chardev=console",
            ]);
        }
        if attaches_uart {
            words.extend(["-serial", "chardev:console"]);
        }
        words.into_iter().map(str::to_owned).collect()
    }

    fn version(&self) -> Result<String> {
        let package = Package::Qemu(self.system.debian_package);
        let version = match self.version.get() {
            Some(known) => known.clone(),
            None => format!("QEMU {}", tool::version(&self.program, package)?),
        };
        Ok(self.version.get_or_init(|| version).clone())
    }

    fn is_at_least(&self, least: [u32; 3]) -> Result<bool> {
        Ok(tool::is_at_least(&self.version()?, &least))
    }
}

/// The `-icount` shift where a board gives none. A Cortex-M counts instructions by SysTick, which must
/// tick more than twice in each. At 256 ns an instruction, it does from 8 MHz up.
fn default_shift(architecture: Architecture) -> u8 {
    match architecture {
        Architecture::CortexM => 8,
        _ => 0,
    }
}

/// For tests that boot a kernel themselves: QEMU and its arguments, but for `-kernel`.
pub fn qemu_command_line(board: &Board, cpu: Option<&str>) -> Result<Vec<String>> {
    let Runs::Qemu(keys) = board.runs() else {
        bail!("QEMU does not run {}", board.name);
    };
    let machine = RunnerArgs {
        cpu: cpu.map(str::to_owned),
        ..RunnerArgs::default()
    };
    let qemu = QemuRunner::new(board, keys, &machine)?;
    Ok([
        vec![qemu.program.clone()],
        qemu.console(os::QEMU_STDOUT, false),
        qemu.arguments,
    ]
    .concat())
}

impl Runner for QemuRunner {
    fn abilities(&self) -> Abilities {
        Abilities {
            real_cycles: self.is_kvm,
            traces: !self.is_kvm,
            profiles: !self.is_kvm,
            counts_only_in_a_trace: false,
            restarts: true,
            locates_hangs: true,
            resets: true,
            shares_its_core: self.is_kvm,
            pace: if self.is_kvm {
                super::COMPUTERS_PACE
            } else {
                TRACED_PACE
            },
        }
    }

    fn tool(&self) -> Result<Option<String>> {
        let version = self.version()?;
        let [major, minor, _] = self.system.least_version;
        ensure!(
            self.is_at_least(self.system.least_version)?,
            "{} is {version}, and this board needs {major}.{minor} or later: update it",
            self.program
        );
        Ok(Some(version))
    }

    fn describe(&self, setup: &mut Setup) -> Result<()> {
        if self.is_kvm {
            setup.cpu = os::cpu_model().unwrap_or_default();
        } else {
            setup.emulator = Some(self.version()?);
            setup.cpu.clone_from(&self.cpu);
        }
        Ok(())
    }

    fn remedy_for_no_pmu(&self) -> Option<&'static str> {
        self.is_kvm.then_some(kvm::NO_PMU)
    }

    fn objection_to_emulation(&self) -> Option<&'static str> {
        self.is_kvm.then_some(kvm::EMULATED)
    }

    fn objection_to_clock(&self, ticks_an_add: f64) -> Option<String> {
        kvm::objection_to_clock(ticks_an_add)
            .filter(|_| self.is_kvm && self.architecture == Architecture::X86_64)
    }

    fn traceable(&self) -> Option<Traceable> {
        (!self.is_kvm).then_some(Traceable::Qemu)
    }

    fn start(&self, launch: Launch<'_>) -> Result<Box<dyn Guest + '_>> {
        let (monitor, their_monitor) = os::Line::new(PATIENCE)?;
        let (complaints, their_stderr) = Complaints::new()?;
        let monitor = Monitor::new(monitor);
        let has_new_plugins = launch.tracer.is_some() && self.is_at_least(NEW_PLUGINS)?;
        let steps_singly = launch
            .tracer
            .is_some_and(|tracer| tracer.reads_stack_pointer)
            && !self.is_at_least(READS_REGISTERS)?;
        let is_foreign = !launch.image.has_harness();
        let keyboard = (!launch.interventions.lines.is_empty())
            .then(os::Keyboard::new)
            .transpose()?;
        let device = keyboard
            .as_ref()
            .map_or(os::QEMU_STDOUT.to_owned(), os::Keyboard::qemu_device);
        // After a triple fault QEMU ends as if all were well, and only its log tells.
        let log = (is_foreign && self.architecture == Architecture::X86_64)
            .then(tempfile::NamedTempFile::new)
            .transpose()?;
        let child = Child::start(launch.image, launch.options, self.layout, |kernel| {
            let mut command = Command::new(&self.program);
            if self.is_kvm {
                // A guest's counters can stop when it moves to another kind of core.
                os::confine(&mut command, Cores::OneOfTheFastest);
            }
            command.args(monitor.arguments());
            command
                .arg("-kernel")
                .arg(kernel)
                .args(self.console(&device, is_foreign));
            // Each boot must find a kernel's disks as the user left them.
            command.args(is_foreign.then_some("-snapshot"));
            if let Some(log) = &log {
                command.args(["-d", "cpu_reset", "-D"]).arg(log.path());
            }
            command
                .args(&self.arguments)
                .args(launch.tracer.iter().flat_map(|tracer| tracer.arguments));
            command.args(steps_singly.then_some("-singlestep"));
            command.envs(has_new_plugins.then_some((NEW_INTERFACE_VARIABLE, "1")));
            command.stdin(their_monitor).stderr(their_stderr);
            command
        })?;
        Ok(Box::new(QemuGuest {
            child,
            monitor,
            complaints,
            pc: self.system.pc,
            keyboard,
            log,
            text_mode: self.is_in_text_mode.then(TextMode::default),
        }))
    }
}

struct QemuGuest {
    child: Child,
    monitor: Monitor,
    complaints: Complaints,
    pc: &'static str,
    text_mode: Option<TextMode>,
    keyboard: Option<os::Keyboard>,
    /// QEMU's log of resets, for an x86 kernel of the user's own.
    log: Option<tempfile::NamedTempFile>,
}

impl QemuGuest {
    /// Lets the guest run for `pause`, then reads its program counter.
    fn look(&mut self, pause: Duration) -> Option<u64> {
        std::thread::sleep(pause);
        self.monitor.register(self.pc)
    }
}

impl Guest for QemuGuest {
    fn listen(&mut self, deadline: Instant) -> Result<Sound> {
        Ok(match (self.child.listen(deadline)?, &mut self.text_mode) {
            (Sound::Bytes(bytes), Some(mode)) => Sound::Bytes(mode.undo(&bytes)),
            (sound, _) => sound,
        })
    }

    fn locate_hang(&mut self) -> Hang<'_> {
        // On a busy machine the guest may not run at all in a short pause, so they grow.
        let pauses = (1..).map(|look| Duration::from_millis(2 * look));
        Hang::Sampled(Box::new(pauses.map_while(|pause| self.look(pause))))
    }

    fn type_in(&mut self, bytes: &[u8]) -> Result<()> {
        let keyboard = self
            .keyboard
            .as_mut()
            .context("the machine has no keyboard")?;
        keyboard
            .type_in(bytes, &mut self.child.process)
            .context("cannot type on the machine's UART")
    }

    fn reset(&mut self) -> bool {
        self.monitor.reset().is_some()
    }

    // QEMU 7.2 can deadlock if a command reaches its monitor while it shuts down.
    fn await_power_off(&mut self) {
        self.child.wait(TIME_TO_POWER_OFF);
    }

    fn stop(&mut self) {
        self.monitor.quit();
    }

    fn finish(mut self: Box<Self>) -> Ending {
        self.monitor.quit();
        let ending = self.child.finish(PATIENCE);
        let mut lines = self.complaints.lines(COMPLAINT_BYTES, &HARMLESS);
        if let Some(last) = lines.iter().position(|line| line.starts_with(FATAL)) {
            lines.truncate(last + 1);
        }
        let remedy = lines.iter().find_map(|line| kvm::remedy(line));
        lines.extend(remedy.map(|remedy| format!("hint: {remedy}")));
        let log = self.log.and_then(|log| std::fs::read(log).ok());
        let has_locked_up = lines.iter().any(|line| line.contains("Lockup"))
            || log
                .as_ref()
                .is_some_and(|log| memchr::memmem::find(log, b"Triple fault").is_some());
        let is_good_exit = log.is_some()
            && lines.is_empty()
            && ending
                .code
                .is_some_and(|code| GOOD_EXITS_OF_X86.contains(&code));
        Ending {
            has_locked_up,
            has_failed: has_locked_up || (ending.has_failed && !is_good_exit),
            complaints: lines.join("\n"),
            ..ending
        }
    }
}
