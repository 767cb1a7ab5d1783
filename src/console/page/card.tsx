import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Said } from './words.js';

interface Props {
  label: string;
  children: ComponentChildren;
  /** How it stands while it is open. */
  status: Said;
  buttons: ComponentChildren;
  /** Set once it is over. It covers the buttons. */
  ending?: Said | undefined;
}

/** A card whose height never changes: all that a refresh can change is in a footer of a fixed size. */
export function Card({ label, children, status, buttons, ending }: Props): VNode {
  const card = useRef<HTMLElement>(null);
  const actions = useRef<HTMLDivElement>(null);
  const { text, tone } = ending ?? status;
  // A keyboard keeps its place when the buttons go.
  const hadFocus = !!ending && !!actions.current?.contains(document.activeElement);
  useLayoutEffect(() => {
    if (hadFocus) card.current!.focus({ preventScroll: true });
  });
  return (
    <article ref={card} class={ending ? 'case over' : 'case'} aria-label={label} tabIndex={-1}>
      <div class="body">{children}</div>
      <footer>
        <p class={`status ${tone}`}>
          <span>{text}</span>
        </p>
        <div ref={actions} class="buttons">
          {buttons}
        </div>
      </footer>
    </article>
  );
}
