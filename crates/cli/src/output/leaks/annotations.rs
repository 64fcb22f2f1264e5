//! Verdicts as the workflow commands that GitHub Actions shows beside a pull request's lines.

use super::{LeakRow, allowed_by, listing};
use crate::analysis::leaks::LeakSite;
use std::path::{Path, PathBuf};

pub(super) fn lines(row: &LeakRow) -> Vec<String> {
    let title = format!("title={}", property(&row.title()));
    let annotation = |place: &LeakSite| {
        let (level, mut text) = if place.allowed_by.is_empty() {
            ("error", vec![row.headline(place)])
        } else {
            (
                "notice",
                vec![format!(
                    "allowed by {}: {}",
                    allowed_by(place),
                    row.headline(place)
                )],
            )
        };
        text.extend(row.evidence(place).into_iter().chain(listing(place)));
        let position = position(place).unwrap_or_default();
        format!("::{level} {position}{title}::{}", message(&text.join("\n")))
    };
    let mut lines: Vec<_> = row.checked.places.iter().map(annotation).collect();
    lines.extend(
        row.failure()
            .map(|reason| format!("::error {title}::{}", message(&reason))),
    );
    if row.checked.passed() {
        lines.push(format!(
            "no leak seen in {} secrets: {}",
            row.checked.secrets,
            row.title()
        ));
    }
    lines
}

/// The innermost line that is in the repository. A leak in a dependency shows where that is called.
fn position(place: &LeakSite) -> Option<String> {
    let root = std::env::var_os("GITHUB_WORKSPACE").map(PathBuf::from);
    let root = root.or_else(|| std::env::current_dir().ok())?;
    let mut lines = place.stack.iter().filter_map(|frame| frame.line.as_ref());
    lines.find_map(|(file, line)| {
        let file = Path::new(file).strip_prefix(&root).ok()?.to_str()?;
        Some(format!("file={},line={line},", property(file)))
    })
}

fn message(text: &str) -> String {
    text.replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

fn property(text: &str) -> String {
    message(text).replace(':', "%3A").replace(',', "%2C")
}
