import { SpanStatusCode, trace, type Attributes, type Span, type Tracer } from '@opentelemetry/api';
import { DEFAULT_SESSION } from '../../core/scope.js';

/** Every user has a default session, so its name identifies no conversation. */
export function conversationOf(session: string | undefined): Attributes {
  return session === undefined || session === DEFAULT_SESSION
    ? {}
    : { 'gen_ai.conversation.id': session };
}

export function tracerOf(options: { tracer?: Tracer | undefined }): Tracer {
  return options.tracer ?? trace.getTracer('decotool');
}

/** Records only the kind of failure, since a message may quote a user's data. */
export function markFailed(span: Span, type: string): void {
  span.setAttribute('error.type', type).setStatus({ code: SpanStatusCode.ERROR });
}

/** Runs work under a span, which ends with it. */
export async function endAfter<T>(span: Span, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    markFailed(span, error instanceof Error ? error.name : '_OTHER');
    throw error;
  } finally {
    span.end();
  }
}
