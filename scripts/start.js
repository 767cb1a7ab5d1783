// `npm start`: the support chat if a model is configured, and otherwise a tour that needs none.
import { spawnSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';

const CLI = 'dist/cli/bin.js';
const CUSTOMER = ['--user', 'CUST-001'];

if (!existsSync(CLI)) {
  console.error("decotool isn't built yet. Run: npm ci");
  process.exit(2);
}
const { loadEnvFile } = await import('../dist/cli/env-file.js');
await loadEnvFile().catch((error) => {
  console.error(`error: ${error.message}`);
  process.exit(2);
});

if (process.env.OPENAI_API_KEY?.trim() || process.env.OPENAI_BASE_URL?.trim()) chat();
else tour();

function decotool(args, stdio = 'inherit') {
  return spawnSync(process.execPath, [CLI, ...args], { stdio }).status ?? 1;
}

function chat() {
  // Ctrl-C reaches this process too, and the chat decides what it means.
  process.on('SIGINT', () => {});
  process.exitCode = decotool([
    'chat',
    ...CUSTOMER,
    '--session',
    'support',
    ...process.argv.slice(2),
  ]);
}

function tour() {
  // A fresh shop and a stopped clock make every tour the same.
  const folder = join(process.env.NETSHOP_DATA || '.decotool', 'tour');
  rmSync(folder, { recursive: true, force: true });
  Object.assign(process.env, { NETSHOP_DATA: folder, NETSHOP_NOW: '2026-04-01T09:00:00Z' });
  const state = ['--state', join(folder, 'state.json')];
  const pwd = ['call', 'pwd', ...CUSTOMER, '--session', 'another'];

  step('The tools that were discovered in toolsets/.', ['list', '--role', 'admin']);
  step(
    'Four calls, on SQLite. The second is refused: the reason "other" needs a reason_detail.',
    ['call', '--file', 'scripts/tour-calls.json', ...CUSTOMER, ...state],
    1,
  );
  step('Another session has its own state.', pwd);
  step('Restoring the saved state brings the directory back.', [...pwd, ...state]);
  step(
    'An order of several steps. No courier goes there, so the charge and the hold are undone.',
    buyLampFor('Ogasawara', 'morning'),
    1,
  );
  step('With no slot, the order asks for one, and waits in the store.', buyLampFor('Kyoto'), 1);
  step('Another process answers, and the order goes on where it stopped.', [
    ...buyLampFor('Kyoto'),
    '--answer',
    '{"slot":"evening"}',
  ]);
  console.log('To chat with the support agent, copy .env.example to .env and name a model in it.');
}

function buyLampFor(shipping_address, delivery_slot) {
  const purchase = { product: 'Desk lamp', shipping_address, delivery_slot };
  return ['call', 'place_order', JSON.stringify(purchase), ...CUSTOMER];
}

function step(title, args, expectedStatus = 0) {
  const typed = args.map((arg) => (arg.startsWith('{') ? `'${arg}'` : arg));
  console.log(`# ${title}\n$ decotool ${typed.join(' ')}`);
  // A tool's progress goes to stderr, and is part of the tour.
  const status = decotool(args, ['inherit', 'inherit', process.stdout]);
  if (status !== expectedStatus) process.exit(status || 1);
  console.log();
}
