//! What `image` keeps of a build, so that `capture` can read what the board sends.

use crate::cargo::project::{PackageArgs, Project};
use crate::image::Image;
use crate::request::NamedEvents;
use anyhow::{Context, Result, anyhow};
use barebench_board::Description;
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};

/// A package's latest image for one board.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct SavedImage {
    pub(crate) board: String,
    /// The bench target.
    pub(crate) file: String,
    /// The `build` of the image's options.
    pub(crate) build: u64,
    pub(crate) asked: NamedEvents,
    pub(crate) cold: bool,
    pub(crate) filtered: bool,
}

fn folder(project: &Project) -> PathBuf {
    project.latest_results().with_file_name("images")
}

impl SavedImage {
    /// Where the files of the image for `board` go.
    pub(crate) fn folder(project: &Project, board: &str) -> PathBuf {
        folder(project).join(board)
    }

    fn elf(&self, project: &Project) -> PathBuf {
        Self::folder(project, &self.board).join(format!("{}-{:016x}", self.file, self.build))
    }

    /// Saves the image, in place of the board's earlier one.
    pub(crate) fn save(&self, project: &Project, image: &Image) -> Result<()> {
        let folder = Self::folder(project, &self.board);
        let earlier = Self::all(project)
            .into_iter()
            .find(|saved| saved.board == self.board);
        let save = || {
            fs::create_dir_all(&folder)?;
            // Cargo will overwrite its own copy, and with it the strings that frames refer to.
            fs::write(self.elf(project), &image.bytes)?;
            fs::write(folder.join("image.json"), serde_json::to_vec(self)?)?;
            if let Some(earlier) = earlier.filter(|earlier| earlier.build != self.build) {
                let _ = fs::remove_file(earlier.elf(project));
            }
            anyhow::Ok(())
        };
        save().with_context(|| format!("cannot write in {}", folder.display()))
    }

    /// The package's images, the newest first.
    fn all(project: &Project) -> Vec<Self> {
        let boards = fs::read_dir(folder(project))
            .into_iter()
            .flatten()
            .flatten();
        let mut found: Vec<_> = boards
            .filter_map(|board| {
                let path = board.path().join("image.json");
                let kept: Self = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
                Some((fs::metadata(&path).ok()?.modified().ok()?, kept))
            })
            .collect();
        found.sort_by_key(|(written, _)| std::cmp::Reverse(*written));
        found.into_iter().map(|(_, kept)| kept).collect()
    }
}

/// The image whose records a board sends, and the package that it belongs to.
pub(crate) struct Origin {
    /// The package. Firmware of the user's own need not have one.
    pub(crate) project: Option<Project>,
    pub(crate) kept: SavedImage,
    pub(crate) image: Image,
}

impl Origin {
    /// The user's own firmware if `elf` names it, or else an image that `image` made.
    pub(crate) fn find(
        packages: &PackageArgs,
        elf: Option<&Path>,
        board: Option<&str>,
    ) -> Result<Self> {
        let board = board.map(str::trim);
        if let Some(elf) = elf {
            return Ok(Self {
                project: packages
                    .has_manifest()
                    .then(|| packages.only())
                    .transpose()?,
                kept: SavedImage::default(),
                image: Image::firmware(elf, board.unwrap_or("firmware"))?,
            });
        }
        let project = packages.only_with_benchmarks()?;
        let is_asked =
            |kept: &SavedImage| board.is_none_or(|name| name.eq_ignore_ascii_case(&kept.board));
        let Some(kept) = SavedImage::all(&project).into_iter().find(is_asked) else {
            board.map(Description::built_in).transpose()?;
            return Err(anyhow!(
                "there is no image to read the records of: make one with \
                 `cargo barebench image --board {}`",
                board.unwrap_or("NAME")
            ));
        };
        let image = Image::load(&kept.elf(&project))?;
        Ok(Self {
            project: Some(project),
            kept,
            image,
        })
    }

    /// What to do when the board turns out to run another build.
    pub(crate) fn remedy(&self, other_build: u64) -> String {
        let SavedImage { board, build, .. } = &self.kept;
        let all = self
            .project
            .as_ref()
            .map(SavedImage::all)
            .unwrap_or_default();
        match all.iter().find(|other| other.build == other_build) {
            Some(SavedImage { board, .. }) => format!("the image for {board}: use --board {board}"),
            None if *build == 0 => "which `image` made: leave out --elf".to_owned(),
            None => {
                format!("and the latest image for {board} is build {build:016x}: boot that one")
            }
        }
    }
}
