import { randomUUID } from 'node:crypto';

/** SQL with `$1`, `$2` and so on for its values. */
export interface Statement {
  readonly text: string;
  readonly values?: unknown[];
  /** Whether it is sent so often, with the same text, that it is worth preparing. */
  readonly isFrequent?: boolean;
}

/** A frequent statement that shares a message with others. It is given the SQL of its values. */
export interface Step {
  readonly sql: (...values: string[]) => string;
  readonly values: readonly string[];
}

/** Another copy of this module may use the same pool. */
const PREFIX = `decotool_${randomUUID().slice(0, 8)}_`;
const names = new Map<string, string>();

/** The name under which a statement is prepared. */
export function preparedName(text: string): string {
  let name = names.get(text);
  if (!name) names.set(text, (name = PREFIX + names.size));
  return name;
}

/** Each statement that follows this, in the same message, sees what was committed before it began. */
export const SEE_EACH_COMMIT = 'SET TRANSACTION ISOLATION LEVEL READ COMMITTED';

/**
 * Writes the steps as one message, whose last results are theirs. Given the names of the statements
 * that a connection has `prepared`, it runs those, and adds the ones that are missing.
 */
export function joinSteps(steps: readonly Step[], prepared: Set<string> | undefined): string {
  const first = [SEE_EACH_COMMIT];
  const running = steps.map(({ sql, values }) => {
    if (!prepared) return sql(...values.map(literal));
    const text = sql(...values.map((_, index) => `$${index + 1}`));
    // The driver may prepare the same text, and doesn't tell which it has.
    const name = `${preparedName(text)}_step`;
    if (!prepared.has(name)) first.push(`PREPARE ${name} AS ${text}`);
    prepared.add(name);
    return `EXECUTE ${name}(${values.map(literal).join(', ')})`;
  });
  return [...first, ...running].join(';');
}

/**
 * A message of several statements takes no parameters, so text goes into it as a literal. Every
 * byte of a character that could mean something there is escaped.
 */
export function literal(text: string): string {
  const escape = (run: string): string => Buffer.from(run).toString('hex').replace(/../g, '\\x$&');
  return `E'${text.replace(/[^\w ,.:"[\]-]+/g, escape)}'`;
}
