import type { VNode } from 'preact';
import { CodeBlock, CopyButton } from '../../ui/code-block.js';
import { indented, isJson } from '../../ui/json-text.js';
import { useMemory } from '../../ui/memory.js';
import { Check, Part } from '../../ui/parts.js';
import type { CallView, OutcomeView } from './protocol.js';
import { verdict } from './wording.js';

interface Props {
  call: CallView;
  outcome: OutcomeView;
}

/** What a finished call returned: first in a person's words, and then as the model reads it. */
export function OutcomeParts({ call, outcome }: Props): VNode {
  const { content, repairs, isCut, media = [], cause } = outcome;
  return (
    <>
      {outcome.message !== undefined && <Failure call={call} outcome={outcome} />}
      {repairs.length > 0 && (
        <Part title="Repairs">
          <ul class="note wait" aria-label="Repairs">
            {repairs.map((repair) => (
              <li>{repair}</li>
            ))}
          </ul>
        </Part>
      )}
      {isCut && (
        <p class="note wait">
          The result is longer than `limits.resultChars`, so the model reads only its start.
        </p>
      )}
      {media.length > 0 && (
        <Part title="Media">
          <div class="row media">{media.map(player)}</div>
        </Part>
      )}
      {content && (
        <Content title={call.step ? 'The model said' : 'The model reads'} text={content} />
      )}
      {cause && (
        <Part title="Cause, hidden from the model">
          <CodeBlock text={cause} label="Cause" />
        </Part>
      )}
    </>
  );
}

function Failure({ call, outcome }: Props): VNode {
  const { message, suggestion, issues = [], missingRoles } = outcome;
  const held = call.caller.roles.join(', ') || 'no role';
  const roles =
    missingRoles && `It needs the role ${missingRoles.join(' or ')}, and the caller has ${held}.`;
  return (
    <div class={`note failure ${verdict(call).tone}`} role="group" aria-label="Failure">
      <p>{message}</p>
      {issues.length > 0 && (
        <ul>
          {issues.map(({ path, text }) => (
            <li>
              <strong class="mono">{path}</strong> {text}
            </li>
          ))}
        </ul>
      )}
      <p class="help">{roles ?? suggestion}</p>
    </div>
  );
}

function player(src: string, index: number): VNode {
  return src.startsWith('data:audio/') ? (
    <audio src={src} controls aria-label={`Audio ${index + 1} of the result`} />
  ) : (
    <img src={src} alt={`Image ${index + 1} of the result`} />
  );
}

/** The content is shown exactly. JSON can be indented, for a person to read. */
function Content({ title, text }: { title: string; text: string }): VNode {
  const [indent, setIndent] = useMemory('indent', false);
  const canIndent = /^[[{]/.test(text) && isJson(text);
  const tools = (
    <div class="row muted">
      {canIndent && (
        <Check checked={indent} onChange={setIndent}>
          Indent
        </Check>
      )}
      <CopyButton text={text} what="the result" />
    </div>
  );
  return (
    <Part title={title} aside={tools}>
      <CodeBlock text={canIndent && indent ? indented(text) : text} label={title} />
    </Part>
  );
}
