import { OBSERVER, type Observer } from '../core/observer.js';
import type { Model, ModelReply } from './model.js';
import type { Settings } from './options.js';
import type { AgentRun, RunOptions } from './run.js';

export type AgentObserver = Observer<RunOptions, AgentRun, Model, ModelReply>;

const agents = new WeakMap<Settings, { [OBSERVER]?: AgentObserver }>();

/** An agent may get its observer at any time, such as after it was made a tool. */
export function makeObservable(agent: object, settings: Settings): void {
  agents.set(settings, agent);
}

export function observerOf(settings: Settings): AgentObserver | undefined {
  return agents.get(settings)?.[OBSERVER];
}
