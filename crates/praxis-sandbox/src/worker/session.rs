//! The host's side of a live worker. Nothing that the worker sends is trusted.

use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use serde_json::Value;

use super::container::Removal;
use super::frame::{self, EXIT_OUT_OF_MEMORY, HEADER_BYTES, Header, Tag};
use super::{Answer, End, Host, Limits, Run};
use crate::process::Process;
use crate::sandbox::PrivateTemp;
use crate::{Capture, Exit};

/// Output beyond this ends a run.
pub(super) const FLOOD_BYTES: usize = 256 << 20;

const MAX_FRAME_BYTES: usize = 64 << 20;

/// How long interrupted code has to stop by itself, which keeps its state.
const GRACE: Duration = Duration::from_millis(500);

/// The fields are dropped in this order.
pub(super) struct Session {
    pub removal: Option<Removal>,
    pub process: Process,
    pub channel: UnixStream,
    /// What has been read of frames that are not yet handled.
    pub unread: Vec<u8>,
    pub _scratch: PrivateTemp,
}

struct Streams {
    stdout: Capture,
    stderr: Capture,
    total: usize,
}

impl Session {
    /// Gives an order, and follows it to its end.
    pub fn exchange(&mut self, tag: Tag, code: &str, limits: Limits, host: Host) -> io::Result<Run> {
        let capture = || Capture::new(limits.output_bytes);
        let mut streams = Streams { stdout: capture(), stderr: capture(), total: 0 };
        self.send(tag, limits.time, code.as_bytes());
        let (end, state_lost) = self.follow(limits.time, &mut streams, host)?;
        streams.stderr.push(&self.process.waiting_output()?);
        let ((stdout, cut_out), (stderr, cut_err)) = (streams.stdout.finish(), streams.stderr.finish());
        Ok(Run { end, stdout, stderr, cut_bytes: cut_out + cut_err, duration: Duration::ZERO, state_lost })
    }

    /// A worker that does not take the frame has died or will time out, and `follow` reports either.
    fn send(&mut self, tag: Tag, time_left: Duration, payload: &[u8]) {
        _ = self.channel.write_all(&frame::encode(tag, time_left, payload));
    }

    /// How the order ended, and whether the worker has to go.
    fn follow(&mut self, time: Duration, streams: &mut Streams, host: Host) -> io::Result<(End, bool)> {
        let mut deadline = Instant::now() + time;
        loop {
            let (tag, payload) = match self.receive(deadline + GRACE, streams)? {
                Ok(frame) => frame,
                Err(end) => return Ok((end, true)),
            };
            match tag {
                Tag::Stdout => streams.stdout.push(&payload),
                Tag::Stderr => streams.stderr.push(&payload),
                Tag::Call => {
                    let Ok((name, arguments)) = serde_json::from_slice::<(String, Vec<Value>)>(&payload)
                    else {
                        self.answer(Err("the arguments are not valid JSON".to_owned()), deadline);
                        continue;
                    };
                    let asked = Instant::now();
                    match host(&name, arguments) {
                        Answer::Worked(result) => {
                            deadline += asked.elapsed().saturating_sub(time / 4);
                            self.answer(result, deadline);
                        }
                        Answer::Waited(result) => {
                            deadline += asked.elapsed();
                            self.answer(result, deadline);
                        }
                        Answer::Stop => self.send(Tag::Stop, Duration::ZERO, b""),
                    }
                    continue;
                }
                Tag::Finished => return Ok((End::Finished, false)),
                Tag::Raised => return Ok((End::Raised(String::from_utf8_lossy(&payload).into()), false)),
                Tag::TimedOut => return Ok((End::TimedOut, false)),
                Tag::OutOfMemory => return Ok((End::OutOfMemory, false)),
                _ => return Ok((End::Garbled, true)),
            }
            streams.total += payload.len();
        }
    }

    fn answer(&mut self, result: Result<Value, String>, deadline: Instant) {
        let time_left = deadline.saturating_duration_since(Instant::now());
        match result {
            Ok(value) => self.send(Tag::Value, time_left, value.to_string().as_bytes()),
            Err(message) => self.send(Tag::Refusal, time_left, message.as_bytes()),
        }
    }

    /// The next frame, or why there will be none.
    fn receive(&mut self, until: Instant, streams: &mut Streams) -> io::Result<Result<(Tag, Vec<u8>), End>> {
        let (mut buffer, mut has_output) = ([0; 16 << 10], true);
        loop {
            let Some(wait) = until.checked_duration_since(Instant::now()) else {
                return Ok(Err(End::TimedOut));
            };
            if streams.total > FLOOD_BYTES {
                return Ok(Err(End::Flooded));
            }
            if let Some(header) = self.unread.first_chunk() {
                let Some(Header { tag, length: length @ ..=MAX_FRAME_BYTES, .. }) = Header::parse(*header)
                else {
                    return Ok(Err(End::Garbled));
                };
                if let Some(payload) = self.unread.get(HEADER_BYTES..HEADER_BYTES + length).map(Vec::from) {
                    self.unread.drain(..HEADER_BYTES + length);
                    return Ok(Ok((tag, payload)));
                }
            }
            let mut watched =
                [PollFd::new(&self.channel, PollFlags::IN), PollFd::new(&self.process.output, PollFlags::IN)];
            match poll(&mut watched[..=usize::from(has_output)], Timespec::try_from(wait).ok().as_ref()) {
                Ok(_) | Err(Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
            let [has_frames, has_raw] = watched.map(|descriptor| !descriptor.revents().is_empty());
            if has_raw {
                let count = self.process.output.read(&mut buffer)?;
                streams.stderr.push(&buffer[..count]);
                (has_output, streams.total) = (count > 0, streams.total + count);
            }
            if has_frames {
                match self.channel.read(&mut buffer) {
                    Ok(count @ 1..) => self.unread.extend(&buffer[..count]),
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    _ => return self.death(streams).map(Err),
                }
            }
        }
    }

    fn death(&mut self, streams: &mut Streams) -> io::Result<End> {
        Ok(match self.process.follow(4 * GRACE, &mut |bytes| streams.stderr.push(bytes))? {
            Exit::Code(EXIT_OUT_OF_MEMORY) => End::OutOfMemory,
            // How an engine reports that the container's memory limit killed it.
            Exit::Code(137) if self.removal.is_some() => End::OutOfMemory,
            Exit::TimedOut => End::Garbled,
            exit => End::Died(exit),
        })
    }
}
