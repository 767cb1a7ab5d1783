import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { fileURLToPath } from 'node:url';
import { Agent, createWorker, ToolManager } from 'decotool';
import { createChatHandler } from 'decotool/ai-sdk';
import { createConsole } from 'decotool/console';
import { OpenAIModel } from 'decotool/openai';
import config from '../../config/decotool.config.js';
import { providers } from '../../config/providers.js';
import { servePage } from './serve-page.js';
import { standInModel } from './stand-in-model.js';

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

const { OPENAI_MODEL, PORT = 3000, PACKING_MS = 10_000 } = process.env;
const model = OPENAI_MODEL ? new OpenAIModel({ model: OPENAI_MODEL, stream: true }) : standInModel;
const tools = await ToolManager.create({
  ...config,
  toolsets: [here('../../toolsets')],
  providers: [...providers, { token: 'PackingMs', useValue: Number(PACKING_MS) }],
});
const agent = new Agent({ ...config.agent, tools, model });

// It goes on with orders and conversations that no request is waiting for, after a restart too.
createWorker({ tools, agent }).start();

const chat = createChatHandler(agent, {
  // Stands in for your sign-in: it believes whichever customer the page names.
  authenticate: ({ headers, url }) => {
    // An EventSource sends cookies, but no headers of the page's own.
    const id = headers.get('x-customer') ?? new URL(url).searchParams.get('customer');
    return id ? { id } : undefined;
  },
  // Customers confirm their own returns, and can waive their own refund budget.
  // A tool that names its `approvers` is always left to staff.
  askUser: true,
  // The page shrinks photos. This leaves room for a client that doesn't.
  maxBodyBytes: 16 * 2 ** 20,
});

const staff = createConsole(tools, {
  // Stands in for your staff's sign-in: it believes any name, as in /console?staff=ann.
  authenticate: ({ url }) => {
    const id = new URL(url).searchParams.get('staff');
    return id ? { id, roles: ['finance', 'operator'] } : undefined;
  },
  operators: ['operator'],
});

const server = createServer((request, response) => {
  if (request.url!.startsWith('/api/chat')) chat.node(request, response);
  else if (request.url!.startsWith('/console')) staff.node(request, response);
  else servePage(request, response);
});
server.listen(Number(PORT), '127.0.0.1', () => {
  console.log(`NetShop's chat is at http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
});
