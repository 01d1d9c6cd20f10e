//! `--events`: progress, messages and errors on stderr, as JSON for the program that started the command.

use std::io::Write;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use lodscope_base::cancel::{Progress, Task};
use serde_json::{Value, json};

const INTERVAL: Duration = Duration::from_millis(100);

static TASK: OnceLock<Task> = OnceLock::new();

pub(super) fn start() {
    let task = TASK.get_or_init(|| Task::with_listener(message));
    std::thread::spawn(move || {
        let mut last = Progress::default();
        loop {
            std::thread::sleep(INTERVAL);
            let now = task.progress();
            if now.stage != last.stage || now.fraction > last.fraction {
                // A new stage must not move a progress bar backwards.
                last = Progress { fraction: now.fraction.max(last.fraction), ..now };
                send(&json!({ "event": "progress", "fraction": last.fraction, "stage": last.stage }));
            }
        }
    });
}

/// The task whose progress is sent. None without `--events`.
pub(super) fn task() -> Option<&'static Task> {
    TASK.get()
}

pub(super) fn message(text: &str) {
    send(&json!({ "event": "message", "text": text }));
}

pub(super) fn error(file: Option<&Path>, cause: &str) {
    send(&json!({ "event": "error", "file": file.map(Path::to_string_lossy), "cause": cause }));
}

fn send(event: &Value) {
    _ = std::io::stderr().write_all(format!("{event}\n").as_bytes());
}
