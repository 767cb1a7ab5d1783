import { fileURLToPath } from 'node:url';
import type { AuditEntry } from '../audit/entries.js';
import type { AuditQuery } from '../audit/query.js';
import { describeTools, type DescribeOptions } from '../catalogue/describe-tools.js';
import { listTools, type ListOptions } from '../catalogue/list-tools.js';
import { checkMask } from '../catalogue/mask-policy.js';
import type { SearchOptions } from '../catalogue/search/options.js';
import { searchTools } from '../catalogue/search/search.js';
import { nodeCrypto } from '../core/crypto.js';
import type { ToolDefinition } from '../core/definition.js';
import { ConfigError } from '../core/errors.js';
import type { ToolInfo } from '../core/policy.js';
import type { ToolResult } from '../core/result.js';
import { type Principal, type Scope, checkScope } from '../core/scope.js';
import type { DefinitionTypes, ToolArgs, ToolData, ToolName } from '../core/tool-types.js';
import { type Approval, type ApprovalState } from '../effects/approval-records.js';
import type { UnknownOutcome } from '../effects/once-records.js';
import type { ToolEntries, ToolFormat } from '../formats/list-entry.js';
import type { ProviderToolCall } from '../formats/provider-calls.js';
import type { Question } from '../jobs/question-records.js';
import { runBatch } from '../pipeline/batch.js';
import { report, type CallOptions, type Runtime } from '../pipeline/call.js';
import { delegateOf } from '../pipeline/delegate.js';
import type { StateSnapshot } from '../store/snapshot.js';
import type { Pruned } from '../store/store.js';
import { Collector, isSource, type ToolItem } from '../wiring/collect.js';
import { exportedFunctions, exportedToolsets, type Patterns } from '../wiring/discover.js';
import { closeAudit, extendAudit, readAudit } from './audit.js';
import {
  findApproval,
  listApprovals,
  pendingApprovals,
  type ListApprovalsOptions,
} from './approvals.js';
import { decide, type Decision } from './decide.js';
import { erase, listSessions } from './erase.js';
import { attachInternals } from './internals.js';
import {
  cancelJob,
  findJob,
  listJobs,
  resumeJob,
  type CancelJobOptions,
  type Job,
  type ListJobsOptions,
  type ResumeJobOptions,
} from './job-api.js';
import type { Verdict } from './settle-job.js';
import type { ToolManagerOptions } from './options.js';
import {
  reconcile,
  resolveOutcome,
  unknownOutcomes,
  type Reconciled,
  type ReconcileOptions,
} from './outcomes.js';
import { answer, pendingQuestions, type AnswerOptions } from './questions.js';
import { relayJob, type RelayedJob, type RelayJobOptions } from './relay-job.js';
import { Relay, type Relayed, type RelayOptions } from './relay.js';
import { createRuntime } from './runtime.js';
import { deleteSession, exportState, importState, prune, type PruneOptions } from './sessions.js';
import { watchSource } from './sources.js';
import {
  disable,
  disabledTools,
  enable,
  type DisabledTool,
  type SwitchOptions,
} from './switches.js';
import type { CallArguments } from './typed-calls.js';

const NO_OPTIONS: CallOptions = {};
const FROM_CREATE = Symbol('create');

/** Holds a set of tools, lists them for a model, and runs the model's calls. */
export class ToolManager {
  readonly #runtime: Runtime;
  readonly #collector: Collector;
  #closing: Promise<void> | undefined;

  private constructor(options: ToolManagerOptions, key: symbol) {
    if (key !== FROM_CREATE) {
      throw new ConfigError('Write `await ToolManager.create(options)`, not `new ToolManager()`.');
    }
    this.#runtime = createRuntime(options);
    this.#collector = new Collector(
      options.container,
      options.providers ?? [],
      options.defaults ?? {},
    );
    this.#runtime.registry.host = this.#collector.host;
    attachInternals(this, this.#runtime);
  }

