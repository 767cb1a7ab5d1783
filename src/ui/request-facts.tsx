import type { ComponentChildren, VNode } from 'preact';
import { CodeBlock } from './code-block.js';
import type { RequestView } from './views.js';

/** What an approver needs to know of a request. `editor` takes the place of its arguments. */
export function RequestFacts({
  request,
  editor,
  Values = CodeBlock,
}: {
  request: RequestView;
  editor?: ComponentChildren;
  /** Shows the JSON of the arguments, and of the preview. */
  Values?: typeof CodeBlock;
}): VNode {
  const { tool, preview, toolIsGone, overBudget } = request;
  return (
    <>
      {toolIsGone && (
        <p class="note bad">
          No tool is named {tool} now. Bring the name back to approve this, or deny it.
        </p>
      )}
      {overBudget && (
        <p class="note wait">
          This call is over its budget. Approving it as it stands waives the limit.
        </p>
      )}
      <div class="pair">
        <div>
          <h4>Arguments</h4>
          {editor || <Values text={request.arguments} label="Arguments to approve" />}
        </div>
        {preview !== undefined && (
          <div>
            <h4>Preview</h4>
            <Values text={preview} label="Preview" />
          </div>
        )}
      </div>
    </>
  );
}
