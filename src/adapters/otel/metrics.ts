import { metrics, ValueType, type Counter, type Histogram, type Meter } from '@opentelemetry/api';

type Instruments = Record<'tokens' | 'request' | 'agent' | 'tool', Histogram> & { calls: Counter };

/** `count` bucket boundaries, each `factor` times the one before it. */
function boundaries(first: number, factor: number, count: number): number[] {
  return Array.from({ length: count }, (_, at) => first * factor ** at);
}

function duration(meter: Meter, name: string, description: string, buckets: number[]): Histogram {
  const advice = { explicitBucketBoundaries: buckets };
  return meter.createHistogram(name, { description, unit: 's', advice });
}

/** The histograms of the GenAI conventions, with the buckets that they advise, and our own count of calls. */
function createInstruments(meter: Meter): Instruments {
  return {
    calls: meter.createCounter('decotool.tool.calls', {
      description: 'Tool calls, by their tool and their code.',
      unit: '{call}',
      valueType: ValueType.INT,
    }),
    tokens: meter.createHistogram('gen_ai.client.token.usage', {
      description: 'Number of input and output tokens used.',
      unit: '{token}',
      valueType: ValueType.INT,
      advice: { explicitBucketBoundaries: boundaries(1, 4, 14) },
    }),
    request: duration(
      meter,
      'gen_ai.client.operation.duration',
      'GenAI operation duration.',
      boundaries(0.01, 2, 14),
    ),
    agent: duration(
      meter,
      'gen_ai.invoke_agent.duration',
      'The duration of an agent invocation.',
      boundaries(0.1, 2, 13),
    ),
    tool: duration(
      meter,
      'gen_ai.execute_tool.duration',
      'The duration of a single tool execution.',
      boundaries(0.01, 2, 14),
    ),
  };
}

const byMeter = new WeakMap<Meter, Instruments>();

/** Ask at each use: unlike a tracer, a meter that was got before its provider stays a no-op. */
export function instrumentsOf(options: { meter?: Meter | undefined }): Instruments {
  const meter = options.meter ?? metrics.getMeter('decotool');
  if (!byMeter.has(meter)) byMeter.set(meter, createInstruments(meter));
  return byMeter.get(meter)!;
}

/** Gives a function that tells the seconds since this call. */
export function startClock(): () => number {
  const start = performance.now();
  return () => (performance.now() - start) / 1000;
}
