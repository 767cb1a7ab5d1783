import type { Meter, Span, Tracer } from '@opentelemetry/api';
import { OBSERVER, type Observer } from '../../core/observer.js';
import type { Agent, AgentEvent, AgentRun, Model, ModelReply, RunOptions } from '../../index.js';
import { measureRequest } from './measure-request.js';
import { instrumentsOf } from './metrics.js';
import { conversationOf, Operation, tracerOf } from './spans.js';

const USAGE_ATTRIBUTES = [
  ['inputTokens', 'gen_ai.usage.input_tokens'],
  ['outputTokens', 'gen_ai.usage.output_tokens'],
  ['cachedInputTokens', 'gen_ai.usage.cache_read.input_tokens'],
  ['reasoningTokens', 'gen_ai.usage.reasoning.output_tokens'],
] as const;

/** How `traceAgent` names its spans, and where they and its metrics go. */
export interface TraceAgentOptions {
  /** The agent's name, as in `invoke_agent support`. */
  name?: string | undefined;
  /** Default: the global provider's tracer named `decotool`. */
  tracer?: Tracer | undefined;
  /** Default: the global provider's meter named `decotool`. */
  meter?: Meter | undefined;
}

/**
 * Puts each `run`, `resume` and Temporal step of an agent in an `invoke_agent` span, records metrics
 * of its tokens and durations, and returns the agent. The spans of `traceTools` become its children.
 *
 * Each model request counts once, under the model that was asked. A sub-agent that your own code or
 * a job calls needs its own `traceAgent`. An escalation's reason is the span's `error.type`.
 */
export function traceAgent<Output = unknown>(
  agent: Agent<Output>,
  options: TraceAgentOptions = {},
): Agent<Output> {
  const tracer = tracerOf(options);
  const { name } = options;
  const named = name ? { 'gen_ai.agent.name': name } : {};
  const histogram = () => instrumentsOf(options).agent;

  const traced = <Run extends AgentRun | undefined>(
    given: RunOptions = {},
    work: (options: RunOptions) => Promise<Run>,
    runId?: string,
  ): Promise<Run> => {
    const attributes = {
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.provider.name': agent.model.provider,
      'gen_ai.request.model': agent.model.name,
      'decotool.run.id': runId,
      ...named,
      ...conversationOf(given.session),
    };
    const spanName = name ? `invoke_agent ${name}` : 'invoke_agent';
    return tracer.startActiveSpan(spanName, { attributes }, (span) => {
      const operation = new Operation(span, { ...named });
      return operation.run(histogram, async () => {
        const run = await work(countingTokens(span, given));
        recordRun(operation, run);
        return run;
      });
    });
  };

  const observer: Observer<RunOptions, AgentRun, Model, ModelReply> = {
    step: (runId, given, take) => traced(given, take, runId),
    request: (model, ask) => measureRequest(options, model, ask),
  };

  // The class's own methods, so that tracing an agent twice doesn't double its spans.
  const untraced: Agent = Object.getPrototypeOf(agent);
  return Object.assign(agent, {
    [OBSERVER]: observer,
    run: (input: Parameters<Agent['run']>[0], given?: RunOptions) =>
      traced(given, (counted) => untraced.run.call(agent, input, counted)),
    resume: (given: RunOptions & { session: string }) =>
      traced(given, (counted) =>
        untraced.resume.call(agent, { ...counted, session: given?.session }),
      ),
  });
}

/** A run's `usage` includes what it used before a pause, so a span counts its own requests. */
function countingTokens(span: Span, options: RunOptions): RunOptions {
  const totals: Record<string, number> = {
    'gen_ai.usage.input_tokens': 0,
    'gen_ai.usage.output_tokens': 0,
  };
  span.setAttributes(totals);
  const onEvent = (event: AgentEvent): unknown => {
    if (event.type === 'usage') {
      for (const [field, attribute] of USAGE_ATTRIBUTES) {
        const tokens = event.usage[field];
        if (tokens !== undefined) totals[attribute] = (totals[attribute] ?? 0) + tokens;
      }
      span.setAttributes(totals);
    }
    return options.onEvent?.(event);
  };
  // A tool may pass its context as the options, and spreading that leaves these out.
  const { signal, locals } = options;
  return { ...options, signal, locals, onEvent };
}

/** A step gives no run while more steps follow. */
function recordRun(operation: Operation, run: AgentRun | undefined): void {
  operation.span.setAttributes(conversationOf(run?.session));
  operation.label('decotool.run.status', run?.status ?? 'running');
  if (run?.status === 'escalated') operation.fail(run.reason ?? '_OTHER');
}
