"""The Python worker. `src/worker/frame.rs` describes its protocol.

Importing `ast`, `signal`, `threading`, `json` and `traceback` would slow its start, so it uses the
built-in modules under the first three, and imports the others when they are needed.
"""

from __future__ import annotations

import _ast
import _signal  # type: ignore[import-not-found]
import _thread
import io
import posix
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EXIT_OUT_OF_MEMORY = 113
SPARE_BYTES = 32 << 20
MAX_WRITE_BYTES = 1 << 20
MAX_CALL_BYTES = 64 << 20
MAX_TRACE_CHARS = 1 << 20


class Stop(BaseException):
    """The host has ended the run."""


class Timeout(BaseException):
    """The run's time is up."""


class Channel:
    """The way to the host. Whoever holds `lock` may use it, and is not interrupted."""

    def __init__(self) -> None:
        self.lock = _thread.allocate_lock()
        self.overdue = False
        self.reader = io.BufferedReader(io.FileIO(posix.dup(0)))
        self.writer = io.BufferedWriter(io.FileIO(posix.dup(1), "w"))
        posix.dup2(posix.open("/dev/null", posix.O_RDONLY), 0)
        posix.dup2(2, 1)

    def send(self, tag: bytes, payload: bytes = b"") -> None:
        self.writer.write(tag + bytes(4) + len(payload).to_bytes(4, "little") + payload)
        self.writer.flush()

    def receive(self) -> tuple[bytes, str]:
        header = self.reader.read(9)
        if len(header) < 9:
            posix._exit(0)
        payload = self.reader.read(int.from_bytes(header[5:], "little"))
        if header[:1] != b"S":
            seconds = int.from_bytes(header[1:5], "little") / 1000
            _signal.setitimer(_signal.ITIMER_REAL, seconds + 0.001, 0.005)
            self.overdue = seconds == 0
        return header[:1], payload.decode()

    def interrupt(self, *_: object) -> None:
        self.overdue = True
        if not self.lock.locked():
            self.check_time()

    def check_time(self) -> None:
        if running and self.overdue:
            raise Timeout


class Stream(io.RawIOBase):
    def __init__(self, tag: bytes) -> None:
        self.tag = tag
        self.name = "<output>"

    def writable(self) -> bool:
        return True

    def close(self) -> None:
        """Later runs need it too."""

    def write(self, data: Any) -> int:  # noqa: ANN401
        channel.check_time()
        piece = bytes(data[:MAX_WRITE_BYTES])
        with channel.lock:
            channel.send(self.tag, piece)
        return len(piece)


def text_stream(tag: bytes) -> io.TextIOWrapper:
    """Each line leaves at once, so that it survives a crash."""
    return io.TextIOWrapper(io.BufferedWriter(Stream(tag)), "utf-8", "replace", line_buffering=True)


def plain(value: Any) -> object:  # noqa: ANN401
    """A value that JSON lacks, in terms that it has."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "to_dict"):
        return value.to_dict()
    return list(value) if hasattr(value, "__iter__") and not isinstance(value, bytes) else str(value)


def host(name: str, *arguments: object) -> Any:  # noqa: ANN401
    import json

    call = json.dumps([name, arguments], default=plain, ensure_ascii=False).encode(errors="replace")
    if len(call) > MAX_CALL_BYTES:
        raise ValueError(f"the arguments of {name} are over {MAX_CALL_BYTES >> 20} MiB; send less at a time")
    with channel.lock:
        channel.send(b"c", call)
        tag, payload = channel.receive()
    if tag == b"S":
        raise Stop
    channel.check_time()
    if tag == b"F":
        raise RuntimeError(payload)
    return json.loads(payload)


def execute(source: str) -> None:
    """Runs the code, and prints the value of its last statement if that is an expression."""
    name = f"<run {len(sources) + 1}>"
    sources[name] = source
    tree: Any = compile(source, name, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], _ast.Expr) else None
    exec(compile(tree, name, "exec", dont_inherit=True), variables)
    if last is not None:
        value = eval(compile(_ast.Expression(last.value), name, "eval", dont_inherit=True), variables)
        if value is not None:
            print(repr(value))


def obey(order: bytes, source: str) -> None:
    if order == b"R":
        variables.update(exports)
        execute(source)
    else:
        prelude: dict[str, Any] = {"__name__": "prelude", "host": host, "plain": plain, "exports": {}}
        exec(compile(source, "<prelude>", "exec"), prelude)
        exports.update(prelude["exports"])


def describe(error: BaseException) -> bytes:
    """The traceback, without the frames of this file and of preludes."""
    import linecache
    import traceback

    for name, source in sources.items():
        linecache.cache[name] = (len(source), None, f"{source}\n".splitlines(keepends=True), name)
    trace = traceback.TracebackException.from_exception(error)
    trace.stack[:] = [frame for frame in trace.stack if frame.filename not in ("<string>", "<prelude>")]
    return "".join(trace.format())[-MAX_TRACE_CHARS:].encode(errors="replace")


def attempt(order: bytes, source: str) -> tuple[bytes, bytes]:
    global running
    try:
        try:
            running = True
            obey(order, source)
        finally:
            running = False
    except Stop:
        pass
    except Timeout:
        return b"t", b""
    except MemoryError:
        return b"m", b""
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code:
            return b"x", describe(error)
    return b"k", b""


def serve() -> None:
    streams = text_stream(b"o"), text_stream(b"e")
    while True:
        # Threads that a run left behind wait here for the next.
        order, source = channel.receive()
        channel.lock.release()
        sys.stdout, sys.stderr = streams
        _signal.signal(_signal.SIGALRM, channel.interrupt)
        end, detail = attempt(order, source)
        _signal.setitimer(_signal.ITIMER_REAL, 0)
        for stream in streams:
            stream.flush()
        if end == b"m":
            bytes(SPARE_BYTES)  # Fails if what took the memory still holds it.
        channel.lock.acquire()
        channel.send(end, detail)


if address_space := int(posix.environ.get(b"PRAXIS_ADDRESS_SPACE", 0)):
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (address_space, address_space))
sys.path[:] = sys.argv[1:] or sys.path
del sys.argv[1:]
this_module = sys.modules["__main__"]
running = False
sources: dict[str, str] = {}
# Pickling and dataclasses look a class's module up by name.
sys.modules["__main__"] = type(sys)("__main__")
variables = vars(sys.modules["__main__"])
exports: dict[str, object] = {}
vars(sys.modules["builtins"]).update(exit=sys.exit, quit=sys.exit)
channel = Channel()
channel.lock.acquire()
_signal.signal(_signal.SIGALRM, channel.interrupt)
try:
    serve()
except MemoryError:
    posix._exit(EXIT_OUT_OF_MEMORY)
