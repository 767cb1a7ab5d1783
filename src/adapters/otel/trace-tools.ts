import type { Meter, Tracer } from '@opentelemetry/api';
import { tryParseJson } from '../../core/json.js';
import { MASK, maskInput, redact } from '../../core/mask.js';
import { clip } from '../../core/text.js';
import { isRecord } from '../../core/types.js';
import type { Json, Middleware, ToolCall, ToolResult } from '../../index.js';
import { instrumentsOf } from './metrics.js';
import { conversationOf, Operation, tracerOf } from './spans.js';

const NAME_LENGTH = 128;
const CONTENT_LENGTH = 16_384;

/** What `traceTools` records, and where. */
export interface TraceToolsOptions {
  /** Default: the global provider's tracer named `decotool`. */
  tracer?: Tracer | undefined;
  /** Default: the global provider's meter named `decotool`. */
  meter?: Meter | undefined;
  /** Records the arguments as the model sent them. They may hold personal data. Default: `false`. */
  recordArguments?: boolean | undefined;
  /** Records the `content` that the model reads. It may hold personal data. Default: `false`. */
  recordResults?: boolean | undefined;
}

/** Middleware that runs each call in an `execute_tool` span, counts it and records its duration. */
export function traceTools(options: TraceToolsOptions = {}): Middleware {
  const tracer = tracerOf(options);
  const histogram = () => instrumentsOf(options).tool;
  return (call, next) => {
    const name = clip(call.name, NAME_LENGTH);
    const attributes = {
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': name,
      'gen_ai.tool.type': 'function',
      ...conversationOf(call.session),
      ...(call.id !== '' && { 'gen_ai.tool.call.id': clip(call.id, NAME_LENGTH) }),
    };
    // Each name is a time series, so one that a model made up is left out.
    const tool = call.tool && { 'gen_ai.tool.name': call.tool.name };
    const labels = { 'gen_ai.tool.type': 'function', ...tool };
    return tracer.startActiveSpan(`execute_tool ${name}`, { attributes }, (span) => {
      const operation = new Operation(span, labels);
      return operation.run(histogram, async () => {
        const isRecorded = options.recordArguments || options.recordResults;
        const shown = isRecorded && span.isRecording() ? shownOf(call) : undefined;
        if (options.recordArguments && shown) {
          span.setAttribute('gen_ai.tool.call.arguments', clip(shown.args, CONTENT_LENGTH));
        }
        const result = await next();
        recordOutcome(operation, result);
        const code = result.success ? 'OK' : clip(result.error.code, NAME_LENGTH);
        instrumentsOf(options).calls.add(1, { ...tool, 'decotool.result.code': code });
        if (options.recordResults && shown) {
          span.setAttribute(
            'gen_ai.tool.call.result',
            clip(shown.redact(result.content), CONTENT_LENGTH),
          );
        }
        return result;
      });
    });
  };
}

function recordOutcome(operation: Operation, result: ToolResult): void {
  const { span } = operation;
  const code = result.success ? undefined : result.error.code;
  // Backends index spans by name, so a name that a model made up or misspelt stays out of it.
  if (code === 'UNKNOWN_TOOL') {
    span.updateName('execute_tool');
  } else {
    const name = clip(result.name, NAME_LENGTH);
    span.updateName(`execute_tool ${name}`).setAttribute('gen_ai.tool.name', name);
  }
  const jobId = result.success ? undefined : result.error.jobId;
  if (jobId) span.setAttribute('decotool.job.id', jobId);
  // Waiting is the policy at work, and mustn't raise an error rate.
  if (code === 'APPROVAL_REQUIRED') span.setAttribute('decotool.approval.required', true);
  else if (code !== undefined && !(jobId && ['IN_PROGRESS', 'INPUT_REQUIRED'].includes(code)))
    operation.fail(code);
}

/** The call's arguments as text, and what takes its masked values out of other text. */
function shownOf({ tool, arguments: input }: ToolCall): {
  args: string;
  redact(text: string): string;
} {
  const written = asText(input);
  if (!tool?.policy.mask) return { args: written, redact: (text) => text };
  const value = tryParseJson(written);
  if (!isRecord(value)) return { args: MASK, redact: () => MASK };
  const { args, secrets } = maskInput(value as Json, tool.policy.mask, tool.parameters);
  return { args: asText(args), redact: (text) => redact(text, secrets) };
}

function asText(value: unknown): string {
  if (typeof value === 'string') return value;
  try {
    return JSON.stringify(value) ?? '{}';
  } catch {
    return '[not JSON]';
  }
}
