import { byId } from './dom.js';

/** Follows the system's theme until the button picks one. */
export function startTheme(): void {
  const system = matchMedia('(prefers-color-scheme: dark)');
  const isDark = (): boolean => {
    const picked = localStorage.getItem('theme');
    return picked ? picked === 'dark' : system.matches;
  };
  const show = (): void => {
    document.documentElement.dataset.theme = isDark() ? 'dark' : 'light';
    byId('theme').ariaPressed = String(isDark());
  };
  byId('theme').addEventListener('click', () => {
    const wantsDark = !isDark();
    if (wantsDark === system.matches) localStorage.removeItem('theme');
    else localStorage.setItem('theme', wantsDark ? 'dark' : 'light');
    show();
  });
  system.addEventListener('change', show);
  show();
}
