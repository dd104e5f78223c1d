//! Reads one line of `detect`'s input.

use perfsheriff_core::detect::{Detector, Standalone};
use perfsheriff_core::model::Better;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Deserialize)]
struct Line<'a> {
    id: Value,
    lower_is_better: Option<bool>,
    #[serde(borrow)]
    points: Vec<Point<'a>>,
}

#[derive(Deserialize)]
struct Point<'a> {
    /// A time that is not understood counts as unknown.
    #[serde(borrow)]
    time: Option<&'a RawValue>,
    /// A null is a gap, as is an empty list.
    values: Vec<Option<f64>>,
}

/// The line's id, which is null if that cannot be read, and its series or what is wrong with it.
pub fn read(line: &str, detector: Detector) -> (Value, Result<Standalone, String>) {
    let Line { id, lower_is_better, points } = match serde_json::from_str(line) {
        Ok(line) => line,
        Err(error) => {
            return (Value::Null, Err(error.to_string().replace(" at line 1 column ", " at column ")));
        }
    };
    let (mut runs, mut times) = (Vec::new(), Vec::new());
    for (index, point) in points.into_iter().enumerate() {
        runs.extend(point.values.into_iter().flatten().map(|value| (index, value)));
        // Only the classic detector goes by times.
        let time = point.time.filter(|_| detector == Detector::Classic);
        times.push(time.and_then(|time| serde_json::from_str(time.get()).ok()));
    }
    if let Some((index, value)) = runs.iter().find(|(_, value)| *value < 0.0) {
        let cause = format!("point {index}: the value {value} is negative, and steps are judged as ratios");
        return (id, Err(cause));
    }
    let name = id.as_str().map_or_else(|| id.to_string(), str::to_owned);
    let better = if lower_is_better == Some(false) { Better::Higher } else { Better::Lower };
    (id, Ok(Standalone { name, better, runs, times }))
}
