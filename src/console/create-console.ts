import { checkOptions } from '../core/check-options.js';
import { messageOf } from '../core/errors.js';
import { signIn, type Refuse } from '../core/http/gate.js';
import { readJsonBody } from '../core/http/json-body.js';
import { toRequest, writeResponse } from '../core/http/node-bridge.js';
import { nodeHandler, type NodeHandler } from '../core/http/node-handler.js';
import { Refusal } from '../core/http/refusal.js';
import { checkScope } from '../core/scope.js';
import { isRecord } from '../core/types.js';
import { warn } from '../core/warn.js';
import { ConfigError } from '../index.js';
import type { Awaitable, Locals, Principal, ToolManager } from '../index.js';
import { isCrossOrigin, secured } from './browser-rules.js';
import { routeOf } from './routes.js';
import { Staff } from './staff.js';

/** The options of `createConsole`. */
export interface ConsoleOptions {
  /**
   * Returns the member of staff who sent a request. Return `undefined` to refuse the request with
   * 401, or a `Response` of your own, such as a redirect to your sign-in page.
   */
  authenticate: (request: Request) => Awaitable<Principal | Response | null | undefined>;
  /** The roles that may settle unknown outcomes, read the audit log and switch tools off. */
  operators: readonly string[];
  /** What an approved call or a tool's `reconcile` gets as `context.locals`. A function returns each request's own. */
  locals?: Locals | ((request: Request, staff: Principal) => Awaitable<Locals>) | undefined;
}

/** The console, to mount at any path. Its functions may be passed around on their own. */
export interface ConsoleHandler {
  /** Answers a request, for Hono, Next.js and other servers in the style of `fetch`. */
  readonly fetch: (request: Request) => Promise<Response>;
  /** Answers a request, for `node:http`, Express, Fastify and Nest. */
  readonly node: NodeHandler;
}

const WHERE = 'createConsole';
const MAX_BODY_BYTES = 2 ** 20;

const refuse: Refuse = (status, message, headers) => new Response(message, { status, headers });

/** Serves the page on which staff decide requests, settle unknown outcomes, read the audit log and switch tools off. */
export function createConsole(tools: ToolManager, options: ConsoleOptions): ConsoleHandler {
  checkArguments(tools, options ?? {});
  const { authenticate, operators, locals } = options;

  async function serve(request: Request): Promise<Response> {
    const query = new URL(request.url).searchParams;
    const route = routeOf(request.method, query);
    if (isCrossOrigin(request, route.isPage ?? false))
      throw new Refusal(403, 'The console answers only its own page.');

    const principal = await signIn(request, authenticate, WHERE, refuse);
    if (principal instanceof Response) return principal;
    checkScope({ principal });
    const staff = new Staff(principal, operators);
    staff.require(route.needs);

    const input =
      request.method === 'POST'
        ? await readJsonBody(request, MAX_BODY_BYTES)
        : Object.fromEntries(query);
    if (!isRecord(input)) throw new Refusal(400, 'The body must be a JSON object.');
    const answer = await route.answer({
      tools,
      staff,
      input,
      locals: async () => (typeof locals === 'function' ? locals(request, principal) : locals),
    });
    return answer instanceof Response ? answer : Response.json(answer);
  }

  const fetch = (request: Request): Promise<Response> =>
    serve(request).catch(toResponse).then(secured);
  return {
    fetch,
    node: nodeHandler(WHERE, async (request, response, body) =>
      writeResponse(await fetch(toRequest(request, body)), response),
    ),
  };
}

function checkArguments(tools: ToolManager, options: ConsoleOptions): void {
  const fail = (problem: string): never => {
    throw new ConfigError(`${WHERE}: ${problem}`);
  };
  if (typeof tools?.decide !== 'function')
    fail('pass a manager, as `await ToolManager.create({ … })` returns.');
  checkOptions(options, ['authenticate', 'operators', 'locals'], WHERE);
  const { authenticate, operators, locals = {} } = options;
  if (typeof authenticate !== 'function')
    fail('`authenticate` is required: a function that returns the signed-in member of staff.');
  if (!Array.isArray(operators) || !operators.every((role) => role && typeof role === 'string'))
    fail("`operators` is required: a list of roles such as ['operator'], or [] for none.");
  if (typeof locals !== 'function' && !isRecord(locals))
    fail('`locals` must be an object, or a function of the request that returns one.');
}

function toResponse(error: unknown): Response {
  if (error instanceof Refusal) return refuse(error.status, error.message);
  warn(`${WHERE}: a request failed: ${messageOf(error)}`);
  return refuse(500, 'The server failed. Its log says why.');
}
