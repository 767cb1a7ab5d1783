import { ConfigError } from '../core/errors.js';
import { classSignatureOf, type ClassSignature } from '../core/signature.js';
import { lineageOf, type Constructor } from '../core/types.js';
import { methodsOf, type ToolOptions } from '../decorators/metadata.js';
import { ownRecordsOf } from '../schema/declared/library-metadata.js';
import type { Callable } from './bind-parameters.js';

/** A `@Tool` method, as the nearest class that decorates it declares it. */
export interface ToolMethod {
  key: string | symbol;
  isStatic: boolean;
  options: ToolOptions<never>;
  docComment: string | undefined;
  callable: Callable;
  signature: ClassSignature | undefined;
}

/** A class's tools: instance methods, then static ones, each with the inherited first. */
export function toolMethodsOf(type: Constructor): ToolMethod[] {
  return [false, true].flatMap((isStatic) => {
    const methods = new Map<string | symbol, ToolMethod>();
    for (const owner of lineageOf(type)) {
      const holder = (isStatic ? owner : owner.prototype) as object;
      const signature = classSignatureOf(owner);
      const shapes = (isStatic ? signature?.staticMethods : signature?.methods) ?? {};
      for (const [key, record] of methodsOf(holder) ?? []) {
        const where = `${type.name}.${String(key)}`;
        const inherited = methods.get(key);
        const options = record.tool ?? inherited?.options;
        if (!options)
          throw new ConfigError(`${where} has decorated parameters, but no @Tool(). Add it.`);
        const method: unknown = Object.getOwnPropertyDescriptor(holder, key)?.value;
        if (typeof method !== 'function') {
          throw new ConfigError(
            `${where}: @Tool goes on a method, not on a field or an accessor. Write ${String(key)}() { … }.`,
          );
        }
        checkNoStrayRules(isStatic ? undefined : owner, key, where);
        const source = Object.hasOwn(shapes, key) ? shapes[key as string] : undefined;
        const callable: Callable = {
          where,
          isMethod: true,
          arity: method.length,
          records: record.parameters,
          reflected:
            (Reflect.getOwnMetadata('design:paramtypes', holder, key) as unknown[] | undefined) ??
            [],
          source,
          definitions: signature?.definitions,
        };
        methods.set(key, {
          key,
          isStatic,
          options,
          docComment: source?.description ?? inherited?.docComment,
          callable,
          signature,
        });
      }
    }
    return [...methods.values()];
  });
}

/** class-validator files a rule that is put on a parameter under the method's name, where nothing enforces it. */
function checkNoStrayRules(
  owner: Constructor | undefined,
  key: string | symbol,
  where: string,
): void {
  // A static method's is filed under its class's constructor, which is Function.
  const { rules, types, transforms } = ownRecordsOf(owner ?? Function);
  if (
    !rules.some(({ propertyName }) => propertyName === key) &&
    !types?.has(String(key)) &&
    !transforms?.has(String(key))
  )
    return;
  throw new ConfigError(
    `${where}: a rule that decorates a parameter directly would be ignored. Pass it to @Param, as in @Param('limit', Min(1)).`,
  );
}
