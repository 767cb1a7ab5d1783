import type { Client } from '@modelcontextprotocol/client';
import type { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { ConfigError, messageOf } from '../../../core/errors.js';
import { LONGEST_TIMER_MS } from '../../../core/limits.js';
import { clip, printable } from '../../../core/text.js';
import { IDENTITY } from '../identity.js';
import { Elicitations } from './elicitations.js';
import { connectTimeoutOf, describeServer, type McpClientOptions } from './options.js';
import type { ClientSdk } from './sdk.js';
import { httpWire, stdioWire, TOO_LARGE, type Wire } from './transports.js';

const MOST_LINKS = 100;

/** A process, or a session with one set of headers. */
export interface Link {
  readonly key: string;
  readonly wire: Wire;
  readonly client: Client;
  /** The server is told of these two only with `durable`. */
  readonly tasks: TasksClientExtension;
  readonly elicitations: Elicitations;
  /** How many calls are using it. */
  calls: number;
}

/**
 * The way to one server. After the server dies, the next use starts or reaches it afresh. Different
 * headers never share a session, since a server may tie one to the user who opened it.
 */
export class Connection {
  /** Every wire that isn't known to have ended, with its closing once that has begun. */
  readonly #wires = new Map<Wire, Promise<void> | undefined>();
  /** The one that was used longest ago comes first. */
  readonly #links = new Map<string, Link>();
  readonly #opening = new Map<string, Promise<Link>>();
  #closed = false;

  constructor(
    private readonly sdk: ClientSdk,
    private readonly options: McpClientOptions,
  ) {}

  /** Lends out a live link. Where there is none, it rejects with a `ConfigError` that says why. */
  async use<T>(headers: Headers, work: (link: Link) => Promise<T>): Promise<T> {
    const known = this.#links.get(keyOf(headers));
    const link = known?.client.transport ? this.#keep(known) : await this.#reopen(headers);
    link.calls++;
    try {
      return await work(link);
    } finally {
      if (--link.calls === 0 && link !== this.#links.get(link.key)) void this.#end(link.wire);
    }
  }

  /** Connects and does `first`, both within the connection's time. */
  async open<T>(headers: Headers, first: (link: Link) => Promise<T>): Promise<T> {
    const connectTimeoutMs = connectTimeoutOf(this.options);
    const earlier = this.#links.get(keyOf(headers));
    if (earlier) this.retire(earlier);
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<never>((_, reject) => {
      const problem = `no answer came in ${connectTimeoutMs} ms. If it is slow, raise \`connectTimeoutMs\``;
      timer = setTimeout(() => reject(new Error(problem)), connectTimeoutMs);
    });
    const attempt = (mode: 'auto' | 'legacy'): Promise<T> =>
      this.#attempt(mode, headers, first, late);
    try {
      // Probing a process for the new revision starts it twice, so it is the second choice there.
      if (this.options.command === undefined) return await attempt('auto');
      return await attempt('legacy').catch((error: ConfigError) => {
        // A server that has only the new revision may refuse `initialize` with any code.
        if (!(error.cause instanceof this.sdk.ProtocolError)) throw error;
        return attempt('auto');
      });
    } finally {
      clearTimeout(timer);
    }
  }

  /** Lends a link out no more. It is closed when the calls that have it are over. */
  retire(link: Link): void {
    if (this.#links.get(link.key) !== link) return;
    this.#links.delete(link.key);
    if (link.calls === 0) void this.#end(link.wire);
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#links.clear();
    await Promise.all(Array.from(this.#wires.keys(), (wire) => this.#end(wire)));
  }

  #keep(link: Link): Link {
    this.#links.delete(link.key);
    this.#links.set(link.key, link);
    if (this.#links.size > MOST_LINKS) this.retire(this.#links.values().next().value!);
    return link;
  }

  #reopen(headers: Headers): Promise<Link> {
    const key = keyOf(headers);
    const opening =
      this.#opening.get(key) ??
      this.open(headers, async (link) => link).finally(() => this.#opening.delete(key));
    this.#opening.set(key, opening);
    return opening;
  }

  async #attempt<T>(
    mode: 'auto' | 'legacy',
    headers: Headers,
    first: (link: Link) => Promise<T>,
    late: Promise<never>,
  ): Promise<T> {
    const { sdk, options } = this;
    const wire =
      options.command === undefined
        ? httpWire(sdk, options.url, headers)
        : await stdioWire(options);
    if (this.#closed) throw new ConfigError(`${describeServer(options)}: it has been closed.`);
    this.#wires.set(wire, undefined);
    const tasks = new sdk.TasksClientExtension();
    const elicitations = new Elicitations();
    const client = new sdk.Client(IDENTITY, {
      versionNegotiation: { mode },
      ...(options.durable && { capabilities: { elicitation: { form: {} } }, extensions: [tasks] }),
    });
    if (options.durable)
      client.setRequestHandler('elicitation/create', ({ params }) => elicitations.route(params));
    const link = { key: keyOf(headers), wire, client, tasks, elicitations, calls: 0 };
    try {
      const connected = client.connect(wire.transport, { timeout: LONGEST_TIMER_MS });
      const value = await Promise.race([connected.then(() => first(link)), late]);
      this.#keep(link);
      return value;
    } catch (error) {
      await this.#end(wire);
      const words = wire.lastWords();
      const reason = wire.overflowed ? `it ${TOO_LARGE}` : this.#explain(error);
      const message = `${describeServer(options)}: can't connect: ${reason}.`;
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

function keyOf(headers: Headers): string {
  return JSON.stringify([...headers]);
}