  /** Discovers and wires the tools. Any mistake in them is a `ConfigError` now, not at the first call. */
  static async create(options: ToolManagerOptions = {}): Promise<ToolManager> {
    const manager = new ToolManager(options, FROM_CREATE);
    try {
      manager.addTools(
        await manager.#collector.start([...(options.toolsets ?? []), ...(options.tools ?? [])]),
      );
      const all = manager.#runtime.registry.all().map(({ spec }) => spec.parameters);
      if (all.length > 0) checkMask(options.defaults?.mask, all, '`defaults`', ' of any tool');
      // A store that can't be used says so at start-up.
      await manager.#runtime.switches.read();
      return manager;
    } catch (error) {
      await manager.close().catch(() => {});
      throw error;
    }
  }

  /** The schemas of the tools that the caller may use, in a stable order. Each schema is read-only. */
  listTools<Format extends ToolFormat = 'openai'>(
    options: ListOptions<Format> = {},
  ): ToolEntries[NoInfer<Format>][] {
    return listTools(this.#runtime.registry.all(), options, { defers: true });
  }

  /** The same schemas as `listTools`, by name, and a deferred tool's too. An unknown name throws. */
  findTools<Format extends ToolFormat = 'openai'>(
    names: readonly string[],
    options: ListOptions<Format> = {},
  ): ToolEntries[NoInfer<Format>][] {
    const { registry } = this.#runtime;
    return listTools(
      listOf(names).map((name) => registry.require(name, 'findTools')),
      options,
      { defers: false, all: registry.all() },
    );
  }

  /** Each tool's plain schemas, policy and `meta`. With no options it gives every tool. */
  describeTools(options: DescribeOptions = {}): ToolInfo[] {
    return describeTools(this.#runtime.registry.all(), options);
  }

  /** The tools that best match a query, among those that the caller may use. */
  searchTools(query: string, options: SearchOptions = {}): Promise<ToolInfo[]> {
    const origin = { batch: { runtime: this.#runtime }, id: '', name: 'searchTools', session: '' };
    return searchTools(this.#runtime.search, query, options, (error) => report(origin, error));
  }

  /** Calls `listener` after each change to the set of tools. Gives the function that unsubscribes. */
  onToolsChanged(listener: () => unknown): () => void {
    return this.#runtime.registry.onChange(listener);
  }

  /** Adds toolset classes and instances, `defineTool` results and documented functions. A taken name throws. */
  addTools(items: readonly ToolItem[]): void {
    this.#take(items, 'add');
  }

  /** Replaces tools by name, and keeps their state. Calls under way finish. An unknown name throws. */
  updateTools(items: readonly ToolItem[]): void {
    this.#take(items, 'update');
  }

  /** Removes tools. Calls under way finish. An unknown name throws. */
  deleteTools(names: readonly string[]): void {
    this.#runtime.registry.delete(listOf(names));
  }

  /** Switches tools off, on every replica within two seconds. A call gets `TOOL_DISABLED`, and a job waits. An unknown name throws. */
  disable(names: string | readonly string[], options: SwitchOptions = {}): Promise<void> {
    return this.#runtime.activity.track(() => disable(this.#runtime, listOf(names), options));
  }

  /** Switches tools on again, and wakes the jobs that waited for them. */
  enable(names: string | readonly string[], options: SwitchOptions = {}): Promise<void> {
    return this.#runtime.activity.track(() => enable(this.#runtime, listOf(names), options));
  }

  /** The tools that are switched off, as the store has them now, in the order in which they were disabled. */
  disabledTools(): Promise<DisabledTool[]> {
    return disabledTools(this.#runtime);
  }

  /** Adds the exported `@Toolset` classes under a folder or in a file. The globs match relative paths. */
  async discover(path: string | URL, patterns: Patterns = {}): Promise<void> {
    this.addTools(await exportedToolsets(path, patterns));
  }

  /** Adds each file's exported functions as tools. The globs match function names. */
  async addFileTools(
    paths: string | URL | readonly (string | URL)[],
    patterns: Patterns = {},
  ): Promise<void> {
    this.addTools(await exportedFunctions(listOf(paths), patterns));
  }

  /** Runs a model's calls in parallel, and gives exactly one result for each, in their order. */
  callTools(
    calls: readonly ProviderToolCall[],
    options: CallOptions = NO_OPTIONS,
  ): Promise<ToolResult[]> {
    return runBatch(this.#runtime, calls, options);
  }

  /** Runs one call of a tool that `defineTool` made, with its types. It must have been added. */
  call<Definition extends ToolDefinition>(
    definition: Definition,
    ...rest: CallArguments<DefinitionTypes<Definition>['args']>
  ): Promise<ToolResult<DefinitionTypes<Definition>['data']>>;
  /** Runs one call, through the same pipeline. `decotool types` gives a literal name its types. */
  call<Name extends string>(
    name: ToolName<Name>,
    ...rest: CallArguments<ToolArgs<NoInfer<Name>>>
  ): Promise<ToolResult<ToolData<Name>>>;
  async call(
    tool: string | ToolDefinition,
    args: object = {},
    options: CallOptions = NO_OPTIONS,
  ): Promise<ToolResult> {
    const call = {
      id: `call_${nodeCrypto().randomUUID().slice(0, 8)}`,
      function: { name: typeof tool === 'object' ? tool?.name : tool, arguments: args },
    };
    return (await runBatch(this.#runtime, [call], options))[0]!;
  }

  /** Makes a call for a remote client. Repeating it, on any replica, answers its approvals or gets their outcome. */
  async relayCall(name: string, args: object = {}, options: RelayOptions = {}): Promise<Relayed> {
    const make = (): Promise<ToolResult> => this.call<string>(name, args, options);
    const relay = new Relay(this.#runtime, { name, args, make }, options);
    return this.#runtime.activity.track(() => relay.run());
  }

  /** Says how a remote client's job stands, and takes its replies. It gives `undefined` for another caller's job. */
  async relayJob(id: string, options: RelayJobOptions = {}): Promise<RelayedJob | undefined> {
    return this.#runtime.activity.track(() => relayJob(this.#runtime, id, options));
  }

  /** Every tool's state in one session, as plain JSON. */
  exportState(scope: Scope = {}): Promise<StateSnapshot> {
    return exportState(this.#runtime, scope);
  }

  /** Puts a session's state back exactly as it was exported. It is all or nothing. */
  importState(snapshot: StateSnapshot, scope: Scope = {}): Promise<void> {
    return importState(this.#runtime, snapshot, scope, 'importState');
  }

  /** Writes `exportState` to a file, atomically. */
  async saveState(path: string | URL, scope: Scope = {}): Promise<void> {
    await this.#runtime.activity.track(async () => {
      const { saveSnapshotFile } = await import(
        /* webpackMode: 'eager' */ '../store/snapshot-file.js'
      );
      await saveSnapshotFile(pathOf(path), () => this.exportState(scope));
    });
  }

  /** Reads a file that `saveState` wrote. It is all or nothing. */
  async loadState(path: string | URL, scope: Scope = {}): Promise<void> {
    const { readSnapshotFile } = await import(
      /* webpackMode: 'eager' */ '../store/snapshot-file.js'
    );
    await importState(this.#runtime, await readSnapshotFile(pathOf(path)), scope, pathOf(path));
  }

  /** Cancels a session's jobs, and erases them with its state, conversation and approvals. `once` receipts stay. */
  deleteSession(scope: Scope): Promise<void> {
    return deleteSession(this.#runtime, scope);
  }

  /** The names of a user's sessions, sorted. A user is a tenant and an id together. */
  listSessions(principal: Principal): Promise<string[]> {
    return listSessions(this.#runtime, principal);
  }

  /**
   * Cancels a user's jobs, erases their sessions, and blanks their receipts and audit entries. It returns
   * how many unknown outcomes and unfinished undos it had to leave: settle those, and erase again.
   */
  erase(principal: Principal): Promise<number> {
    return this.#runtime.activity.track(() => erase(this.#runtime, principal));
  }

  /** Erases idle sessions and settled receipts, whose `once` keys can then run again. */
  prune(options: PruneOptions): Promise<Pruned> {
    return prune(this.#runtime, options);
  }

  /** A page of the audit log, newest first. Only a manager with the `audit` option adds to it. */
  audit(query: AuditQuery = {}): Promise<AuditEntry[]> {
    return readAudit(this.#runtime, query);
  }

  /** The calls that wait for a person: one session's, or with no scope, everyone's. */
  async pendingApprovals(scope?: Scope): Promise<Approval[]> {
    if (scope !== undefined) checkScope(scope);
    return pendingApprovals(this.#runtime, scope);
  }

  /** The calls that wait for a person in every session, oldest first: all, one user's, or those that one member of staff may decide. */
  listApprovals(options: ListApprovalsOptions = {}): Promise<Approval[]> {
    return listApprovals(this.#runtime, options);
  }

  /** An approval and what has become of it, or `undefined` if there is none. It never runs a call. */
  findApproval(id: string): Promise<ApprovalState | undefined> {
    return findApproval(this.#runtime, id);
  }

  /** Approves or denies a call, and gives its result. It runs once: deciding again gives the same result. */
  decide(id: string, decision: Decision): Promise<ToolResult> {
    return this.#runtime.activity.track(() => decide(this.#runtime, id, decision));
  }

  /** The questions that jobs have asked, and that can be answered: one session's, or with no scope, everyone's. */
  async pendingQuestions(scope?: Scope): Promise<Question[]> {
    if (scope !== undefined) checkScope(scope);
    return pendingQuestions(this.#runtime, scope);
  }

  /** Stores a user's answer, or says why not. The first that is valid is final. It doesn't resume the job. */
  answer(id: string, value: unknown, options: AnswerOptions = {}): Promise<ToolResult> {
    return this.#runtime.activity.track(() => answer(this.#runtime, id, value, options));
  }

  /** A job and its steps, or `undefined` if there is none. It never runs anything. */
  findJob(id: string): Promise<Job | undefined> {
    return findJob(this.#runtime, id);
  }

  /** The jobs of every session, newest first. */
  listJobs(options: ListJobsOptions = {}): Promise<Job[]> {
    return listJobs(this.#runtime, options);
  }

  /** Takes a job as far as it can go, after any pass under way, and returns its result. A finished job returns the same result again. */
  resumeJob(id: string, options: ResumeJobOptions = {}): Promise<ToolResult> {
    return this.#runtime.activity.track(() => resumeJob(this.#runtime, id, options));
  }

  /**
   * Stops a job, withdraws what it waits for and undoes its steps. Steps that are running finish first.
   * An agent that is a tool runs on until it ends or pauses. A paused one is stopped, and is unknown if it has had an effect.
   */
  cancelJob(id: string, options: CancelJobOptions = {}): Promise<ToolResult> {
    return this.#runtime.activity.track(() => cancelJob(this.#runtime, id, options));
  }

  /** What started and never settled: `once` keys, jobs' steps, and jobs that are partly done. */
  unknownOutcomes(): Promise<UnknownOutcome[]> {
    return unknownOutcomes(this.#runtime);
  }

  /** Asks each unknown key's `@Reconcile` method what became of its call, and settles those that it can. */
  reconcile(options: ReconcileOptions = {}): Promise<Reconciled> {
    return this.#runtime.activity.track(() => reconcile(this.#runtime, options));
  }

  /** Settles an unknown outcome. `true` gives later calls `ALREADY_DONE`, and `false` frees the key. A job can then be resumed. */
  resolveOutcome(id: string, verdict: Verdict): Promise<void> {
    return resolveOutcome(this.#runtime, id, verdict);
  }

  /** Waits for the calls and agent runs under way, then disposes of what the manager made. A background job stops at its next step. A store that was passed in stays open. */
  close(): Promise<void> {
    return (this.#closing ??= this.#runtime.activity
      .drain()
      .then(() => closeAudit(this.#runtime))
      .then(() => this.#collector.dispose()));
  }

  #take(items: readonly ToolItem[], change: 'add' | 'update'): void {
    const { registry } = this.#runtime;
    const made = this.#collector.collect(listOf(items), (specs) => registry[change](specs));
    extendAudit(this.#runtime);
    for (const [item, specs] of made)
      if (isSource(item)) this.#collector.onDispose(watchSource(registry, item, specs));
    for (const { name } of [...made].flatMap(([, specs]) => specs)) {
      const outer = delegateOf(registry.get(name))?.runtime.outer.add(this.#runtime);
      if (outer) this.#collector.onDispose(() => void outer.delete(this.#runtime));
    }
  }
}

/** A lone item where a list belongs has one meaning. */
function listOf<T>(items: T | readonly T[]): readonly T[] {
  return Array.isArray(items) ? items : [items as T];
}

function pathOf(path: string | URL): string {
  if (path instanceof URL || String(path).startsWith('file:')) return fileURLToPath(path);
  if (typeof path !== 'string' || !path)
    throw new ConfigError("A state file needs a path, such as 'state.json'.");
  return path;
}
