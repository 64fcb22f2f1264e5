//! Reads descriptions, and follows `extends`.

use crate::{Board, Error, keys, rules, runners};
use std::path::{Path, PathBuf};
use toml::{Table, Value};

/// The name and the text of each of barebench's own boards.
const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/descriptions.rs"));
/// Keys that apply only to the file that has them, and not to a file that extends it.
const NOT_INHERITED: [&str; 3] = ["name", "aliases", "feature"];
/// Keys that barebench writes for itself.
const RESERVED: [&str; 2] = ["feature", "build"];
const LARGEST_FILE: u64 = 1 << 20;

/// A board, and where its keys came from.
#[derive(Clone, Debug)]
pub struct Description {
    /// What the keys say.
    pub board: Board,
    /// The user's file, then each user's file that it extends. Empty for barebench's own boards.
    pub files: Vec<PathBuf>,
    keys: Table,
}

impl Description {
    /// Barebench's own boards, in the order of their names.
    pub fn all_built_in() -> Result<Vec<Self>, Error> {
        BUILT_IN.iter().map(Self::of_own).collect()
    }

    /// The built-in board with this name, or else the built-in chip with this part number.
    pub fn built_in(name: &str) -> Result<Self, Error> {
        let all = Self::all_built_in()?;
        let is_its_part = |own: &&Self| {
            own.board
                .mcu
                .as_ref()
                .is_some_and(|keys| keys.has_part_number(name))
        };
        let found = all
            .iter()
            .find(|own| own.board.answers_to(name))
            .or_else(|| all.iter().find(is_its_part));
        found.cloned().ok_or_else(|| {
            let names: Vec<_> = all.iter().map(|own| own.board.name.as_str()).collect();
            let names = names.join(", ");
            Error::new(format_args!(
                "there is no board {name:?}. The boards are {names}"
            ))
        })
    }

    /// A placeholder for a `target` that no board takes. No image can be linked for it.
    pub fn none_for(target: &str) -> Self {
        Self {
            board: Board {
                targets: vec![target.to_owned()],
                code: Some(String::new()),
                ..Board::default()
            },
            files: Vec::new(),
            keys: Table::new(),
        }
    }

    /// Reads a user's file.
    pub fn load(path: &Path) -> Result<Self, Error> {
        Self::load_below(path, &[])
    }

    /// The board of a chip that no file describes. It [is incomplete](Board::is_incomplete).
    pub fn of_chip(chip: &str) -> Result<Self, Error> {
        let is_plain = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
        let name = chip.to_lowercase().replace(|letter| !is_plain(letter), "-");
        Self::extending(None, toml::toml! { probe.chip = chip }, &name)
    }

    /// The text of a self-contained board file: all of this description's keys, with `defaults` for the
    /// rest.
    pub fn completed(&self, mut defaults: Table) -> String {
        overlay(&mut defaults, self.keys.clone());
        defaults.remove("extends");
        defaults.to_string()
    }

    /// The text that an image carries: every key, inherited or not, and how it was built.
    pub fn to_text(&self, build: Table) -> String {
        let mut keys = self.keys.clone();
        keys.extend((!build.is_empty()).then(|| ("build".to_owned(), build.into())));
        keys.to_string()
    }

    fn of_own(&(name, text): &(&str, &str)) -> Result<Self, Error> {
        let read = || {
            let own = parse(text)?;
            let extended = own.get("extends").and_then(Value::as_str);
            let parent = BUILT_IN.iter().find(|(name, _)| Some(*name) == extended);
            Self::extending(parent.map(Self::of_own).transpose()?, own, name)
        };
        read().map_err(|error| error.in_file(name))
    }

    /// Reads a user's file and those that it extends. `children` are the files that extend this one.
    fn load_below(path: &Path, children: &[PathBuf]) -> Result<Self, Error> {
        let read = || {
            let file = dunce::canonicalize(path).map_err(Error::new)?;
            if children.contains(&file) {
                let remedy = "the files extend each other: end with one of barebench's boards";
                return Err(Error::at("extends", remedy));
            }
            if file.metadata().map_err(Error::new)?.len() > LARGEST_FILE {
                return Err(Error::new("it is over 1 MiB, so it is no description"));
            }
            let mut own = parse(&std::fs::read_to_string(&file).map_err(Error::new)?)?;
            if let Some(key) = RESERVED.iter().find(|key| own.contains_key(**key)) {
                return Err(Error::at(key, "barebench sets this itself: leave it out"));
            }
            let folder = file.parent().unwrap_or(&file);
            anchor_command(&mut own, folder);
            anchor_path(&mut own, ["rtl", "folder"], folder);
            anchor_path(&mut own, ["mcu", "rom-file"], folder);
            let family = [children, std::slice::from_ref(&file)].concat();
            let parent = own.get("extends").and_then(Value::as_str);
            let parent = parent.map(|name| Self::parent(name.trim(), folder, &family));
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            let mut description = Self::extending(parent.transpose()?, own, &stem)?;
            rules::check(&description.board)?;
            ensure_name_is_free(&description.board)?;
            description.files.insert(0, file);
            Ok(description)
        };
        read().map_err(|error: Error| error.in_file(path.display()))
    }

    /// Whether a user's file of the same name overrides this built-in board. That is so for chips and
    /// Cortex-As, whose names users also give to their own files.
    pub fn gives_way(&self) -> bool {
        self.board.mcu.is_some() || self.board.name.starts_with("cortex-a")
    }

