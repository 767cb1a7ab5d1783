import { onTestFinished, vi } from 'vitest';

/** Collects what is printed for the operator until the test ends. */
export function hearWarnings(): string[] {
  const warnings: string[] = [];
  const spy = vi.spyOn(console, 'error').mockImplementation((text) => warnings.push(String(text)));
  onTestFinished(() => spy.mockRestore());
  return warnings;
}
