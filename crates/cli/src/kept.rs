//! What `image` keeps of a build, so that `capture` can read what the board sends.

use crate::elf::Image;
use crate::output::latest_path;
use crate::project::Project;
use crate::results::Asked;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::PathBuf;

/// A package's latest image for one board.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Kept {
    pub(crate) board: String,
    /// The bench target.
    pub(crate) file: String,
    /// The `build` of the image's options.
    pub(crate) build: u64,
    pub(crate) asked: Asked,
    pub(crate) cold: bool,
    pub(crate) filtered: bool,
}

fn folder(project: &Project) -> PathBuf {
    latest_path(project.dir(), &project.target_dir).with_file_name("images")
}

impl Kept {
    /// Where the files of the image for `board` go.
    pub(crate) fn folder(project: &Project, board: &str) -> PathBuf {
        folder(project).join(board)
    }

    fn elf(&self, project: &Project) -> PathBuf {
        Self::folder(project, &self.board).join(format!("{}-{:016x}", self.file, self.build))
    }

    /// Takes the place of the board's earlier image.
    pub(crate) fn save(&self, project: &Project, image: &Image) -> Result<()> {
        let folder = Self::folder(project, &self.board);
        let earlier = Self::all(project)
            .into_iter()
            .find(|it| it.board == self.board);
        let save = || {
            fs::create_dir_all(&folder)?;
            // Cargo will overwrite its own copy, and with it the strings that frames refer to.
            fs::write(self.elf(project), &image.bytes)?;
            fs::write(folder.join("image.json"), serde_json::to_vec(self)?)?;
            if let Some(earlier) = earlier.filter(|it| it.build != self.build) {
                let _ = fs::remove_file(earlier.elf(project));
            }
            anyhow::Ok(())
        };
        save().with_context(|| format!("cannot write in {}", folder.display()))
    }

    /// The package's images, the newest first.
    pub(crate) fn all(project: &Project) -> Vec<Self> {
        let boards = fs::read_dir(folder(project))
            .into_iter()
            .flatten()
            .flatten();
        let mut found = Vec::from_iter(boards.filter_map(|board| {
            let path = board.path().join("image.json");
            let kept: Self = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
            Some((fs::metadata(&path).ok()?.modified().ok()?, kept))
        }));
        found.sort_by_key(|(written, _)| std::cmp::Reverse(*written));
        found.into_iter().map(|(_, kept)| kept).collect()
    }

    pub(crate) fn image(&self, project: &Project) -> Result<Image> {
        Image::load(&self.elf(project))
    }
}
