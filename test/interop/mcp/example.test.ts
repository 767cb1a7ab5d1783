import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { describe, expect, test } from 'vitest';
import { connect, http, REVISIONS } from '../../adapters/mcp/official-client.js';
import { scratchFolder } from '../../scratch-folder.js';
import { REPOSITORY, startServer } from './processes.js';

const CLI = 'dist/cli/bin.js';

describe.each(['stdio', 'HTTP'])('the official client over %s', (kind) => {
  test.each(REVISIONS)('drives the example on %s', async (revision) => {
    const options = { cwd: REPOSITORY, env: { NETSHOP_DATA: scratchFolder() } };
    const args = [CLI, 'mcp', '--user', 'CUST-001'];
    const transport =
      kind === 'stdio'
        ? new StdioClientTransport({
            command: process.execPath,
            args,
            ...options,
            stderr: 'ignore',
          })
        : http(await startServer([...args, '--http', '0'], options));
    const client = await connect(transport, revision);
    const call = async (name: string, given: Record<string, unknown>) =>
      (await client.callTool({ name, arguments: given })).structuredContent;

    const { tools } = await client.listTools();
    expect(tools.find(({ name }) => name === 'search_orders')?.annotations?.readOnlyHint).toBe(
      true,
    );
    expect(tools.map(({ name }) => name)).not.toContain('update_order_status');

    await call('cd', { path: 'docs' });
    expect((await client.callTool({ name: 'pwd' })).content).toEqual([
      { type: 'text', text: '/docs' },
    ]);
    expect(await call('search_orders', { limit: '2' })).toMatchObject({
      orders: [{}, {}],
      total_count: 9,
    });
    expect(await call('get_order_details', { order_id: 'ORD-12354' })).toMatchObject({
      error: { code: 'NOT_FOUND' },
    });
    expect(await call('cancel_order', { order_id: 'ORD-12347', reason: 'other' })).toMatchObject({
      error: { code: 'VALIDATION_ERROR' },
    });
    expect(
      await call('cancel_order', { order_id: 'ORD-12347', reason: 'customer_request' }),
    ).toMatchObject({
      new_status: 'cancelled',
    });

    // The return waits until an operator approves it from another process.
    const order = { order_id: 'ORD-12346' };
    const giveBack = () => call('return_order', { ...order, reason: 'Too small' });
    const { error } = (await giveBack()) as { error: { message: string; approvalId: string } };
    expect(error.message).toContain('decotool approvals');
    expect(await call('get_order_details', order)).toMatchObject({ refunds: [] });

    await promisify(execFile)(
      process.execPath,
      [CLI, 'approvals', 'approve', error.approvalId],
      options,
    );
    expect(await giveBack()).toMatchObject({ ...order, currency: 'JPY' });
    expect(await giveBack()).toMatchObject({ ...order, currency: 'JPY' });
    expect(await call('get_order_details', order)).toMatchObject({ refunds: [{}] });
    await client.close();
  });
});
