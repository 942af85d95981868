//! A progress bar on standard error.

use std::sync::Mutex;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use praxis::memory::{Progress, Task};

/// Work that ends sooner is not worth a bar.
const PATIENCE: Duration = Duration::from_millis(200);

/// Draws each task's progress, when standard error is a terminal.
pub fn progress_bar() -> impl Fn(Progress) + Send + Sync + 'static {
    let current = Mutex::new(None);
    move |Progress { task, done, total }| {
        let Ok(mut current) = current.lock() else { return };
        current.take_if(|(shown, _)| *shown != task);
        let (_, bar) = current.get_or_insert_with(|| (task, new_bar(task, total)));
        if bar.is_hidden() && bar.elapsed() > PATIENCE {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.set_position(done);
        current.take_if(|_| done >= total);
    }
}

fn new_bar(task: Task, total: u64) -> ProgressBar {
    let (label, count) = match task {
        Task::Download => ("downloading the embedding model", "{bytes}/{total_bytes}"),
        Task::Import => ("storing", "{human_pos}/{human_len}"),
        Task::Embed => ("embedding", "{human_pos}/{human_len}"),
        Task::Compare => ("comparing", "{human_pos}/{human_len}"),
    };
    let style = ProgressStyle::with_template(&format!("{label} {{bar:30}} {count}, {{eta}} left"));
    ProgressBar::with_draw_target(Some(total), ProgressDrawTarget::hidden())
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear)
}
