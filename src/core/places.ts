import { isConfigError } from './errors.js';

const placed = new WeakSet<object>();

/** Reads a declaration, and adds its file and line to a `ConfigError` that has no nearer place. */
export function atPlace<T>(
  find: () => { file: string; line: number } | undefined,
  read: () => T,
): T {
  try {
    return read();
  } catch (error) {
    const place = isConfigError(error) && !placed.has(error) && find();
    if (place) {
      const message = `${error.message}\nIt is declared at ${place.file}:${place.line}.`;
      Object.assign(error, { message, stack: error.stack?.replace(error.message, () => message) });
      placed.add(error);
    }
    throw error;
  }
}
