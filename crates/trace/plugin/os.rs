//! All that tracing does differently on Linux, macOS and Windows. The plugin is built from this
//! file too, so it uses no crate.
//!
//! A trace goes through a Unix socket, or on Windows through a named pipe. A port on the loopback
//! would serve both, but any user could connect to it, and Windows drops what is still unread
//! when the sender ends.
#![allow(dead_code, reason = "the host and the plugin each use one half")]

use std::ffi::c_int;

#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(windows)]
pub(crate) use windows::*;

/// Has the system call this function when it loads the plugin.
#[allow(unused_macros, reason = "only the plugin is loaded")]
macro_rules! on_load {
    ($function:path) => {
        #[used]
        #[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
        #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
        #[cfg_attr(
            not(any(target_os = "macos", windows)),
            unsafe(link_section = ".init_array")
        )]
        static ON_LOAD: extern "C" fn() = $function;
    };
}
#[allow(unused_imports, reason = "only the plugin is loaded")]
pub(crate) use on_load;

unsafe extern "C" {
    /// Ends the process without running its exit handlers.
    pub(crate) safe fn _exit(status: c_int) -> !;

    fn signal(number: c_int, handler: unsafe extern "C" fn(c_int)) -> usize;
}

/// Has `abort` call this function before it ends the process.
///
/// # Safety
/// The function is sound wherever the process calls `abort`.
pub(crate) unsafe fn on_abort(handler: unsafe extern "C" fn(c_int)) {
    const SIGABRT: c_int = if cfg!(windows) { 22 } else { 6 };
    // SAFETY: the caller's promise.
    unsafe { signal(SIGABRT, handler) };
}

#[cfg(unix)]
mod unix {
    use std::ffi::{CStr, c_char, c_int, c_void};
    use std::io;
    use std::os::unix::net::{UnixListener, UnixStream};
    use std::path::{Path, PathBuf};
    use std::time::Duration;

    /// The variable that names the folder for temporary files.
    pub(crate) const TEMPORARY: &str = "TMPDIR";

    pub(crate) type Sender = UnixStream;

    pub(crate) fn connect(address: &Path) -> io::Result<Sender> {
        UnixStream::connect(address)
    }

    pub(crate) struct Listener(UnixListener);

    impl Listener {
        /// Listens in `folder`, which is new and private. Gives the address to connect to.
        pub(crate) fn new(folder: &Path) -> io::Result<(Self, PathBuf)> {
            let address = folder.join("trace");
            Ok((Self(UnixListener::bind(&address)?), address))
        }

        /// Waits for the sender. A read of the stream that has waited for `patience` fails with `WouldBlock`.
        pub(crate) fn accept(self, patience: Option<Duration>) -> io::Result<UnixStream> {
            let (stream, _) = self.0.accept()?;
            // macOS refuses to set a timeout once the sender has gone, and then no read waits.
            let _ = stream.set_read_timeout(patience);
            Ok(stream)
        }
    }

    unsafe extern "C" {
        fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
        fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    }

    /// The address of something in this program or in its libraries.
    pub(crate) fn symbol(name: &CStr) -> Option<*mut c_void> {
        const LAZY: c_int = 1;
        // SAFETY: a null path names the running program, and `name` ends in a zero.
        let found = unsafe { dlsym(dlopen(std::ptr::null(), LAZY), name.as_ptr()) };
        (!found.is_null()).then_some(found)
    }
}

#[cfg(windows)]
mod windows {
    use std::ffi::{CStr, c_char, c_void};
    use std::fs::File;
    use std::io::{self, ErrorKind, Read};
    use std::os::windows::ffi::OsStrExt;
    use std::os::windows::io::{AsRawHandle, HandleOrInvalid, OwnedHandle, RawHandle};
    use std::path::{Path, PathBuf};
    use std::ptr::null_mut;
    use std::time::{Duration, Instant};

    /// The variable that names the folder for temporary files.
    pub(crate) const TEMPORARY: &str = "TMP";

