import type { Span, Tracer } from '@opentelemetry/api';
import type { Agent, AgentRun } from '../../index.js';
import { endAfter, markFailed, tracerOf } from './spans.js';

/** How `traceAgent` names its spans, and where they go. */
export interface TraceAgentOptions {
  /** The agent's name, as in `invoke_agent support`. */
  name?: string | undefined;
  /** Default: the global provider's tracer named `decotool`. */
  tracer?: Tracer | undefined;
}

/**
 * Puts each `run` and `resume` of an agent in an `invoke_agent` span, and returns the agent. The
 * spans of `traceTools` become its children.
 */
export function traceAgent(agent: Agent, options: TraceAgentOptions = {}): Agent {
  const tracer = tracerOf(options);
  const { name } = options;

  const traced = (session: string | undefined, work: () => Promise<AgentRun>) => {
    const attributes = {
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.agent.name': name,
      'gen_ai.provider.name': agent.model.provider,
      'gen_ai.request.model': agent.model.name,
      'gen_ai.conversation.id': session,
    };
    const spanName = name ? `invoke_agent ${name}` : 'invoke_agent';
    return tracer.startActiveSpan(spanName, { attributes }, (span) =>
      endAfter(span, async () => recordRun(span, await work())),
    );
  };

  // The class's own methods, so that tracing an agent twice doesn't double its spans.
  const untraced: Agent = Object.getPrototypeOf(agent);
  agent.run = (input, run) => traced(run?.session, () => untraced.run.call(agent, input, run));
  agent.resume = (run) => traced(run?.session, () => untraced.resume.call(agent, run));
  return agent;
}

function recordRun(span: Span, run: AgentRun): AgentRun {
  span.setAttributes({
    'gen_ai.conversation.id': run.session,
    'gen_ai.usage.input_tokens': run.usage.inputTokens,
    'gen_ai.usage.output_tokens': run.usage.outputTokens,
    'decotool.run.status': run.status,
  });
  if (run.status === 'escalated') markFailed(span, run.reason ?? '_OTHER');
  return run;
}
