use crate::support::*;
use barebench_report::Format;
use barebench_report::results::Run;
use serde_json::{Value, json};

const HOSTILE: &str = "=cmd|'x'!A1,\"<script>`*\\\n\u{1b}[2J\u{202e}";

fn hostile() -> Run {
    let case = |size| {
        benchmark(
            &format!("{HOSTILE}/{size}"),
            [series(HOSTILE, size..size + 9)],
        )
    };
    let mut run = silicon([case(1), case(2), failed(HOSTILE, HOSTILE)]);
    run.setup.cpu = HOSTILE.into();
    run
}

fn mixed() -> Run {
    emulated([
        benchmark(
            "crc",
            [exact("instructions", 9216), unsupported("branches")],
        ),
        failed("parse", "panic"),
    ])
}

#[test]
fn json_keeps_its_promised_fields() {
    let text = render([mixed()], Format::Json);
    let promised = r#"{"format":1,"board":"armv7-virt","benchmark":"crc","event":"instructions","status":"measured","min":9216,"median":9216,"max":9216,"overhead":7,"emulated":true,"#;
    assert!(text.starts_with(promised), "{text}");
    let lines = parse_lines(&text);
    assert_eq!(lines.len(), 3);
    for (line, status) in lines[1..].iter().zip(["unsupported", "failed"]) {
        assert_eq!(line["status"], status);
        assert!(line["reason"].is_string());
        assert!(
            ["min", "median", "max"]
                .iter()
                .all(|field| line.get(field).is_none())
        );
    }
}

#[test]
fn only_an_empty_body_is_warned_of_and_a_true_zero_is_a_value() {
    let one = benchmark("one", [exact("instructions", 1), exact("branches", 0)]);
    let lines = records(emulated([counted("empty", 0), one]));
    assert_eq!(
        lines
            .iter()
            .map(|line| line["warning"].is_string())
            .collect::<Vec<_>>(),
        [true, false, false]
    );
    assert_eq!(lines[2]["median"], 0);
}

#[test]
fn csv_has_the_same_fields() {
    let text = render([mixed()], Format::Csv);
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let rows: Vec<std::collections::HashMap<String, String>> =
        reader.deserialize().map(Result::unwrap).collect();
    let pairs: Vec<_> = rows
        .iter()
        .map(|row| (row["status"].as_str(), row["median"].as_str()))
        .collect();
    assert_eq!(
        pairs,
        [("measured", "9216"), ("unsupported", ""), ("failed", "")]
    );
}

#[test]
fn dashboards_get_only_numbers() {
    let parse = |format| serde_json::from_str::<Value>(&render([mixed()], format)).unwrap();
    let metric = json!({"value": 9216, "lower_value": 9216, "upper_value": 9216});
    assert_eq!(
        parse(Format::Bencher),
        json!({"armv7-virt/crc": {"instructions": metric}})
    );
    let github = parse(Format::Github);
    assert_eq!(github.as_array().unwrap().len(), 1);
    assert_eq!(github[0]["name"], "armv7-virt/crc instructions");
    assert_eq!(github[0]["unit"], "instructions");
    assert_eq!(github[0]["value"], 9216);
}

#[test]
fn markdown_leads_with_the_regression() {
    let before = baseline([emulated([counted("crc", 100)])]);
    let now = emulated([counted("crc", 110)]);
    let text = compare(&before, now, &["1"], |report| {
        written(report, Format::Markdown)
    });
    assert!(text.starts_with("**Regressed**"), "{text}");
    assert!(
        text.contains("\n| `crc` | 110 **+10.0% from 100 FAIL** |\n"),
        "{text}"
    );
}

#[test]
fn names_stay_text_in_a_terminal() {
    let text = render([hostile()], Format::Table { width: 200 });
    assert!(!text.contains("\u{1b}[2J") && !text.contains('\u{202e}'));
    assert!(plain(&text).contains(r"\n\u{1b}[2J\u{202e}/1"));
}

#[test]
fn names_stay_text_in_a_spreadsheet() {
    let text = render([hostile()], Format::Csv);
    assert_eq!(text.lines().count(), 4);
    for row in csv::Reader::from_reader(text.as_bytes()).records() {
        let row = row.unwrap();
        assert!(row[2].starts_with("'=cmd|'x'!A1,\"<script>"));
        assert!(row.iter().all(|field| !field.starts_with('=')));
    }
}

#[test]
fn names_stay_text_in_markdown() {
    let text = render([hostile()], Format::Markdown);
    assert!(!text.contains("<script>"), "{text}");
    let rows: Vec<_> = text.lines().filter(|line| line.starts_with('|')).collect();
    assert_eq!(rows.len(), 5);
    assert!(
        rows.iter()
            .all(|row| row.replace("\\|", "").matches('|').count() == 3),
        "{text}"
    );
}

#[test]
fn names_stay_text_in_json() {
    assert_eq!(records(hostile())[2]["benchmark"], HOSTILE);
}

#[test]
fn the_page_is_self_contained_and_names_stay_text() {
    let page = render([hostile()], Format::Html);
    assert!(page.contains("&lt;script&gt;"));
    for absent in [
        "<script", "<link", "src=", "url(", "http:", "https:", "NaN", "inf",
    ] {
        assert!(!page.contains(absent), "{absent}");
    }
    assert_eq!(page.matches("aria-label=\"Histogram\"").count(), 2);
    assert_eq!(page.matches("<polyline").count(), 1);
}

#[test]
fn a_cost_in_proportion_to_size_is_drawn_straight() {
    let cases = [10, 1000, 100].map(|size| counted(&format!("copy/{size}"), size * 3));
    let page = render([emulated(cases)], Format::Html);
    // Logarithmic axes put 100 halfway between the corners of the plot.
    assert!(page.contains(r#"points="66,150 173,80 280,10 ""#), "{page}");
}
