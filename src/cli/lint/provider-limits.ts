import type { ToolSpec } from '../../core/tool.js';
import { STRICT_DIALECTS } from '../../schema/dialects/strict-dialects.js';
import { whyNotStrict } from '../../schema/dialects/strict.js';
import { finding, type Finding } from './finding.js';

const MOST_TOOLS = { "OpenAI's Chat Completions": 128, Gemini: 512 };
const LONGEST_DESCRIPTION = 1024;

export function tooManyTools(tools: readonly ToolSpec[]): Finding[] {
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

export function longDescription(tool: ToolSpec): Finding[] {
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

/** A schema past one of strict mode's size limits is an error. One of the wrong shape is a warning. */
export function notStrict(tool: ToolSpec): Finding[] {
  const { schema } = tool.parameters;
  const [openai, anthropic] = [whyNotStrict(schema, 'openai'), whyNotStrict(schema, 'anthropic')];
  if (openai !== undefined && isAboutSize(openai)) {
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

function isAboutSize(reason: string): boolean {
  const limits = Object.values(STRICT_DIALECTS.openai?.limits ?? {});
  return limits.some((limit) => reason.includes(` more than ${limit} `));
}

function strictFix(reason: string): string {
  if (reason.includes('absent or null'))
    return 'Make it optional or nullable, or give it a default.';
  if (reason.includes('recursive')) return 'Take a flat list whose items name their parent.';
  return 'Give every value a type and every object fixed keys. A map can be a list of { key, value }.';
}
