import { expect, test } from 'vitest';
import { sampleProject } from './sample-project.js';

test("the table gives each tool's policy, arguments and first sentence", async () => {
  const { stdout, stderr } = await sampleProject().run('list');
  expect(stdout).toMatch(/^say +write +text, loud\? +The say tool\.$/m);
  expect(stdout).toMatch(/^refund +write, approval /m);
  expect(stdout).not.toContain('secret');
  expect(stderr).toContain('1 more with --role admin');
});

test('--json prints the schemas, and --role works without --user', async () => {
  const { stdout } = await sampleProject().run('list', '--json', '--role', 'admin');
  expect(JSON.parse(stdout)).toContainEqual({
    type: 'function',
    function: expect.objectContaining({ name: 'secret' }),
  });
});

test("--format and --strict give a provider's strict schemas", async () => {
  const { stdout } = await sampleProject().run('list', '--format', 'openai-responses', '--strict');
  expect(JSON.parse(stdout)).toContainEqual(expect.objectContaining({ name: 'say', strict: true }));
});
