// The JavaScript worker's own part: a console, calls to the host, and the wording of values.
// It evaluates to a function of the engine's three primitives.
(function (write, call, stop) {
  const { parse, stringify } = JSON;
  const exported = {};

  function inspect(value, parents = []) {
    if (typeof value === "string") return stringify(value);
    if (typeof value === "bigint") return `${value}n`;
    if (typeof value === "function") return `[Function ${value.name}]`;
    if (value === null || typeof value !== "object") return String(value);
    if (value instanceof Error || value instanceof RegExp) return String(value);
    if (value instanceof Date) return value.toJSON();
    if (parents.includes(value)) return "[Circular]";
    const inner = (item) => inspect(item, [...parents, value]);
    if (Array.isArray(value) || ArrayBuffer.isView(value)) return `[${Array.from(value, inner).join(", ")}]`;
    if (value instanceof Set || value instanceof Map) return `${value.constructor.name} ${inner([...value])}`;
    return `{${Object.entries(value).map(([key, item]) => `${inner(key)}: ${inner(item)}`).join(", ")}}`;
  }

  function plain(_, value) {
    if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
    if (value instanceof Map) return Object.fromEntries(value);
    return value instanceof Set ? [...value] : value;
  }

  function host(name, ...values) {
    const [kind, payload] = call(stringify([name, values], plain));
    if (kind === "stop") stop();
    if (kind === "refusal") throw new Error(payload);
    return parse(payload);
  }

  const printer = (isError) => (...values) => {
    const words = values.map((value) => (typeof value === "string" ? value : inspect(value)));
    write(isError, `${words.join(" ")}\n`.toWellFormed());
  };
  const [log, error] = [printer(false), printer(true)];
  Object.assign(exported, { console: { log, info: log, debug: log, warn: error, error }, print: log });

  return {
    define(source) {
      new Function("host", "exports", source)(host, exported);
    },
    restore() {
      Object.assign(globalThis, exported);
    },
    echo(value) {
      if (value !== undefined) log(inspect(value));
    },
    describe(thrown) {
      if (!(thrown instanceof Error)) return `Uncaught ${inspect(thrown)}`;
      const frames = String(thrown.stack).split("\n").filter((frame) => frame.includes("<run>"));
      return [thrown, ...frames].join("\n").toWellFormed();
    },
  };
});
