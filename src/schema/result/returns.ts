import { ConfigError } from '../../core/errors.js';
import type { CheckedResult, Parsed, Returns } from '../../core/parameters.js';
import type { FieldShape } from '../../core/signature.js';
import { type Constructor, isRecord } from '../../core/types.js';
import { annotationPlan } from '../declared/annotation-plan.js';
import { withScope } from '../declared/class-plan.js';
import type { Definitions } from '../declared/declarations.js';
import { checkValue, type FinalCheck } from '../parse/parser.js';
import { Reading } from '../parse/reading.js';
import { linesOf } from '../parse/refusal.js';
import { emitSchema } from '../plan/emit-schema.js';
import { leftOutMembers } from '../plan/left-out.js';
import { type Plan, takes } from '../plan/plan.js';
import { readSchema } from '../written/read-schema.js';
import { isStandardSchema } from '../written/standard-schema.js';
import { keepDeclared } from './keep-declared.js';

/** The result that a class, a JSON Schema or a Standard Schema declares. */
export function declaredReturns(given: unknown, tool: string): Returns {
  const where = `${tool}, \`returns\``;
  if (isRecord(given) || (typeof given === 'function' && isStandardSchema(given))) {
    const { schema, plan, finalCheck } = readSchema(given, 'result', where);
    return returnsOf(plan, schema, finalCheck);
  }
  if (typeof given !== 'function' || Reflect.get(globalThis, given.name) === given) {
    throw new ConfigError(
      `${where}: it must be a class of your own, a JSON Schema, a Standard Schema such as Zod's, ` +
        'or true on a method, for its return annotation.',
    );
  }
  return returnsOf(
    withScope(where, 'result', (scope) => scope.classPlan(given as Constructor, where)),
  );
}

/** The result that a method's return annotation declares. */
export function annotatedReturns(
  source: FieldShape | undefined,
  definitions: Definitions,
  tool: string,
): Returns {
  if (!source?.type) {
    throw new ConfigError(
      `${tool}: \`returns: true\` needs the method's return annotation, and none can be seen. Write one, ` +
        'and load the file through decotool (discovery, decotool/register or decotool build); or give `returns` a class or a schema.',
    );
  }
  const plan = annotationPlan(source, definitions, 'result', `${tool}, \`returns\``);
  const mayBeAbsent = source.optional && !takes(plan, 'null');
  return returnsOf(mayBeAbsent ? { kind: 'union', options: [plan, { kind: 'null' }] } : plan);
}

function returnsOf(plan: Plan, schema = emitSchema(plan), finalCheck?: FinalCheck): Returns {
  const check: Returns['check'] = (result) => {
    // JSON has no `undefined`.
    const parsed = checkValue(keepDeclared(result ?? null, plan), plan, finalCheck, startReading);
    return parsed instanceof Promise ? parsed.then(asChecked) : asChecked(parsed);
  };
  return { schema, check, leftOutMembers: () => leftOutMembers(plan, 'result') };
}

function startReading(maxIssues: number): Reading {
  return Object.assign(new Reading(undefined, Infinity, maxIssues), {
    repairing: false,
    rereading: true,
  });
}

function asChecked(parsed: Parsed): CheckedResult {
  if (parsed.ok) return { ok: true, value: parsed.value };
  return {
    ok: false,
    issues: linesOf(parsed).map((line) => line.replace(/^arguments:/, 'result:')),
  };
}
