import { printable } from './text.js';

/** Tells the operator about something that no call's result can carry. */
export function warn(message: string): void {
  console.error(printable(`decotool: ${message}`));
}
