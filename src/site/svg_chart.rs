//! A small SVG of a series and its levels: an issue's chart image, or its Mermaid chart as drawn.

use itertools::Itertools;
use perfsheriff_core::model::{Change, Commit};
use perfsheriff_core::text::{markdown, units};
use regex::regex;
use serde_json::json;

use crate::render::{Renderer, TemplateError};

/// The edges of the plot within the image of `templates/report/sketch.hbs`.
const LEFT: f64 = 64.0;
const RIGHT: f64 = 784.0;
const TOP: f64 = 28.0;
const BOTTOM: f64 = 216.0;

#[derive(Debug, Default, PartialEq)]
pub struct SvgChart {
    x_title: String,
    y_title: String,
    /// What the x axis calls each point.
    names: Vec<String>,
    points: Vec<f64>,
    levels: Vec<f64>,
}

impl SvgChart {
    /// `None` unless `history` has points on both sides of the step.
    pub fn of_change(change: &Change, history: &[(Commit, f64)]) -> Option<Self> {
        let is_after = |(commit, _): &(Commit, f64)| *commit > change.range.baseline;
        if is_after(history.first()?) || !is_after(history.last()?) {
            return None;
        }
        let (divisor, unit) = units::scale(change.before.max(change.after), &change.series.unit);
        let level = |point: &(Commit, f64)| match &change.recovery {
            Some(recovery) if point.0 > recovery.range.baseline => recovery.level,
            _ if is_after(point) => change.after,
            _ => change.before,
        };
        let y_title = format!("{} ({})", change.series.metric, unit.trim());
        let step = markdown::short_hash(&change.range.compare.hash);
        Some(Self {
            x_title: format!("measured commits; the step is at {step}"),
            y_title: markdown::shorten(y_title.trim_end_matches(" ()"), 80).into_owned(),
            names: history.iter().map(|(commit, _)| units::date(commit.landed())).collect(),
            points: history.iter().map(|(_, value)| value / divisor).collect(),
            levels: history.iter().map(|point| level(point) / divisor).collect(),
        })
    }

    /// Reads the charts that issues hold: an `xychart` with a line of points, then one of levels.
    pub fn of_mermaid(source: &str) -> Option<Self> {
        let (mut chart, mut first, mut lines) = (Self::default(), 0_i32, Vec::new());
        for line in source.lines().map(str::trim) {
            if let Some(values) = line.strip_prefix("line [").and_then(|rest| rest.strip_suffix(']')) {
                let numbers =
                    values.split(',').map(|value| value.trim().parse().ok().filter(|n: &f64| n.is_finite()));
                lines.push(numbers.collect::<Option<Vec<f64>>>()?);
            }
            let axis = regex!(r#"^([xy])-axis "([^"]*)" (\S+) --> \S+$"#).captures(line);
            match axis.map(|found| found.extract().1) {
                Some(["x", title, from]) => (chart.x_title, first) = (title.to_owned(), from.parse().ok()?),
                Some([_, title, _]) => title.clone_into(&mut chart.y_title),
                None => {}
            }
        }
        (chart.points, chart.levels) = lines.into_iter().collect_tuple()?;
        chart.names = (i64::from(first)..).take(chart.points.len()).map(|place| place.to_string()).collect();
        (chart.points.len() > 1 && chart.points.len() == chart.levels.len()).then_some(chart)
    }

    pub fn svg(&self, renderer: &Renderer) -> Result<String, TemplateError> {
        let (low, high) =
            self.points.iter().chain(&self.levels).copied().minmax().into_option().unwrap_or_default();
        let margin = if high > low { 0.08 * (high - low) } else { 1.0 };
        let (low, high) = ((low - margin).max(0.0), high + margin);
        let last = self.points.len() - 1;
        let x = |place: f64| tenth(LEFT + 8.0 + (RIGHT - LEFT - 16.0) * place / last as f64);
        let y = |value: f64| tenth(BOTTOM - (BOTTOM - TOP) * (value - low) / (high - low));

        let dots =
            self.points.iter().enumerate().map(|(place, &value)| (x(place as f64), y(value))).collect_vec();
        // A level changes halfway between two points.
        let corners = self.levels.iter().enumerate().flat_map(|(place, &level)| {
            [-0.5, 0.5].map(|side| (x((place as f64 + side).clamp(0.0, last as f64)), y(level)))
        });
        let corners = corners.collect_vec();
        let corners = corners.chunk_by(|a, b| a.1 == b.1).flat_map(|flat| [flat[0], flat[flat.len() - 1]]);
        let step = self.levels.iter().position(|level| *level != self.levels[0]).unwrap_or(0);
        let stride = if last < 8 { 1 } else { self.points.len().div_ceil(7).next_multiple_of(5) };
        let columns = (step % stride..=last).step_by(stride).map(|place| {
            let anchor = if x(place as f64) > RIGHT - 24.0 { "end" } else { "middle" };
            json!({"x": x(place as f64), "label": self.names[place], "anchor": anchor})
        });
        let rows = ticks(low, high).into_iter().map(|(value, label)| json!({"y": y(value), "label": label}));
        let view = json!({
            "x_title": printable(&self.x_title),
            "y_title": printable(&self.y_title),
            "columns": columns.collect_vec(),
            "rows": rows.collect_vec(),
            "line": dots.iter().map(|(x, y)| format!("{x},{y}")).join(" "),
            "dots": dots.iter().map(|(x, y)| format!("M{x} {y}h0")).join(""),
            "levels": corners.map(|(x, y)| format!("{x},{y}")).join(" "),
        });
        renderer.template("report/sketch", &view)
    }
}

/// Without the characters that XML does not allow.
fn printable(text: &str) -> String {
    markdown::one_line(text).replace(['\u{fffe}', '\u{ffff}'], " ")
}

fn tenth(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

/// A few round values between `low` and `high`, with their labels.
fn ticks(low: f64, high: f64) -> Vec<(f64, String)> {
    let rough = (high - low) / 5.0;
    let power = 10_f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0].map(|factor| factor * power).into_iter().find(|step| *step >= rough);
    let step = step.unwrap_or(10.0 * power);
    let decimals = (-step.log10().floor()).clamp(0.0, 9.0) as usize;
    let values = (0..7).map(|count| ((low / step).ceil() + f64::from(count)) * step);
    let label = |value: f64| if value < 1e8 { format!("{value:.decimals$}") } else { units::number(value) };
    values.filter(|value| *value <= high).map(|value| (value, label(value))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round() {
        let labels = |low, high| ticks(low, high).into_iter().map(|(_, label)| label).join(" ");
        assert_eq!(labels(0.93, 1.62), "1.0 1.2 1.4 1.6");
        assert_eq!(labels(0.0, 480.0), "0 100 200 300 400");
    }

    #[test]
    fn only_a_history_chart_is_read_as_one() {
        let chart = "xychart-beta\n x-axis \"commits\" -1 --> 1\n y-axis \"time\" 0 --> 3\n line [1, 2.1, 2]\n line [1, 2, 2]";
        let read = SvgChart::of_mermaid(chart).unwrap();
        assert_eq!((read.names.join(" "), read.points), ("-1 0 1".to_owned(), vec![1.0, 2.1, 2.0]));
        for other in ["graph TD\n a --> b", &chart.replace("2.1", "NaN"), &chart.replace("2.1, ", "")] {
            assert_eq!(SvgChart::of_mermaid(other), None);
        }
    }
}
