import { metrics, ValueType, type Meter, type ObservableCallback } from '@opentelemetry/api';
import { ConfigError } from '../../core/errors.js';
import type { ToolManager } from '../../index.js';

/** Where `observeBacklog` reports. */
export interface ObserveBacklogOptions {
  /** Default: the meter named `decotool` of the provider that is global at the time of the call. */
  meter?: Meter | undefined;
}

/** Reports the pending approvals, unknown outcomes and overdue jobs of a manager's store. Returns the function that stops it. */
export function observeBacklog(
  tools: ToolManager,
  options: ObserveBacklogOptions = {},
): () => void {
  if (typeof tools?.listJobs !== 'function')
    throw new ConfigError('observeBacklog: pass a ToolManager, as in observeBacklog(tools).');
  const meter = options.meter ?? metrics.getMeter('decotool');
  const observe = (
    name: string,
    unit: string,
    description: string,
    list: () => Promise<unknown[]>,
  ): (() => void) => {
    const gauge = meter.createObservableGauge(name, {
      unit,
      description,
      valueType: ValueType.INT,
    });
    const count: ObservableCallback = async (result) => result.observe((await list()).length);
    gauge.addCallback(count);
    return () => gauge.removeCallback(count);
  };
  const stops = [
    observe('decotool.approvals.pending', '{approval}', 'Calls that wait for a person.', () =>
      tools.pendingApprovals(),
    ),
    observe(
      'decotool.outcomes.unknown',
      '{outcome}',
      'Calls and jobs that a person must settle.',
      () => tools.unknownOutcomes(),
    ),
    observe('decotool.jobs.overdue', '{job}', 'Jobs that a worker should have taken further.', () =>
      tools.listJobs({ overdue: true, limit: Infinity }),
    ),
  ];
  return () => stops.forEach((stop) => stop());
}
