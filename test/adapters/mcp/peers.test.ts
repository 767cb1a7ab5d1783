import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

test.each([
  ['server', 'client'],
  ['client', 'server'],
])(
  "without the SDK's %s, that side says what to install and the %s works",
  async (missing, other) => {
    const args = ['test/adapters/mcp/fixtures/without-sdk.js', missing];
    const { stdout } = await promisify(execFile)(process.execPath, args);
    expect(JSON.parse(stdout)).toEqual({
      [missing]: expect.stringContaining(`npm install @modelcontextprotocol/${missing}`),
      [other]: 'works',
    });
  },
);
