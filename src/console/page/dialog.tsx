// Whatever needs typing opens over the page, so that no card grows and pushes the next one down.
import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Button } from '../../ui/parts.js';

interface Props {
  title: string;
  /** The words on the button that does it. */
  action: string;
  children: ComponentChildren;
  /** It never rejects. It returns a problem to show, or `undefined` to close. */
  onSubmit: (fields: Record<string, string>) => Promise<string | undefined>;
  onClose: () => void;
}

export function Dialog({ title, action, children, onSubmit, onClose }: Props): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  const [problem, setProblem] = useState<string>();
  const [isBusy, setBusy] = useState(false);
  useLayoutEffect(() => {
    const card = document.activeElement?.closest('article');
    dialog.current!.showModal();
    // The button that opened it has gone if its card is over, and the keyboard must keep its place.
    return () => {
      if (card?.matches('.over')) card.focus({ preventScroll: true });
    };
  }, []);

  async function submit(form: HTMLFormElement): Promise<void> {
    setBusy(true);
    const found = await onSubmit(fieldsOf(form));
    setBusy(false);
    setProblem(found);
    if (found === undefined) dialog.current?.close();
  }
  return (
    <dialog ref={dialog} aria-labelledby={heading} onClose={onClose}>
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault();
          if (!isBusy) void submit(event.currentTarget);
        }}
      >
        <h2 id={heading}>{title}</h2>
        {children}
        {problem && (
          <p class="note bad" role="alert">
            {problem}
          </p>
        )}
        <div class="buttons">
          <Button onClick={() => dialog.current!.close()}>Cancel</Button>
          <button type="submit" class="primary" data-acts aria-disabled={isBusy}>
            {action}
          </button>
        </div>
      </form>
    </dialog>
  );
}

export function TextField(props: {
  name: string;
  label: string;
  required?: boolean;
  type?: string;
  list?: string;
}): VNode {
  const { label, ...input } = props;
  return (
    <label class="field">
      {label}
      <input maxLength={2000} autocomplete="off" {...(input as object)} />
    </label>
  );
}

export function fieldsOf(form: HTMLFormElement): Record<string, string> {
  return Object.fromEntries(new FormData(form)) as Record<string, string>;
}
