import type { VNode } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { useRedraw } from '../../ui/memory.js';
import { Icon } from '../../ui/parts.js';

const system = matchMedia('(prefers-color-scheme: dark)');

/** The page follows the system's theme until this button picks one. */
export function ThemeButton(): VNode {
  const redraw = useRedraw();
  const picked = localStorage.getItem('theme');
  const isDark = picked ? picked === 'dark' : system.matches;
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
    system.addEventListener('change', redraw);
    return () => system.removeEventListener('change', redraw);
  });
  const toggle = (): void => {
    if (isDark !== system.matches) localStorage.removeItem('theme');
    else localStorage.setItem('theme', isDark ? 'light' : 'dark');
    redraw();
  };
  return (
    <button
      type="button"
      aria-label="Dark theme"
      title="Dark theme"
      aria-pressed={isDark}
      onClick={toggle}
    >
      <Icon path="M13.5 9.5A5.7 5.7 0 0 1 6.5 2.5a5.7 5.7 0 1 0 7 7Z" />
    </button>
  );
}
