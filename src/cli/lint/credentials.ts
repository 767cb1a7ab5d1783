import { isRecord, type JsonSchema } from '../../core/types.js';
import type { ToolInfo } from '../../index.js';
import { reachableSchemas } from '../../schema/dialects/references.js';
import { propertiesOf } from '../../schema/dialects/subschemas.js';
import { finding, firstFew, type Finding } from './finding.js';
import { casesOf } from './schema-cases.js';
import { wordsOf } from './words.js';

// Each is tested against a key's words, in lower case and with spaces between them.
const CREDENTIAL = new RegExp(
  `(^| )(${[
    'o?auth|authorization|authentication|bearer|jwt|credentials?|cookies?|secrets?',
    'pass ?(word|phrase)|passwd|pwd|connection string',
    '(api|access|secret|private|auth|signing|encryption|master|admin|license|subscription) ?key( id)?',
    '(access|api|auth|refresh|session)?token',
  ].join('|')})$`,
);
/** Tokens that mark a place or a request, and fields that only say something about a credential. */
const HARMLESS =
  /(^| )(page|paging|pagination|next|prev|previous|continuation|cursor|sync|delta|resume|idempotency|request|start|end|stop)( \w+)? token$|^(is|has|use|with|require|requires|include) /;

/** Finds the arguments, at any depth, whose names suggest a secret or a way to sign in. */
export function credentialArguments(tool: ToolInfo): Finding[] {
  const keys = [...reachableSchemas(tool.parameters)]
    .flatMap((part) => Object.entries(propertiesOf(part)))
    .filter(([key, schema]) => namesCredential(key) && mayHoldSecret(schema, tool.parameters))
    .map(([key]) => `\`${key}\``);
  if (keys.length === 0) return [];
  return [
    finding(
      'warning',
      'credential-argument',
      tool,
      `The model can set what looks like a credential: ${firstFew(keys)}.`,
      "Take it out of the arguments, as Omit<…> or Pick<…> does, and give it to the tool's client or read it from the context.",
    ),
  ];
}

const verdicts = new Map<string, boolean>();

function namesCredential(key: string): boolean {
  if (!verdicts.has(key)) {
    const words = wordsOf(key.replace(/(\p{Lu})(\p{Lu}\p{Ll})/gu, '$1 $2')).join(' ');
    verdicts.set(key, CREDENTIAL.test(words) && !HARMLESS.test(words));
  }
  return verdicts.get(key)!;
}

/** A switch, a number or a choice from a list holds none. */
function mayHoldSecret(schema: unknown, root: JsonSchema): boolean {
  return (
    isRecord(schema) &&
    casesOf(schema, root).some(
      ({ type, values }) => !values && /^(string|object|array)$/.test(type),
    )
  );
}
