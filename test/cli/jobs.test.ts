import { expect, test, vi } from 'vitest';
import { jobProject } from './job-project.js';
import { finish, type Run } from './scratch-project.js';

vi.setConfig({ testTimeout: 300_000 });

const idIn = ({ stderr }: Run) => /decotool approvals approve (\S+)/.exec(stderr)![1]!;

test.each([
  ['approve', 'book is done.', 'hold charge book '],
  ['deny', 'APPROVAL_DENIED', 'hold release '],
])(
  "after `approvals %s` of a job's child, repeating the call ends the job",
  async (verb, result, effects) => {
    const project = jobProject();
    const started = await project.run(
      'approvals',
      'approve',
      idIn(await project.run('call', 'place')),
    );
    expect(started.stderr).toMatch(/It has started.*It waits for charge/s);
    expect((await project.run('approvals')).stdout).toMatch(/charge \{\}\s+part of the job/);

    expect(await project.run('approvals', verb, idIn(started))).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('goes on when its run is resumed or its call is repeated'),
    });
    expect((await project.run('call', 'place')).stdout).toContain(result);
    expect(project.read('effects.log')).toBe(effects);
  },
);

test.each([
  ['y\ny', /✓ charge.*✓ place/s, 'hold charge book close '],
  ['y\nn', /✗ charge.*✗ place/s, 'hold release close '],
])(
  'a chat answered with %j takes a job to its end, and then a call that waited its turn',
  async (answers, shown, effects) => {
    const project = jobProject();
    const { stdout, stderr } = await finish(project.start(['chat']), `Go\n${answers}\n`);
    expect(stderr).toMatch(
      /close waits its turn.*place needs approval.*charge needs approval.*✓ close/s,
    );
    expect(stderr).toMatch(shown);
    expect(stderr).not.toMatch(/didn't run|APPROVAL_REQUIRED/);
    expect([stdout, project.read('effects.log')]).toEqual(['Done.\n', effects]);
  },
);

test('`call` waits for background work, shows its question, and takes the answer', async () => {
  const project = jobProject();
  expect(await project.run('call', 'deliver')).toMatchObject({
    stdout: expect.stringContaining('INPUT_REQUIRED'),
    stderr: expect.stringMatching(/It asks: "When\?".*--answer/s),
  });
  const answer = (json: string) => project.run('call', 'deliver', '--answer', json);
  expect((await answer('{}')).stdout).toContain('VALIDATION_ERROR');
  expect(await answer('{"day": "Friday"}')).toMatchObject({ status: 0, stdout: 'Friday\n' });
  expect(project.read('effects.log')).toBe('hold ');
});