    const PIPE_ACCESS_INBOUND: u32 = 1;
    const FILE_FLAG_FIRST_PIPE_INSTANCE: u32 = 0x8_0000;
    const PIPE_REJECT_REMOTE_CLIENTS: u32 = 8;
    const PIPE_BYTES: u32 = 1 << 20;
    /// What `ConnectNamedPipe` fails with if the sender came first, and if it has gone again.
    const ERROR_PIPE_CONNECTED: i32 = 535;
    const ERROR_NO_DATA: i32 = 232;
    const MOST_MODULES: usize = 1024;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn CreateNamedPipeW(
            name: *const u16,
            open_mode: u32,
            pipe_mode: u32,
            instances: u32,
            out_bytes: u32,
            in_bytes: u32,
            timeout: u32,
            security: *mut c_void,
        ) -> HandleOrInvalid;
        fn ConnectNamedPipe(pipe: RawHandle, overlapped: *mut c_void) -> i32;
        fn PeekNamedPipe(
            pipe: RawHandle,
            into: *mut c_void,
            bytes: u32,
            copied: *mut u32,
            waiting: *mut u32,
            left_of_message: *mut u32,
        ) -> i32;
        fn GetCurrentProcess() -> RawHandle;
        fn K32EnumProcessModules(
            process: RawHandle,
            modules: *mut RawHandle,
            bytes: u32,
            needed: *mut u32,
        ) -> i32;
        fn GetProcAddress(module: RawHandle, name: *const c_char) -> *mut c_void;
    }

    pub(crate) type Sender = File;

    pub(crate) fn connect(address: &Path) -> io::Result<Sender> {
        File::options().write(true).open(address)
    }

    pub(crate) struct Listener(File);

    impl Listener {
        /// Listens on a pipe named after `folder`, which is new and private. Gives the address to connect to.
        pub(crate) fn new(folder: &Path) -> io::Result<(Self, PathBuf)> {
            let name = folder.file_name().unwrap_or_default().display();
            let address = PathBuf::from(format!(r"\\.\pipe\{name}"));
            let wide: Vec<_> = address.as_os_str().encode_wide().chain([0]).collect();
            let access = PIPE_ACCESS_INBOUND | FILE_FLAG_FIRST_PIPE_INSTANCE;
            let mode = PIPE_REJECT_REMOTE_CLIENTS;
            // SAFETY: the name ends in a zero. With no attributes, other users cannot write.
            let pipe = unsafe {
                CreateNamedPipeW(wide.as_ptr(), access, mode, 1, 0, PIPE_BYTES, 0, null_mut())
            };
            let pipe = OwnedHandle::try_from(pipe).map_err(|_| io::Error::last_os_error())?;
            Ok((Self(pipe.into()), address))
        }

        /// Waits for the sender. A read of the stream that has waited for `patience` fails with `WouldBlock`.
        pub(crate) fn accept(self, patience: Option<Duration>) -> io::Result<Receiver> {
            // SAFETY: the pipe is open, and the call waits.
            if unsafe { ConnectNamedPipe(self.0.as_raw_handle(), null_mut()) } == 0 {
                let error = io::Error::last_os_error();
                let Some(ERROR_PIPE_CONNECTED | ERROR_NO_DATA) = error.raw_os_error() else {
                    return Err(error);
                };
            }
            Ok(Receiver(self.0, patience))
        }
    }

    pub(crate) struct Receiver(File, Option<Duration>);

    impl Receiver {
        /// Whether a read would wait. A pipe that has broken is not empty: a read tells of its end.
        fn is_empty(&self) -> bool {
            let (pipe, mut waiting) = (self.0.as_raw_handle(), 0);
            // SAFETY: the pipe is open, and only the number of bytes that wait is asked for.
            let is_open =
                unsafe { PeekNamedPipe(pipe, null_mut(), 0, null_mut(), &mut waiting, null_mut()) };
            is_open != 0 && waiting == 0
        }
    }

    impl Read for Receiver {
        fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
            if let Some(patience) = self.1 {
                let began = Instant::now();
                while self.is_empty() {
                    if began.elapsed() > patience {
                        return Err(ErrorKind::WouldBlock.into());
                    }
                    std::thread::sleep(Duration::from_millis(1));
                }
            }
            self.0.read(into)
        }
    }

    /// The address of something in this program or in its libraries.
    pub(crate) fn symbol(name: &CStr) -> Option<*mut c_void> {
        let (mut modules, mut needed) = ([null_mut(); MOST_MODULES], 0);
        let bytes = size_of_val(&modules) as u32;
        // SAFETY: the array has that many bytes.
        unsafe {
            K32EnumProcessModules(
                GetCurrentProcess(),
                modules.as_mut_ptr(),
                bytes,
                &mut needed,
            )
        };
        let loaded = modules.into_iter().take_while(|module| !module.is_null());
        // SAFETY: QEMU unloads no library while a plugin runs, and `name` ends in a zero.
        let mut found = loaded.map(|module| unsafe { GetProcAddress(module, name.as_ptr()) });
        found.find(|address| !address.is_null())
    }
}
