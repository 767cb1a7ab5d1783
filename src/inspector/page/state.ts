// What the page has heard from the server, and what it has open. Each change draws the page again.
import { recall } from '../../ui/memory.js';
import type {
  CallView,
  ChatView,
  DisabledView,
  JobsView,
  StatusView,
  ToolView,
  UnknownView,
} from './protocol.js';

export type Pane = 'tool' | 'chat' | 'jobs';

/** A request that has started no call. It is shown so that an earlier result isn't taken for its answer. */
export interface Request {
  label: string;
  tone: string;
  detail?: string;
}

interface State {
  status?: StatusView;
  /** When the page asked for that status. */
  readAt: number;
  trouble?: { badge: string; title: string; detail: string } | undefined;
  tools: ToolView[];
  wantedTool: string;
  calls: CallView[];
  /** What the result pane shows: a call by its id, whichever is newest, or a request. */
  chosen: number | 'newest' | Request;
  /** A string is the reason why the server couldn't say. */
  chat?: ChatView | string;
  jobs?: JobsView | string;
  outcomes: UnknownView[];
  /** Rises whenever that list changes. */
  outcomesRevision: number;
  /** Makes the page ask the server now. */
  wake: () => void;
  draw: () => void;
}

export const state: State = {
  readAt: 0,
  tools: [],
  wantedTool: location.hash.slice(1),
  calls: [],
  chosen: recall<number>('call') ?? 'newest',
  outcomes: [],
  outcomesRevision: 0,
  wake() {},
  draw() {},
};

export function update(change: Partial<State>): void {
  Object.assign(state, change).draw();
}

export function switchOf(name: string): DisabledView | undefined {
  return state.status?.disabled.find(({ tool }) => tool === name);
}

export function openPane(): Pane {
  return recall<Pane>('pane') ?? 'tool';
}
