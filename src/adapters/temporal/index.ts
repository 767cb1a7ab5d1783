import { checkPeers } from '../../core/optional-peer.js';

export { type ActivitiesOptions, createActivities } from './activities.js';
export type { AgentActivities, AgentWorkflowInput, AgentWorkflowResult } from './messages.js';
export { wakeAgent } from './wake.js';

checkPeers('decotool/temporal');
