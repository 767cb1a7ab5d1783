import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { connect, http, REVISIONS, serve } from '../../adapters/mcp/official-client.js';
import { scratchFolder } from '../../scratch-folder.js';
import { AUDIO, conformanceTools, IMAGE, RESOURCE } from './conformance-tools.js';
import { PACKAGES } from './processes.js';

const CONFORMANCE = join(PACKAGES, '@modelcontextprotocol/conformance/dist/index.js');
const CALLS = [
  'simple-text',
  'image',
  'audio',
  'embedded-resource',
  'mixed-content',
  'error',
  'with-progress',
];
const SCENARIOS = [
  'tools-list',
  'json-schema-2020-12',
  ...CALLS.map((name) => `tools-call-${name}`),
];

describe.each(REVISIONS)('on %s', (revision) => {
  test.each(SCENARIOS)('the conformance scenario %s passes', async (scenario) => {
    const { url } = await serve({ tools: conformanceTools });
    const args = [
      CONFORMANCE,
      'server',
      '--url',
      url,
      '--scenario',
      scenario,
      '--spec-version',
      revision,
    ];
    const { stdout } = await promisify(execFile)(process.execPath, args, {
      cwd: scratchFolder(),
    }).catch((error: { stdout: string; stderr: string }) => ({
      stdout: `Exited badly: ${error.stdout}${error.stderr}`,
    }));
    expect(stdout).toMatch(/^(?!Exited badly).*Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings/s);
  });

  test('the results hold what the scenarios leave unchecked', async () => {
    const client = await connect(http((await serve({ tools: conformanceTools })).url), revision);
    const content = async (name: string, args = {}) =>
      (await client.callTool({ name, arguments: args })).content;
    const saying = (text: string) => [{ type: 'text', text: expect.stringContaining(text) }];

    expect(await content('test_audio_content')).toEqual([AUDIO]);
    expect(await content('test_multiple_content_types')).toEqual([
      { type: 'text', text: 'Mixed:' },
      IMAGE,
      { type: 'resource', resource: RESOURCE },
    ]);
    expect(await content('test_error_handling')).toEqual(saying('It fails on purpose.'));
    const contact = 'json_schema_2020_12_tool';
    expect(await content(contact, { contactMethod: 'phone', email: 'a' })).toEqual(
      saying('VALIDATION_ERROR'),
    );
    expect(await content(contact, { contactMethod: 'phone', phone: '1' })).toEqual(
      saying('Saved.'),
    );
  });
});
