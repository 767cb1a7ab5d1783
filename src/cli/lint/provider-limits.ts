import { counted } from '../../core/text.js';
import type { ToolInfo } from '../../index.js';
import { inlineReferences } from '../../schema/dialects/inline-references.js';
import { anthropicRequestLimits } from '../../schema/dialects/request-limits.js';
import { Inexpressible, TooLarge } from '../../schema/dialects/strict-schema.js';
import { strictForm } from '../../schema/dialects/strict.js';
import { allSchemas, propertiesOf } from '../../schema/dialects/subschemas.js';
import { finding, type Finding } from './finding.js';

const MOST_TOOLS = { "OpenAI's Chat Completions": 128, Gemini: 512 };
const LONGEST_DESCRIPTION = 1024;
const LONGEST_SCHEMA = 20_000;
const CHARS_PER_TOKEN = 4;
const ANTHROPIC_KEY = /^[\w.-]{1,64}$/;

export function tooManyTools(tools: readonly ToolInfo[]): Finding[] {
  return Object.entries(MOST_TOOLS)
    .filter(([, most]) => tools.length > most)
    .map(([provider, most]) =>
      finding(
        'error',
        'too-many-tools',
        tools[most]!,
        `It is tool ${most + 1} of ${tools.length}, and ${provider} takes at most ${most}.`,
        'Merge or drop tools. If each request picks its own with `only`, use --ignore too-many-tools.',
      ),
    );
}

export function longDescription(tool: ToolInfo): Finding[] {
  const { length } = Array.from(tool.description);
  if (length <= LONGEST_DESCRIPTION) return [];
  return [
    finding(
      'error',
      'long-description',
      tool,
      `Its description has ${length} characters, and Azure OpenAI takes at most ${LONGEST_DESCRIPTION}.`,
      "Move the detail into the arguments' descriptions or the agent's instructions.",
    ),
  ];
}

/** Every request carries the schema, and a model follows a long one badly. */
export function tooLargeForModel(tool: ToolInfo): Finding[] {
  const { length } = JSON.stringify(inlineReferences(tool.parameters));
  if (length <= LONGEST_SCHEMA) return [];
  const tokens = Math.round(length / CHARS_PER_TOKEN / 1000) * 1000;
  return [
    finding(
      'warning',
      'large-schema',
      tool,
      `Its schema is too large for a model to use well: ${length} characters, or about ${tokens} tokens in every request.`,
      'Offer only the fields that the model should set, as Pick<…> does, or split the tool.',
    ),
  ];
}

export function refusedKeys(tool: ToolInfo): Finding[] {
  const keys = allSchemas(inlineReferences(tool.parameters)).flatMap((part) =>
    Object.keys(propertiesOf(part)),
  );
  const refused = [...new Set(keys)].filter((key) => !ANTHROPIC_KEY.test(key));
  if (refused.length === 0) return [];
  return [
    finding(
      'error',
      'refused-key',
      tool,
      `Anthropic refuses a whole request for the key ${refused.map((key) => `\`${key}\``).join(', ')}.`,
      'Use at most 64 ASCII letters, digits, _, . and -. In a class, @Expose({ name }) renames a key.',
    ),
  ];
}

/** Finds the first tool that a request with every tool has no room for in Anthropic's strict mode. */
export function tooManyStrictTools(tools: readonly ToolInfo[]): Finding[] {
  const overLimit = anthropicRequestLimits();
  const [first, ...others] = tools.flatMap((tool) => {
    const strict = strictForm(tool.parameters, 'anthropic');
    const limit = !(strict instanceof Inexpressible) && overLimit(strict);
    return limit ? { tool, limit } : [];
  });
  if (!first) return [];
  const which = others.length > 0 ? `it and ${counted(others.length, 'later tool')} are` : 'it is';
  return [
    finding(
      'warning',
      'not-strict',
      first.tool,
      `Anthropic takes at most ${first.limit} in one request, so ${which} listed as not strict.`,
      'Make more arguments required, or have each request pick its tools with `only`.',
    ),
  ];
}

/** A schema past one of strict mode's size limits is an error. One of the wrong shape is a warning. */
export function notStrict(tool: ToolInfo): Finding[] {
  const forms = [strictForm(tool.parameters, 'openai'), strictForm(tool.parameters, 'anthropic')];
  const [openai, anthropic] = forms.map((form) =>
    form instanceof Inexpressible ? form.message : undefined,
  );
  if (forms[0] instanceof TooLarge) {
    const message = `Its schema is past a limit of OpenAI's strict mode: ${openai}.`;
    const fix =
      'Flatten or split the arguments, or look long lists of values up with another tool.';
    return [finding('error', 'large-schema', tool, message, fix)];
  }
  const reason = openai ?? anthropic;
  if (reason === undefined) return [];
  const whose =
    reason === anthropic ? (openai ? 'Strict' : "Anthropic's strict") : "OpenAI's strict";
  const message = `${whose} mode can't express its schema: ${reason}.`;
  return [finding('warning', 'not-strict', tool, message, strictFix(reason))];
}

function strictFix(reason: string): string {
  if (reason.includes('absent or null'))
    return 'Make it optional or nullable, or give it a default.';
  if (reason.includes('line break'))
    return 'List short codes, and explain them in the description.';
  if (reason.includes('recursive')) return 'Take a flat list whose items name their parent.';
  return 'Give every value a type and every object fixed keys. A map can be a list of { key, value }.';
}
