import type { Client } from '@modelcontextprotocol/client';
import { ConfigError, messageOf } from '../../../core/errors.js';
import { LONGEST_TIMER_MS } from '../../../core/limits.js';
import { clip, printable } from '../../../core/text.js';
import { IDENTITY } from '../identity.js';
import { describeServer, type McpClientOptions } from './options.js';
import { httpWire, stdioWire, type ClientSdk, type Wire } from './transports.js';

const DEFAULT_CONNECT_TIMEOUT_MS = 30_000;

interface Link {
  readonly wire: Wire;
  readonly client: Client;
  /** How many calls are using it. */
  calls: number;
}

/** The way to one server. After the server dies, the next use starts or reaches it afresh. */
export class Connection {
  /** Every wire that isn't known to have ended, with its closing once that has begun. */
  readonly #wires = new Map<Wire, Promise<void> | undefined>();
  #current: Link | undefined;
  #opening: Promise<Link> | undefined;
  #closed = false;

  constructor(
    private readonly sdk: ClientSdk,
    private readonly options: McpClientOptions,
  ) {}

  /** Lends out a live client. Where there is none, it rejects with a `ConfigError` that says why. */
  async use<T>(work: (client: Client) => Promise<T>): Promise<T> {
    const link = this.#current?.client.transport ? this.#current : await this.#reopen();
    link.calls++;
    try {
      return await work(link.client);
    } finally {
      if (--link.calls === 0 && link !== this.#current) void this.#end(link.wire);
    }
  }

  /** Connects and does `first`, both within the connection's time. */
  async open<T>(first: (link: Link) => Promise<T>): Promise<T> {
    const { connectTimeoutMs = DEFAULT_CONNECT_TIMEOUT_MS } = this.options;
    if (this.#current) this.retire(this.#current.client);
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<never>((_, reject) => {
      const problem = `no answer came in ${connectTimeoutMs} ms. If it is slow, raise \`connectTimeoutMs\``;
      timer = setTimeout(() => reject(new Error(problem)), connectTimeoutMs);
    });
    try {
      // Probing a process for the new revision starts it twice, so it is the second choice there.
      if (this.options.command === undefined) return await this.#attempt('auto', first, late);
      return await this.#attempt('legacy', first, late).catch((error: ConfigError) => {
        if (!(error.cause instanceof this.sdk.UnsupportedProtocolVersionError)) throw error;
        return this.#attempt('auto', first, late);
      });
    } finally {
      clearTimeout(timer);
    }
  }

  /** Lends a client out no more. It is closed when the calls that have it are over. */
  retire(client: Client): void {
    if (this.#current?.client !== client) return;
    if (this.#current.calls === 0) void this.#end(this.#current.wire);
    this.#current = undefined;
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#current = undefined;
    await Promise.all(Array.from(this.#wires.keys(), (wire) => this.#end(wire)));
  }

  #reopen(): Promise<Link> {
    this.#opening ??= this.open(async (link) => link).finally(() => {
      this.#opening = undefined;
    });
    return this.#opening;
  }

  async #attempt<T>(
    mode: 'auto' | 'legacy',
    first: (link: Link) => Promise<T>,
    late: Promise<never>,
  ): Promise<T> {
    const { sdk, options } = this;
    const wire = options.command === undefined ? httpWire(sdk, options) : await stdioWire(options);
    if (this.#closed) throw new ConfigError(`${describeServer(options)}: it has been closed.`);
    this.#wires.set(wire, undefined);
    const client = new sdk.Client(IDENTITY, { versionNegotiation: { mode } });
    const link = { wire, client, calls: 0 };
    try {
      const connected = client.connect(wire.transport, { timeout: LONGEST_TIMER_MS });
      const value = await Promise.race([connected.then(() => first(link)), late]);
      this.#current = link;
      return value;
    } catch (error) {
      await this.#end(wire);
      const words = wire.lastWords();
      const message = `${describeServer(options)}: can't connect: ${this.#explain(error)}.`;
      throw new ConfigError(words ? `${message} It printed:\n${words}` : message, { cause: error });
    }
  }

  #end(wire: Wire): Promise<void> {
    const ending =
      this.#wires.get(wire) ??
      wire
        .close()
        .catch(() => {})
        .then(() => void this.#wires.delete(wire));
    this.#wires.set(wire, ending);
    return ending;
  }

  #explain(error: unknown): string {
    const { sdk } = this;
    const codes = codesOf(error);
    if (codes.includes('ENOENT')) {
      return "the program or its `cwd` doesn't exist. `command` is the program alone, and the rest goes in `args`";
    }
    if (codes.includes(sdk.SdkErrorCode.ConnectionClosed)) return 'it stopped before it answered';
    if (codes.includes('ECONNREFUSED')) return 'nothing listens at its `url`';
    if (error instanceof sdk.SdkHttpError) {
      const option = error.status === 401 || error.status === 403 ? 'headers' : 'url';
      return `it answered with HTTP ${error.status}. Check \`${option}\``;
    }
    return printable(clip(messageOf(error), 500)).replace(/\.$/, '');
  }
}

/** The `code` of an error and of each of its causes. */
export function codesOf(error: unknown): unknown[] {
  const codes: unknown[] = [];
  for (let link = error; link instanceof Error && codes.length < 8; link = link.cause) {
    codes.push((link as { code?: unknown }).code);
  }
  return codes;
}
