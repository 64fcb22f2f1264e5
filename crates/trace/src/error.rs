use std::io;
use std::path::PathBuf;

/// Why there is no trace, or no result from it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The image is missing, or is no ELF file for a known architecture.
    #[error("cannot read the image {}: {reason}", path.display())]
    Image {
        /// The image's path.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// The image lacks the symbol that marks a window.
    #[error(
        "the image has no function `{}`: build it with barebench's harness, and do not strip its symbols",
        crate::TRACED_CALL
    )]
    NoWindow,
    /// QEMU was built without plugins.
    #[error(
        "{0} was built without TCG plugins, which tracing needs: install a QEMU that has them, \
         as Debian 12's does, or configure yours with --enable-plugins"
    )]
    NoPlugins(String),
    /// A temporary file or the socket failed.
    #[error(
        "tracing failed in the temporary directory, which {variable} chooses: {0}",
        variable = crate::os::TEMPORARY
    )]
    Io(#[from] io::Error),
    /// The stream is not one that the plugin writes.
    #[error("the trace from QEMU is damaged")]
    Damaged,
    /// No cache has this shape.
    #[error("`{given}` is no cache geometry: {reason}")]
    Geometry {
        /// The geometry as it was given.
        given: String,
        /// The rule that it breaks.
        reason: &'static str,
    },
}
