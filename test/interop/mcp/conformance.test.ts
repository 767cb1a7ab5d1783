import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { connect, http, REVISIONS, serve } from '../../adapters/mcp/official-client.js';
import { scratchFolder } from '../../scratch-folder.js';
import { AUDIO, conformanceTools, IMAGE, RESOURCE, waitingTools } from './conformance-tools.js';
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

const ELICITATION = {
  '2025-11-25': [
    'tools-call-elicitation',
    'elicitation-sep1034-defaults',
    'elicitation-sep1330-enums',
  ],
  '2026-07-28': [
    'missing-input-response',
    'result-type',
    'unsupported-methods',
    'validate-input',
  ].map((name) => `input-required-result-${name}`),
};
// Left out: the scenarios that need sampling, roots, prompt templates or a `requestState` (the store
// holds our state), and those that need a prompt keyed `user_name` (our keys hold the question's id).
// Of the tasks, `required-task-error` needs a tool that runs only as a task, and the suite itself
// skips `status-notifications`.
const TASKS = [
  'lifecycle',
  'capability-negotiation',
  'wire-fields',
  'request-state-removal',
  'request-headers',
  'dispatch-and-envelope',
  'mrtr-input',
  'mrtr-composition',
].map((name) => `tasks-${name}`);

async function run(scenario: string, ...more: string[]): Promise<string> {
  const { url } = await serve({ tools: [...conformanceTools, ...waitingTools] });
  return suite('server', '--url', url, '--scenario', scenario, ...more);
}

function suite(...args: string[]): Promise<string> {
  return promisify(execFile)(process.execPath, [CONFORMANCE, ...args], {
    cwd: scratchFolder(),
  }).then(
    ({ stdout, stderr }) => stdout + stderr,
    (error: { stdout: string; stderr: string }) => `Exited badly: ${error.stdout}${error.stderr}`,
  );
}

const PASSED = /^(?!Exited badly).*Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings/s;

test.each(TASKS)('the conformance scenario %s passes', async (scenario) => {
  expect(await run(scenario)).toMatch(PASSED);
});

test("the conformance scenario for a client's elicitation passes", async () => {
  const command = `${process.execPath} ${join(import.meta.dirname, 'fixtures/conformance-client.js')}`;
  const scenario = 'elicitation-sep1034-client-defaults';
  expect(await suite('client', '--command', command, '--scenario', scenario)).toMatch(PASSED);
});

describe.each(REVISIONS)('on %s', (revision) => {
  const scenarios = [...SCENARIOS, ...ELICITATION[revision]];
  test.each(scenarios)('the conformance scenario %s passes', async (scenario) => {
    expect(await run(scenario, '--spec-version', revision)).toMatch(PASSED);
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
