//! What the host asks of the plugin. Both are built from this file.

/// Set in the environment of QEMU 11.1 and later, whose plugin interface differs.
pub const NEW_INTERFACE_VARIABLE: &str = "BAREBENCH_PLUGIN_INTERFACE_7";

/// The cores whose encodings, registers and exceptions are alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    CortexM,
    Armv7,
    Aarch64,
    X86_64,
    S390x,
    Riscv32,
    Riscv64,
}

impl Family {
    const ALL: [Self; 7] = [
        Self::CortexM,
        Self::Armv7,
        Self::Aarch64,
        Self::X86_64,
        Self::S390x,
        Self::Riscv32,
        Self::Riscv64,
    ];
}

/// Which loads and stores are sent. Each choice sends all that the one before it does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Accesses {
    /// The accesses to devices, and some others that are not to RAM.
    #[default]
    ToDevices,
    /// The first access of each instruction, unless that is to RAM and aligned to its size. Every access of a
    /// conditional instruction.
    Unusual,
    /// All that `Unusual` sends, and each load or store of several words that starts at the second word of a
    /// doubleword, as well as any single load from there.
    UnusualOrOdd,
    /// Every access.
    All,
}

impl Accesses {
    const CHOICES: [Self; 4] = [
        Self::ToDevices,
        Self::Unusual,
        Self::UnusualOrOdd,
        Self::All,
    ];
}

/// What the host asks of the plugin, which reads it from a file. Each detail makes the trace slower.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Settings {
    pub(crate) family: Family,
    /// Whether code is taken to be Thumb where QEMU does not show the core's state.
    pub(crate) is_thumb: bool,
    pub(crate) accesses: Accesses,
    pub(crate) ram: std::ops::Range<u64>,
    /// The addresses within `ram` that are devices.
    pub(crate) devices: std::ops::Range<u64>,
    /// Tell which of a Cortex-M's conditional instructions were skipped.
    pub(crate) conditions: bool,
    /// Send each new value of the stack pointer.
    pub(crate) stack_pointer: bool,
    pub(crate) probes: Vec<Probe>,
    pub(crate) keys: Vec<Key>,
    pub(crate) plants: Vec<Plant>,
    /// Unless this is empty, nothing is traced until the code at one of these addresses is about to run.
    pub(crate) starts: Vec<u64>,
}

/// A register whose value is wanted before the instruction at an address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Key {
    pub(crate) address: u64,
    pub(crate) register: Register,
    pub(crate) mask: u64,
}

/// Bytes that are written to memory before the instruction at an address first runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plant {
    /// The address of the instruction.
    pub address: u64,
    /// Where the bytes go.
    pub target: Target,
    /// The bytes to write, of which there is at least one.
    pub bytes: Vec<u8>,
}

/// A place in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// This address.
    At(u64),
    /// The address that this register holds.
    Behind(Register),
}

impl Settings {
    #[inline(always)]
    pub(crate) fn is_ram(&self, address: u64) -> bool {
        self.ram.contains(&address) && !self.devices.contains(&address)
    }

    /// A line of numbers, then a line for each probe, key, plant and start, with that word first.
    pub(crate) fn encode(&self) -> String {
        let flags = [self.is_thumb, self.conditions, self.stack_pointer];
        let [is_thumb, conditions, stack_pointer] = flags.map(u8::from);
        let mut text = format!(
            "{} {is_thumb} {} {} {} {} {} {conditions} {stack_pointer}\n",
            self.family as u8,
            self.accesses as u8,
            self.ram.start,
            self.ram.end,
            self.devices.start,
            self.devices.end
        );
        for probe in &self.probes {
            text += &format!("probe {}\n", probe.encode());
        }
        for Key {
            address,
            register,
            mask,
        } in &self.keys
        {
            text += &format!(
                "key {address} {} {} {mask}\n",
                register.name, register.legacy
            );
        }
        for plant in &self.plants {
            text += &format!("plant {}\n", plant.encode());
        }
        for address in &self.starts {
            text += &format!("start {address}\n");
        }
        text
    }

