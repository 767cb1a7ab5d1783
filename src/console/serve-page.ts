import { randomBytes } from 'node:crypto';
import { script, styles } from './assets.js';
import { pagePolicy } from './browser-rules.js';
import type { Visit } from './visit.js';

export function page({ input }: Visit): Response {
  const nonce = randomBytes(16).toString('base64');
  // The application's own query stays, since its sign-in may read it. Encoding leaves no markup in it.
  const link = (name: string): string =>
    `?${new URLSearchParams({ ...input, console: name }).toString().replaceAll('&', '&amp;')}`;
  const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Console</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" nonce="${nonce}" href="${link('styles')}">
<script type="module" nonce="${nonce}" src="${link('script')}"></script>
<div id="console"><noscript>The console needs JavaScript.</noscript></div>
<div id="announcer" aria-live="polite"></div>
</html>`;
  return asText('html', html, { 'content-security-policy': pagePolicy(nonce) });
}

export function pageScript(): Response {
  return asText('javascript', script);
}

export function pageStyles(): Response {
  return asText('css', styles);
}

function asText(type: string, text: string, headers?: Record<string, string>): Response {
  return new Response(text, {
    headers: { 'content-type': `text/${type}; charset=utf-8`, ...headers },
  });
}
