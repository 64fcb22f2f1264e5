//! Commands for a running QEMU, in its machine protocol.

use crate::os;
use serde_json::{Value, json};
use std::io::{BufRead, Write};

pub(super) struct Monitor {
    line: os::Line,
    has_greeted: bool,
}

impl Monitor {
    pub(super) fn new(line: os::Line) -> Self {
        Self {
            line,
            has_greeted: false,
        }
    }

    /// The arguments that make QEMU connect to this monitor.
    pub(super) fn arguments(&self) -> [String; 4] {
        let device = format!("{},id=monitor", self.line.qemu_device());
        ["-chardev", &device, "-qmp", "chardev:monitor"].map(str::to_owned)
    }

    /// The command's result. `None` if it failed, or if QEMU has ended.
    fn execute(&mut self, command: &str, arguments: Value) -> Option<Value> {
        if !std::mem::replace(&mut self.has_greeted, true) {
            self.execute("qmp_capabilities", json!({}))?;
        }
        let socket = self.line.socket()?;
        let request = json!({"execute": command, "arguments": arguments}).to_string();
        socket.get_mut().write_all(request.as_bytes()).ok()?;
        let mut messages = socket
            .lines()
            .map_while(|line| serde_json::from_str::<Value>(&line.ok()?).ok());
        let reply =
            messages.find(|message| message.get("return").or(message.get("error")).is_some())?;
        reply.get("return").cloned()
    }

    /// The value of a register, by its name in `info registers`.
    pub(super) fn register(&mut self, name: &str) -> Option<u64> {
        self.execute("stop", json!({}))?;
        let listing = self.execute(
            "human-monitor-command",
            json!({"command-line": "info registers"}),
        );
        self.execute("cont", json!({}))?;
        let mut words = listing
            .as_ref()?
            .as_str()?
            .split(['=', ' ', '\r', '\n'])
            .filter(|word| !word.is_empty());
        words.find(|word| *word == name)?;
        u64::from_str_radix(words.next()?, 16).ok()
    }

    /// Resets the machine. A reset that the guest itself causes still ends QEMU.
    pub(super) fn reset(&mut self) -> Option<()> {
        self.execute("set-action", json!({"reboot": "reset"}))?;
        self.execute("system_reset", json!({}))?;
        self.execute("set-action", json!({"reboot": "shutdown"}))
            .map(drop)
    }

    /// Ends QEMU, if it still runs. Unlike a signal, this lets QEMU's plugins finish.
    pub(super) fn quit(&mut self) {
        self.execute("quit", json!({}));
    }
}
