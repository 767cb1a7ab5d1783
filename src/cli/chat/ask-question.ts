// A job's question, asked one field at a time.
import { tryParseJson } from '../../core/json.js';
import type { Scope } from '../../core/scope.js';
import { isRecord } from '../../core/types.js';
import type { Question, ToolManager } from '../../index.js';
import { visibleJson } from '../../views/visible-json.js';
import type { Input } from './input.js';
import type { Screen } from './screen.js';

/** The codes after which a question is still open, and another answer may do. */
const TRY_AGAIN = ['VALIDATION_ERROR', 'INVALID_JSON', 'LIMIT_EXCEEDED', 'INTERNAL_ERROR'];
const YES_OR_NO = /^(?:(?<yes>y|yes)|n|no)$/i;

type Schema = Record<string, unknown>;

interface Parts {
  readonly tools: ToolManager;
  readonly scope: Scope;
  readonly screen: Screen;
  readonly input: Input;
}

/** Gives whether the question is closed. An abort cancels its job. */
export async function askQuestion(
  parts: Parts,
  { id, jobId, tool, question, schema, data, refusal }: Question,
  signal: AbortSignal,
): Promise<boolean> {
  const { tools, scope, screen } = parts;
  if (!signal.aborted) {
    const lines = [question, ...(data === undefined ? [] : [visibleJson(data, 2)])];
    screen.wait(undefined);
    screen.line(['yellow', '  ? '], ['bold', tool], ['plain', ' asks']);
    screen.line(['plain', lines.join('\n').replace(/^/gm, '    ')]);
    if (refusal) screen.line(['red', `  ✗ ${refusal}`]);
  }
  for (;;) {
    const value = await readAnswer(parts, schema, signal);
    if (signal.aborted) break;
    if (value === undefined) return false;
    const result = await tools.answer(id, value, { principal: scope.principal });
    if (result.success) return true;
    const { code, message } = result.error;
    screen.line(['red', `  ✗ ${message}`]);
    if (!TRY_AGAIN.includes(code)) return code !== 'FORBIDDEN';
  }
  await tools.cancelJob(jobId);
  return true;
}

/** Undefined once no more lines come. An empty line leaves its field out. */
async function readAnswer(
  { screen, input }: Parts,
  schema: Schema,
  signal: AbortSignal,
): Promise<unknown> {
  const read = async (name: string, hint: string): Promise<string | undefined> => {
    const prompt = screen.paint(['bold', `  ${name}`], ['dim', `${hint && ` (${hint})`}: `]);
    return (await input.answer(prompt, signal))?.replace(/\r$/, '');
  };
  const fields = Object.entries(isRecord(schema.properties) ? schema.properties : {});
  if (fields.length === 0) {
    const line = await read('Answer', 'JSON, or nothing');
    return line?.trim() === '' ? {} : line;
  }
  const entries: [string, unknown][] = [];
  for (const [name, field] of fields) {
    const forms = formsOf(field, schema);
    const isRequired = Array.isArray(schema.required) && schema.required.includes(name);
    const line = await read(name, hintFor(forms, isRequired));
    if (line === undefined) return undefined;
    if (line.trim()) entries.push([name, valueOf(line, forms)]);
  }
  return Object.fromEntries(entries);
}

/** A field's schema, with its alternatives and what it refers to. */
function formsOf(field: unknown, root: Schema, found = new Set<Schema>()): Schema[] {
  if (!isRecord(field) || found.has(field)) return [];
  found.add(field);
  const { $ref, anyOf, oneOf, allOf } = field;
  const target =
    typeof $ref === 'string' && isRecord(root.$defs) && root.$defs[$ref.split('/')[2]!];
  for (const part of [target, anyOf, oneOf, allOf].flat()) formsOf(part, root, found);
  return [...found];
}

const typesOf = (forms: Schema[]): unknown[] => forms.flatMap(({ type }) => type ?? []);
const choicesOf = (forms: Schema[]): unknown[] =>
  forms.flatMap((form) => ('const' in form ? [form.const] : (form.enum ?? [])));

function hintFor(forms: Schema[], isRequired: boolean): string {
  const choices = choicesOf(forms).map(String).join(' / ');
  const types = typesOf(forms).flatMap((type) => {
    if (type === 'string' || type === 'null') return [];
    if (type === 'boolean') return 'y / n';
    return type === 'object' || type === 'array' ? `a JSON ${type}` : String(type);
  });
  const description = forms.find((form) => form.description)?.description;
  return [description, choices || types.join(' or '), !isRequired && 'optional']
    .filter(Boolean)
    .join('; ');
}

/** Where a field takes any text, "007" and "true" stay text. */
function valueOf(line: string, forms: Schema[]): unknown {
  const word = line.trim();
  const choice = choicesOf(forms).find((one) => String(one) === word);
  if (choice !== undefined) return choice;
  const types = typesOf(forms);
  if (types.includes('string')) return line;
  const said = types.includes('boolean') && YES_OR_NO.exec(word);
  return said ? !!said.groups!.yes : (tryParseJson(word) ?? line);
}
