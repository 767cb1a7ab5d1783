import { ConfigError } from './errors.js';
import { lineageOf, type AbstractConstructor, type Json } from './types.js';

/**
 * What the loader reads from source and attaches to a class or function, as an own property under
 * this key. `decotool build` bakes it into users' JavaScript, so it is a stored format.
 */
export const SIGNATURE: unique symbol = Symbol.for('decotool.signature');
export const SIGNATURE_VERSION = 1.2;

/** A type as it was written. Aliases, interfaces and enums are already resolved. */
export type TypeShape =
  | { kind: 'number' | 'boolean' | 'null' | 'date' | 'url' }
  /** `pattern` is the regular expression of a template literal type. */
  | { kind: 'string'; pattern?: string }
  /** A written `unknown` or `any`: any JSON value. */
  | { kind: 'unknown' }
  /** `name` is set on a member of a numeric enum, whose value says nothing by itself. */
  | { kind: 'literal'; value: string | number | boolean; name?: string }
  | { kind: 'array'; items: TypeShape }
  /** The first `required` items must be there. */
  | { kind: 'tuple'; items: TypeShape[]; required: number; rest?: TypeShape }
  | { kind: 'union'; options: TypeShape[] }
  /** `rest` is the type of undeclared keys, as in `Record<string, T>`. They must match `keys`, if given. */
  | { kind: 'object'; fields: FieldShape[]; rest?: TypeShape; keys?: string }
  /** A recursive type, found in the signature's `definitions`. */
  | { kind: 'ref'; name: string }
  /** A repeated type, found there too. It means just what it would if it were written in place. */
  | { kind: 'shared'; name: string }
  /** `get` is lazy, since classes may refer to each other. It is missing where the class is out of reach. */
  | { kind: 'class'; name: string; get?: () => AbstractConstructor }
  /** `z.infer<typeof name>` or the like. `get` gives the Standard Schema or JSON Schema, as for a class. */
  | { kind: 'schema'; name: string; get?: () => object }
  | { kind: 'context' }
  /** A member of a union that JSON can't carry. The other members are offered without it. */
  | { kind: 'omitted'; text: string }
  /** It is an error only if a tool's schema needs it. */
  | { kind: 'unsupported'; text: string; reason: string };

/** A field or a parameter. */
export interface FieldShape {
  /** Empty for a destructured parameter. */
  name: string;
  /** Missing where there is no annotation, and no literal default to infer one from. */
  type?: TypeShape;
  /** It has a `?`, a default, or `undefined` in its type. */
  optional: boolean;
  /** The default, where it is a literal. */
  default?: Json;
  description?: string;
  /** Of a class's field. */
  line?: number;
  /** Asks TypeScript's checker, where the loader's own reader couldn't read all of the type. It can be slow. */
  check?: () => CheckedType;
}

/** What TypeScript's checker makes of a field's or a parameter's type. */
export interface CheckedType {
  type: TypeShape;
  /** The type includes `undefined`. */
  optional: boolean;
  definitions?: Record<string, TypeShape>;
}

export interface CallableShape {
  /** The doc comment, without its tags. */
  description?: string;
  /** A rest parameter has an unsupported type. */
  parameters: FieldShape[];
  /** A method's return annotation, without its `Promise`. */
  returns?: FieldShape;
  line: number;
}

interface SignatureBase {
  version: typeof SIGNATURE_VERSION;
  /** The source file: an absolute path, or one relative to the project in built output. */
  file: string;
  definitions?: Record<string, TypeShape>;
}

/** A function with no description can't be a tool, so its parameters are left unread. */
export interface FunctionSignature extends SignatureBase, CallableShape {
  kind: 'function';
  name: string;
}

/** It covers what the class itself declares, not what it inherits. */
export interface ClassSignature extends SignatureBase {
  kind: 'class';
  name: string;
  line: number;
  abstract: boolean;
  description?: string;
  /** Public instance fields. */
  fields: FieldShape[];
  /** Decorated methods only. */
  methods: Record<string, CallableShape>;
  staticMethods: Record<string, CallableShape>;
}

export function classSignatureOf(target: object): ClassSignature | undefined {
  const signature = ownSignature(target);
  return signature?.kind === 'class' ? signature : undefined;
}

/** Where the nearest class in a line of inheritance declares a field. */
export function placeOfField(
  type: AbstractConstructor,
  name: string,
): { file: string; line: number } | undefined {
  for (const signature of lineageOf(type).map(classSignatureOf).toReversed()) {
    const line = signature?.fields.find((field) => field.name === name)?.line;
    if (line) return { file: signature.file, line };
  }
  return undefined;
}

export function functionSignatureOf(target: object): FunctionSignature | undefined {
  const signature = ownSignature(target);
  return signature?.kind === 'function' ? signature : undefined;
}

function ownSignature(target: object): ClassSignature | FunctionSignature | undefined {
  if (!Object.hasOwn(target, SIGNATURE)) return undefined;
  const signature = Reflect.get(target, SIGNATURE) as ClassSignature | FunctionSignature;
  const version: number = signature.version;
  if (version > SIGNATURE_VERSION) {
    throw new ConfigError(
      `${signature.file} was built by a newer decotool (signature format ${version}). ` +
        'Upgrade decotool, or run `decotool build` again with this version.',
    );
  }
  return signature;
}
