import { ConfigError } from '../core/errors.js';
import { classSignatureOf } from '../core/signature.js';
import type { Constructor } from '../core/types.js';
import { forwardsArguments } from './class-source.js';
import { nameOf, type Container } from './providers.js';
import {
  declaredDependencies,
  describeRegistration,
  inheritsDependencies,
  isUndecorated,
  registrationOf,
  tokensOf,
  undelayed,
  type Dependency,
} from './tsyringe-internals.js';

/** What the compiler emits for an interface, a primitive, an array or a function. */
const NOT_INJECTABLE = new Set<unknown>([
  Object,
  String,
  Number,
  Boolean,
  Array,
  Function,
  Symbol,
  BigInt,
  Promise,
  Date,
  Map,
  Set,
]);

/** What a class's constructor takes, going by the class that declares the constructor. `undefined` leaves a default to apply. */
export function dependenciesOf(type: Constructor, where: string): (Dependency | undefined)[] {
  const declared = declaredDependencies(type);
  const parent: unknown = Object.getPrototypeOf(type);
  if (!declared && type.length === 0) {
    const inherits =
      typeof parent === 'function' && parent !== Function.prototype && forwardsArguments(type);
    // A base class from a library, such as EventEmitter, has only optional parameters to offer.
    return inherits && hasInjectableAncestor(type)
      ? dependenciesOf(parent as Constructor, where)
      : [];
  }
  return Array.from({ length: Math.max(type.length, declared?.length ?? 0) }, (_, index) => {
    const dependency = declared?.[index];
    if (dependency?.token !== undefined && !NOT_INJECTABLE.has(dependency.token)) return dependency;
    if (index >= type.length) return undefined;
    const fix =
      declared || !isUndecorated(type)
        ? "An interface, a primitive, an `import type` and a circular import leave none, and nor does a compiler without decorator metadata. Add @inject('Token') or @inject(Class) to it."
        : `Add @injectable() to ${type.name}, or make it in a useFactory provider.`;
    throw new ConfigError(
      `${where}: parameter ${index + 1} of ${type.name}'s constructor has no type to inject by. ${fix}`,
    );
  });
}

function hasInjectableAncestor(type: Constructor): boolean {
  return (
    inheritsDependencies(type) ||
    classSignatureOf(Object.getPrototypeOf(type) as object) !== undefined
  );
}

/** Refuses a token for which tsyringe would guess, or give an error that names nothing. */
export function checkProvided(
  token: unknown,
  container: Container,
  { isToolset, isOptional }: { isToolset: boolean; isOptional: boolean },
  where: () => string,
): void {
  const isClass = typeof token === 'function';
  if (isClass) checkOneCopy(token as Constructor, container, where());
  if (registrationOf(container, token) || undelayed(token) !== token) return;
  if (isClass && !isToolset) checkConcrete(token as Constructor, where());
  if (isClass || isOptional) return;
  throw new ConfigError(
    `${where()}: nothing provides the token ${nameOf(token)}. Add { token: ${nameOf(token)}, useClass: … } to \`providers\`.`,
  );
}

/** At run time an abstract class looks like any other, so one with no binding must be known to be concrete. */
function checkConcrete(type: Constructor, where: string): void {
  const signature = classSignatureOf(type);
  if (signature ? !signature.abstract : !isUndecorated(type)) return;
  const provider = `Add { token: ${type.name}, useClass: … } to \`providers\``;
  throw new ConfigError(
    signature
      ? `${where}: ${type.name} is abstract, and nothing provides it. ${provider}.`
      : `${where}: nothing provides ${type.name}, which may be abstract. ${provider}, or mark it @injectable() if it is concrete.`,
  );
}

/** Refuses to go on where an override was bound to another copy of this class, and so would be ignored. */
function checkOneCopy(type: Constructor, container: Container, where: string): void {
  const file = classSignatureOf(type)?.file;
  const isOverridden = (token: unknown): boolean => {
    const registration = registrationOf(container, token);
    return registration !== undefined && describeRegistration(registration).useClass !== token;
  };
  if (isOverridden(type)) return;
  const isCopy = (token: unknown): boolean => {
    if (typeof token !== 'function' || token === type || token.name !== type.name) return false;
    const otherFile = classSignatureOf(token)?.file;
    return file && otherFile ? isSameSource(file, otherFile) : Boolean(file ?? otherFile);
  };
  if (!tokensOf(container).some((token) => isCopy(token) && isOverridden(token))) return;
  throw new ConfigError(
    `${where}: the provider for ${nameOf(type)} would be ignored, because its token is a second copy of the class, ` +
      "compiled by something other than decotool's loader. Use a string token, pass the toolset classes in " +
      '`toolsets` instead of a path, or run the app with `node --import decotool/register`.',
  );
}

/** Built output names its source by a relative path. */
function isSameSource(a: string, b: string): boolean {
  return a === b || a.endsWith(`/${b}`) || b.endsWith(`/${a}`);
}
