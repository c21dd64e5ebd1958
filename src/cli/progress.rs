//! The progress bar, and Ctrl-C.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use oddsmith::{Progress, Watch};

/// Work that ends sooner shows no progress.
const QUIET_START: Duration = Duration::from_millis(150);
const MOST_LINES: usize = 10;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static WATCHING: AtomicBool = AtomicBool::new(false);

/// Runs a study that shows its progress on a terminal, and that Ctrl-C ends with a partial answer.
pub fn watched<T>(study: impl FnOnce(&mut dyn Watch) -> T) -> T {
    // If the handler cannot be set, or nothing is being sampled, Ctrl-C ends the program.
    _ = ctrlc::set_handler(|| {
        if WATCHING.load(Relaxed) { INTERRUPTED.store(true, Relaxed) } else { std::process::exit(130) }
    });
    let (bar, mut drawn) = (ProgressBar::no_length(), false);
    WATCHING.store(true, Relaxed);
    let result = study(&mut |progress: &dyn Fn() -> Progress| {
        if INTERRUPTED.load(Relaxed) {
            return ControlFlow::Break(());
        } else if !bar.is_hidden() && bar.elapsed() > QUIET_START {
            show(&bar, &progress());
            drawn = true;
        }
        ControlFlow::Continue(())
    });
    WATCHING.store(false, Relaxed);
    if drawn && INTERRUPTED.load(Relaxed) {
        // The terminal's echo of Ctrl-C has pushed the cursor down a line.
        _ = console::Term::stderr().clear_line().and_then(|()| console::Term::stderr().move_cursor_up(1));
    }
    bar.finish_and_clear();
    result
}

fn show(bar: &ProgressBar, progress: &Progress) {
    let template = if progress.expected_traces > 0 {
        "{bar:30} {human_pos} of about {human_len} traces, {elapsed}\n{msg}"
    } else {
        "{elapsed} {msg}"
    };
    bar.set_style(ProgressStyle::with_template(template).expect("the templates are well formed"));
    bar.update(|state| {
        state.set_len(progress.expected_traces);
        state.set_pos(progress.traces);
    });
    let stage = Some(progress.stage.clone()).filter(|stage| !stage.is_empty());
    bar.set_message(
        stage
            .into_iter()
            .chain(progress.results.iter().take(MOST_LINES).map(ToString::to_string))
            .collect::<Vec<_>>()
            .join("\n"),
    );
}
