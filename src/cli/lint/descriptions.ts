import type { ToolSpec } from '../../core/tool.js';
import { isRecord } from '../../core/types.js';
import { inlineReferences } from '../../schema/dialects/inline-references.js';
import { allSchemas, propertiesOf } from '../../schema/dialects/subschemas.js';
import { finding, type Finding } from './finding.js';
import { termsOf, wordsOf } from './words.js';

const FEWEST_WORDS = 3;
const PLACEHOLDER = /^\W*(?:TODO|TBD|FIXME)\b|^\W*(?:todo:|lorem ipsum)/;
const SELF_EXPLAINING = ['description', 'enum', 'const', 'format', 'pattern', 'examples'];

export function thinDescription(tool: ToolSpec): Finding[] {
  const problem = whyThin(tool);
  const fix = 'Say what the tool does, when to use it and what it returns.';
  return problem ? [finding('warning', 'thin-description', tool, problem, fix)] : [];
}

function whyThin({ name, description }: ToolSpec): string | undefined {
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
export function undescribedArguments(tool: ToolSpec): Finding[] {
  const told = termsOf(`${tool.name} ${tool.description}`);
  const bare = Object.entries(propertiesOf(inlineReferences(tool.parameters.schema)))
    .filter(
      ([name, schema]) =>
        !explainsItself(schema) && ![...termsOf(name)].some((term) => told.has(term)),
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

function explainsItself(schema: unknown): boolean {
  const parts = isRecord(schema) ? allSchemas(schema) : [];
  return parts.some((part) => SELF_EXPLAINING.some((keyword) => keyword in part));
}
