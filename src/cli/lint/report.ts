import { counted, printable } from '../../core/text.js';
import type { Finding } from './finding.js';

export function byPlace(a: Finding, b: Finding): number {
  return a.place.localeCompare(b.place, 'en', { numeric: true });
}

/** The findings as a person reads them, with a summary line. */
export function report(findings: readonly Finding[], toolCount: number): string {
  const entries = findings.map(
    ({ place, severity, rule, tool, message, fix }) =>
      `${place}: ${severity}: ${tool} [${rule}]\n  ${message}\n  Fix: ${fix}\n\n`,
  );
  const errors = findings.filter(({ severity }) => severity === 'error').length;
  const found =
    findings.length === 0
      ? 'no problems'
      : `${counted(errors, 'error')}, ${counted(findings.length - errors, 'warning')}`;
  return printable(`${entries.join('')}Checked ${counted(toolCount, 'tool')}: ${found}.\n`);
}
