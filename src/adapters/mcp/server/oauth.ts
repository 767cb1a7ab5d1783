import type { OAuthMetadata } from '@modelcontextprotocol/server';
import { checkOptions } from '../../../core/check-options.js';
import { ConfigError } from '../../../core/errors.js';
import { isLoopback } from '../../../core/http/addresses.js';
import type { ServerSdk } from './sdk.js';

/** Tells clients where their users sign in. `authenticate` still checks each token. */
export interface McpOAuthOptions {
  /** The endpoint's public URL, such as `'https://mcp.example.com/mcp'`. Tokens are issued for it. */
  resource: string | URL;
  /** The authorization server's issuer, exactly as that server states it. */
  issuer: string;
  /** The scopes that a client should ask for. */
  scopes?: readonly string[] | undefined;
}

const WELL_KNOWN = '/.well-known/oauth-protected-resource';
const WHERE = 'createMcpHandler, `oauth`';

/** An endpoint's OAuth protected-resource metadata (RFC 9728). */
export class ProtectedResource {
  readonly #resource: URL;
  readonly #metadataUrl: URL;

  constructor(
    private readonly sdk: ServerSdk,
    private readonly options: McpOAuthOptions,
  ) {
    checkOptions(options, ['resource', 'issuer', 'scopes'], WHERE);
    this.#resource = readUrl(options.resource, 'resource');
    readUrl(options.issuer, 'issuer');
    const { scopes = [] } = options;
    const isScope = (scope: unknown): boolean =>
      typeof scope === 'string' && /^[!#-[\]-~]+$/.test(scope);
    if (!Array.isArray(scopes) || !scopes.every(isScope)) {
      throw new ConfigError(
        `${WHERE}: \`scopes\` must be a list of names, such as ['notes:write'].`,
      );
    }
    this.#metadataUrl = new URL(sdk.getOAuthProtectedResourceMetadataUrl(this.#resource));
  }

  /** The metadata, if that is what the request asks for. Anyone may read it. */
  async metadataFor({ url, method, headers }: Request): Promise<Response | undefined> {
    const path = new URL(url).pathname.replace(/\/$/, '');
    if (path !== WELL_KNOWN && path !== this.#metadataUrl.pathname) return undefined;
    const { resource, issuer, scopes } = this.options;
    const request = new Request(this.#metadataUrl, { method, headers });
    const response = this.sdk.oauthMetadataResponse(request, {
      resourceServerUrl: this.#resource,
      // Only the issuer is read for this document.
      oauthMetadata: { issuer: String(issuer) } as OAuthMetadata,
      scopesSupported: scopes && [...scopes],
      // `readUrl` has checked it, and knows more of loopback's names.
      dangerouslyAllowInsecureIssuerUrl: true,
    });
    if (!response || method !== 'GET') return response;
    // The SDK normalises the address, and a token's audience is compared as text.
    const document = { ...((await response.json()) as object), resource: String(resource).trim() };
    return Response.json(document, { headers: response.headers });
  }

  /** Names the metadata in a refusal that asks for a token, unless it names some already. */
  challenge(response: Response): Response {
    const { status } = response;
    const given = response.headers.get('www-authenticate') ?? (status === 401 ? 'Bearer' : '');
    if (!/^Bearer\b/i.test(given) || given.includes('resource_metadata=')) return response;

    const scope = /\bscope=/.test(given) ? undefined : this.options.scopes?.join(' ');
    const parameters = [
      given.slice('Bearer'.length).trim(),
      `resource_metadata="${this.#metadataUrl.href}"`,
      scope && `scope="${scope}"`,
    ];
    const headers = new Headers(response.headers);
    headers.set('www-authenticate', `Bearer ${parameters.filter(Boolean).join(', ')}`);
    return new Response(response.body, { status, headers });
  }
}

function readUrl(given: unknown, option: string): URL {
  const url = URL.canParse(String(given)) ? new URL(String(given)) : undefined;
  const isSafe =
    url?.protocol === 'https:' || (url?.protocol === 'http:' && isLoopback(url.hostname));
  if (url && isSafe && !url.search && !url.hash && !url.username && !url.password) return url;
  throw new ConfigError(
    `${WHERE}: \`${option}\` must be a whole https:// address (http:// on loopback), with no credentials, query or fragment.`,
  );
}
