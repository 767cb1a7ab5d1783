import type { Denial } from '../jobs/parent.js';
import type { Delegate, InnerScope } from '../pipeline/delegate.js';
import type { Usage } from './model.js';

/** An agent that is a tool. */
export interface SubAgent extends Delegate {
  /** What the run in a session has used, what a person has denied in it, and whether it changed nothing. */
  review(
    scope: InnerScope,
  ): Promise<{ usage: Usage; denials: readonly Denial[]; isHarmless: boolean } | undefined>;
}
