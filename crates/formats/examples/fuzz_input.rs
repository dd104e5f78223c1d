//! What the fuzzer checks: no input makes a reader panic, and every run that is read survives being
//! printed and read again. As a program, this checks the files that it is given, such as a crash.
//!
//! `FUZZ_FORMAT=go` gives every input to that one reader, and `FUZZ_FORMAT=time` to the reader of dates.

use std::sync::{Arc, LazyLock};

use perfsheriff_core::{model, text};
use perfsheriff_formats::{self as formats, Facts, Input, Options};

static FORMAT: LazyLock<Option<String>> = LazyLock::new(|| std::env::var("FUZZ_FORMAT").ok());

fn read(bytes: &[u8], companion: &[u8], format: Option<&str>) -> Vec<model::Run> {
    let facts = Facts { commit: Some("c".to_owned()), time: Some(Default::default()), ..Facts::default() };
    let options = Options { format: format.map(str::to_owned), facts, ..Options::default() };
    let companion = |_: &str| Some(Arc::from(companion));
    formats::read(&Input { name: "input", path: "new/a-report.json", bytes, companion: &companion }, &options)
        .runs
}

pub fn check(data: &[u8]) {
    if FORMAT.as_deref() == Some("time") {
        if let Ok(time) = formats::parse_time(&text::decode(data)) {
            assert_eq!(formats::parse_time(&time.to_string()), Ok(time));
        }
        return;
    }
    // What follows a form feed is the companion file.
    let (bytes, companion) = data.split_at(data.iter().position(|&byte| byte == 0x0c).unwrap_or(data.len()));
    let companion = companion.get(1..).unwrap_or_default();
    let forced = formats::format_names().nth(data.len() % formats::format_names().count());
    let readers = FORMAT.as_deref().map_or_else(|| vec![None, forced], |name| vec![Some(name)]);
    for run in readers.into_iter().flat_map(|format| read(bytes, companion, format)) {
        let printed = serde_json::to_vec(&run).unwrap();
        assert_eq!(read(&printed, &[], None), [run]);
    }
}

fn main() -> std::io::Result<()> {
    std::env::args_os().skip(1).try_for_each(|file| std::fs::read(file).map(|data| check(&data)))
}
