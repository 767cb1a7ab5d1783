import { clip } from '../../core/text.js';
import type { Message } from '../plan/plan.js';
import { type RuleArguments, type RuleRecord, type Validator } from './library-metadata.js';

export function argumentsFor(rule: RuleRecord, value: unknown, owner: object): RuleArguments {
  return {
    value,
    constraints: rule.constraints,
    targetName: (Object.getPrototypeOf(owner) as object | null)?.constructor.name ?? '',
    object: owner,
    property: rule.propertyName,
  };
}

/** A rule's `message`, or else what `fallback` gives, with its `$` tokens filled in. */
export function messageFor(
  rule: RuleRecord,
  fallback?: RuleRecord['message'],
): Message | undefined {
  const template = rule.message || fallback;
  if (!template) return undefined;
  return (value, owner) => {
    // As in class-validator, a function is given the whole array.
    const whole: unknown = rule.each ? (Reflect.get(owner, rule.propertyName) ?? value) : value;
    const args = argumentsFor(rule, whole, owner);
    try {
      const text = typeof template === 'string' ? template : template(args);
      return text ? fillTokens(text, { ...args, value }) : undefined;
    } catch {
      // It may not expect a value of the wrong type. The stock message serves.
      return undefined;
    }
  };
}

/** In one pass, so that a `$property` in the model's value stays text. */
export function fillTokens(text: string, args: RuleArguments): string {
  return text.replace(/\$(?:constraint(\d+)|value|property|target)/g, (token, number?: string) => {
    if (token === '$property') return args.property;
    if (token === '$target') return args.targetName;
    if (token === '$value') {
      return typeof args.value === 'object' && args.value !== null
        ? 'the value'
        : clip(String(args.value), 100);
    }
    return constraintText(args.constraints?.[Number(number) - 1]);
  });
}

function constraintText(constraint: unknown): string {
  if (constraint instanceof Date) return constraint.toJSON();
  return Array.isArray(constraint) ? constraint.join(', ') : String(constraint);
}

/** The validator's own default message, with its tokens, if it can give one without a value. */
export function stockTemplate(rule: RuleRecord): string | undefined {
  const type = rule.constraintCls;
  if (!type) return undefined;
  // It isn't constructed for this: its container may not be ready.
  const validator = Reflect.get(type, 'prototype') as Validator;
  const describe = Reflect.get(validator, 'defaultMessage');
  return attempt(() => describe?.call(validator, argumentsFor(rule, undefined, {})));
}

/** What a custom rule demands, as a sentence for the description, if its message says so. */
export function remarkFor(rule: RuleRecord): string | undefined {
  const args = argumentsFor(rule, undefined, {});
  const { message } = rule;
  const template =
    typeof message === 'function' ? attempt(() => message(args)) : message || stockTemplate(rule);
  if (!template || /\$value|\$target|undefined/.test(template)) return undefined;
  const text = fillTokens(template, args);
  return /[.!?。]$/.test(text) ? text : `${text}.`;
}

function attempt(make: () => unknown): string | undefined {
  try {
    const text = make();
    return typeof text === 'string' ? text : undefined;
  } catch {
    return undefined;
  }
}