    /// What `extends` names: one of barebench's boards, or a file beside the one in `folder`.
    fn parent(name: &str, folder: &Path, children: &[PathBuf]) -> Result<Self, Error> {
        let beside = folder.join(format!("{}.toml", name.trim_end_matches(".toml")));
        match Self::built_in(name) {
            Ok(own) if own.board.is_host() => {
                let remedy = "`host` has nothing to set: use it as it is, or extend another board";
                Err(Error::at("extends", remedy))
            }
            // A user's file that wins over a board cannot extend itself.
            Ok(own) if !own.gives_way() || !is_another_file(&beside, children) => Ok(own),
            Ok(_) => Self::load_below(&beside, children),
            Err(_) if beside.is_file() => Self::load_below(&beside, children),
            Err(unknown) => Err(Error::at("extends", unknown)),
        }
    }

    fn extending(parent: Option<Self>, own: Table, default_name: &str) -> Result<Self, Error> {
        let (mut keys, files) =
            parent.map_or_else(Default::default, |parent| (parent.keys, parent.files));
        keys.retain(|key, _| !NOT_INHERITED.contains(&key));
        keys.insert("name".to_owned(), default_name.into());
        match runners::KEYS
            .iter()
            .filter(|key| own.contains_key(**key))
            .collect::<Vec<_>>()[..]
        {
            [] => {}
            [chosen] => keys.retain(|key, _| key == *chosen || !runners::KEYS.contains(&key)),
            [one, other, ..] => {
                let problem = format!("`{one}` runs this board too: keep one of them");
                return Err(Error::at(other, problem));
            }
        }
        // A real chip does not inherit the memory map of an emulated board.
        if own.contains_key("probe") && files.is_empty() {
            keys.remove("memory");
        }
        if names_another_cortex_a(&keys, &own) {
            keys.remove("timing");
        }
        overlay(&mut keys, own);
        let board = keys::strictly(&keys)?;
        Ok(Self { board, files, keys })
    }
}

impl Board {
    /// Reads the description inside an image, which may come from an earlier or a later release.
    pub fn of_image(text: &str) -> Result<Self, Error> {
        keys::leniently(parse(text)?)
    }
}

/// Whether a file exists at `path`, and is not one of `files`.
fn is_another_file(path: &Path, files: &[PathBuf]) -> bool {
    dunce::canonicalize(path).is_ok_and(|file| !files.contains(&file))
}

/// The keys of one file. `target = "T"` is short for `targets = ["T"]`.
fn parse(text: &str) -> Result<Table, Error> {
    let mut keys: Table = text.parse().map_err(Error::new)?;
    if let Some(target) = keys.remove("target")
        && keys.insert("targets".to_owned(), target).is_some()
    {
        return Err(Error::at("target", "`targets` is there too: keep one"));
    }
    if let Some(one @ Value::String(_)) = keys.get_mut("targets") {
        *one = Value::Array(vec![one.clone()]);
    }
    Ok(keys)
}

/// A command runs in the folder of the file that names it, whichever file extends that one.
fn anchor_command(own: &mut Table, folder: &Path) {
    const KEY: &str = "command-folder";
    let folder = match own.get(KEY) {
        Some(Value::String(relative)) => folder.join(relative),
        None if own.contains_key("command") => folder.to_owned(),
        _ => return,
    };
    own.insert(KEY.to_owned(), folder.to_string_lossy().as_ref().into());
}

/// Resolves the path in `table.key` against `folder`, the folder of the file that gives the path.
fn anchor_path(own: &mut Table, [table, key]: [&str; 2], folder: &Path) {
    if let Some(Value::String(path)) = own.get_mut(table).and_then(|table| table.get_mut(key)) {
        *path = folder.join(&path).to_string_lossy().into_owned();
    }
}

/// Whether a file has QEMU emulate another core than the Cortex-A whose model it would inherit.
fn names_another_cortex_a(inherited: &Table, own: &Table) -> bool {
    fn text<'a>(keys: &'a Table, table: &str, key: &str) -> Option<&'a str> {
        keys.get(table)?.get(key)?.as_str()
    }
    // Options may follow the name, as in `cortex-a53,pmu=off`.
    let cpu = |keys| text(keys, "qemu", "cpu").and_then(|cpu| cpu.split(',').next());
    text(inherited, "timing", "core").is_some_and(|core| core.starts_with("cortex-a"))
        && cpu(own).is_some_and(|own| Some(own) != cpu(inherited))
}

/// Puts `own` over `inherited`. Tables are merged key by key, and any other value is replaced.
fn overlay(inherited: &mut Table, own: Table) {
    for (key, value) in own {
        match (inherited.get_mut(&key), value) {
            (Some(Value::Table(below)), Value::Table(above)) => overlay(below, above),
            (_, value) => _ = inherited.insert(key, value),
        }
    }
}

/// Refuses the name of a built-in board, since baselines know a board by its name alone. The names of
/// boards that [give way](Description::gives_way) are allowed.
fn ensure_name_is_free(board: &Board) -> Result<(), Error> {
    let name = &board.name;
    if name.eq_ignore_ascii_case("all")
        || Description::built_in(name).is_ok_and(|own| !own.gives_way())
    {
        let problem = format!("barebench uses the name {name:?} itself: choose another");
        return Err(Error::at("name", problem));
    }
    Ok(())
}
