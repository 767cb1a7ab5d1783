import { basename } from 'node:path';
import { messageOf } from '../core/errors.js';
import { checkFormat } from '../core/formats.js';
import type { Scope } from '../core/scope.js';
import { internalsOf } from '../manager/internals.js';
import type { ToolManager } from '../manager/tool-manager.js';
import type { CallLog } from './call-log.js';
import { callerOf, readCaller } from './callers.js';
import type { LiveTools } from './live-tools.js';
import type { ApprovalView, Caller, StatusView } from './page/protocol.js';
import { Refusal, textIn } from './requests.js';
import type { Routes } from './server.js';
import { listingView, toolView } from './tool-views.js';

/** How the page's fields name a scope, and what they hold at first. */
export interface Callers {
  initial: Scope;
  scopeOf(caller: Caller): Scope;
}

/** All that the page can ask for. */
export function routes(live: LiveTools, log: CallLog, callers: Callers): Routes {
  const tools = () => (live.manager ? internalsOf(live.manager).tools() : []);
  const manager = (): ToolManager => {
    if (live.manager) return live.manager;
    throw new Refusal(409, "The project hasn't loaded yet.");
  };

  return {
    async 'GET /api/status'({ since }): Promise<StatusView> {
      let storeError: string | undefined;
      const approvals = await approvalViews(live.manager).catch((error: unknown) => {
        storeError = messageOf(error);
        return [];
      });
      return {
        project: basename(process.cwd()),
        generation: live.generation,
        loadError: live.error,
        storeError,
        caller: callerOf(callers.initial),
        approvals,
        ...log.since(Number(since) || 0),
      };
    },

    'GET /api/tools': () => tools().map(toolView),

    'GET /api/listing'({ tool: name, format, strict }) {
      checkFormat(format);
      const tool = tools().find(({ spec }) => spec.name === name);
      if (!tool) throw new Refusal(404, 'There is no such tool now.');
      return listingView(tool, format, strict !== undefined);
    },

    'POST /api/call'(body) {
      const scope = callers.scopeOf(readCaller(body.caller));
      return {
        started: log.call(manager(), textIn(body, 'tool'), textIn(body, 'arguments'), scope),
      };
    },

    async 'POST /api/decide'(body) {
      const { id, approve } = body;
      if (typeof approve !== 'boolean') throw new Refusal(400, '`approve` must be true or false.');
      const reason = textIn(body, 'reason').trim() || undefined;
      const approval = (await manager().pendingApprovals()).find((each) => each.id === id);
      if (!approval) throw new Refusal(409, 'That approval has been decided, or has expired.');
      return { started: log.decide(manager(), approval, { approve, reason, by: 'inspector' }) };
    },

    'POST /api/cancel': ({ id }) => log.cancel(Number(id)),

    'POST /api/reload': () => live.reload(),
  };
}

async function approvalViews(manager: ToolManager | undefined): Promise<ApprovalView[]> {
  const approvals = (await manager?.pendingApprovals()) ?? [];
  return approvals.map((approval) => ({
    id: approval.id,
    tool: approval.tool,
    arguments: JSON.stringify(approval.args, undefined, 2),
    caller: callerOf(approval),
    expiresAt: approval.expiresAt.getTime(),
  }));
}
