//! Turns the options into the boards to build for, each with its target.

use super::{BuildArgs, boards, chip, tools, vectors};
use crate::runner;
use anyhow::{Context, Result, bail, ensure};
use barebench_board::{Board, Description};
use std::ffi::OsString;

/// A board whose tools are there, and the target to build for it.
pub(crate) struct Destination {
    pub(crate) board: Board,
    /// How the build is told the board, where no feature selects it: the path of the user's file, or
    /// the name of a chip.
    pub(super) selector: Option<OsString>,
    pub(crate) target: String,
    /// No real core will run the image.
    pub(super) is_emulated: bool,
}

impl BuildArgs {
    /// The boards that `--board` names, each once.
    fn named_boards(&self) -> Result<Vec<Description>> {
        let mut all = Vec::<Description>::new();
        let mut named = Vec::new();
        for name in self.board.iter().filter(|name| !name.trim().is_empty()) {
            named.extend(boards::named(name, &self.packages)?);
        }
        let chip = self
            .chip
            .as_ref()
            .map(|chip| boards::of_chip(chip, &self.packages));
        named.extend(chip.transpose()?);
        named.extend(self.kvm.then(boards::of_kvm).transpose()?);
        for named in named {
            boards::ensure_distinct(&named, &all)?;
            if all
                .iter()
                .all(|earlier| earlier.board.name != named.board.name)
            {
                all.push(named);
            }
        }
        all.into_iter()
            .map(|description| chip::complete(description, &self.packages))
            .collect()
    }

    /// The boards to use, and whether a missing tool may leave one out.
    pub(crate) fn boards(&self) -> Result<(Vec<Description>, bool)> {
        let named = self.named_boards()?;
        if !named.is_empty() {
            return Ok((named, false));
        }
        if self.target.is_some() && self.target == Some(tools::host_target()?) {
            return Ok((vec![Description::built_in("host")?], false));
        }
        let targets = self.wanted_targets()?;
        if targets.is_empty() {
            return Ok((boards::defaults()?, true));
        }
        let mut found = Vec::<Description>::new();
        for target in targets {
            let default = boards::of_target(target)?.with_context(|| {
                format!(
                    "no board takes the target {target}: name a board with --board, or describe \
                     one in benches/boards/"
                )
            })?;
            if found
                .iter()
                .all(|earlier| earlier.board.name != default.board.name)
            {
                found.push(default);
            }
        }
        Ok((found, false))
    }

    /// `--target`, or else the crate's `build.target`.
    fn wanted_targets(&self) -> Result<&[String]> {
        if self.target.is_some() {
            return Ok(self.target.as_slice());
        }
        if self.configured_targets.get().is_none() {
            // Some commands also work outside a package.
            let folder = self
                .packages
                .folders()
                .unwrap_or_default()
                .into_iter()
                .next();
            let targets = folder.map(|folder| boards::configured_targets(&folder));
            let _ = self
                .configured_targets
                .set(targets.transpose()?.unwrap_or_default());
        }
        Ok(self.configured_targets.get().map_or(&[], Vec::as_slice))
    }

    /// The boards asked for. A missing tool is an error, unless nothing has chosen a board.
    pub(crate) fn destinations(&self) -> Result<Vec<Destination>> {
        self.destinations_with(|_| false)
    }

    /// Like [`destinations`](Self::destinations), but a board for which `is_needed` is true is never
    /// left out.
    pub(crate) fn destinations_with(
        &self,
        is_needed: impl Fn(&str) -> bool,
    ) -> Result<Vec<Destination>> {
        let (boards, are_optional) = self.boards()?;
        let mut ready = Vec::new();
        for description in boards {
            let name = description.board.name.clone();
            match self.destination(description) {
                Err(error) if are_optional && is_needed(&name) => {
                    return Err(
                        error.context(format!("the baseline has {name}, so the gate needs it"))
                    );
                }
                Err(error) if are_optional => eprintln!("note: leaving out {name}: {error:#}"),
                destination => ready.push(destination?),
            }
        }
        ensure!(
            !ready.is_empty(),
            "no board is ready: install the tools of one, or use --board host"
        );
        Ok(ready)
    }

    /// The one board asked for, which need not have its emulator installed.
    pub(crate) fn real_destination(&self) -> Result<Destination> {
        let real = Description::all_built_in()?
            .into_iter()
            .map(|own| own.board);
        let real = real.filter(|board| board.image.is_some() && !board.uses_kvm());
        let real = real.map(|board| board.name).collect::<Vec<_>>().join(", ");
        let Ok([named]) = <[_; 1]>::try_from(self.named_boards()?) else {
            bail!("name one board with --board: {real}");
        };
        ensure!(
            named.board.image.is_some(),
            "{} has no file to boot a real machine from. These have: {real}",
            named.board.name
        );
        Ok(Destination {
            is_emulated: false,
            ..self.buildable(named)?
        })
    }

    fn destination(&self, description: Description) -> Result<Destination> {
        let destination = self.buildable(description)?;
        runner::of(&destination.board)?.tool()?;
        Ok(destination)
    }

    pub(crate) fn buildable(&self, description: Description) -> Result<Destination> {
        let Description { board, files, .. } = description;
        let target = match board.targets.as_slice() {
            [] => tools::host_target()?,
            [only] if self.target.is_none() => only.clone(),
            all @ [default, ..] => {
                let wanted = self
                    .wanted_targets()?
                    .iter()
                    .find(|target| all.contains(target));
                if let (None, Some(asked)) = (wanted, &self.target) {
                    bail!("{} takes {}, not {asked}", board.name, all.join(" or "));
                }
                wanted.unwrap_or(default).clone()
            }
        };
        tools::require_target(&target)?;
        if vectors::are_on(&board) {
            tools::require_target(vectors::TARGET)?;
        }
        let selector = files
            .into_iter()
            .next()
            .map(OsString::from)
            .or_else(|| board.mcu.as_ref().map(|_| OsString::from(&board.name)));
        Ok(Destination {
            is_emulated: !runner::of(&board)?.abilities().real_cycles,
            board,
            selector,
            target,
        })
    }
}
