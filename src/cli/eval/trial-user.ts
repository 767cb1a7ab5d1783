import { ConfigError } from '../../core/errors.js';
import { ownApproval } from '../../core/result.js';
import type { Agent, AgentRun, Approval, Question, RunOptions, ToolManager } from '../../index.js';
import type { EvalTask } from '../../testing/define-eval.js';

/** A preview that changes every time, or a tool that keeps asking, would never let a run end. */
const MOST_ASKED = 1000;

/** Decides and answers as a task says, and keeps what was asked. */
export class TrialUser {
  readonly approvals: Approval[] = [];
  readonly questions: Question[] = [];
  readonly #task: EvalTask;

  constructor(task: EvalTask) {
    this.#task = task;
  }

  /** Takes a run on until nothing waits for a person. */
  async settle(
    first: AgentRun,
    agent: Agent,
    options: RunOptions & { session: string },
  ): Promise<AgentRun> {
    let run = first;
    for (;;) {
      const forStaff = await leftToStaff(run, agent.tools, options);
      const approvals = [...run.approvals, ...forStaff];
      if (run.status !== 'paused' && approvals.length === 0 && !run.questions) return run;
      for (const approval of approvals) await this.#decide(approval, agent.tools, options);
      for (const question of run.questions ?? [])
        await this.#answer(question, agent.tools, options);
      run = await agent.resume(options);
    }
  }

  async #decide(
    approval: Approval,
    tools: ToolManager,
    { locals, signal }: RunOptions,
  ): Promise<void> {
    if (isEndless(this.approvals, approval)) {
      throw new ConfigError(
        `\`approve\` doesn't settle the request for ${approval.tool}. Check its edited arguments, and that the tool's preview holds still.`,
      );
    }
    this.approvals.push(approval);
    const { approve = false } = this.#task;
    const answer = typeof approve === 'function' ? await approve(approval) : approve;
    const decision = typeof answer === 'boolean' ? { approve: answer } : answer;
    const { id, approvers } = approval;
    if (!approvers) {
      await tools.decide(id, { locals, signal, ...decision });
      return;
    }
    // The task's one answer stands for as many members of staff as the request needs.
    for (let next: string | undefined = id, voter = 1; next && voter <= MOST_ASKED; voter++) {
      const as = { id: `approver-${voter}`, roles: approvers.roles };
      const said = voter === 1 ? decision : { approve: true };
      next = ownApproval(await tools.decide(next, { locals, signal, as, ...said }));
    }
  }

  async #answer(question: Question, tools: ToolManager, { locals }: RunOptions): Promise<void> {
    const { id, jobId, tool, principal, refusal } = question;
    const unsettled = (why = 'It is asked again and again.'): ConfigError =>
      new ConfigError(`\`answer\` doesn't settle the question of ${tool}. ${why}`);
    if (isEndless(this.questions, question)) throw unsettled(refusal);
    this.questions.push(question);
    const value = await this.#task.answer?.(question);
    if (value === undefined) {
      await tools.cancelJob(jobId, { locals, reason: "The user didn't answer." });
      return;
    }
    const result = await tools.answer(id, value, { principal, locals });
    if (!result.success && result.error.code !== 'CANCELLED') throw unsettled(result.error.message);
  }
}

/** The requests of the jobs that a run has gone on without. */
async function leftToStaff(
  { approvals, pendingJobs = [] }: AgentRun,
  tools: ToolManager,
  { session, principal }: RunOptions,
): Promise<Approval[]> {
  const ids = new Set(pendingJobs.flatMap(({ approvalIds = [] }) => approvalIds));
  for (const { id } of approvals) ids.delete(id);
  if (ids.size === 0) return [];
  return (await tools.pendingApprovals({ session, principal })).filter(({ id }) => ids.has(id));
}

function isEndless(asked: readonly { id: string }[], next: { id: string }): boolean {
  return asked.length >= MOST_ASKED || asked.some(({ id }) => id === next.id);
}
