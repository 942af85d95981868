//! Keeps the two ends of a stream in bounded memory.

use std::collections::VecDeque;

/// The first and last bytes of a stream.
#[derive(Debug)]
pub struct Capture {
    limit: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    cut: u64,
}

impl Capture {
    /// Keeps at most `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self { limit, head: Vec::new(), tail: VecDeque::new(), cut: 0 }
    }

    /// Takes the stream's next bytes.
    pub fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(self.limit / 2 - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(self.limit - self.limit / 2);
        self.tail.drain(..excess);
        self.cut += excess as u64;
    }

    /// The text that was kept, and the number of bytes that were not.
    pub fn finish(mut self) -> (String, u64) {
        if self.cut > 0 {
            self.cut_to_whole_lines();
            self.head.extend(format!("[... {} bytes cut ...]\n", self.cut).bytes());
        }
        self.head.extend(self.tail);
        (String::from_utf8_lossy(&self.head).into_owned(), self.cut)
    }

    /// Half a line misleads a parser, and half a credential escapes redaction. A very long line stays cut.
    fn cut_to_whole_lines(&mut self) {
        let is_newline = |byte: &u8| *byte == b'\n';
        let reach = self.limit / 4;
        if let Some(partial) = self.tail.iter().take(reach).position(is_newline) {
            self.cut += self.tail.drain(..=partial).len() as u64;
        }
        if let Some(partial) = self.head.iter().rev().take(reach).position(is_newline) {
            self.head.truncate(self.head.len() - partial);
            self.cut += partial as u64;
        } else {
            self.head.push(b'\n');
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_byte_is_kept_or_counted(chunks in prop::collection::vec("[a-c\n]{0,40}", 0..8), limit in 0..120usize) {
            let mut capture = Capture::new(limit);
            for chunk in &chunks {
                capture.push(chunk.as_bytes());
            }
            let (whole, (text, cut)) = (chunks.concat(), capture.finish());
            if whole.len() <= limit {
                prop_assert_eq!((text, cut), (whole, 0));
            } else {
                let (head, tail) = text.split_once(&format!("[... {cut} bytes cut ...]\n")).unwrap();
                let kept_head = whole.len() - usize::try_from(cut).unwrap() - tail.len();
                prop_assert!(whole.ends_with(tail) && kept_head + tail.len() <= limit);
                prop_assert_eq!(head.trim_end(), whole[..kept_head].trim_end());
            }
        }
    }
}
