import { checkPeers } from '../../core/optional-peer.js';

export { type ActivitiesOptions, createActivities } from './activities.js';
export type {
  AgentActivities,
  AgentWorkflowInput,
  AgentWorkflowResult,
  AnswerOutcome,
  RunAddress,
  RunWaits,
  StepOutcome,
  WorkflowAnswer,
  WorkflowQuestion,
} from './messages.js';
export { wakeAgent, type TemporalClient } from './wake.js';

checkPeers('decotool/temporal');
