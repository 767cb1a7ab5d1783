import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export type Schema = Record<string, unknown> & {
  properties?: Record<string, Schema>;
  items?: Schema;
  required?: string[];
};
export type Arguments = Record<string, unknown>;

/** One declaration of the Berkeley Function Calling Leaderboard, with its accepted answers. */
export interface Declaration {
  id: string;
  name: string;
  description: string;
  parameters: Schema;
  /** What the user asked. */
  question: string;
  answers: Arguments[];
}

type Question = {
  id: string;
  question: { role: string; content: string }[][];
  function: Omit<Declaration, 'id' | 'question' | 'answers'>[];
};
type Answer = { id: string; ground_truth: Record<string, Arguments>[] };

const TYPES: Record<string, string> = { dict: 'object', float: 'number', tuple: 'array' };
const LEFT_OUT = '';

export function readDeclarations(folder: string): Declaration[] {
  const files = readdirSync(folder).filter((name) => name.endsWith('.json'));
  return files.flatMap((file) => {
    const answers = readLines<Answer>(join(folder, 'possible_answer', file));
    const truths = new Map(answers.map(({ id, ground_truth }) => [id, ground_truth]));
    return readLines<Question>(join(folder, file)).flatMap(({ id, question, function: declared }) =>
      declared.map(({ name, description, parameters }) => ({
        id,
        name: name.replaceAll('.', '_'),
        description,
        parameters: asJsonSchema(parameters),
        question: question
          .flat()
          .flatMap(({ role, content }) => (role === 'user' ? content : []))
          .join('\n'),
        answers: (truths.get(id) ?? []).flatMap((call) =>
          call[name] ? objectsOf(call[name]) : [],
        ),
      })),
    );
  });
}

function readLines<T>(path: string): T[] {
  const lines = readFileSync(path, 'utf8').split('\n');
  return lines.filter((line) => line.trim()).map((line) => JSON.parse(line));
}

function asJsonSchema({ type, properties, items, ...rest }: Schema): Schema {
  const schema: Schema = rest;
  if (typeof type === 'string' && type !== 'any') schema.type = TYPES[type] ?? type;
  if (items) schema.items = asJsonSchema(items);
  if (properties) {
    const entries = Object.entries(properties).map(([name, each]) => [name, asJsonSchema(each)]);
    schema.properties = Object.fromEntries(entries);
  }
  return schema;
}

/** An answer lists the accepted values of each key. Every value appears in some object. */
function objectsOf(accepted: Arguments): Arguments[] {
  const choices = Object.values(accepted).map((values) =>
    Array.isArray(values) ? values.flatMap(valuesOf) : [values],
  );
  const keys = Object.keys(accepted);
  return rowsOf(choices).map((row) =>
    Object.fromEntries(
      keys
        .map((key, index) => [key, row[index]])
        .filter(([, value]) => value !== LEFT_OUT && value !== undefined),
    ),
  );
}

function valuesOf(value: unknown): unknown[] {
  if (Array.isArray(value)) return rowsOf(value.map(valuesOf));
  return typeof value === 'object' && value !== null ? objectsOf(value as Arguments) : [value];
}

function rowsOf(choices: unknown[][]): unknown[][] {
  const length = Math.max(1, ...choices.map((each) => each.length));
  return Array.from({ length }, (_, row) => choices.map((each) => each[row % each.length]));
}
