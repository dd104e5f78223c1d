//! Reads one line of `detect`'s input. Its numbers go straight into one list, as most of the command's
//! time is spent here.

use std::fmt::{self, Formatter};
use std::marker::PhantomData;

use jiff::Timestamp;
use perfsheriff_core::detect::{Detector, Standalone};
use perfsheriff_core::model::Better;
use serde::de::{DeserializeOwned, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

/// The line's id, which is null if that cannot be read, and its series or what is wrong with it.
pub fn read(line: &str, detector: Detector) -> (Value, Result<Standalone, String>) {
    match detector {
        Detector::Adaptive => read_with::<IgnoredAny>(line),
        Detector::Classic => read_with::<Option<Box<RawValue>>>(line),
    }
}

fn read_with<T: Time>(line: &str) -> (Value, Result<Standalone, String>) {
    let Line::<T> { id, lower_is_better, points: Points { runs, times, .. } } =
        match serde_json::from_str(line) {
            Ok(line) => line,
            Err(error) => {
                return (Value::Null, Err(error.to_string().replace(" at line 1 column ", " at column ")));
            }
        };
    if let Some((index, value)) = runs.iter().find(|(_, value)| *value < 0.0) {
        return (
            id,
            Err(format!("point {index}: the value {value} is negative, and steps are judged as ratios")),
        );
    }
    let name = id.as_str().map_or_else(|| id.to_string(), str::to_owned);
    let better = if lower_is_better == Some(false) { Better::Higher } else { Better::Lower };
    (id, Ok(Standalone { name, better, runs, times }))
}

/// What a point's time is read as. One that is not understood counts as unknown.
trait Time: DeserializeOwned + Default {
    fn known(self) -> Option<Timestamp>;
}

impl Time for Option<Box<RawValue>> {
    fn known(self) -> Option<Timestamp> {
        serde_json::from_str(self?.get()).ok()
    }
}

impl Time for IgnoredAny {
    fn known(self) -> Option<Timestamp> {
        None
    }
}

#[derive(Deserialize)]
#[serde(bound = "T: Time")]
struct Line<T> {
    id: Value,
    lower_is_better: Option<bool>,
    points: Points<T>,
}

#[derive(Deserialize)]
struct Point<T> {
    #[serde(default)]
    time: T,
    values: Values,
}

/// As in [`Standalone`].
#[derive(Default)]
struct Points<T> {
    runs: Vec<(usize, f64)>,
    times: Vec<Option<Timestamp>>,
    time: PhantomData<T>,
}

impl<'de, T: Time> Deserialize<'de> for Points<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de, T: Time> Visitor<'de> for Points<T> {
    type Value = Self;

    fn expecting(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list of points")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut points: A) -> Result<Self, A::Error> {
        while let Some(Point::<T> { time, values }) = points.next_element()? {
            for value in values.first.iter().chain(&values.rest) {
                self.runs.push((self.times.len(), *value));
            }
            self.times.push(time.known());
        }
        Ok(self)
    }
}

/// A null is a gap, as is an empty list. Most points have one value, which needs no allocation.
#[derive(Default)]
struct Values {
    first: Option<f64>,
    rest: Vec<f64>,
}

impl<'de> Deserialize<'de> for Values {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Values {
    type Value = Self;

    fn expecting(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list of numbers")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut values: A) -> Result<Self, A::Error> {
        while let Some(value) = values.next_element::<Option<f64>>()? {
            match self.first {
                None => self.first = value,
                Some(_) => self.rest.extend(value),
            }
        }
        Ok(self)
    }
}
