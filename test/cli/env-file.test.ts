import { expect, test } from 'vitest';
import { sampleProject, SAVED_AS } from './sample-project.js';
import { finish } from './scratch-project.js';

const CALL = ['call', 'env', '{"names": ["FIRST", "SECOND", "THIRD"]}'];

test.each(SAVED_AS)('.env is read when saved %s, and the environment wins', async (_how, save) => {
  const text = 'FIRST=日本語 # a note\n# A comment\nexport SECOND = "two # words"\nTHIRD=file\n';
  const run = await finish(sampleProject({ '.env': save(text) }).start(CALL, { THIRD: 'shell' }));
  expect(JSON.parse(run.stdout)).toEqual(['日本語', 'two # words', 'shell']);
});

test('a quoted value may span lines, and a value may be empty', async () => {
  const run = await sampleProject({ '.env': 'FIRST="a\nb"\nSECOND=\nTHIRD=it\'s' }).run(...CALL);
  expect(JSON.parse(run.stdout)).toEqual(['a\nb', '', "it's"]);
});

test('inner quotes and a final backslash are kept', async () => {
  const text = 'FIRST="C:\\data\\"\nSECOND="{"a": 1}"\nTHIRD="3"\n';
  const run = await sampleProject({ '.env': text }).run(...CALL);
  expect(JSON.parse(run.stdout)).toEqual(['C:\\data\\', '{"a": 1}', '3']);
});

test('a # inside quotes is kept, double quotes take \\n, and the last value of a name wins', async () => {
  const text = `FIRST="#fff" # a "note"\nSECOND="a\\nb"\nTHIRD=1\nTHIRD: 'a\\nb'`;
  const run = await sampleProject({ '.env': text }).run(...CALL);
  expect(JSON.parse(run.stdout)).toEqual(['#fff', 'a\nb', 'a\\nb']);
});

test('a folder named .env is passed over', async () => {
  expect((await sampleProject({ '.env/pyvenv.cfg': '' }).run('call', 'count')).status).toBe(0);
});

test.each([
  ['A=1\n\nKEY sk-secret\n', '.env:3:4: expected ='],
  ['KEY="sk-secret\nB="2"\n', '.env:1:5: this " needs a matching one'],
  ['KEY=“sk-secret”', '.env:1:5: this is a curly quote'],
  ['=sk-secret', '.env:1:1: expected NAME=value'],
])('the damage in %j is located without showing the secret', async (text, message) => {
  const run = await sampleProject({ '.env': text }).run('call', 'count');
  expect(run).toEqual({ status: 2, stdout: '', stderr: expect.stringContaining(message) });
  expect(run.stderr).not.toContain('sk-secret');
});
