import type { Approval } from 'decotool';
import { useEffect, useState } from 'react';
import { Value } from './value.js';

/** What the handler sends with a request for approval. */
export type Descriptor = Pick<
  Approval,
  'tool' | 'args' | 'preview' | 'overBudget' | 'untrusted' | 'unvouched' | 'rootCall'
>;

/** A confirmation may appear just where the last one was clicked, so its buttons wait this long. */
const READING_MS = 700;

interface Props {
  descriptor: Descriptor;
  disabled: boolean;
  decide: (approved: boolean) => void;
}

export function Confirmation({ descriptor, disabled, decide }: Props) {
  const { tool, args, preview, overBudget, untrusted, unvouched = [], rootCall } = descriptor;
  const [isReady, setReady] = useState(false);
  useEffect(() => {
    if (disabled) return undefined;
    const timer = setTimeout(() => setReady(true), READING_MS);
    return () => {
      clearTimeout(timer);
      setReady(false);
    };
  }, [disabled]);

  return (
    <fieldset>
      <legend>Confirm {tool}</legend>
      {/* They are apart, since a preview may have a field of the same name as an argument. */}
      {Object.keys(args).length > 0 && <Value value={args} />}
      {preview !== undefined && (
        <div className="preview">
          <Value value={preview} />
        </div>
      )}
      {overBudget && <p className="why">This is over the limit. Approving it waives the limit.</p>}
      {untrusted && (
        <p className="why">
          The assistant has read text that a stranger could have written
          {untrusted.length > 0 && `, from ${untrusted.join(', ')}`}.{' '}
          {unvouched.length > 0 && `You didn't write the value of "${unvouched.join('" or "')}". `}
          Approve only if this is what you want.
        </p>
      )}
      {rootCall?.tool === 'run_script' && (
        <details open>
          <summary>This script makes the call</summary>
          <pre>{String(rootCall.args.code)}</pre>
        </details>
      )}
      <p>
        <button className="primary" disabled={disabled || !isReady} onClick={() => decide(true)}>
          Approve
        </button>{' '}
        <button disabled={disabled || !isReady} onClick={() => decide(false)}>
          Deny
        </button>
      </p>
    </fieldset>
  );
}
