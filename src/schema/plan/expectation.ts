import { clip } from '../../core/text.js';
import type { Plan } from './plan.js';

const LISTED_CHARS = 600;

/** What a plan asks for, in words that complete "expected …". */
export function expectationOf(plan: Plan): string {
  const checks = [...new Set(plan.checks?.map((check) => check.expected))].join(', ');
  return checks ? `${typeName(plan)} (${checks})` : typeName(plan);
}

function typeName(plan: Plan): string {
  switch (plan.kind) {
    case 'null':
      return 'null';
    case 'boolean':
      return 'true or false';
    case 'string':
    case 'number':
      return `a ${plan.kind}`;
    case 'integer':
    case 'array':
      return `an ${plan.kind}`;
    case 'date':
      return 'a date-time as YYYY-MM-DDThh:mm:ssZ, or with an offset';
    case 'url':
      return 'an absolute URL';
    case 'enum':
      if (plan.values.length === 0) return 'no value here';
      return plan.values.length === 1 ? listed(plan.values) : `one of ${listed(plan.values)}`;
    case 'object': {
      const required = plan.fields
        .filter((field) => field.required && !field.supplied)
        .map((field) => field.key);
      return required.length > 0 ? `an object with ${listed(required)}` : 'an object';
    }
    case 'union':
      return [...new Set(plan.options.map(expectationOf))].join(' or ');
    case 'all':
      return [...new Set(plan.parts.map(expectationOf))].join(' and ');
    case 'ref':
      return expectationOf(plan.definition.plan);
    default:
      return 'a value';
  }
}

/** Values as JSON, as many as fit in a message. */
export function listed(values: readonly unknown[]): string {
  let text = '';
  for (const [index, value] of values.entries()) {
    if (text.length > LISTED_CHARS) return `${text} and ${values.length - index} more`;
    const shown = typeof value === 'bigint' ? undefined : JSON.stringify(value);
    text += `${index > 0 ? ', ' : ''}${clip(shown ?? String(value), 100)}`;
  }
  return text;
}
