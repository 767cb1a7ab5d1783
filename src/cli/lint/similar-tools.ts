import type { ToolInfo } from '../../index.js';
import { finding, type Finding } from './finding.js';
import { termsOf } from './words.js';

const SYNONYMS = [
  ['get', 'fetch', 'retrieve', 'read', 'load', 'show', 'lookup', 'find', 'search', 'query'],
  ['create', 'add', 'make', 'new', 'insert'],
  ['update', 'edit', 'modify', 'change'],
  ['delete', 'remove', 'erase'],
];
const NOISE = new Set(['info', 'information', 'detail', 'data', 'up']);

/** The share of their descriptions' terms that two tools have in common, past which they are alike. */
const OVERLAP = { sameName: 0.25, nameWithinName: 0.6, otherName: 0.85 };

interface Profile {
  tool: ToolInfo;
  name: Set<string>;
  description: Set<string>;
  /** The identifiers in its description. */
  mentions: Set<string>;
}

/** Finds tools that a model would confuse, where neither description names the other. */
export function similarTools(tools: readonly ToolInfo[]): Finding[] {
  const profiles = tools.map((tool) => ({
    tool,
    name: meaningOf(tool.name),
    description: meaningOf(tool.description),
    mentions: new Set(tool.description.match(/[\w-]+/g)),
  }));

  return profiles.flatMap((later, index) => {
    const earlier = profiles.find((other, at) => at < index && areConfusable(other, later));
    if (!earlier) return [];
    const other = `\`${earlier.tool.name}\``;
    return finding(
      'warning',
      'similar-tools',
      later.tool,
      `It reads much like ${other}, and neither says when to use which.`,
      `Add a sentence such as "For …, use ${other} instead.", or merge the two.`,
    );
  });
}

function areConfusable(a: Profile, b: Profile): boolean {
  if (a.mentions.has(b.tool.name) || b.mentions.has(a.tool.name)) return false;
  const sizes = [a.name.size, b.name.size];
  const inBothNames = sharedBy(a.name, b.name);
  const inBoth = sharedBy(a.description, b.description);
  const overlap = inBoth / (a.description.size + b.description.size - inBoth);
  if (sizes.every((size) => size === inBothNames)) return overlap >= OVERLAP.sameName;
  return overlap >= (sizes.includes(inBothNames) ? OVERLAP.nameWithinName : OVERLAP.otherName);
}

function meaningOf(text: string): Set<string> {
  const terms = [...termsOf(text.replace(/\blooks? up\b/gi, 'lookup'))];
  return new Set(
    terms
      .filter((term) => !NOISE.has(term))
      .map((term) => SYNONYMS.find((group) => group.includes(term))?.[0] ?? term),
  );
}

function sharedBy(a: Set<string>, b: Set<string>): number {
  return [...a].filter((term) => b.has(term)).length;
}
