// HTTP: one try of a call, and a call with its retries.

import { ConnectionLost, NotFound, Problem } from "./errors.js";
import { isPassing, pauseAfter } from "./retries.js";

export interface Settings {
  url: string;
  /** A secret key or, in a browser, a user's token. A function is asked before every try. */
  apiKey: string | (() => string | Promise<string>);
  /** 5 by default. */
  maxRetries?: number;
  /** Seconds of silence after which a connection counts as lost. 60 by default. */
  timeout?: number;
  fetch?: typeof fetch;
}

export interface Options {
  /** For a POST. By default a new one, which is the same on each try. */
  idempotencyKey?: string;
  signal?: AbortSignal;
}

/** A request as a value, so that every try sends the same one. */
export interface Call {
  method: string;
  /** A path of the API, or a signed URL, to which the credential is not sent. */
  url: string;
  query?: Record<string, unknown>;
  headers: Record<string, string>;
  body?: string | Blob;
  signal?: AbortSignal;
}

/** Of `fields`, those that `inQuery` names go in the query, and the rest in the body. */
export function to(
  method: string,
  route: string,
  inPath: Array<string | number>,
  { idempotencyKey, signal }: Options = {},
  fields: object = {},
  inQuery: string[] = [],
): Call {
  const url = route.replace(/{\w+}/g, () => segment(inPath.shift()));
  const hasBody = !["GET", "DELETE"].includes(method);
  const query: Record<string, unknown> = {};
  const body: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(fields)) {
    if (hasBody && !inQuery.includes(name)) body[name] = value;
    else query[name] = value;
  }
  const headers: Record<string, string> = hasBody ? { "Content-Type": "application/json" } : {};
  if (method === "POST") headers["Idempotency-Key"] = checked(idempotencyKey || newKey());
  return { method, url, query, headers, body: hasBody ? JSON.stringify(body) : undefined, signal };
}

export class Transport {
  readonly maxRetries: number;
  readonly #settings: Settings;

  constructor(settings: Settings) {
    if (!/^https?:\/\//.test(settings.url)) {
      throw new TypeError("Give Backstay's `url`, starting with https:// or http://.");
    }
    if (!settings.apiKey) throw new TypeError("Give `apiKey`: a secret key or a user's token.");
    this.#settings = { ...settings, url: settings.url.trim().replace(/\/+$/, "") };
    this.maxRetries = settings.maxRetries ?? 5;
  }

  async call<T>(call: Call): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        let text = "";
        for await (const piece of this.open(call)) text += piece;
        return text ? JSON.parse(text) : (undefined as T);
      } catch (error) {
        // Deleted by an earlier try, whose answer was lost.
        if (call.method === "DELETE" && error instanceof NotFound && tries > 1) {
          return undefined as T;
        }
        if (error instanceof Problem) error.idempotencyKey = call.headers["Idempotency-Key"];
        if (!isPassing(error)) throw error;
        await pauseAfter(error, tries, this.maxRetries, call.signal);
      }
    }
  }

  /** One try: the text of the answer, as it comes. */
  async *open(call: Call): AsyncGenerator<string> {
    const { fetch = globalThis.fetch, timeout = 60 } = this.#settings;
    const hangUp = new AbortController();
    const signal = AbortSignal.any([hangUp.signal, ...(call.signal ? [call.signal] : [])]);
    const [url, headers] = await this.#address(call);

    async function heard<T>(pending: Promise<T>, seconds = timeout): Promise<T> {
      const timer = setTimeout(() => hangUp.abort(), seconds * 1000);
      try {
        return await pending;
      } catch (error) {
        call.signal?.throwIfAborted();
        const why = hangUp.signal.aborted ? "it timed out" : "the connection failed";
        throw new ConnectionLost(why, call.headers["Idempotency-Key"], error);
      } finally {
        clearTimeout(timer);
      }
    }

    try {
      const { method, body } = call;
      // Followed, a redirect could turn a POST into a GET, whose answer would look like success.
      const sent = fetch(url, { method, headers, body, signal, redirect: "manual" });
      // fetch does not report an upload's progress, so allow for 20 kB a second.
      const sending = body instanceof Blob ? body.size / 20_000 : 0;
      const response = await heard(sent, timeout + sending);
      if (!isAnswer(call, response)) throw failure(call, response, await heard(response.text()));
      const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
      while (reader) {
        const { done, value } = await heard(reader.read());
        if (done) return;
        yield value;
      }
    } finally {
      hangUp.abort();
    }
  }

  async #address(call: Call): Promise<[string, Headers]> {
    const headers = new Headers(call.headers);
    if (!call.url.startsWith("/")) return [call.url, headers];
    const { url, apiKey } = this.#settings;
    const credential = (typeof apiKey === "string" ? apiKey : await apiKey()).trim();
    // Headers would refuse it too, but quote it.
    if (/\s/.test(credential)) throw new TypeError("`apiKey` holds white space. Copy it again.");
    headers.set("Authorization", `Bearer ${credential}`);
    const query = spelled(call.query);
    return [url + call.url + (query && `?${query}`), headers];
  }
}

/** A wrong URL often leads to a site that has a page for every path. */
function isAnswer(call: Call, { ok, headers }: Response): boolean {
  return ok && !(call.url.startsWith("/") && headers.get("content-type")?.startsWith("text/html"));
}

/** What is not a problem comes from a gateway or a file store. */
function failure(call: Call, { status, headers }: Response, text: string): Error {
  const retryAfter = Number(headers.get("retry-after")) || undefined;
  if (headers.get("content-type")?.startsWith("application/problem+json")) {
    return Problem.of(JSON.parse(text), retryAfter);
  }
  if ([502, 504].includes(status)) {
    return new ConnectionLost(`a gateway said ${status}`, call.headers["Idempotency-Key"]);
  }
  const detail = `The server answered ${status}, and not as Backstay does. Check the URL.`;
  return Problem.of({ status, code: "http_error", detail }, retryAfter);
}

function segment(value: string | number | undefined): string {
  if (!value || value === "." || value === "..") {
    throw new TypeError(`"${value}" cannot be a name or an id: it would lead to another route.`);
  }
  return encodeURIComponent(value);
}

function spelled(query: Call["query"] = {}): string {
  const pairs = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    for (const each of [value].flat()) {
      if (each != null) pairs.append(name, each instanceof Date ? each.toISOString() : `${each}`);
    }
  }
  return pairs.toString();
}

function checked(key: string): string {
  if (!/^[ -~]+$/.test(key) || key !== key.trim()) {
    throw new TypeError("An idempotency key must be printable ASCII, with no space at either end.");
  }
  return key;
}

/** Pages served over plain HTTP have no `randomUUID`. */
function newKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
