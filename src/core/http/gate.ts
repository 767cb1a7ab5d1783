import type { Locals } from '../context.js';
import { ConfigError, messageOf } from '../errors.js';
import type { Principal } from '../scope.js';
import { clip } from '../text.js';
import { isRecord, type Awaitable } from '../types.js';
import { warn } from '../warn.js';
import { forwardedFor, hostnameOf, isLoopback, originOf } from './addresses.js';

/** Who may use an HTTP endpoint, and what their calls get. */
export interface EndpointOptions {
  /**
   * Gives the principal of a request, from its headers. Give `undefined` to refuse it with 401, or
   * a `Response` of your own. Without this option, only loopback is served.
   */
  authenticate?:
    | ((request: Request) => Awaitable<Principal | Response | null | undefined>)
    | undefined;
  /** The user of every request, where there is no `authenticate`. */
  principal?: Principal | undefined;
  /** What tools get as `context.locals`. A function gives each request's own. */
  locals?:
    | Locals
    | ((request: Request, principal: Principal | undefined) => Awaitable<Locals>)
    | undefined;
  /** The host names that the endpoint is reached by, besides loopback's. It needs `authenticate`. */
  allowedHosts?: readonly string[] | undefined;
  /** The web origins that may call it, such as `'https://app.example.com'`, besides its own. */
  allowedOrigins?: readonly string[] | undefined;
  /** A larger request body is refused with 413. Default: 4 MiB. */
  maxBodyBytes?: number | undefined;
}

export const ENDPOINT_KEYS = [
  'authenticate',
  'principal',
  'locals',
  'allowedHosts',
  'allowedOrigins',
  'maxBodyBytes',
];

/** Whom a request was admitted for. */
export interface Admitted {
  readonly principal: Principal | undefined;
  readonly locals: Locals | undefined;
}

/** Makes an HTTP error in the form that the endpoint's clients read. */
export type Refuse = (
  status: number,
  message: string,
  headers?: Record<string, string>,
) => Response;

/** Decides whether a request is served, and for whom. */
export class Gate {
  readonly maxBodyBytes: number;
  readonly #hosts: string[];
  readonly #origins: string[];

  constructor(
    private readonly options: EndpointOptions,
    private readonly where: string,
    private readonly refuse: Refuse,
  ) {
    const {
      authenticate,
      allowedHosts = [],
      allowedOrigins = [],
      principal,
      locals = {},
    } = options;
    if (authenticate !== undefined && typeof authenticate !== 'function') {
      this.#fail('`authenticate` must be a function that gives a principal.');
    }
    if (authenticate && principal) {
      this.#fail('`authenticate` gives the principal, so remove `principal`.');
    }
    if (typeof locals !== 'function' && !isRecord(locals)) {
      this.#fail('`locals` must be an object, or a function of the request that gives one.');
    }
    this.#hosts = this.#readList('allowedHosts', allowedHosts, 'api.example.com', hostnameOf);
    this.#origins = this.#readList(
      'allowedOrigins',
      allowedOrigins,
      'https://app.example.com',
      originOf,
    );
    if (!authenticate && this.#hosts.some((host) => !isLoopback(host))) {
      this.#fail('only loopback is served to strangers. `allowedHosts` needs `authenticate`.');
    }
    this.maxBodyBytes = options.maxBodyBytes ?? 4 * 2 ** 20;
    if (!Number.isSafeInteger(this.maxBodyBytes) || this.maxBodyBytes < 1) {
      this.#fail('`maxBodyBytes` must be a whole number above 0.');
    }
  }

  /** `peer` is the socket's address, where the server shows it. */
  async admit(request: Request, peer?: string): Promise<Admitted | Response> {
    const principal = this.#checkAddresses(request) ?? (await this.#identify(request, peer));
    if (principal instanceof Response) return principal;
    const { locals } = this.options;
    if (typeof locals !== 'function') return { principal, locals };
    try {
      return { principal, locals: await locals(request, principal) };
    } catch (error) {
      warn(`${this.where}: \`locals\` threw: ${messageOf(error)}`);
      return this.refuse(500, "The server couldn't prepare the request.");
    }
  }

  /** A page can make a browser reach us by the page's own host name, or from its own origin. */
  #checkAddresses({ headers, url }: Request): Response | undefined {
    const host = headers.get('host') ?? new URL(url).host;
    const hostname = hostnameOf(host);
    if (hostname === undefined || !(isLoopback(hostname) || this.#hosts.includes(hostname))) {
      return this.refuse(
        403,
        `The host ${clip(host, 100)} isn't in this server's \`allowedHosts\`.`,
      );
    }
    const origin = headers.get('origin');
    if (origin === null || this.#origins.includes(origin)) return undefined;
    const isOwn = [`http://${host}`, `https://${host}`].some((own) => originOf(own) === origin);
    if (isOwn) return undefined;
    return this.refuse(
      403,
      `The origin ${clip(origin, 100)} isn't in this server's \`allowedOrigins\`.`,
    );
  }

  async #identify(request: Request, peer?: string): Promise<Principal | undefined | Response> {
    const { authenticate } = this.options;
    if (!authenticate) {
      const addresses = [...(peer ? [peer] : []), ...forwardedFor(request.headers)];
      if (addresses.every(isLoopback)) return this.options.principal;
      return this.refuse(403, 'Without `authenticate`, this server serves loopback only.');
    }
    return signIn(request, authenticate, this.where, this.refuse);
  }

  #readList(
    option: string,
    items: readonly string[],
    example: string,
    read: (item: string) => string | undefined,
  ): string[] {
    const advice = `\`${option}\` takes a list such as ['${example}']`;
    if (!Array.isArray(items)) this.#fail(`${advice}.`);
    return items.map((item: unknown) => {
      const value = typeof item === 'string' ? read(item) : undefined;
      return value ?? this.#fail(`${advice}, but has ${JSON.stringify(item)}.`);
    });
  }

  #fail(problem: string): never {
    throw new ConfigError(`${this.where}: ${problem}`);
  }
}

/** Asks `authenticate` whose request this is. A `Response` refuses the request. */
export async function signIn(
  request: Request,
  authenticate: NonNullable<EndpointOptions['authenticate']>,
  where: string,
  refuse: Refuse,
): Promise<Principal | Response> {
  try {
    const principal = await authenticate(request);
    if (principal instanceof Response) return principal;
    if (isOtherResponse(principal)) return new Response(principal.body, principal);
    if (!principal) {
      return refuse(401, 'Valid credentials are needed.', { 'www-authenticate': 'Bearer' });
    }
    // Users without an id would all share one session.
    if (isRecord(principal) && typeof principal.id === 'string' && principal.id) return principal;
    warn(
      `${where}: \`authenticate\` must give a principal whose id is text, such as { id: 'alice' }.`,
    );
  } catch (error) {
    warn(`${where}: \`authenticate\` threw: ${messageOf(error)}`);
  }
  return refuse(500, "The server couldn't check the credentials.");
}

/** Hono's Node server replaces the global `Response` with a class that `Response.redirect()` doesn't return. */
function isOtherResponse(value: unknown): value is Response {
  return Object.prototype.toString.call(value) === '[object Response]';
}
