//! What travels between a worker and its host. `workers/worker.py` speaks the same.
//!
//! A frame is a tag, the run's remaining milliseconds (0 from a worker), the payload's length, and the payload.
//! Both numbers are four bytes, least significant first.

use std::time::Duration;

pub(super) const HEADER_BYTES: usize = 9;

/// The exit code of a worker that has too little memory left to go on.
pub(super) const EXIT_OUT_OF_MEMORY: i32 = 113;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Tag {
    // Orders from the host.
    Prelude = b'P',
    Run = b'R',
    // Its answers to a call.
    Value = b'V',
    Refusal = b'F',
    Stop = b'S',
    // From the worker, during a run.
    Stdout = b'o',
    Stderr = b'e',
    Call = b'c',
    // Its last word on an order.
    Finished = b'k',
    Raised = b'x',
    TimedOut = b't',
    OutOfMemory = b'm',
}

pub(super) struct Header {
    pub tag: Tag,
    pub time_left: Duration,
    pub length: usize,
}

impl Header {
    pub fn parse([tag, a, b, c, d, length @ ..]: [u8; HEADER_BYTES]) -> Option<Self> {
        let tags = [
            [Tag::Prelude, Tag::Run, Tag::Value, Tag::Refusal, Tag::Stop].as_slice(),
            &[Tag::Stdout, Tag::Stderr, Tag::Call],
            &[Tag::Finished, Tag::Raised, Tag::TimedOut, Tag::OutOfMemory],
        ];
        Some(Self {
            tag: *tags.into_iter().flatten().find(|known| **known as u8 == tag)?,
            time_left: Duration::from_millis(u32::from_le_bytes([a, b, c, d]).into()),
            length: u32::from_le_bytes(length) as usize,
        })
    }
}

pub(super) fn encode(tag: Tag, time_left: Duration, payload: &[u8]) -> Vec<u8> {
    let number = |value: u128| u32::try_from(value).unwrap_or(u32::MAX).to_le_bytes();
    [&[tag as u8][..], &number(time_left.as_millis()), &number(payload.len() as u128), payload].concat()
}
