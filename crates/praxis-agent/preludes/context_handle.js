// `ctx`: the documents, which the host searches and reads on request. Offsets are in bytes, except in `peek`.
/* global host */

class ContextHandle {
  #index;
  #docs;

  constructor(index = null, [name, path] = []) {
    this.#index = index;
    if (index !== null) Object.assign(this, { name, path }).#docs = [this];
  }

  #ask(request) {
    return host("ctx", this.#index, request);
  }

  get docs() {
    return (this.#docs ??= this.#ask({ list: null }).map((entry, index) => new ContextHandle(index, entry)));
  }

  get size() {
    return this.#ask({ size: null });
  }

  count(pattern = "", options = {}) {
    return this.#ask({ count: syntax(pattern, options) });
  }

  grep(pattern, options = {}) {
    const { matches, truncated } = this.#ask({
      grep: [...syntax(pattern, options), options.max_results, options.context_chars],
    });
    if (truncated && options.max_results === undefined) {
      console.error(`[stopped at ${matches.length} matches: pass max_results, or use ctx.count]`);
    }
    return Object.assign(matches, { truncated });
  }

  search(pattern, max_results, ignore_case = true) {
    const matches = this.grep(pattern, { max_results, ignore_case, context_chars: 0 });
    return matches.map((match) => [match.start_byte, match.match_text]);
  }

  read(offset = 0, length = Number.MAX_SAFE_INTEGER - offset) {
    return this.#ask({ peek: ["bytes", offset, offset + length] }).text;
  }

  peek(start_char, end_char) {
    return this.#ask({ peek: ["chars", start_char, end_char] }).text;
  }

  head(n_bytes = 1000) {
    return this.read(0, n_bytes);
  }

  tail(n_bytes = 1000) {
    return this.read(Math.max(0, this.size - n_bytes));
  }

  *chunks(size = 100_000) {
    for (const doc of this.docs) {
      for (let chunk = { end_byte: 0 }; (chunk = doc.#ask({ chunk: [chunk.end_byte, size] })).text; ) {
        yield chunk.text;
      }
    }
  }

  *iterate_lines() {
    for (const doc of this.docs) {
      let [number, rest] = [0, ""];
      for (const chunk of doc.chunks(1 << 20)) {
        const lines = chunk.split("\n");
        lines[0] = rest + lines[0];
        rest = lines.pop();
        for (const line of lines) yield [++number, line.endsWith("\r") ? line.slice(0, -1) : line];
      }
      if (rest) yield [number + 1, rest];
    }
  }
}

const OPTIONS = ["ignore_case", "fixed", "max_results", "context_chars"];

function syntax(pattern, options) {
  if (typeof options !== "object" || Object.keys(options).some((name) => !OPTIONS.includes(name))) {
    throw new TypeError(`the options are an object with ${OPTIONS.join(", ")}, not ${JSON.stringify(options)}`);
  }
  const { ignore_case = pattern.ignoreCase, fixed } = options;
  return [pattern.source ?? pattern, { ignore_case, fixed }];
}

exports.ctx = new ContextHandle();
