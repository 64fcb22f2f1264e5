//! All that the command does differently on Linux, macOS and Windows.
//!
//! The first two share the module `unix`. It and `windows` have the same items, which the rest of
//! the command uses without knowing the system. The tracer's plugin is a program of its own, which
//! runs inside QEMU, and `barebench-trace` has a file like this one for it.

use std::path::Path;

#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(windows)]
pub(crate) use windows::*;

/// Whether the `host` board works here. It reports through the sections of an ELF file and Linux's
/// signals.
pub(crate) const HAS_HOST_BOARD: bool = cfg!(target_os = "linux");
/// Whether RTL can be simulated here. The program around a simulated core is written for POSIX.
pub(crate) const RUNS_RTL: bool = cfg!(unix);
/// Where to type commands that are written for `sh`.
pub(crate) const IN_A_SHELL: &str = if cfg!(windows) { " in Git Bash" } else { "" };
/// Whether QEMU's C library turns each LF that is written by semihosting into CR LF.
pub(crate) const SEMIHOSTING_ADDS_CR: bool = cfg!(windows);

/// What installs programs on a system.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Installer {
    Apt,
    Dnf,
    Pacman,
    Homebrew,
    Winget,
}

pub(crate) fn installer() -> Installer {
    let has = |program| Path::new("/usr/bin").join(program).exists();
    match std::env::consts::OS {
        "macos" => Installer::Homebrew,
        "windows" => Installer::Winget,
        _ if has("apt-get") => Installer::Apt,
        _ if has("dnf") => Installer::Dnf,
        _ if has("pacman") => Installer::Pacman,
        _ => Installer::Apt,
    }
}

/// The name of this machine's processor, for the boards that run on it. Only Linux has those.
pub(crate) fn cpu_model() -> Option<String> {
    let cpus = std::fs::read_to_string("/proc/cpuinfo").ok()?;
    let mut lines = cpus.lines();
    let (_, model) = lines.find_map(|line| line.strip_prefix("model name")?.split_once(':'))?;
    Some(model.trim().to_owned())
}

/// Where a program may run, on a machine whose cores are not all alike.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cores {
    OneOfTheFastest,
    AllOfTheFastest,
}

/// Keeps a program to some of the cores that this command may use.
#[cfg(target_os = "linux")]
pub(crate) fn confine(command: &mut std::process::Command, cores: Cores) {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
    use std::os::unix::process::CommandExt;

    let Ok(allowed) = sched_getaffinity(None) else {
        return;
    };
    let capacity = |core: usize| {
        let text =
            std::fs::read_to_string(format!("/sys/devices/system/cpu/cpu{core}/cpu_capacity"));
        text.ok()?.trim().parse::<u32>().ok()
    };
    let allowed = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core));
    let allowed: Vec<_> = allowed.map(|core| (core, capacity(core))).collect();
    let greatest = allowed
        .iter()
        .map(|&(_, capacity)| capacity)
        .max()
        .flatten();
    // The cores are taken from the last one down, since the first serves most interrupts.
    let fastest = allowed
        .iter()
        .rev()
        .filter(|&&(_, capacity)| capacity == greatest);
    let count = if cores == Cores::OneOfTheFastest {
        1
    } else {
        usize::MAX
    };
    let mut chosen = CpuSet::new();
    for &(core, _) in fastest.take(count) {
        chosen.set(core);
    }
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(move || Ok(sched_setaffinity(None, &chosen)?)) };
}

/// Does nothing, since only Linux has boards that run on this machine's own cores.
#[cfg(not(target_os = "linux"))]
pub(crate) fn confine(_: &mut std::process::Command, _: Cores) {}

#[cfg(unix)]
mod unix {
    use std::fs::File;
    use std::io::{self, BufReader};
    use std::os::fd::{AsFd, OwnedFd};
    use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
    use std::os::unix::net::UnixStream;
    use std::os::unix::process::CommandExt;
    use std::path::Path;
    use std::process::{Child, Command, Stdio};
    use std::time::Duration;

    /// The kind of QEMU's character device that writes to its stdout.
    pub(crate) const QEMU_STDOUT: &str = "file,path=/dev/stdout";

    /// A shell script that kills its process group and removes a scratch file once its stdin closes,
    /// which happens however this command dies.
    const WATCHDOG: &str = r#"trap '' TERM; read -r _; rm -f -- "$1"; kill -s TERM -- -$$; sleep 2; kill -s KILL -- -$$"#;

    /// Programs, and all that they start, which end when this is dropped or this command dies.
    pub(crate) struct Group {
        watchdog: Child,
    }

    impl Group {
        /// Starts an empty group. If this command dies, the file `scratch` is removed too.
        pub(crate) fn new(scratch: &Path) -> io::Result<Self> {
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", WATCHDOG, "barebench"]).arg(scratch);
            shell.process_group(0).stdin(Stdio::piped());
            let watchdog = shell.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
            Ok(Self { watchdog })
        }

        pub(crate) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
            command.process_group(self.id()).spawn()
        }

        /// Asks every member to end.
        pub(crate) fn terminate(&self, member: &mut Child) {
            self.signal(libc::SIGTERM);
            signal_own_group(member, libc::SIGTERM);
        }

