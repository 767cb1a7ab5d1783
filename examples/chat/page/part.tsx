import {
  getToolName,
  isToolUIPart,
  type ChatAddToolApproveResponseFunction,
  type UIMessage,
} from 'ai';
import { Fragment } from 'react';

interface Props {
  part: UIMessage['parts'][number];
  answer: ChatAddToolApproveResponseFunction;
}

/** What the handler sends with a request for approval. */
interface Descriptor {
  tool: string;
  args: object;
  preview?: object;
  overBudget?: true;
}

const STATES: Record<string, string> = {
  'output-available': 'done',
  'output-error': 'failed',
  'output-denied': 'denied',
};

/** What a call's output says until it has a result. */
const WAITS: Record<string, string> = {
  'waiting-for-answer': 'needs your answer',
  'in-progress': 'under way',
};

export function Part({ part, answer }: Props) {
  if (part.type === 'text') return <p>{part.text}</p>;
  if (part.type === 'file') return <img src={part.url} alt="Your photo" />;
  if (!isToolUIPart(part)) return null;

  if (part.state !== 'approval-requested') {
    const wait = WAITS[(part.output as { status?: string } | undefined)?.status ?? ''];
    return (
      <details>
        <summary>
          {getToolName(part)}: {wait ?? STATES[part.state] ?? 'running'}
        </summary>
        <pre>{part.errorText ?? JSON.stringify(part.output ?? part.input, null, 2)}</pre>
      </details>
    );
  }
  const { id, descriptor } = part.approval;
  const { tool, args, preview, overBudget } = descriptor as Descriptor;
  return (
    <fieldset>
      <legend>Confirm {tool}</legend>
      <dl>
        {Object.entries({ ...args, ...preview }).map(([name, value]) => (
          <Fragment key={name}>
            <dt>{name}</dt>
            <dd>{String(value)}</dd>
          </Fragment>
        ))}
      </dl>
      {overBudget && <p>This is over today's limit for refunds.</p>}
      <button onClick={() => answer({ id, approved: true })}>Approve</button>{' '}
      <button onClick={() => answer({ id, approved: false })}>Deny</button>
    </fieldset>
  );
}
