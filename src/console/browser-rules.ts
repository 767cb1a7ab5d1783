// Staff are signed in by a cookie, which their browser also sends when another site asks it to.
import { originOf } from '../core/http/addresses.js';

const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': "default-src 'none'; frame-ancestors 'none'",
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'x-frame-options': 'DENY',
};

/** Whether another origin made the request. A link from elsewhere may open the page, which does nothing by itself. */
export function isCrossOrigin({ headers, url }: Request, isPage: boolean): boolean {
  // The browser's own word holds behind a proxy that changes the host.
  const site = headers.get('sec-fetch-site');
  if (site === 'same-origin' || site === 'none') return false;
  if (site !== null) return !(isPage && headers.get('sec-fetch-dest') === 'document');

  // Over plain HTTP, browsers send only `Origin`.
  const origin = headers.get('origin');
  if (origin === null) return false;
  const hosts = [
    headers.get('host') ?? new URL(url).host,
    headers.get('x-forwarded-host')?.split(',')[0]!.trim(),
  ];
  const own = hosts.flatMap((host) => (host ? [`http://${host}`, `https://${host}`] : []));
  return !own.map(originOf).includes(origin);
}

/** The page's content security policy: its own script and style, and nothing else. */
export function pagePolicy(nonce: string): string {
  return [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src 'nonce-${nonce}'`,
    'img-src data:',
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join('; ');
}

/** A copy of a response, with each protective header that it lacks. */
export function secured({ body, status, headers: given }: Response): Response {
  const headers = new Headers(given);
  for (const [name, value] of Object.entries(HEADERS))
    if (!headers.has(name)) headers.set(name, value);
  return new Response(body, { status, headers });
}
