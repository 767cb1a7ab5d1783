const INVISIBLE = /[\p{Cf}\u007f-\u009f\u2028\u2029]/gu;

/** JSON with every invisible character spelled out, so that what is read is what runs. */
export function visibleJson(value: unknown, indent?: number): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value, undefined, indent).replace(INVISIBLE, (found) =>
    found.split('').map(escape).join(''),
  );
}
