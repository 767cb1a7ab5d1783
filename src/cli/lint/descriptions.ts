import type { ToolInfo } from '../../index.js';
import { isRecord, type JsonSchema } from '../../core/types.js';
import { inlineReferences } from '../../schema/dialects/inline-references.js';
import { reachableSchemas } from '../../schema/dialects/references.js';
import { propertiesOf } from '../../schema/dialects/subschemas.js';
import { finding, type Finding } from './finding.js';
import { termsOf, wordsOf } from './words.js';

const FEWEST_WORDS = 3;
const PLACEHOLDER = /^\W*(?:TODO|TBD|FIXME)\b|^\W*(?:todo:|lorem ipsum)/;
const SELF_EXPLAINING = ['description', 'enum', 'const', 'format', 'pattern', 'examples'];

export function thinDescription(tool: ToolInfo): Finding[] {
  const problem = whyThin(tool);
  const fix = 'Say what the tool does, when to use it and what it returns.';
  return problem ? [finding('warning', 'thin-description', tool, problem, fix)] : [];
}

function whyThin({ name, description }: ToolInfo): string | undefined {
  const words = wordsOf(description).length;
  if (words === 0) return 'It has no description.';
  if (PLACEHOLDER.test(description)) return 'Its description is a placeholder.';
  const named = termsOf(name);
  if ([...termsOf(description)].every((term) => named.has(term))) {
    return 'Its description only repeats its name.';
  }
  return words < FEWEST_WORDS ? 'Its description is too short to choose it by.' : undefined;
}

/** Finds the arguments that neither their schema nor the tool's description says anything about. */
export function undescribedArguments(tool: ToolInfo): Finding[] {
  const told = termsOf(`${tool.name} ${tool.description}`);
  const root = inlineReferences(tool.parameters);
  const bare = Object.entries(propertiesOf(root))
    .filter(
      ([name, schema]) =>
        !explainsItself(schema, root) && ![...termsOf(name)].some((term) => told.has(term)),
    )
    .map(([name]) => `\`${name}\``);
  if (bare.length === 0) return [];
  return [
    finding(
      'warning',
      'undescribed-argument',
      tool,
      `Nothing tells the model what to put in ${bare.join(', ')}.`,
      "Add a doc comment, an @param line, @Describe('…') or a `description` in the schema.",
    ),
  ];
}

function explainsItself(schema: unknown, root: JsonSchema): boolean {
  const parts = isRecord(schema) ? [...reachableSchemas(root, schema)] : [];
  return parts.some((part) => SELF_EXPLAINING.some((keyword) => keyword in part));
}

/** Finds the fields that Nest's `whitelist` would strip, and that a model can set here. */
export function undecoratedFields(tool: ToolInfo): Finding[] {
  if (!tool.undecoratedFields) return [];
  const fields = [...new Set(tool.undecoratedFields)].map((field) => `\`${field}\``).join(', ');
  return [
    finding(
      'warning',
      'undecorated-field',
      tool,
      `The model can set ${fields}, which no decorator or doc comment marks as an argument.`,
      "Add a rule or a doc comment if it should. If it shouldn't, add @Exclude(), or set `whitelist: true`.",
    ),
  ];
}

/** Finds the fields whose type neither a decorator nor the compiler tells. */
export function untypedFields(tool: ToolInfo): Finding[] {
  if (!tool.untypedFields) return [];
  const fields = [...new Set(tool.untypedFields)].map((field) => `\`${field}\``).join(', ');
  return [
    finding(
      'warning',
      'untyped-field',
      tool,
      `The model isn't told what goes in ${fields}, since the type can't be seen at run time.`,
      'Add a rule such as @IsString() or @IsString({ each: true }), @Type(() => Class), or a `type` in @ApiProperty.',
    ),
  ];
}
