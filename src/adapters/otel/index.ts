import { checkPeers } from '../../core/optional-peer.js';
export { observeBacklog, type ObserveBacklogOptions } from './observe-backlog.js';
export { traceAgent, type TraceAgentOptions } from './trace-agent.js';
export { traceTools, type TraceToolsOptions } from './trace-tools.js';

checkPeers('decotool/otel');
