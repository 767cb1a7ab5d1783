import { scriptOf } from '../core/script-text.js';
import type { Approval, ToolManager } from '../index.js';
import type { RequestView } from '../ui/views.js';
import { isGone } from './is-gone.js';
import { visibleJson } from './visible-json.js';

/** All that a page shows an approver of a request. */
export function requestView(manager: ToolManager, approval: Approval): RequestView {
  const { id, tool, preview, untrusted, unvouched = [], approvers, votes = [] } = approval;
  return {
    id,
    tool,
    arguments: visibleJson(approval.args, 2),
    preview: preview === undefined ? undefined : visibleJson(preview, 2),
    overBudget: approval.overBudget ?? false,
    toolIsGone: isGone(manager, tool),
    expiresAt: approval.expiresAt.getTime(),
    approvers: approvers && { ...approvers, votes },
    untrusted: untrusted && { sources: untrusted, arguments: unvouched },
    script: scriptOf(approval),
  };
}
