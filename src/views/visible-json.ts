const INVISIBLE = /[\p{Cf}\u007f-\u009f\u2028\u2029]/gu;

/** JSON with every invisible character spelled out, so that what is read is what runs. */
export function visibleJson(value: unknown, indent?: number): string {
  return visibleText(JSON.stringify(value, undefined, indent));
}

/** The same for code, in which an invisible character could hide a line. */
export function visibleText(text: string): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return text.replace(INVISIBLE, (found) => found.split('').map(escape).join(''));
}