    pub(crate) fn decode(text: &str) -> Option<Self> {
        let lines = |kind| text.lines().filter_map(move |line| line.strip_prefix(kind));
        let mut numbers = text
            .lines()
            .next()?
            .split(' ')
            .map_while(|word| word.parse::<u64>().ok());
        Some(Self {
            family: *Family::ALL.get(numbers.next()? as usize)?,
            is_thumb: numbers.next()? != 0,
            accesses: *Accesses::CHOICES.get(numbers.next()? as usize)?,
            ram: numbers.next()?..numbers.next()?,
            devices: numbers.next()?..numbers.next()?,
            conditions: numbers.next()? != 0,
            stack_pointer: numbers.next()? != 0,
            probes: lines("probe ").map(Probe::decode).collect::<Option<_>>()?,
            keys: lines("key ").map(Key::decode).collect::<Option<_>>()?,
            plants: lines("plant ").map(Plant::decode).collect::<Option<_>>()?,
            starts: lines("start ")
                .map(|address| address.parse().ok())
                .collect::<Option<_>>()?,
        })
    }
}

/// An instruction whose operands are wanted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Probe {
    pub(crate) address: u64,
    pub(crate) reads_memory: bool,
    pub(crate) registers: Vec<Field>,
}

/// The part of a register that holds an operand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub(crate) register: Register,
    /// The operand's bytes in the register, counted from the least significant.
    pub(crate) bytes: std::ops::Range<usize>,
}

/// A register, as each version of QEMU knows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Register {
    /// The register's name in the plugin interface.
    pub(crate) name: String,
    /// For a QEMU before 9.0: its number for the debugger, or else its label in a dump of the CPU.
    pub(crate) legacy: String,
}

impl Register {
    pub(crate) fn new(name: impl ToString, legacy: impl ToString) -> Self {
        Self {
            name: name.to_string(),
            legacy: legacy.to_string(),
        }
    }
}

impl Key {
    fn decode(line: &str) -> Option<Self> {
        let mut words = line.split(' ');
        Some(Self {
            address: words.next()?.parse().ok()?,
            register: Register::new(words.next()?, words.next()?),
            mask: words.next()?.parse().ok()?,
        })
    }
}

impl Plant {
    fn encode(&self) -> String {
        let target = match &self.target {
            Target::At(address) => address.to_string(),
            Target::Behind(Register { name, legacy }) => format!("{name},{legacy}"),
        };
        let bytes: Vec<_> = self.bytes.iter().map(u8::to_string).collect();
        format!("{} {target} {}", self.address, bytes.join(" "))
    }

    fn decode(line: &str) -> Option<Self> {
        let mut words = line.split(' ');
        let (address, target) = (words.next()?.parse().ok()?, words.next()?);
        let target = match target.split_once(',') {
            Some((name, legacy)) => Target::Behind(Register::new(name, legacy)),
            None => Target::At(target.parse().ok()?),
        };
        Some(Self {
            address,
            target,
            bytes: words.map(|byte| byte.parse().ok()).collect::<Option<_>>()?,
        })
    }
}

impl Probe {
    fn encode(&self) -> String {
        let mut line = format!("{} {}", self.address, self.reads_memory);
        for Field { register, bytes } in &self.registers {
            let Register { name, legacy } = register;
            line += &format!(" {name},{legacy},{},{}", bytes.start, bytes.end);
        }
        line
    }

    fn decode(line: &str) -> Option<Self> {
        let field = |word: &str| {
            let mut parts = word.split(',');
            Some(Field {
                register: Register::new(parts.next()?, parts.next()?),
                bytes: parts.next()?.parse().ok()?..parts.next()?.parse().ok()?,
            })
        };
        let mut words = line.split(' ');
        Some(Self {
            address: words.next()?.parse().ok()?,
            reads_memory: words.next()?.parse().ok()?,
            registers: words.map(field).collect::<Option<_>>()?,
        })
    }
}
