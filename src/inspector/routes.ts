import { basename } from 'node:path';
import { messageOf } from '../core/errors.js';
import { checkFormat } from '../core/formats.js';
import { tryParseJson } from '../core/json.js';
import type { Job, Scope } from '../index.js';
import { answerApproval, approvalViews } from './approvals.js';
import type { CallLog } from './call-log.js';
import { callerOf, readCaller } from './callers.js';
import type { Chats } from './chats.js';
import { actOnJob, jobViews } from './jobs.js';
import type { LiveTools } from './live-tools.js';
import type { Caller, JobAction, StatusView, UnknownView } from './page/protocol.js';
import { answerQuestion, questionViews } from './questions.js';
import { optionalTextIn, Refusal, textIn } from './requests.js';
import { startCall } from './run-call.js';
import type { Routes } from './server.js';
import { findTool, listingView, toolView } from './tool-views.js';

/** How the page's fields name a scope, and what they hold at first. */
export interface Callers {
  initial: Scope;
  scopeOf(caller: Caller): Scope;
}

/** All that the page can ask for. */
export function routes(live: LiveTools, log: CallLog, chats: Chats, callers: Callers): Routes {
  const scopeOf = (caller: unknown): Scope => callers.scopeOf(readCaller(caller));

  async function goOn(jobId: string, action: JobAction): Promise<number> {
    const { id, ended } = await actOnJob(live, log, jobId, action);
    void ended.then(() => chats.resumeAfter(jobId));
    return id;
  }

  return {
    async 'GET /api/status'({ since }): Promise<StatusView> {
      let storeError: string | undefined;
      const none = (error: unknown): never[] => {
        if (!(error instanceof Refusal)) storeError = messageOf(error);
        return [];
      };
      const approvals = await live.use(approvalViews).catch(none);
      const questions = await live.use(questionViews).catch(none);
      const disabled = await live.use((manager) => manager.disabledTools()).catch(none);
      return {
        project: basename(process.cwd()),
        generation: live.generation,
        toolsRevision: live.toolsRevision,
        loadingMs: live.loadingMs,
        loadError: live.error,
        storeError,
        caller: callerOf(callers.initial),
        approvals,
        questions,
        disabled,
        ...log.since(Number(since) || 0),
      };
    },

    'GET /api/tools': () => live.loaded?.manager.describeTools().map(toolView) ?? [],

    'GET /api/listing'({ tool: name, format, strict }) {
      checkFormat(format);
      const { manager } = live.current;
      const tool = findTool(manager, name);
      if (!tool) throw new Refusal(404, 'There is no such tool now.');
      return listingView(manager, tool, format, strict !== undefined);
    },

    'POST /api/call'(body) {
      const scope = scopeOf(body.caller);
      const [tool, text] = [textIn(body, 'tool'), textIn(body, 'arguments')];
      return { started: startCall(log, live.current.manager, tool, text, scope).id };
    },

    async 'POST /api/decide'(body) {
      const { approve } = body;
      if (typeof approve !== 'boolean') throw new Refusal(400, '`approve` must be true or false.');
      const [id, reason] = [textIn(body, 'id'), textIn(body, 'reason')];
      const answer = { id, approve, reason, arguments: optionalTextIn(body, 'arguments') };
      const staff = body.as === undefined ? undefined : scopeOf(body.as).principal;
      const decision = await answerApproval(live, log, answer, staff);
      void decision.ended.then(() => chats.resumeAfter(id));
      return { started: decision.id };
    },

    async 'POST /api/answer'(body) {
      const [id, text] = [textIn(body, 'id'), textIn(body, 'value')];
      const { outcome, answered } = await live.use((manager) => answerQuestion(manager, id, text));
      // Another process's job is left to that process. One that can't go on here says why in the list.
      if (answered && log.hasRun(answered.jobId))
        await goOn(answered.jobId, 'resume').catch(() => undefined);
      return outcome;
    },

    'GET /api/jobs': ({ status }) =>
      live.use((manager) => jobViews(manager, (status || undefined) as Job['status'] | undefined)),

    async 'POST /api/job'(body) {
      const { action } = body;
      if (action !== 'resume' && action !== 'cancel')
        throw new Refusal(400, '`action` must be "resume" or "cancel".');
      return { started: await goOn(textIn(body, 'id'), action) };
    },

    'POST /api/cancel': ({ id }) => log.cancel(Number(id)),

    async 'GET /api/outcomes'(): Promise<UnknownView[]> {
      const outcomes = await live.use((manager) => manager.unknownOutcomes());
      return outcomes.map((one) => ({ tool: one.tool, key: one.key, caller: callerOf(one) }));
    },

    'POST /api/reconcile': () => live.use((manager) => manager.reconcile()),

    'GET /api/chat': (query) => chats.view(scopeOf(tryParseJson(textIn(query, 'caller')))),

    'POST /api/chat': (body) => chats.start(scopeOf(body.caller), optionalTextIn(body, 'message')),

    'POST /api/chat/stop': ({ caller }) => chats.stop(scopeOf(caller)),

    'POST /api/reload': () => void live.reload(),
  };
}
