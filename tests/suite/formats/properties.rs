//! What holds for any input.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn assert_sound(run: &Run) {
    let mut names: Vec<_> = run.benchmarks.iter().map(|benchmark| &benchmark.name).collect();
    names.sort();
    assert!(names.windows(2).all(|pair| pair[0] != pair[1]));
    for metric in run.benchmarks.iter().flat_map(|benchmark| &benchmark.metrics) {
        assert!(metric.samples.iter().chain([&metric.value]).all(|n| n.is_finite() && n.is_sign_positive()));
    }
    let printed = serde_json::to_string(run).unwrap();
    assert_eq!(serde_json::to_string(&runs(read(&printed))).unwrap(), format!("[{printed}]"));
}

#[test]
fn converted_output_converts_to_itself() {
    FILES.iter().flat_map(|name| runs_in(name)).for_each(|run| assert_sound(&run));
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_file_gives_sound_runs_or_a_message(
        (_, text) in select(samples().collect::<Vec<_>>()),
        at in any::<Index>(),
        removed in 0..12_usize,
        inserted in select(&["", "-", "NaN", "1e999", "null", "\"", "\n", "é", "│", "[", "}", ",", " ", "0"][..]),
    ) {
        let mut bytes = text.into_bytes();
        let start = at.index(bytes.len());
        bytes.splice(start..bytes.len().min(start + removed), inserted.bytes());
        read(bytes).runs.iter().for_each(assert_sound);
    }

    #[test]
    fn text_formats_give_back_what_was_written(name in "[A-Z][a-z0-9_=/]{0,12}[a-z]", hundredths in 1..1_000_000_000_u64) {
        let (name, value) = (format!("Benchmark{name}"), format!("{}.{:02}", hundredths / 100, hundredths % 100));
        for text in [
            format!("{name} \t 10\t {value} ns/op\n"),
            format!("test {name} ... bench: {value} ns/iter (+/- 1)\n"),
            format!("{name}\n   time:   [0.1 ps {value} ns 9.9 s]\n"),
            format!("{name}\n  Instructions:  {value}|N/A  (****)\n"),
            format!("name;ns\n{name};{}\n", value.replace('.', ",")),
            format!("x  fastest │ slowest │ median │ mean │ samples │ iters\n╰─ {name}  1 ps │ 9 s │ {value} ns │ 1 s │ 1 │ 1\n"),
        ] {
            let found = runs(read(&text)).remove(0).benchmarks.remove(0);
            prop_assert_eq!(found.name.trim_start_matches("x::"), &name);
            prop_assert_eq!(found.metrics[0].value, value.parse::<f64>().unwrap());
        }
    }

    #[test]
    fn a_class_is_the_start_of_its_name(name in r#"[aé.:/()<>\[\]"'\\ 1]{1,16}"#) {
        let class = perfsheriff_core::model::class_of(&name);
        prop_assert!(!class.is_empty() && name.starts_with(class));
    }

    #[test]
    fn any_spelling_of_a_time_gives_that_time(second in 1_000_000_000..4_000_000_000_i64, hours in -12..14_i8) {
        let time = jiff::Timestamp::from_second(second).unwrap();
        let local = jiff::Timestamp::from_second(second + i64::from(hours) * 3600).unwrap();
        for layout in ["%F %T", "%a, %d %b %Y %T", "%a %b %e %T %Y", "%d.%m.%Y %I:%M:%S %p"] {
            prop_assert_eq!(formats::parse_time(&format!("{} {hours:+03}00", local.strftime(layout))), Ok(time));
        }
    }
}
