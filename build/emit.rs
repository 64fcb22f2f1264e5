//! Writes a table as Rust.

use crate::table::{Result, Row, Table, counter_set, number};

/// A static for each catalog, and `ALL`.
pub(crate) fn statics(catalogs: &[String]) -> String {
    let (mut code, mut all) = (String::new(), String::new());
    for (place, catalog) in catalogs.iter().enumerate() {
        code += &format!("static CATALOG_{place}: super::Catalog = {catalog};\n");
        all += &format!("&CATALOG_{place}, ");
    }
    code + &format!("pub(super) static ALL: &[&super::Catalog] = &[{all}];\n")
}

/// A constant of `arm::Event` for each row.
pub(crate) fn arm_constants(events: &[Row]) -> String {
    let constant = |Row {
                        name,
                        config,
                        description,
                        ..
                    }: &Row| {
        format!(
            "/// {description} ({config:#04x})\npub const {name}: Self = Self::new({config:#x});\n"
        )
    };
    format!(
        "impl Event {{\n{}}}\n",
        events.iter().map(constant).collect::<String>()
    )
}

/// A `Catalog` expression.
pub(crate) fn catalog(name: &str, table: &Table, events: &[Row]) -> Result<String> {
    let mut identity = [0u32; 8];
    let words = table.headers.get("identity").map_or("", String::as_str);
    for (place, word) in words.split_whitespace().enumerate() {
        *identity.get_mut(place).ok_or("@identity has 8 words")? = number(word)?.try_into()?;
    }
    table.header("origin")?;
    table.header("licence")?;
    Ok(format!(
        "super::Catalog {{ name: {name:?}, title: {:?}, manual: {:?}, family: super::Family::{}, \
         identity: {identity:?}, counters: super::CounterSet({}), width: {}, companion: {:?}, \
         events: &[\n{}] }}",
        table.header("title")?,
        table.header("manual")?,
        table.header("family")?,
        counter_set(table.header("counters")?)?,
        number(table.header("width")?)?,
        table.headers.get("companion"),
        events.iter().map(entry).collect::<String>(),
    ))
}

fn entry(row: &Row) -> String {
    let masks: String = row.masks.iter().map(mask).collect();
    format!("super::Entry {{ {}, masks: &[{masks}] }},\n", shared(row))
}

fn mask(row: &Row) -> String {
    format!(
        "\n  super::Mask {{ {}, group: {}, default: {}, combines: super::Combines::{} }},",
        shared(row),
        row.group,
        row.default,
        row.combines.unwrap_or("Freely"),
    )
}

fn shared(row: &Row) -> String {
    let counters = match row.counters {
        Some(set) => format!("super::CounterSet({set:#x})"),
        None => "super::CounterSet::ANY".into(),
    };
    format!(
        "name: {:?}, aliases: &{:?}, config: {:#x}, extra: {:#x}, counters: {counters}, \
         tags: &{:?}, description: {:?}",
        row.name, row.aliases, row.config, row.extra, row.tags, row.description,
    )
}
