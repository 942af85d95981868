//! The JavaScript worker: this program, started again. The engine can be slow to heed an interrupt and is
//! written in C, so it gets a confined process that can be killed.

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, process};

use rquickjs::context::EvalOptions;
use rquickjs::convert::{Coerced, List};
use rquickjs::{Context, Ctx, Exception, Function, Object, Promise, Runtime, Value};

use super::Spec;
use super::confine::Interpreter;
use super::frame::{self, EXIT_OUT_OF_MEMORY, HEADER_BYTES, Header, Tag};
use crate::Error;

const FLAG: &str = "--javascript-worker";
const WORKER: &str = include_str!("../../workers/worker.js");

/// The memory that the process needs beside the engine's.
pub(super) const OWN_BYTES: u64 = 256 << 20;
const STACK_BYTES: usize = 4 << 20;
const MAX_WRITE_BYTES: usize = 1 << 20;

/// Whether this program's `main` is known to answer [`FLAG`].
static AVAILABLE: AtomicBool = AtomicBool::new(false);

thread_local! {
    static DEADLINE: Cell<Instant> = Cell::new(Instant::now());
    /// Whether the host has ended the run.
    static STOPPED: Cell<bool> = const { Cell::new(false) };
    /// The rejected promises that nothing handles yet, by identity, with their reasons.
    static REJECTED: RefCell<Vec<(u64, String)>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn interpreter(spec: &Spec) -> Result<Interpreter, Error> {
    if !AVAILABLE.load(Ordering::Relaxed) {
        return Err(Error::Launch("JavaScript needs a program that calls `enter_if_asked`".to_owned()));
    }
    let program = env::current_exe().map_err(Error::during("find this program"))?;
    let argv = vec![program.clone().into(), FLAG.into(), spec.memory_bytes.to_string().into()];
    Ok(Interpreter { argv, files: vec![program] })
}

pub(crate) fn enter_if_asked() {
    let mut arguments = env::args_os().skip(1);
    if arguments.next().is_some_and(|first| first == FLAG) {
        let memory = arguments.next().and_then(|bytes| bytes.to_str()?.parse().ok()).unwrap_or_default();
        _ = serve(memory).map_err(|error| writeln!(io::stderr(), "{error}"));
        process::exit(1);
    }
    AVAILABLE.store(true, Ordering::Relaxed);
}

/// Obeys orders until the host is gone, or sends something else.
fn serve(memory_bytes: usize) -> rquickjs::Result<()> {
    let runtime = Runtime::new()?;
    runtime.set_memory_limit(memory_bytes);
    runtime.set_max_stack_size(STACK_BYTES);
    let context = Context::full(&runtime)?;
    DEADLINE.set(Instant::now() + Duration::from_mins(1));
    runtime.set_interrupt_handler(Some(Box::new(is_over)));
    runtime.set_host_promise_rejection_tracker(Some(Box::new(track_rejection)));
    context.with(|ctx| {
        let worker: Object = ctx.eval::<Function, _>(WORKER)?.call((
            Function::new(ctx.clone(), write)?,
            Function::new(ctx.clone(), call)?,
            Function::new(ctx.clone(), stop)?,
        ))?;
        loop {
            let (order, source) = receive();
            let result = match order {
                Tag::Prelude => worker.get::<_, Function>("define")?.call((source,)),
                Tag::Run => execute(&ctx, &worker, source),
                _ => return Ok(()),
            };
            let (end, detail) = ending(&ctx, &worker, result);
            send(end, detail.as_bytes());
        }
    })
}

/// Runs the code and its promises, and prints the value of its last expression.
fn execute<'js>(ctx: &Ctx<'js>, worker: &Object<'js>, source: String) -> rquickjs::Result<()> {
    worker.get::<_, Function>("restore")?.call::<_, ()>(())?;
    REJECTED.take();
    let mut options = EvalOptions::default();
    (options.strict, options.promise, options.filename) = (false, true, Some("<run>".to_owned()));
    let settle = |promise: &Promise<'js>| {
        // Waiting for a promise that nobody can settle runs every job that there is.
        match ctx.promise()?.0.finish::<()>() {
            Err(rquickjs::Error::WouldBlock) => {}
            other => other?,
        }
        promise
            .result::<Value>()
            .unwrap_or_else(|| Err(Exception::throw_message(ctx, "a promise never settled")))
    };
    let mut value: Value =
        Object::from_value(settle(&ctx.eval_with_options(source, options)?)?)?.get("value")?;
    if let Some(promise) = value.as_promise() {
        value = settle(promise)?;
    }
    if let Some((_, reason)) = REJECTED.take().first() {
        return Err(Exception::throw_message(
            ctx,
            &format!("a promise was rejected and nothing caught it: {reason}"),
        ));
    }
    worker.get::<_, Function>("echo")?.call((value,))
}

