//! Messages and progress, both on standard error.

use std::fmt;
use std::io::{self, Write};
use std::sync::{Arc, LazyLock, OnceLock};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

use crate::state::Progress;

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// A bar that is drawn only in a terminal, and goes away when dropped.
pub fn progress_bar(activity: &'static str, length: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left")
        .expect("the template is valid");
    let bar = ProgressBar::new(length as u64).with_style(style).with_message(activity);
    BARS.add(bar.with_finish(ProgressFinish::AndClear))
}

/// One bar for a tick, which shows whatever long activity is under way.
pub fn progress_of_activities() -> Progress {
    let bar = OnceLock::new();
    Arc::new(move |activity, done, total| {
        let bar = bar.get_or_init(|| progress_bar(activity, total));
        if done == 0 {
            bar.reset();
        }
        bar.set_message(activity);
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    })
}

/// Sends `tracing` events to standard error. `PERFSHERIFF_LOG` sets the level, such as `debug`.
pub fn start_logging(json: bool) {
    let level = std::env::var("PERFSHERIFF_LOG").ok().filter(|level| !level.is_empty());
    let level = level.as_deref().unwrap_or("info");
    // Libraries stay silent: their debug output can hold credentials.
    let filter = format!("off,perfsheriff={level}").parse();
    let filter = filter.unwrap_or_else(|_| Targets::new().with_target("perfsheriff", Level::INFO));
    let (logger, lines) = (tracing_subscriber::registry().with(filter), tracing_subscriber::fmt::layer());
    let lines = lines.with_writer(|| AboveBars);
    if json {
        logger.with(lines.json().flatten_event(true)).init();
    } else {
        logger.with(lines.event_format(Plain)).init();
    }
}

/// Standard error, with the progress bars lifted out of the way.
struct AboveBars;

impl Write for AboveBars {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        BARS.suspend(|| io::stderr().write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}

/// Lines for people: the message, after `error:` or `warning:` where it is one.
struct Plain;

impl<S, N> FormatEvent<S, N> for Plain
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        match *event.metadata().level() {
            Level::ERROR => write!(writer, "error: ")?,
            Level::WARN => write!(writer, "warning: ")?,
            _ => {}
        }
        context.field_format().format_fields(writer.by_ref(), event)?;
        writeln!(writer)
    }
}