        /// Ends a member at once.
        pub(crate) fn kill(&self, member: &mut Child) {
            signal_own_group(member, libc::SIGKILL);
            // The kill fails only if the member has ended already.
            let _ = member.kill();
        }

        fn id(&self) -> libc::pid_t {
            self.watchdog.id() as libc::pid_t
        }

        fn signal(&self, signal: libc::c_int) {
            // SAFETY: the watchdog has not been waited for, so the group's number is still its own.
            unsafe { libc::killpg(self.id(), signal) };
        }
    }

    impl Drop for Group {
        fn drop(&mut self) {
            self.signal(libc::SIGKILL);
            // The wait fails only if there is nothing left to wait for.
            let _ = self.watchdog.wait();
        }
    }

    /// Signals the process group that a program may have made for itself, as `timeout` does.
    fn signal_own_group(child: &mut Child, signal: libc::c_int) {
        if let Ok(None) = child.try_wait() {
            // SAFETY: the child has not been reaped, so no other group can have its number.
            unsafe { libc::killpg(child.id() as libc::pid_t, signal) };
        }
    }

    /// Has an image that runs as a process send a record of where it stands.
    pub(crate) fn ask_where(child: &mut Child) {
        if let Ok(None) = child.try_wait() {
            // SAFETY: the child has not been reaped, so the number is still its own.
            unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGUSR1) };
        }
    }

    /// Makes a new file that its owner alone can read and run.
    pub(crate) fn create_executable(path: &Path) -> io::Result<File> {
        let mut options = File::options();
        options.write(true).create_new(true).mode(0o700).open(path)
    }

    pub(crate) fn link_folder(original: &Path, link: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(original, link)
    }

    /// Our end of a connection with a program. On Unix the other end is the program's stdin.
    pub(crate) struct Line(BufReader<UnixStream>);

    impl Line {
        /// Returns our end, whose reads give up after `timeout`, and the stdin that the program must be
        /// given.
        pub(crate) fn new(timeout: Duration) -> io::Result<(Self, Stdio)> {
            let (ours, theirs) = UnixStream::pair()?;
            ours.set_read_timeout(Some(timeout))?;
            Ok((Self(BufReader::new(ours)), OwnedFd::from(theirs).into()))
        }

        /// The kind of QEMU's character device that is the other end.
        pub(crate) fn qemu_device(&self) -> String {
            "socket,fd=0".to_owned()
        }

        pub(crate) fn socket(&mut self) -> Option<&mut BufReader<UnixStream>> {
            Some(&mut self.0)
        }
    }

    /// A way to type on a console that QEMU writes to its stdout. On Unix the monitor has QEMU's stdin,
    /// so the keyboard is a named pipe.
    pub(crate) struct Keyboard {
        folder: tempfile::TempDir,
        pipe: File,
    }

    impl Keyboard {
        pub(crate) fn new() -> io::Result<Self> {
            let folder = tempfile::tempdir()?;
            let input = folder.path().join("console.in");
            let path = std::ffi::CString::new(input.as_os_str().as_encoded_bytes())?;
            // SAFETY: the path ends in a zero.
            if unsafe { libc::mkfifo(path.as_ptr(), 0o600) } != 0 {
                return Err(io::Error::last_os_error());
            }
            std::os::unix::fs::symlink("/dev/stdout", folder.path().join("console.out"))?;
            Ok(Self {
                pipe: File::options().read(true).write(true).open(input)?,
                folder,
            })
        }

        /// The kind of QEMU's character device that is the console.
        pub(crate) fn qemu_device(&self) -> String {
            format!(
                "pipe,path={}",
                self.folder
                    .path()
                    .join("console")
                    .display()
                    .to_string()
                    .replace(',', ",,")
            )
        }

        pub(crate) fn type_in(&mut self, bytes: &[u8], _qemu: &mut Child) -> io::Result<()> {
            io::Write::write_all(&mut self.pipe, bytes)
        }
    }

    /// This command's stdin, unbuffered, and whether it is a saved file.
    pub(crate) fn stdin() -> io::Result<(File, bool)> {
        let stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let is_file = stdin.metadata()?.is_file();
        Ok((stdin, is_file))
    }

    pub(crate) fn is_serial_port(path: &Path) -> bool {
        path.metadata()
            .is_ok_and(|metadata| metadata.file_type().is_char_device())
    }
}

