import { likelyMeant } from '../../core/nearest.js';
import type { ToolInfo } from '../../index.js';
import type { JsonSchema } from '../../core/types.js';
import { allSchemas, listOf, propertiesOf } from '../../schema/dialects/subschemas.js';
import { finding, type Finding } from './finding.js';
import { toolMentions } from './tool-mentions.js';

/** Finds descriptions that send the model to a tool that doesn't exist. */
export function unknownTools(tools: readonly ToolInfo[]): Finding[] {
  const names = tools.map(({ name }) => name);
  const schemas = tools.map(({ parameters }) => allSchemas(parameters));
  const results = tools.map(({ returns }) => allSchemas(returns ?? {}));
  const known = new Set<unknown>([
    ...names,
    ...[...schemas, ...results].flat().flatMap(vocabularyOf),
  ]);

  return tools.flatMap((tool, index) => {
    const texts = [tool.description, ...schemas[index]!.map(({ description }) => description)];
    const mentions = texts.flatMap((text) =>
      typeof text === 'string' ? toolMentions(text, names) : [],
    );
    const others = names.filter((name) => name !== tool.name);
    const unknown = new Set(mentions.map(({ name }) => name).filter((name) => !known.has(name)));
    return [...unknown].map((mention) => {
      const sure = mentions.some(({ name, sure }) => name === mention && sure);
      const meant = others.find((name) => name.endsWith(mention)) ?? likelyMeant(mention, others);
      const whose = tool.description.includes(mention) ? 'Its' : "An argument's";
      return finding(
        sure ? 'error' : 'warning',
        'unknown-tool',
        tool,
        `${whose} description ${sure ? 'sends' : 'seems to send'} the model to \`${mention}\`, and there is no such tool.`,
        meant
          ? `Write \`${meant}\` if that is the tool you mean, or take the mention out.`
          : `Name a tool that exists, add \`${mention}\`, or take the mention out.`,
      );
    });
  });
}

/** The field names and values that a description may well mention. */
function vocabularyOf(schema: JsonSchema): unknown[] {
  const values = [schema.enum, schema.const, schema.default, schema.examples].flatMap(listOf);
  return [...Object.keys(propertiesOf(schema)), ...values];
}
