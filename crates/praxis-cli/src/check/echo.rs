use std::collections::VecDeque;
use std::io::{self, Write};

use crate::output::Format;

/// How much is shown as it comes, and how much of the end is shown after that.
const LIVE_BYTES: usize = 768 << 10;
const TAIL_BYTES: usize = 128 << 10;

/// Shows a command's output, up to a cap. It goes to standard error when standard output is for JSON.
pub struct Echo {
    to: Box<dyn Write>,
    seen: usize,
    tail: VecDeque<u8>,
    ends_line: bool,
}

impl Echo {
    pub fn new(format: Format) -> Self {
        let to: Box<dyn Write> =
            if format.is_json() { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
        Self { to, seen: 0, tail: VecDeque::new(), ends_line: true }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (live, rest) = bytes.split_at(bytes.len().min(LIVE_BYTES.saturating_sub(self.seen)));
        self.seen += bytes.len();
        self.show(live);
        self.tail.extend(rest);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
    }

    pub fn finish(mut self) {
        let tail = Vec::from(std::mem::take(&mut self.tail));
        if let cut @ 1.. = self.seen.saturating_sub(LIVE_BYTES + tail.len()) {
            self.show(format!("\n[... {cut} bytes cut ...]\n").as_bytes());
        }
        self.show(&tail);
        if !self.ends_line {
            self.show(b"\n");
        }
    }

    fn show(&mut self, bytes: &[u8]) {
        if let Some(last) = bytes.last() {
            self.ends_line = *last == b'\n';
            // The check goes on, and keeps its verdict, when nobody is reading.
            let _ = self.to.write_all(bytes).and_then(|()| self.to.flush());
        }
    }
}
