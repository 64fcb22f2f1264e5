//! Reads the events' descriptions. They are kept apart from the tables, so that regenerating a table loses
//! none.

use crate::table::{Result, Row, content};
use std::collections::HashMap;

/// Texts by `EVENT` or `EVENT:MASK`, in sections for the catalogs whose names start alike.
#[derive(Default)]
pub(crate) struct Descriptions(Vec<(String, HashMap<String, String>)>);

impl Descriptions {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let mut sections = Vec::new();
        let mut current = (String::new(), HashMap::new());
        for (number, line) in content(text) {
            if let Some(prefix) = line.strip_prefix('[') {
                let next = (
                    prefix.trim_end().trim_end_matches(']').into(),
                    HashMap::new(),
                );
                sections.push(std::mem::replace(&mut current, next));
            } else {
                let (name, text) = line
                    .split_once(' ')
                    .ok_or(format!("line {number}: no description"))?;
                current.1.insert(name.into(), text.trim().into());
            }
        }
        sections.push(current);
        Ok(Self(sections))
    }

    /// Describes the event and its masks, where their rows do not.
    pub(crate) fn apply(&self, catalog: &str, event: &mut Row) {
        self.describe(catalog, "", event);
        let prefix = format!("{}:", event.name);
        for mask in &mut event.masks {
            self.describe(catalog, &prefix, mask);
        }
    }

    fn describe(&self, catalog: &str, prefix: &str, row: &mut Row) {
        let find = |name: &String| {
            let key = format!("{prefix}{name}");
            let sections = self.0.iter().rev();
            let mut sections = sections.filter(|(start, _)| catalog.starts_with(start));
            sections.find_map(|(_, texts)| texts.get(&key))
        };
        if row.description.is_empty()
            && let Some(text) = [&row.name].into_iter().chain(&row.aliases).find_map(find)
        {
            row.description = text.clone();
        }
    }
}
