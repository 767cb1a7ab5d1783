import { type AbstractConstructor, lineageOf } from '../../core/types.js';
import { warn } from '../../core/warn.js';
import { ANY, type Field, type Plan } from '../plan/plan.js';
import { transformedValue } from '../result/class-rules.js';
import { type Declaration, isOnlyDocumented } from './declarations.js';
import { isMappedType } from './mapped-types.js';

const FIX =
  "Add @Expose() to each field that the model may read and @Exclude() to the class, or run through decotool's loader " +
  '(node --import decotool/register), which reads the source.';

/** A result is plain data, so it has no defaults. A getter's value is there only if the tool returns an instance. */
export function resultField(field: Field, declaration: Declaration, instance: object): Field {
  const { property, key, exposed, transforms } = declaration;
  return {
    ...field,
    property: key,
    required: field.required && !isComputed(instance, property) && !isOnlyDocumented(declaration),
    take: (owner) =>
      exposed || Reflect.get(owner, property) !== undefined
        ? transformedValue(owner, property, transforms)
        : undefined,
  };
}

/**
 * The plan of a class whose source wasn't read. Unless its instance has them all, as it does from ES2022
 * on, the compiler has left no trace of the fields that have no decorator.
 */
export function unreadResultPlan(
  type: AbstractConstructor,
  instance: object,
  declarations: ReadonlyMap<string, Declaration>,
  fields: Field[],
  where: string,
  tagKey: string | undefined,
): Plan {
  const stored = [...declarations.values()].filter(
    ({ property }) => !isComputed(instance, property),
  );
  const definesFields =
    stored.every(({ property }) => Object.hasOwn(instance, property)) &&
    Object.values(instance).includes(undefined);
  if (definesFields) return { kind: 'object', fields };

  const isChosen = ({ excluded, exposed, rules, api, description, source }: Declaration): boolean =>
    !excluded && !!(exposed || rules.length > 0 || api || description || source);
  // Keeping every field would bring back those that `OmitType` took out.
  if (!stored.some(isChosen) && !lineageOf(type).some(isMappedType)) {
    warn(
      `${where}: its fields can't be seen at run time, so a result keeps every field that has no @Exclude(). ${FIX}`,
    );
    return {
      kind: 'object',
      fields: fields.filter(({ key }) => key === tagKey),
      rest: ANY,
      shownAs: type,
    };
  }

  let warned = false;
  const onDropped = (key: string): void => {
    if (warned || declarations.has(key)) return;
    warned = true;
    warn(
      `${where}: \`${key}\` was left out of a result, as is any field that has no decorator. ${FIX}`,
    );
  };
  return { kind: 'object', fields, onDropped };
}

function isComputed(instance: object, property: string): boolean {
  return property in instance && !Object.hasOwn(instance, property);
}
