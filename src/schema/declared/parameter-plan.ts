import { ConfigError, messageOf } from '../../core/errors.js';
import type { FieldShape } from '../../core/signature.js';
import type { ParamOptions } from '../../decorators/metadata.js';
import { type Field, filler, type Plan, takes } from '../plan/plan.js';
import { refuseRepeatedKeys } from './class-plan.js';
import {
  blankDeclaration,
  type Declaration,
  declarationsOf,
  type Definitions,
  demandsPresence,
} from './declarations.js';
import { fieldPlan } from './field-plan.js';
import type { TypeScope } from './shape-plan.js';

/** A method's or function's parameter that is one argument. */
export interface DeclaredField {
  name: string;
  description?: string | undefined;
  type?: ParamOptions['type'] | undefined;
  optional?: boolean | undefined;
  rules: PropertyDecorator[];
  /** Its entry in `design:paramtypes`. */
  reflected?: unknown;
  /** It comes at or after the first parameter with a default. */
  hasDefault?: boolean | undefined;
  source?: FieldShape | undefined;
}

/** The plan of a plain object with a key for each parameter. */
export function parametersPlan(
  parameters: readonly DeclaredField[],
  definitions: Definitions,
  scope: TypeScope,
): Plan {
  const decorated = decoratedFields(parameters, scope.where);
  const firstDefault = parameters.find((parameter) => parameter.hasDefault);
  const fields = parameters.map((parameter): Field => {
    const { name, source } = parameter;
    const base = decorated.get(name) ?? blankDeclaration(name);
    // Without the source, only the first default is certain: a later parameter may have none.
    const written = source ? source.optional : parameter === firstDefault;
    const defined = base.rules.some(demandsPresence);
    const declaration: Declaration = {
      ...base,
      optional: parameter.optional ?? (base.optional || (written && !defined)),
      description: parameter.description ?? base.description,
      given: parameter.type,
      reflected: parameter.reflected,
      source,
      definitions,
    };
    const initial = parameter.optional === false ? undefined : source?.default;
    const field = fieldPlan(declaration, initial, scope, 'parameter');
    const shown = initial !== null || takes(field.plan, 'null');
    return { ...field, default: shown ? initial : undefined, fill: filler(initial) };
  });
  refuseRepeatedKeys(fields, scope.where);
  return { kind: 'object', fields };
}

/** A property decorator on a parameter would register under the method, so it gets a class of its own. */
function decoratedFields(
  parameters: readonly DeclaredField[],
  where: string,
): Map<string, Declaration> {
  if (parameters.every(({ rules }) => rules.length === 0)) return new Map();
  class Arguments {}
  for (const { name, rules } of parameters) {
    for (const rule of rules.toReversed()) {
      try {
        const returned: unknown = rule(Arguments.prototype, name);
        if (typeof returned === 'function') throw new Error('it lacks its parentheses');
      } catch (error) {
        throw new ConfigError(
          `${where}: a rule of \`${name}\` isn't a property decorator (${messageOf(error)}). Write it as in @Param('${name}', IsInt()).`,
          { cause: error },
        );
      }
    }
  }
  return declarationsOf(Arguments);
}
