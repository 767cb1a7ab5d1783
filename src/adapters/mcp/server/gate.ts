import { BlockList, isIP } from 'node:net';
import { ConfigError, messageOf } from '../../../core/errors.js';
import type { Principal, Scope } from '../../../core/scope.js';
import { clip } from '../../../core/text.js';
import { isRecord, type Awaitable } from '../../../core/types.js';
import { warn } from '../warn.js';

/** Who may use an HTTP endpoint. */
export interface GateOptions {
  /**
   * Gives the principal of a request, from its headers. Give `undefined` to refuse it with 401, or
   * a `Response` of your own. Without this option, only loopback is served.
   */
  authenticate?:
    | ((request: Request) => Awaitable<Principal | Response | null | undefined>)
    | undefined;
  /** The host names that the endpoint is reached by, besides loopback's. It needs `authenticate`. */
  allowedHosts?: readonly string[] | undefined;
  /** The web origins that may call it, such as `'https://app.example.com'`, besides its own. */
  allowedOrigins?: readonly string[] | undefined;
}

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

/** An HTTP error whose body an MCP client can read. */
export function refusal(
  status: number,
  message: string,
  headers?: Record<string, string>,
): Response {
  const body = { jsonrpc: '2.0', id: null, error: { code: -32000, message } };
  return Response.json(body, { status, headers });
}

/** Decides whether a request is served, and for whom. */
export class Gate {
  readonly #hosts: string[];
  readonly #origins: string[];

  constructor(private readonly options: GateOptions & Scope) {
    const { authenticate, allowedHosts = [], allowedOrigins = [], principal } = options;
    if (authenticate !== undefined && typeof authenticate !== 'function') {
      throw misconfigured('`authenticate` must be a function that gives a principal.');
    }
    if (authenticate && principal) {
      throw misconfigured('`authenticate` gives the principal, so remove `principal`.');
    }
    this.#hosts = readList('allowedHosts', allowedHosts, 'mcp.example.com', hostnameOf);
    this.#origins = readList('allowedOrigins', allowedOrigins, 'https://app.example.com', originOf);
    if (!authenticate && this.#hosts.some((host) => !isLoopback(host))) {
      throw misconfigured(
        'only loopback is served to strangers. `allowedHosts` needs `authenticate`.',
      );
    }
  }

  /** `peer` is the socket's address, where the server shows it. */
  async admit(request: Request, peer?: string): Promise<Pick<Scope, 'principal'> | Response> {
    const refused = this.#checkAddresses(request);
    if (refused) return refused;

    const { authenticate, principal } = this.options;
    if (authenticate) return identify(authenticate, request);
    if ([...(peer ? [peer] : []), ...forwardedFor(request.headers)].every(isLoopback)) {
      return { principal };
    }
    return refusal(403, 'Without `authenticate`, this MCP server serves loopback only.');
  }

  /** A page can make a browser reach us by the page's own host name, or from its own origin. */
  #checkAddresses({ headers, url }: Request): Response | undefined {
    const host = headers.get('host') ?? new URL(url).host;
    const hostname = hostnameOf(host);
    if (hostname === undefined || !(isLoopback(hostname) || this.#hosts.includes(hostname))) {
      return refusal(403, `The host ${clip(host, 100)} isn't in this server's \`allowedHosts\`.`);
    }
    const origin = headers.get('origin');
    if (origin === null || this.#origins.includes(origin)) return undefined;
    const isOwn = [`http://${host}`, `https://${host}`].some((own) => originOf(own) === origin);
    if (isOwn) return undefined;
    return refusal(
      403,
      `The origin ${clip(origin, 100)} isn't in this server's \`allowedOrigins\`.`,
    );
  }
}

async function identify(
  authenticate: NonNullable<GateOptions['authenticate']>,
  request: Request,
): Promise<{ principal: Principal } | Response> {
  try {
    const principal = await authenticate(request);
    if (principal instanceof Response) return principal;
    if (!principal) {
      return refusal(401, 'Valid credentials are needed.', { 'www-authenticate': 'Bearer' });
    }
    // Users without an id would all share one session.
    if (isRecord(principal) && typeof principal.id === 'string' && principal.id) {
      return { principal };
    }
    warn("MCP: `authenticate` must give a principal whose id is text, such as { id: 'alice' }.");
  } catch (error) {
    warn(`MCP: \`authenticate\` threw: ${messageOf(error)}`);
  }
  return refusal(500, "The server couldn't check the credentials.");
}

/** The clients that a proxy says it speaks for. A proxy on this machine makes anyone look local. */
function forwardedFor(headers: Headers): string[] {
  const standard = (headers.get('forwarded') ?? '').matchAll(/\bfor="?([^";,]*)/gi);
  return [
    ...Array.from(standard, ([, address = '']) => hostnameOf(address) ?? address),
    ...(headers.get('x-forwarded-for')?.split(',') ?? []),
    ...(headers.get('x-real-ip')?.split(',') ?? []),
  ].map((address) => address.trim());
}

function isLoopback(host: string): boolean {
  const address = host.replace(/^\[(.*)\]$/, '$1');
  const family = isIP(address);
  if (family === 0) return host === 'localhost';
  return LOOPBACK.check(address, family === 4 ? 'ipv4' : 'ipv6');
}

function hostnameOf(host: string): string | undefined {
  if (/[/\\@?#*]/.test(host) || !URL.canParse(`http://${host}`)) return undefined;
  return new URL(`http://${host}`).hostname;
}

function originOf(text: string): string | undefined {
  if (text.includes('*') || !URL.canParse(text)) return undefined;
  const { protocol, host } = new URL(text);
  return host ? `${protocol}//${host}` : undefined;
}

function readList(
  option: string,
  items: readonly string[],
  example: string,
  read: (item: string) => string | undefined,
): string[] {
  const advice = `\`${option}\` takes a list such as ['${example}']`;
  if (!Array.isArray(items)) throw misconfigured(`${advice}.`);
  return items.map((item: unknown) => {
    const value = typeof item === 'string' ? read(item) : undefined;
    if (value === undefined) throw misconfigured(`${advice}, but has ${JSON.stringify(item)}.`);
    return value;
  });
}

function misconfigured(problem: string): ConfigError {
  return new ConfigError(`createMcpHandler: ${problem}`);
}
