import {
  SpanStatusCode,
  trace,
  type Attributes,
  type Histogram,
  type Span,
  type Tracer,
} from '@opentelemetry/api';
import { DEFAULT_SESSION } from '../../core/scope.js';
import { startClock } from './metrics.js';

/** Every user has a default session, so its name identifies no conversation. */
export function conversationOf(session: string | undefined): Attributes {
  return session === undefined || session === DEFAULT_SESSION
    ? {}
    : { 'gen_ai.conversation.id': session };
}

export function tracerOf(options: { tracer?: Tracer | undefined }): Tracer {
  return options.tracer ?? trace.getTracer('decotool');
}

/** Only the kind of a failure is recorded, since its message may quote a user's data. */
export function errorType(error: unknown): string {
  return error instanceof Error ? error.name : '_OTHER';
}

/** A span whose duration is also a metric. */
export class Operation {
  readonly span: Span;
  /** The attributes of the metric, each of which has few values. */
  readonly #labels: Attributes;

  constructor(span: Span, labels: Attributes) {
    this.span = span;
    this.#labels = labels;
  }

  /** Sets an attribute of both the span and the metric. */
  label(key: string, value: string): void {
    this.span.setAttribute(key, value);
    this.#labels[key] = value;
  }

  fail(type: string): void {
    this.label('error.type', type);
    this.span.setStatus({ code: SpanStatusCode.ERROR });
  }

  /** Runs the work, and then ends the span and records its duration. */
  async run<T>(histogram: () => Histogram, work: () => Promise<T>): Promise<T> {
    const seconds = startClock();
    try {
      return await work();
    } catch (error) {
      this.fail(errorType(error));
      throw error;
    } finally {
      histogram().record(seconds(), this.#labels);
      this.span.end();
    }
  }
}
