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
  const { tool, preview, toolIsGone, overBudget, untrusted, script } = request;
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
      {untrusted && <Suspicion {...untrusted} />}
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
      {script !== undefined && (
        <div class="pair">
          <div>
            <h4>The script that made this call</h4>
            <CodeBlock text={script} label="Script" />
          </div>
        </div>
      )}
    </>
  );
}

function Suspicion({
  sources,
  arguments: unvouched,
}: NonNullable<RequestView['untrusted']>): VNode {
  return (
    <p class="note wait">
      This conversation has read text that strangers can write, from{' '}
      {sources.length > 0 ? names(sources) : 'the application'}. That text may have prompted this
      call.
      {unvouched.length > 0 && <> The user didn’t write the value of {names(unvouched)}.</>}
    </p>
  );
}

function names(list: readonly string[]): ComponentChildren {
  return list.map((name, index) => [index > 0 && ', ', <strong class="mono">{name}</strong>]);
}
