// The console under `decotool dev`. Its sign-in believes any name, which is safe only behind the inspector's token.
import { createConsole } from '../console/index.js';
import type { Principal, ToolManager } from '../index.js';

const OPERATOR = 'operator';

export function serveDevConsole(tools: ToolManager, request: Request): Promise<Response> {
  const query = new URL(request.url).searchParams;
  const authenticate = (): Principal | Response => staffIn(query) ?? signInPage(tools, query);
  return createConsole(tools, { authenticate, operators: [OPERATOR] }).fetch(request);
}

/** The address names the person, so each tab can be a different one. */
function staffIn(query: URLSearchParams): Principal | undefined {
  const id = query.get('name')?.trim();
  if (!id) return undefined;
  const roles = (query.get('roles') ?? '').split(',').map((role) => role.trim());
  return { id, tenant: query.get('tenant')?.trim() || undefined, roles: roles.filter(Boolean) };
}

function signInPage(tools: ToolManager, query: URLSearchParams): Response {
  const approvers = tools.describeTools().flatMap(({ policy }) => policy.approvers?.roles ?? []);
  const roles = [...new Set([...approvers, OPERATOR])].join(', ');
  const html = `<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Sign in to the console</title>
<style>
  :root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
  form { display: grid; gap: 14px; max-width: 22rem; margin: 12vh auto }
  label { display: grid } h1, p { margin: 0 } input, button { font: inherit; padding: 6px }
</style>
<form>
  <h1>Console</h1>
  <p>This stands in for your application's sign-in, and believes any name. For a second approver, open it again in another tab.</p>
  <input type="hidden" name="token" value="${escaped(query.get('token') ?? '')}">
  <label>Name <input name="name" required autofocus></label>
  <label>Roles <input name="roles" value="${escaped(roles)}"></label>
  <label>Tenant (optional) <input name="tenant"></label>
  <button>Sign in</button>
</form>
</html>`;
  return new Response(html, {
    headers: {
      'content-type': 'text/html; charset=utf-8',
      'content-security-policy':
        "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    },
  });
}

function escaped(text: string): string {
  return text.replace(/[&<>"]/g, (found) => `&#${found.charCodeAt(0)};`);
}
