import { isRecord } from '../../core/types.js';
import type { ToolInfo } from '../../index.js';
import { reachableSchemas } from '../../schema/dialects/references.js';
import { propertiesOf } from '../../schema/dialects/subschemas.js';
import { finding, firstFew, type Finding } from './finding.js';
import { casesOf } from './schema-cases.js';
import { wordsOf } from './words.js';

// Each is tested against words in lower case, with spaces between them.
const READS = /(^| )(read|get|fetch|list|search|open|load|download|view|check|retrieve|visit)( |$)/;
const OUTSIDE =
  /(^| )((e ?|g)?mails?|inbox|mailbox|web ?(pages?|sites?)?|internet|urls?)( (messages?|threads?|attachments?|body|contents?|text|search|fetch|read))?( by \w+)?$|(^| )(e ?|g)?mail (read|get|list|search)( |$)/;
const ALWAYS_OUTSIDE =
  /(^| )(browse|scrape|crawl)( |$)|^(fetch|curl|wget|https? (get|fetch|request))$/;
/** These ask for an address, and not for what is found there. */
const ADDRESS =
  /(^| )(by|for|user|users|customer|contact|account|profile) (e ?)?mail$|(^| )get( \w+)* urls?$/;
/** These change a message, as `mark_email_read` does. */
const CHANGES = /^(mark|set|flag) /;
const DESCRIBED =
  /^(reads?|gets?|fetch(es)?|lists?|search(es)?|opens?|downloads?|retrieves?) (the (body|text|contents?) of )?((?!by |for |with |of |whose )\w+ ){0,3}?(e ?mails|inbox|mailbox|web ?pages?|the web|the internet|an e ?mail(?! address)|a url)( |$)/;
const URL_NAME = /(^| )(urls?|uris?|links?|href|endpoint|webhook|website)$/;

/** Finds a tool that plainly reads mail or the web, by its name or by how its description begins. */
export function unmarkedSource(tool: ToolInfo): Finding[] {
  const name = wordsOf(tool.name).join(' ');
  const readsOutside =
    ALWAYS_OUTSIDE.test(name) ||
    (READS.test(name) && OUTSIDE.test(name) && !ADDRESS.test(name) && !CHANGES.test(name)) ||
    DESCRIBED.test(wordsOf(tool.description.slice(0, 100)).join(' '));
  if (tool.policy.source || !readsOutside) return [];
  return [
    finding(
      'warning',
      'unmarked-source',
      tool,
      'It seems to read mail or the web, where a stranger can write instructions for the model.',
      "Add source: 'untrusted', so that the calls which follow it are guarded.",
    ),
  ];
}

/** A `read` isn't guarded by default, so a model can be told to put private data in its URL. */
export function dataOutlets(tools: readonly ToolInfo[]): Finding[] {
  const sources = tools.filter(({ policy }) => policy.source).map(({ name }) => name);
  if (sources.length === 0) return [];
  return tools.flatMap((tool) => {
    const { effect, approval, afterUntrusted } = tool.policy;
    if (effect !== 'read' || approval === true || typeof afterUntrusted === 'string') return [];
    const keys = urlArguments(tool, afterUntrusted?.trusted ?? []);
    if (keys.length === 0) return [];
    return finding(
      'warning',
      'data-outlet',
      tool,
      `It takes a URL (${firstFew(keys)}), so text from ${firstFew(sources)} can make the model send private data to any server.`,
      "Give it afterUntrusted: 'approval', or { trusted: […] } with that argument. Write 'allow' if it reaches only your own servers.",
    );
  });
}

function urlArguments({ parameters: root }: ToolInfo, trusted: readonly string[]): string[] {
  const isUrl = (schema: unknown, isNamed: boolean, depth = 0): boolean =>
    isRecord(schema) &&
    casesOf(schema, root).some(({ type, values, schema: { format, items } }) =>
      type === 'array' && depth < 2
        ? isUrl(items, isNamed, depth + 1)
        : type === 'string' && !values && (isNamed || /^(ur[il]|iri)/.test(String(format))),
    );
  return [...reachableSchemas(root)]
    .flatMap((part) => Object.entries(propertiesOf(part)))
    .filter(([key]) => !trusted.includes(key))
    .filter(([key, schema]) => isUrl(schema, URL_NAME.test(wordsOf(key).join(' '))))
    .map(([key]) => `\`${key}\``);
}
