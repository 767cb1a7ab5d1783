import { BUILT_IN_RULES } from './built-in-rules.js';
import {
  constraintOf,
  isInline,
  type RuleArguments,
  type RuleRecord,
  type Validator,
  validatorOf,
} from './library-metadata.js';
import type { Meaning } from './meaning.js';
import { argumentsFor, fillTokens, stockTemplate } from './rule-messages.js';
import { STRING_RULES } from './string-rules.js';

const meanings = new WeakMap<RuleRecord, Meaning | null>();

/** The meaning of a built-in rule. A custom rule has none, even if it borrows a built-in's name. */
export function meaningOf(record: RuleRecord): Meaning | undefined {
  if (!record.constraintCls) return undefined;
  let meaning = meanings.get(record);
  if (meaning === undefined) meanings.set(record, (meaning = readMeaning(record) ?? null));
  return meaning ?? undefined;
}

function readMeaning(record: RuleRecord): Meaning | undefined {
  const { name = '', constraints: args = [] } = record;
  const known = Object.hasOwn(BUILT_IN_RULES, name) || STRING_RULES.has(name);
  if (!known || !isInline(record) || constraintOf(record)?.async) return undefined;
  // The built-in messages name the field with this token.
  const stock = stockTemplate(record) ?? '';
  if (!stock.includes('$property') && !['isLength', 'isInstance'].includes(name)) return undefined;

  let validator: Validator | undefined;
  let fixed: RuleArguments | undefined;
  const passes = (value: unknown): boolean =>
    (validator ??= validatorOf(record)).validate(
      value,
      (fixed ??= argumentsFor(record, undefined, {})),
    ) === true;
  const describeString = STRING_RULES.get(name);
  if (!describeString) return BUILT_IN_RULES[name]!({ args, passes });
  const said = fillTokens(
    stock
      .replace(/^.*\$property must be /, '')
      .replace(/^.*\$property must contain /, 'text with '),
    argumentsFor(record, undefined, {}),
  );
  return { type: 'string', constraints: () => [{ test: passes, ...describeString(args, said) }] };
}
