import { ToolError } from './errors.js';
import { awaitedApproval, type ToolResult } from './result.js';

/** The key in a tool's `meta` that marks it as an agent. Its value gives that agent. */
export const SUB_AGENT: unique symbol = Symbol.for('decotool.SubAgent');

export function subAgentOf(tool: { meta: object } | undefined): unknown {
  return (tool?.meta as { [SUB_AGENT]?: () => unknown } | undefined)?.[SUB_AGENT]?.();
}

/** What a sub-agent's tool throws while its run waits for a person. */
export class SubAgentPause extends ToolError {
  readonly awaited: { approvalId: string; approvalIds: string[] };

  constructor(approvalIds: string[]) {
    super('APPROVAL_REQUIRED', "The task isn't finished: a person must approve one of its calls.", {
      suggestion:
        'Tell the user that it is waiting for approval. Once that is decided, the same call goes on with it.',
    });
    this.awaited = { approvalId: approvalIds[0]!, approvalIds };
  }
}

/** The approvals that a paused sub-agent's result waits for. Undefined for any other result. */
export function innerApprovals(result: ToolResult | undefined): string[] | undefined {
  return result?.success === false ? result.error.approvalIds : undefined;
}

/** Every approval that a result waits for. */
export function awaitedIds(result: ToolResult | undefined): string[] {
  const id = awaitedApproval(result);
  return id ? [...(innerApprovals(result) ?? [id])] : [];
}
