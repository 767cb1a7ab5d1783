import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { fileURLToPath } from 'node:url';
import { Agent, createWorker, ToolManager } from 'decotool';
import { createChatHandler } from 'decotool/ai-sdk';
import { OpenAIModel } from 'decotool/openai';
import { build } from 'esbuild';
import config from '../../config/decotool.config.js';
import { providers } from '../../config/providers.js';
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
  // Without this, your staff decide, with `decotool approvals`.
  askUser: true,
});

const { outputFiles } = await build({
  entryPoints: [here('page/main.tsx')],
  bundle: true,
  format: 'esm',
  minify: true,
  write: false,
});
const files = new Map([
  ['/', { type: 'text/html', text: readFileSync(here('page/index.html'), 'utf8') }],
  ['/main.js', { type: 'text/javascript', text: outputFiles[0]!.text }],
]);

const server = createServer((request, response) => {
  const path = request.url!.split('?')[0]!;
  const file = files.get(path);
  if (path.startsWith('/api/chat')) chat.node(request, response);
  else if (file) response.setHeader('content-type', `${file.type}; charset=utf-8`).end(file.text);
  else response.writeHead(404).end();
});
server.listen(Number(PORT), '127.0.0.1', () => {
  console.log(`NetShop's chat is at http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
});
