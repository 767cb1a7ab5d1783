import { clip } from './text.js';

export const LONGEST_NAME = 200;
/** The namespaces that models put before a name. Any other prefix may mean another tool. */
const NAMESPACE = /^(?:(?:functions?|default_api|tools?)[.:/])+/;
/** A leaked template token and what follows it, empty brackets, or Kimi's call number. */
const TRAILER = /(?:<\|.*|\(\)|:\d+)$/s;

/** A tool's name, without what a model may have put around it. */
export function repairName(name: string): string {
  return clip(name, LONGEST_NAME).trim().replace(TRAILER, '').trim().replace(NAMESPACE, '');
}
