import type { ArgumentLimits, Refused } from '../../core/parameters.js';

export function isTooLong(text: string, { argumentBytes }: ArgumentLimits): boolean {
  // A UTF-16 unit is one to three bytes, so most text needs no counting.
  if (text.length * 3 <= argumentBytes) return false;
  return text.length > argumentBytes || Buffer.byteLength(text) > argumentBytes;
}

/** Whether arrays and objects nest more than `depth` levels. It looks no further than that. */
export function nestsDeeper(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (depth < 1) return true;
  if (Array.isArray(value)) {
    for (const item of value) if (nestsDeeper(item, depth - 1)) return true;
  } else {
    for (const key in value) {
      if (nestsDeeper((value as Record<string, unknown>)[key], depth - 1)) return true;
    }
  }
  return false;
}

export function tooLarge({ argumentBytes }: ArgumentLimits): Refused {
  return {
    ok: false,
    code: 'LIMIT_EXCEEDED',
    message: `The arguments are larger than the limit of ${argumentBytes} bytes.`,
    suggestion: 'Send less, or split the work over several calls.',
  };
}

export function tooDeep({ argumentDepth }: ArgumentLimits): Refused {
  return {
    ok: false,
    code: 'LIMIT_EXCEEDED',
    message: `The arguments nest deeper than the limit of ${argumentDepth} levels.`,
    suggestion: 'Send a flatter structure.',
  };
}