#[expect(clippy::needless_pass_by_value, reason = "the engine hands over owned values")]
fn track_rejection<'js>(ctx: Ctx<'js>, promise: Value<'js>, reason: Value<'js>, is_handled: bool) {
    let identity = BuildHasherDefault::<DefaultHasher>::new().hash_one(&promise);
    if !is_handled {
        let reason =
            reason.get::<Coerced<String>>().map_or_else(|_| format!("{:?}", ctx.catch()), |text| text.0);
        REJECTED.with_borrow_mut(|rejected| rejected.push((identity, reason)));
    } else if let Some(place) = REJECTED.with_borrow(|all| all.iter().rposition(|one| one.0 == identity)) {
        REJECTED.with_borrow_mut(|rejected| rejected.remove(place));
    }
}

fn ending<'js>(ctx: &Ctx<'js>, worker: &Object<'js>, result: rquickjs::Result<()>) -> (Tag, String) {
    let (thrown, was_over) = (ctx.catch(), is_over());
    let stopped = STOPPED.replace(false);
    DEADLINE.set(Instant::now() + Duration::from_secs(1));
    match result {
        _ if stopped => (Tag::Finished, String::new()),
        _ if was_over => (Tag::TimedOut, String::new()),
        Ok(()) => (Tag::Finished, String::new()),
        Err(rquickjs::Error::Exception) => {
            // With no room for an error, the engine throws null.
            let has_room = || ctx.eval::<(), _>("void new ArrayBuffer(1 << 20)").is_ok();
            match worker
                .get::<_, Function>("describe")
                .and_then(|describe| describe.call::<_, String>((thrown,)))
            {
                _ if !has_room() => process::exit(EXIT_OUT_OF_MEMORY),
                Ok(text) if text.starts_with("InternalError: out of memory") => {
                    process::exit(EXIT_OUT_OF_MEMORY)
                }
                Ok(text) => (Tag::Raised, text),
                Err(error) => (Tag::Raised, error.to_string()),
            }
        }
        Err(error) => (Tag::Raised, error.to_string()),
    }
}

fn is_over() -> bool {
    STOPPED.get() || Instant::now() > DEADLINE.get()
}

#[expect(clippy::needless_pass_by_value, reason = "the engine hands over owned values")]
fn write(is_error: bool, text: String) {
    for piece in text.as_bytes().chunks(MAX_WRITE_BYTES) {
        send(if is_error { Tag::Stderr } else { Tag::Stdout }, piece);
    }
}

#[expect(clippy::needless_pass_by_value, reason = "the engine hands over owned values")]
fn call(request: String) -> List<(&'static str, String)> {
    send(Tag::Call, request.as_bytes());
    List(match receive() {
        (Tag::Value, _) if is_over() => ("refusal", "timed out".to_owned()),
        (Tag::Value, value) => ("value", value),
        (Tag::Refusal, message) => ("refusal", message),
        (_, nothing) => ("stop", nothing),
    })
}

#[expect(clippy::needless_pass_by_value, reason = "the engine hands over owned values")]
fn stop(ctx: Ctx) -> rquickjs::Result<()> {
    STOPPED.set(true);
    Err(Exception::throw_message(&ctx, "the run has ended"))
}

/// With the host gone there is nothing left to do, here and in `receive`.
fn send(tag: Tag, payload: &[u8]) {
    let mut host = io::stdout().lock();
    if host.write_all(&frame::encode(tag, Duration::ZERO, payload)).and_then(|()| host.flush()).is_err() {
        process::exit(0);
    }
}

fn receive() -> (Tag, String) {
    let (mut host, mut header, mut payload) = (io::stdin().lock(), [0; HEADER_BYTES], String::new());
    let Some(header) = host.read_exact(&mut header).ok().and_then(|()| Header::parse(header)) else {
        process::exit(0)
    };
    if host.take(header.length as u64).read_to_string(&mut payload).is_err() {
        process::exit(0);
    }
    DEADLINE.set(Instant::now() + header.time_left);
    (header.tag, payload)
}
