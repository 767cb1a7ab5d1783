import { BUILT_IN_RULES } from './built-in-rules.js';
import {
  constraintOf,
  isInline,
  type RuleArguments,
  type RuleRecord,
  type Validator,
  validatorOf,
} from './library-metadata.js';
import type { Meaning, Rule } from './meaning.js';
import { argumentsFor, fillTokens, stockTemplate } from './rule-messages.js';
import { STRING_RULES } from './string-rules.js';

/** A rule, with its meaning if it is built in. A custom rule has none, even if it borrows a built-in's name. */
export interface ReadRule extends RuleRecord {
  meaning: Meaning | undefined;
}

export function readRule(record: RuleRecord): ReadRule {
  const { type, name, propertyName, constraints, constraintCls, each, message, validateIf } =
    record;
  const meaning = constraintCls && meaningOf(record);
  return {
    type,
    name,
    propertyName,
    constraints,
    constraintCls,
    each,
    message,
    validateIf,
    meaning,
  };
}

function meaningOf(record: RuleRecord): Meaning | undefined {
  const { name = '', constraints: args = [] } = record;
  const known = Object.hasOwn(BUILT_IN_RULES, name) || STRING_RULES.has(name);
  if (!known || !isInline(record) || constraintOf(record)?.async) return undefined;
  // The built-in messages name the field with this token.
  const stock = stockTemplate(record) ?? '';
  if (!stock.includes('$property') && name !== 'isLength' && name !== 'isInstance')
    return undefined;

  const passes = testOf(record);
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

function testOf(record: RuleRecord): Rule['passes'] {
  let validator: Validator | undefined;
  let fixed: RuleArguments | undefined;
  return (value) => {
    validator ??= validatorOf(record);
    fixed ??= argumentsFor(record, undefined, {});
    try {
      return validator.validate(value, fixed) === true;
    } catch (error) {
      // Rules that count bytes throw on half of a surrogate pair.
      if (error instanceof URIError) return false;
      throw error;
    }
  };
}
