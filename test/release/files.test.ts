// The files that the release's command line and example wrote open on today's.
import { cpSync, readFileSync, symlinkSync, writeFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { CHECKOUT, newFolder } from '../package/packed.js';
import { run } from '../package/run.js';
import { IS_FIRST, RELEASE } from './release.js';

const CUSTOMER = ['--user', 'CUST-001'];

function decotool(checkout: string, cwd: string, ...args: string[]): string {
  const { status, output } = run(cwd, process.execPath, join(checkout, 'dist/cli/bin.js'), ...args);
  expect(status, output).toBe(0);
  return output;
}

test("today's example has the orders, refunds and state that the release's example stored", () => {
  vi.stubEnv('NETSHOP_DATA', newFolder());
  vi.stubEnv('NETSHOP_NOW', '2026-04-01T09:00:00Z');
  const call = (checkout: string, tool: string, args = {}): string =>
    decotool(checkout, checkout, 'call', tool, JSON.stringify(args), ...CUSTOMER);
  const giveBack = { order_id: 'ORD-12345', reason: 'Too big' };
  expect(() => call(RELEASE, 'return_order', giveBack)).toThrow('APPROVAL_REQUIRED');
  const [{ id }] = JSON.parse(decotool(RELEASE, RELEASE, 'approvals', '--json'));
  const approved = decotool(RELEASE, RELEASE, 'approvals', 'approve', id);
  const details = call(RELEASE, 'get_order_details', { order_id: 'ORD-12345' });
  call(RELEASE, 'cancel_order', { order_id: 'ORD-12347', reason: 'customer_request' });
  call(RELEASE, 'cd', { path: '/invoices/2026' });
  const orders = call(RELEASE, 'search_orders');

  expect(orders).toContain('cancelled');
  expect(call(CHECKOUT, 'search_orders')).toBe(orders);
  expect(call(CHECKOUT, 'get_order_details', { order_id: 'ORD-12345' })).toBe(details);
  const repeat = () => call(CHECKOUT, 'return_order', giveBack);
  if (IS_FIRST) expect(repeat).toThrow('ALREADY_DONE');
  else expect(approved).toContain(repeat());
  expect(call(CHECKOUT, 'pwd')).toContain('/invoices/2026');
});

test("the release's built output runs, and its saved list of tools shows no breaking change", () => {
  const folder = newFolder();
  const [old, upgraded] = [RELEASE, CHECKOUT].map((checkout, index) => {
    const project = join(folder, `${index}`);
    mkdirSync(join(project, 'node_modules'), { recursive: true });
    writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
    symlinkSync(checkout, join(project, 'node_modules/decotool'));
    for (const peer of ['class-validator', 'class-transformer', 'tsyringe'])
      symlinkSync(join(checkout, 'node_modules', peer), join(project, 'node_modules', peer));
    return project;
  }) as [string, string];
  for (const file of ['arithmetic.ts', 'directory.ts'])
    cpSync(join(RELEASE, 'toolsets', file), join(old, 'toolsets', file));
  decotool(RELEASE, old, 'build', 'toolsets', '--out', join(upgraded, 'toolsets'));
  const saved = join(upgraded, 'tools.json');
  writeFileSync(saved, decotool(RELEASE, old, 'list', '--json'));

  expect(JSON.parse(decotool(CHECKOUT, upgraded, 'list', '--json'))).toEqual(
    JSON.parse(readFileSync(saved, 'utf8')),
  );
  decotool(CHECKOUT, upgraded, 'lint', '--against', saved);
  expect(decotool(CHECKOUT, upgraded, 'call', 'cd', '{"path":"/built"}')).toContain('/built');
});
