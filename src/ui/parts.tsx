import type { ComponentChildren, ComponentProps, VNode } from 'preact';
import { sendOnEnter } from './keyboard.js';

/** A button that sends no form. One that has an effect carries `data-acts`. */
export function Button(props: ComponentProps<'button'>): VNode {
  return <button type="button" {...props} />;
}

/** A text box that grows with its lines. Enter sends its form, and Shift+Enter starts a line. */
export function TextBox(props: ComponentProps<'textarea'> & { value: string }): VNode {
  const rows = Math.min(props.value.split('\n').length, 12);
  return <textarea class="grows" rows={rows} onKeyDown={sendOnEnter} {...props} />;
}

export function Check(props: {
  children: string;
  label?: string;
  checked: boolean;
  disabled?: boolean;
  onChange: (checked: boolean) => void;
}): VNode {
  const { children, label = children, checked, disabled, onChange } = props;
  return (
    <label class="check">
      <input
        type="checkbox"
        aria-label={label}
        checked={checked}
        disabled={disabled}
        onInput={(event) => onChange(event.currentTarget.checked)}
      />
      {children}
    </label>
  );
}

/** A titled part of a pane, with anything that goes beside the title. */
export function Part(props: {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  return (
    <div class="part">
      <div class="row">
        <h3>{props.title}</h3>
        {props.aside}
      </div>
      {props.children}
    </div>
  );
}

/** Stands in a pane that has nothing to show yet. */
export function Placeholder({ title, children }: { title: string; children: string }): VNode {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

export function Icon({ path }: { path: string }): VNode {
  return (
    <svg viewBox="0 0 16 16" aria-hidden="true">
      <path d={path} />
    </svg>
  );
}

/** Says something to people who use a screen reader. The page needs a live `#announcer`. */
export function announce(text: string): void {
  const line = Object.assign(document.createElement('p'), { textContent: text });
  document.getElementById('announcer')?.replaceChildren(line);
}
