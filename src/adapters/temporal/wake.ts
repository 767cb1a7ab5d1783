import { WAKE_SIGNAL } from './messages.js';

/** What is used of a Temporal `Client`. */
export interface TemporalClient {
  workflow: { getHandle(workflowId: string): { signal(name: string): Promise<void> } };
}

/**
 * Makes a waiting workflow look at its approvals, questions and jobs now, rather than at its next poll. Call it after
 * `tools.decide` or `tools.cancelJob`. It gives false if no such workflow is running, as when it has just finished.
 */
export async function wakeAgent(client: TemporalClient, workflowId: string): Promise<boolean> {
  try {
    await client.workflow.getHandle(workflowId).signal(WAKE_SIGNAL);
    return true;
  } catch (error) {
    if (error instanceof Error && error.name === 'WorkflowNotFoundError') return false;
    throw error;
  }
}
