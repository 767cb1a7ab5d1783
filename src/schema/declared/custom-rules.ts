import { type Awaitable, isThenable } from '../../core/types.js';
import type { OwnerRule, RuleFailure } from '../plan/plan.js';
import { constraintOf, type RuleRecord, type Validator, validatorOf } from './library-metadata.js';
import { argumentsFor, messageFor } from './rule-messages.js';

/** A rule that only its own validator can decide, called as class-validator would call it. */
export function customRule(rule: RuleRecord): OwnerRule {
  let validator: Validator | undefined;
  const name = rule.name ?? constraintOf(rule)?.name ?? rule.constraintCls?.name;
  const expected = name ? `a value that passes the rule ${name}` : 'a value that passes its rule';
  const message = messageFor(rule, (args) => validator?.defaultMessage?.(args) ?? '');

  return (value, owner) => {
    if (rule.validateIf && !rule.validateIf(owner, value)) return [];
    const instance = (validator ??= validatorOf(rule));
    const args = argumentsFor(rule, value, owner);
    const each = rule.each && Array.isArray(value);
    const values: unknown[] = each ? value : [value];
    const failuresOf = (answers: unknown[]): RuleFailure[] =>
      answers.flatMap((passed, index) =>
        passed ? [] : { index: each ? index : undefined, value: values[index], expected, message },
      );

    // A validator may answer with a promise without having said that it is async.
    const answers = values.map((one): Awaitable<unknown> => {
      const answer = instance.validate(one, args);
      // If a later item throws, nobody awaits this one.
      if (answer instanceof Promise) answer.catch(() => {});
      return answer;
    });
    return answers.some(isThenable) ? Promise.all(answers).then(failuresOf) : failuresOf(answers);
  };
}
