// Sub-agents, two deep, that decotool 0.2.0 left unfinished.
import { describe, expect, test } from 'vitest';
import { codeOf, dataOf } from '../manager/kit.js';
import { callSupport } from './fixtures/scenes.js';
import { HOUR, reopen, SCOPE, TASK, wait } from './reopen.js';

const BEFORE_THE_PAUSE = ['ticket A', 'note A'];
const ALL_ONCE = [...BEFORE_THE_PAUSE, 'refund A'];
const DONE = { status: 'completed', text: 'Did refund A.', approvals: [] };
/** The three models make eight requests between them, of two tokens each. */
const DONE_AND_COUNTED = { ...DONE, usage: { totalTokens: 16 } };

describe.for(['one-store', 'separate-stores'])('with %s', (layout) => {
  const open = (scene: string) => reopen(`sub-agent-${scene}.${layout}`);

  /** Resumes the run, which must wait for the refund alone, and takes it to its end. */
  async function finish({ agent, tools, approve, effects }: Awaited<ReturnType<typeof open>>) {
    const paused = await agent.resume(SCOPE);
    expect(paused).toMatchObject({ status: 'paused', approvals: [{ tool: 'refund' }] });
    expect(await tools.pendingApprovals(SCOPE)).toEqual(paused.approvals);
    expect(effects).toEqual(BEFORE_THE_PAUSE);
    expect(dataOf(await approve(paused.approvals[0]!.id))).toBe('Did refund A.');
    const done = await agent.resume(SCOPE);
    expect(await agent.resume(SCOPE)).toEqual(done);
    expect(await tools.pendingApprovals()).toEqual([]);
    expect(effects).toEqual(ALL_ONCE);
    return done;
  }

  describe('a paused sub-agent', () => {
    test('is listed as it was, for its own user alone', async () => {
      const { agent, tools, shown, id } = await open('paused');
      expect(shown).toHaveLength(1);
      expect(await tools.pendingApprovals()).toMatchObject(shown);
      expect(await tools.pendingApprovals(SCOPE)).toMatchObject(shown);
      expect(await tools.pendingApprovals({ ...SCOPE, principal: { id: 'bob' } })).toEqual([]);
      expect(await tools.findApproval(id)).toMatchObject({ ...shown[0], status: 'pending' });
      expect((await agent.history(SCOPE)).at(-1)!.approvalIds).toEqual([id]);
      expect((await agent.resume(SCOPE)).approvals).toMatchObject(shown);
    });

    test('is resumed, approved and finished', async () => {
      expect(await finish(await open('paused'))).toMatchObject(DONE_AND_COUNTED);
    });

    test('is decided before anything resumes it', async () => {
      const { agent, approve, id, effects } = await open('paused');
      expect(dataOf(await approve(id))).toBe('Did refund A.');
      expect(dataOf(await approve(id))).toBe('Did refund A.');
      expect(await agent.resume(SCOPE)).toMatchObject(DONE_AND_COUNTED);
      expect(effects).toEqual(ALL_ONCE);
    });

    test('takes an edit', async () => {
      const { agent, approve, id, effects } = await open('paused');
      await approve(id, { order: 'B' });
      expect((await agent.resume(SCOPE)).text).toContain('Did refund B.');
      expect(effects).toEqual([...BEFORE_THE_PAUSE, 'refund B']);
    });

    test('hears of a denial', async () => {
      const { agent, tools, id, effects } = await open('paused');
      await tools.decide(id, { approve: false, reason: 'Too late.' });
      expect((await agent.resume(SCOPE)).text).toContain('Too late.');
      expect(effects).toEqual(BEFORE_THE_PAUSE);
    });

    test('hears that its request has expired', async () => {
      const { agent, effects } = await open('paused');
      wait(25 * HOUR);
      expect((await agent.resume(SCOPE)).text).toContain('APPROVAL_DENIED');
      expect(effects).toEqual(BEFORE_THE_PAUSE);
    });

    test('loses its request to a new message', async () => {
      const { agent, tools, approve, id, effects } = await open('paused');
      expect((await agent.run('Stop.', SCOPE)).text).toBe('Stopped.');
      expect(await tools.pendingApprovals()).toEqual([]);
      expect(codeOf(await approve(id))).toBe('APPROVAL_DENIED');
      expect(effects).toEqual(BEFORE_THE_PAUSE);
    });

    test('is erased with the outer session', async () => {
      const { agent, tools, id } = await open('paused');
      await tools.deleteSession(SCOPE);
      expect(await tools.pendingApprovals()).toEqual([]);
      expect(await tools.findApproval(id)).toBeUndefined();
      expect(await agent.history(SCOPE)).toEqual([]);
    });

    test('goes on from a decision that the release took', async () => {
      const { agent, tools, id, effects } = await open('decided');
      expect(await tools.findApproval(id)).toMatchObject({ status: 'approved', by: 'bob' });
      expect(await agent.resume(SCOPE)).toMatchObject(DONE_AND_COUNTED);
      expect(effects).toEqual(ALL_ONCE);
    });
  });

  describe('a sub-agent that paused outside an agent', () => {
    test('still waits when it is called again, and goes on once it is approved', async () => {
      const { tools, approve, shown, id, effects } = await open('outside');
      expect(await tools.pendingApprovals(SCOPE)).toMatchObject(shown);
      expect(await callSupport({ tools })).toMatchObject({
        error: { code: 'APPROVAL_REQUIRED', approvalId: id, approvalIds: [id] },
      });
      expect(dataOf(await approve(id))).toBe('Did refund A.');
      expect(dataOf(await callSupport({ tools }))).toBe('Did refund A.');
      expect(effects).toEqual(ALL_ONCE);
    });

    test('is finished by an equal call under another id, and the next is a new task', async () => {
      const { tools, codeOfCall, effects } = await open('outside-decided');
      expect(dataOf(await tools.call('support', TASK, SCOPE))).toBe('Did refund A.');
      expect(effects).toEqual(ALL_ONCE);
      expect(await codeOfCall('support', TASK)).toBe('APPROVAL_REQUIRED');
      expect(effects).toEqual([...ALL_ONCE, ...BEFORE_THE_PAUSE]);
    });

    test("isn't joined by another session's call", async () => {
      const { tools, codeOfCall } = await open('outside-decided');
      const elsewhere = { ...SCOPE, session: 'other' };
      expect(await codeOfCall('support', TASK, elsewhere)).toBe('APPROVAL_REQUIRED');
      expect(dataOf(await tools.call('support', TASK, SCOPE))).toBe('Did refund A.');
    });

    test('is erased with the outer session', async () => {
      const { tools, id } = await open('outside');
      await tools.deleteSession(SCOPE);
      expect(await tools.pendingApprovals()).toEqual([]);
      expect(await tools.findApproval(id)).toBeUndefined();
    });
  });

  describe('a sub-agent that needs approval itself', () => {
    test('starts when it is approved', async () => {
      const desk = await open('unapproved');
      expect(await desk.tools.pendingApprovals()).toMatchObject([{ tool: 'support', args: TASK }]);
      expect(codeOf(await desk.approve(desk.id))).toBe('APPROVAL_REQUIRED');
      expect(await finish(desk)).toMatchObject(DONE_AND_COUNTED);
    });

    test.for(['approved', 'approved-resumed'])(
      "and paused inside isn't asked about or started again (%s)",
      async (scene) => {
        const desk = await open(scene);
        const [own, inner] = desk.shown;
        expect(await desk.tools.pendingApprovals()).toMatchObject([inner]);
        expect(await desk.tools.findApproval(own!.id)).toMatchObject({ status: 'approved' });
        expect(codeOf(await desk.approve(own!.id))).toBe('APPROVAL_REQUIRED');
        expect(await finish(desk)).toMatchObject(DONE_AND_COUNTED);
      },
    );

    test('and paused inside is decided before anything resumes it', async () => {
      const { agent, approve, id, effects } = await open('approved');
      await approve(id);
      expect(await agent.resume(SCOPE)).toMatchObject(DONE_AND_COUNTED);
      expect(effects).toEqual(ALL_ONCE);
    });

    test('and paused outside an agent has its inner request decided', async () => {
      const { tools, approve, shown, id, effects } = await open('approved-outside');
      expect(await tools.pendingApprovals(SCOPE)).toMatchObject([shown[1]]);
      expect(dataOf(await approve(id))).toBe('Did refund A.');
      await approve(shown[0]!.id);
      await callSupport({ tools });
      expect(effects).toEqual(ALL_ONCE);
    });
  });

  describe('a paused sub-agent with `once` and a budget of two tasks', () => {
    async function expectKeyKeptAndOneCharge(desk: Awaited<ReturnType<typeof open>>) {
      const { tools, codeOfCall, effects } = desk;
      const repeat = await tools.call('support', TASK, { ...SCOPE, session: 'other' });
      expect(dataOf(repeat)).toBe('Did refund A.');
      expect(effects).toEqual(ALL_ONCE);
      expect(await tools.unknownOutcomes()).toEqual([]);

      expect(await codeOfCall('support', { task: 'Second.' })).toBe('APPROVAL_REQUIRED');
      await desk.approve((await tools.pendingApprovals())[0]!.id);
      expect(await codeOfCall('support', { task: 'Second.' })).toBe('ok');
      expect(await codeOfCall('support', { task: 'Third.' })).toBe('BUDGET_EXCEEDED');
    }

    test('finishes, keeps its key, and is charged once', async () => {
      const desk = await open('limits');
      expect(await finish(desk)).toMatchObject(DONE_AND_COUNTED);
      await expectKeyKeptAndOneCharge(desk);
    });

    test('does the same outside an agent', async () => {
      const desk = await open('limits-outside');
      await desk.approve(desk.id);
      expect(dataOf(await callSupport(desk))).toBe('Did refund A.');
      await expectKeyKeptAndOneCharge(desk);
    });
  });

  describe('a sub-agent whose process was killed', () => {
    test('between two steps goes on from there', async () => {
      expect(await finish(await open('killed-thinking'))).toMatchObject(DONE_AND_COUNTED);
    });

    test("in a write doesn't repeat it", async () => {
      expect(await finish(await open('killed-writing'))).toMatchObject(DONE_AND_COUNTED);
    });

    test('while its own approval ran goes on from there', async () => {
      expect(await finish(await open('killed-approved'))).toMatchObject(DONE_AND_COUNTED);
    });

    test('after its pause was over gives its answer', async () => {
      const { agent, effects } = await open('killed-resuming');
      expect(await agent.resume(SCOPE)).toMatchObject(DONE);
      expect(effects).toEqual(ALL_ONCE);
    });

    test("with a `once` key is listed for a person, and doesn't start again", async () => {
      const { agent, tools, codeOfCall, effects } = await open('killed-limits');
      expect(await tools.unknownOutcomes()).toMatchObject([{ tool: 'support', args: TASK }]);
      const elsewhere = { ...SCOPE, session: 'other' };
      expect(await codeOfCall('support', TASK, elsewhere)).toBe('OUTCOME_UNKNOWN');
      await agent.resume(SCOPE);
      expect(effects).toEqual(BEFORE_THE_PAUSE);
    });

    test('is given up by a new message', async () => {
      const { agent, tools, effects } = await open('killed-thinking');
      expect((await agent.run('Stop.', SCOPE)).text).toBe('Stopped.');
      expect(await tools.pendingApprovals()).toEqual([]);
      expect(effects).toEqual(BEFORE_THE_PAUSE);
    });
  });
});