#[cfg(windows)]
mod windows {
    use std::fs::File;
    use std::io::{self, BufReader};
    use std::net::{Ipv4Addr, TcpListener, TcpStream};
    use std::os::windows::io::{AsHandle, AsRawHandle, HandleOrNull, OwnedHandle};
    use std::path::Path;
    use std::process::{Child, Command, Stdio};
    use std::ptr;
    use std::time::Duration;
    use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_DISK, GetFileType};
    use windows_sys::Win32::System::JobObjects as jobs;

    /// The kind of QEMU's character device that writes to its stdout.
    pub(crate) const QEMU_STDOUT: &str = "stdio";

    /// Programs, and all that they start, which end when this is dropped or this command dies.
    pub(crate) struct Group {
        job: OwnedHandle,
    }

    impl Group {
        /// Starts an empty group. If this command dies, the file `_scratch` stays, as nothing is left
        /// to remove it.
        pub(crate) fn new(_scratch: &Path) -> io::Result<Self> {
            // SAFETY: with no attributes and no name, the call gives a new handle or null.
            let job = unsafe {
                HandleOrNull::from_raw_handle(jobs::CreateJobObjectW(ptr::null(), ptr::null()))
            };
            let job = OwnedHandle::try_from(job).map_err(|_| io::Error::last_os_error())?;
            let mut limits = jobs::JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
            limits.BasicLimitInformation.LimitFlags = jobs::JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
            // SAFETY: the job is open, and the structure is of the class and the size that are named.
            succeeded(unsafe {
                jobs::SetInformationJobObject(
                    job.as_raw_handle(),
                    jobs::JobObjectExtendedLimitInformation,
                    (&raw const limits).cast(),
                    size_of_val(&limits) as u32,
                )
            })?;
            Ok(Self { job })
        }

        pub(crate) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
            let mut child = command.spawn()?;
            // SAFETY: both handles are open.
            let joined = succeeded(unsafe {
                jobs::AssignProcessToJobObject(self.job.as_raw_handle(), child.as_raw_handle())
            });
            // A program that has ended already can join nothing.
            if let (Err(error), Ok(None)) = (joined, child.try_wait()) {
                let _ = child.kill();
                return Err(error);
            }
            Ok(child)
        }

        /// Ends every member. Windows has no way to ask a program that has no window.
        pub(crate) fn terminate(&self, member: &mut Child) {
            self.kill(member);
        }

        pub(crate) fn kill(&self, _member: &mut Child) {
            // SAFETY: the job is open.
            unsafe { jobs::TerminateJobObject(self.job.as_raw_handle(), 1) };
        }
    }

    fn succeeded(answer: i32) -> io::Result<()> {
        match answer {
            0 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }

    /// Does nothing, since no image runs as a process on Windows.
    pub(crate) fn ask_where(_: &mut Child) {}

    pub(crate) fn create_executable(path: &Path) -> io::Result<File> {
        File::create_new(path)
    }

    pub(crate) fn link_folder(original: &Path, link: &Path) -> io::Result<()> {
        std::os::windows::fs::symlink_dir(original, link)
    }

    /// Our end of a connection with a program. On Windows the program connects to a port on the
    /// loopback.
    pub(crate) struct Line {
        listener: TcpListener,
        port: u16,
        timeout: Duration,
        socket: Option<BufReader<TcpStream>>,
    }

    impl Line {
        /// Returns our end, whose reads give up after `timeout`, and the stdin that the program must be
        /// given. That is a silent pipe, since QEMU's console would spin on an empty file.
        pub(crate) fn new(timeout: Duration) -> io::Result<(Self, Stdio)> {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            listener.set_nonblocking(true)?;
            let line = Self {
                port: listener.local_addr()?.port(),
                listener,
                timeout,
                socket: None,
            };
            Ok((line, Stdio::piped()))
        }

        /// The kind of QEMU's character device that is the other end.
        pub(crate) fn qemu_device(&self) -> String {
            format!("socket,host={},port={}", Ipv4Addr::LOCALHOST, self.port)
        }

        /// The connection, or None until the program has connected.
        pub(crate) fn socket(&mut self) -> Option<&mut BufReader<TcpStream>> {
            if self.socket.is_none() {
                let (socket, _) = self.listener.accept().ok()?;
                socket.set_nonblocking(false).ok()?;
                socket.set_read_timeout(Some(self.timeout)).ok()?;
                self.socket = Some(BufReader::new(socket));
            }
            self.socket.as_mut()
        }
    }

    /// A way to type on a console that QEMU writes to its stdout. On Windows the keyboard is QEMU's
    /// stdin.
    pub(crate) struct Keyboard;

    impl Keyboard {
        pub(crate) fn new() -> io::Result<Self> {
            Ok(Self)
        }

        /// The kind of QEMU's character device that is the console.
        pub(crate) fn qemu_device(&self) -> String {
            QEMU_STDOUT.to_owned()
        }

        pub(crate) fn type_in(&mut self, bytes: &[u8], qemu: &mut Child) -> io::Result<()> {
            io::Write::write_all(qemu.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?, bytes)
        }
    }

    /// This command's stdin, unbuffered, and whether it is a saved file.
    pub(crate) fn stdin() -> io::Result<(File, bool)> {
        let stdin = File::from(io::stdin().as_handle().try_clone_to_owned()?);
        // SAFETY: the handle is open.
        let kind = unsafe { GetFileType(stdin.as_raw_handle()) };
        Ok((stdin, kind == FILE_TYPE_DISK))
    }

    /// Whether the path is a name like `COM3`.
    pub(crate) fn is_serial_port(path: &Path) -> bool {
        let name = path.to_string_lossy().to_ascii_uppercase();
        let number = name.trim_start_matches(r"\\.\").strip_prefix("COM");
        number.is_some_and(|number| number.parse::<u16>().is_ok())
    }
}
