//! One benchmark's verdict, for a program.

use super::{LeakRow, words};
use crate::analysis::leaks::{Failure, LeakSite};
use serde_json::{Value, json};

pub(super) fn fields(row: &LeakRow) -> Value {
    let checked = &row.checked;
    let unseen = match &checked.failure {
        Some(Failure::Unseen(_, frame)) => Some(row.describe(frame)),
        _ => None,
    };
    let mut fields = json!({
        "opt_level": row.opt_level,
        "secrets": checked.secrets,
        "leaks": checked.places.iter().map(|place| leak(row, place)).collect::<Vec<_>>(),
        "unseen": unseen,
    });
    if let Some(reason) = row.failure() {
        fields["status"] = json!("failed");
        fields["reason"] = json!(reason);
    }
    fields
}

fn leak(row: &LeakRow, place: &LeakSite) -> Value {
    json!({
        "kind": words(place.kind).0,
        "function": place.culprit.function,
        "line": row.line(&place.culprit),
        "address": format!("{:#x}", place.address),
        "instruction": place.instruction().map(ToString::to_string),
        "seed": format!("{:#x}", row.checked.seed(place.pair[1])),
        "secrets": place.secrets(),
        "cycles": place.cycles.map(|[least, most]| most - least),
        "allowed": !place.allowed_by.is_empty(),
    })
}
