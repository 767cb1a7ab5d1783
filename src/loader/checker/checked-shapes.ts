import type { FieldShape, TypeShape } from '../../core/signature.js';
import { clip } from '../../core/text.js';
import { isProjectFile } from '../file-kinds.js';
import { NamedTypes } from '../signatures/named-types.js';
import {
  cannotBeSent,
  defined,
  impossible,
  isEmpty,
  LOSES_DECORATORS,
  NEVER,
  NO_FUNCTIONS,
  isSupported,
  textOf,
  typed,
  UNDEFINED,
  union,
  unsupported,
  unsupportedIn,
  type ObjectShape,
} from '../signatures/shape-algebra.js';
import type { Compiler, Program, Type, TypeSymbol } from './compiler.js';
import type { Origins } from './origins.js';
import { descriptionOf, hasRules } from './properties.js';
import type { OpenFile } from './session.js';
import { textPattern } from './text-pattern.js';
import { isUnresolved, type Parts } from './written-type.js';

const BUILT_IN: Record<string, TypeShape> = {
  Date: { kind: 'date' },
  URL: { kind: 'url' },
  String: { kind: 'string' },
  Number: { kind: 'number' },
  Boolean: { kind: 'boolean' },
  Object: { kind: 'object', fields: [], rest: { kind: 'unknown' } },
};
const PLATFORM = /\/lib\.[\w.]+\.d\.ts$|\/@types\/node\//;

/**
 * Turns the checker's types into shapes. A union's members that JSON can't carry are left out. In a
 * type that the user can't change, which is `foreign`, so is any member or optional field with a fault.
 */
export class CheckedShapes {
  readonly named: NamedTypes = new NamedTypes({ maxDepth: 200, maxTypes: 2500 });
  readonly names: Map<TypeShape, string> = new Map();
  readonly #open: OpenFile;
  readonly #compiler: Compiler;
  readonly #program: Program;
  readonly #origins: Origins;
  readonly #faults: Map<Type, TypeShape>;

  /** `faults` gathers the recursive types that turn out to have one, for a second reading. */
  constructor(open: OpenFile, origins: Origins, faults: Map<Type, TypeShape>) {
    this.#faults = faults;
    this.#open = open;
    this.#compiler = open.compiler;
    this.#program = open.program;
    this.#origins = origins;
  }

  read(type: Type, foreign: boolean): TypeShape {
    const simple = this.#simple(type) ?? this.#faults.get(type);
    if (simple || this.named.isExhausted) return simple ?? NEVER;
    const { TypeFlags } = this.#compiler.enums;
    const isUnion = type.flags & TypeFlags.Union;
    if (!isUnion && !(type.flags & (TypeFlags.Object | TypeFlags.Intersection))) {
      const bound = this.#program.checker.getBaseConstraintOfType(type);
      if (bound && bound !== type && !(bound.flags & TypeFlags.Unknown))
        return this.read(bound, foreign);
      return this.#refuse(type, 'it is a type parameter with no constraint');
    }
    const alias = this.#compiler.alias(type);
    if (isUnion && !alias) return this.#union(type, foreign);
    const written = (alias ?? type.getSymbol())?.name ?? '';
    // A knot is tied at an array's items, which have a name of more use.
    if (!alias && /^(Readonly)?Array$/.test(written)) return this.#structure(type, foreign);
    const name = /^[a-z]\w*$/i.test(written) ? written : 'Type';
    const named = this.named.shapeOf(type, name, [], () => {
      const shape = isUnion
        ? defined(this.#union(type, this.#isForeign(alias!, foreign)))
        : this.#structure(type, foreign);
      if (name !== 'Type') this.names.set(shape, name);
      return shape;
    });
    if (named.kind === 'ref') this.#noteFault(type, this.named.finished(named.name));
    // Behind a reference, `undefined` couldn't make a field optional.
    const mayBeAbsent =
      isUnion &&
      this.#compiler
        .members(type)
        .some(({ flags }) => flags & (TypeFlags.Undefined | TypeFlags.Void));
    return mayBeAbsent ? union([named, UNDEFINED]) : named;
  }

  #noteFault(type: Type, shape: TypeShape | undefined): void {
    const [fault] = shape && !isSupported(shape) ? unsupportedIn(shape) : [];
    if (fault)
      this.#faults.set(
        type,
        (cannotBeSent(shape!) ? impossible : unsupported)(fault.text, fault.reason),
      );
  }

  #simple(type: Type): TypeShape | undefined {
    const { TypeFlags: is } = this.#compiler.enums;
    const { flags } = type;
    if (isUnresolved(this.#compiler, type))
      return unsupported('an imported type', "TypeScript can't find it. Install its types");
    if (flags & (is.Any | is.Unknown)) return { kind: 'unknown' };
    if (flags & (is.Undefined | is.Void)) return UNDEFINED;
    if (flags & is.Never) return NEVER;
    if (flags & is.Null) return { kind: 'null' };
    if (flags & is.Boolean) return { kind: 'boolean' };
    if (flags & is.Number) return { kind: 'number' };
    if (flags & is.NonPrimitive) return BUILT_IN.Object;
    if (flags & is.BigIntLike) return this.#notJson(type, 'JSON has no bigint');
    if (flags & is.ESSymbolLike) return this.#notJson(type, 'JSON has no symbols');
    if (flags & is.BooleanLiteral)
      return { kind: 'literal', value: this.#program.checker.typeToString(type) === 'true' };
    if (flags & (is.StringLiteral | is.NumberLiteral)) {
      const { value } = type as Type & { value: string | number };
      const isMember = flags & is.EnumLiteral && typeof value === 'number';
      return { kind: 'literal', value, ...(isMember && { name: type.getSymbol()!.name }) };
    }
    if (flags & is.Union) return undefined;
    if (flags & is.Enum) return { kind: 'number' };
    if (!(flags & is.StringLike)) return undefined;
    const pattern = textPattern(this.#compiler, type);
    return { kind: 'string', ...(pattern && { pattern }) };
  }

  #union(type: Type, foreign: boolean): TypeShape {
    const members = this.#compiler.members(type);
    const all = members.map((member) => this.read(member, foreign));
    const kept = all.map((shape, at): TypeShape => {
      const member = members[at]!;
      const isOmitted = !isEmpty(shape) && (foreign ? !isSupported(shape) : cannotBeSent(shape));
      return isOmitted || this.#isPackageObject(member, shape)
        ? { kind: 'omitted', text: this.#text(member) }
        : shape;
    });
    const isEnough = kept.some((each) => !isEmpty(each) && each.kind !== 'omitted');
    // Each version of TypeScript has an order of its own, and one of them varies between runs.
    return union((isEnough ? kept : all).toSorted(byValue));
  }

  /** A package's class is out of reach in a union, and one with methods holds no mere arguments. */
  #isPackageObject(type: Type, shape: TypeShape): boolean {
    if (shape.kind !== 'class' || isProjectFile((shape as { file?: string }).file!)) return false;
    return this.#hasMethods(this.#program.checker.getPropertiesOfType(type));
  }

  #structure(type: Type, foreign: boolean): TypeShape {
    const { checker } = this.#program;
    const { TypeFlags, SignatureKind } = this.#compiler.enums;
    if (type.flags & TypeFlags.Intersection) {
      // A brand, as in `string & { brand: 'Id' }`, exists for the type checker alone.
      for (const member of this.#compiler.members(type)) {
        const isObject = member.flags & (TypeFlags.Object | TypeFlags.NonPrimitive);
        if (!isObject || this.#builtIn(member) || checker.isArrayLikeType(member))
          return this.read(member, foreign);
      }
    }
    const known = this.#builtIn(type) ?? this.#class(type);
    if (known) return known;
    if (checker.isTupleType(type)) return this.#tuple(type, foreign);
    if (checker.isArrayLikeType(type)) {
      const indexes = this.#compiler.indexes(this.#program, type);
      const { value } = indexes.find(({ key }) => key.flags & TypeFlags.Number)!;
      const items = defined(this.read(value, foreign));
      return items === NEVER ? { kind: 'tuple', items: [], required: 0 } : { kind: 'array', items };
    }
    const kinds = [SignatureKind.Call, SignatureKind.Construct];
    if (kinds.some((kind) => checker.getSignaturesOfType(type, kind).length > 0))
      return this.#notJson(type, NO_FUNCTIONS);
    return this.#object(type, foreign);
  }

  #builtIn(type: Type): TypeShape | undefined {
    const symbol = type.getSymbol();
    if (!symbol || !Object.hasOwn(BUILT_IN, symbol.name)) return undefined;
    const isPlatform = this.#compiler.declarations(symbol).some(({ file }) => PLATFORM.test(file));
    return isPlatform ? BUILT_IN[symbol.name] : undefined;
  }

  /** A class that may have rules stays a class. Any other package's class is read as its fields. */
  #class(type: Type): TypeShape | undefined {
    const symbol = type.getSymbol();
    if (!symbol || !(symbol.flags & this.#compiler.enums.SymbolFlags.Class)) return undefined;
    const [declaration] = this.#compiler.declarations(symbol);
    const { file } = declaration!;
    if (!isProjectFile(file) && !this.#origins.mayHaveRules(file)) return undefined;
    const node = declaration!.node() as Parts;
    const name = node.name?.getText() ?? symbol.name;
    return { kind: 'class', name, file: node.getSourceFile().fileName } as TypeShape;
  }

  #tuple(type: Type, foreign: boolean): TypeShape {
    const { ElementFlags } = this.#compiler.enums;
    const flags = this.#compiler.tupleFlags(type);
    const items = this.#program.checker
      .getTypeArguments(type as never)
      .slice(0, flags.length)
      .map((item) => defined(this.read(item, foreign)));
    const required = flags.filter((flag) => flag & ElementFlags.Required).length;
    const restAt = flags.findIndex((flag) => flag & ElementFlags.Variable);
    if (restAt === -1) return { kind: 'tuple', items, required };
    if (restAt < flags.length - 1)
      return this.#refuse(
        type,
        'a JSON Schema has no items after a rest. Move the rest to the end',
      );
    return { kind: 'tuple', items: items.slice(0, -1), required, rest: items.at(-1)! };
  }

  #object(type: Type, foreign: boolean): TypeShape {
    const properties = this.#program.checker.getPropertiesOfType(type);
    if (this.#isMappedDate(properties)) return { kind: 'date' };
    if (this.#hasMethods(properties))
      return this.#notJson(type, `it has methods, and ${NO_FUNCTIONS}`);

    const shape: ObjectShape = { kind: 'object', fields: [] };
    for (const property of properties) {
      // This is how the checker names a symbol key and a #private field.
      if (/^(__[@#]|#)/.test(String(property.escapedName))) continue;
      if (hasRules(this.#open, this.#origins, property))
        return this.#refuse(type, LOSES_DECORATORS);
      const isForeign = this.#isForeign(property, foreign);
      const field = this.#field(property, isForeign);
      if (field.type === NEVER && !field.optional) return NEVER;
      if (field.type === UNDEFINED) continue;
      if (isSupported(field.type!)) shape.fields.push(field);
      // The first fault is enough, and the rest of such a type may be the whole DOM.
      else if (!isForeign || !field.optional) return { kind: 'object', fields: [field] };
    }
    const indexes = this.#compiler.indexes(this.#program, type).flatMap(({ key, value }) => {
      const rest = defined(this.read(value, foreign));
      const isUsed = !(key.flags & this.#compiler.enums.TypeFlags.ESSymbolLike);
      return isUsed && rest !== NEVER && rest !== UNDEFINED
        ? { rest, keys: textPattern(this.#compiler, key) }
        : [];
    });
    const index = indexes.find(({ keys }) => !keys) ?? indexes[0];
    return {
      ...shape,
      ...(index && { rest: index.rest }),
      ...(index?.keys && { keys: index.keys }),
    };
  }

  #hasMethods(properties: readonly TypeSymbol[]): boolean {
    const { Method, Optional } = this.#compiler.enums.SymbolFlags;
    return properties.some(({ flags }) => flags & Method && !(flags & Optional));
  }

  /** A simple `DeepPartial` maps a `Date`'s methods too, though only a `Date` is meant. */
  #isMappedDate(properties: readonly TypeSymbol[]): boolean {
    const mark = properties.find(({ name }) => name === 'getTimezoneOffset');
    return !!mark && this.#compiler.declarations(mark).some(({ file }) => PLATFORM.test(file));
  }

  #field(property: TypeSymbol, foreign: boolean): FieldShape {
    const type = this.read(this.#program.checker.getTypeOfSymbol(property), foreign);
    const optional = (property.flags & this.#compiler.enums.SymbolFlags.Optional) !== 0;
    const description = descriptionOf(this.#open, property);
    return {
      name: property.name,
      ...typed(type === NEVER && optional ? UNDEFINED : type, optional),
      ...(description && { description }),
    };
  }

  #isForeign(symbol: TypeSymbol, otherwise: boolean): boolean {
    const [declaration] = this.#compiler.declarations(symbol);
    return declaration ? !this.#origins.isOwn(declaration.file) : otherwise;
  }

  #refuse(type: Type, reason: string): TypeShape {
    return unsupported(this.#text(type), reason);
  }

  #notJson(type: Type, reason: string): TypeShape {
    return impossible(this.#text(type), reason);
  }

  #text(type: Type): string {
    return clip(this.#program.checker.typeToString(type), 80);
  }
}

/** Literals first, in order, and `null` last. */
function byValue(a: TypeShape, b: TypeShape): number {
  const rank = ({ kind }: TypeShape) => (kind === 'literal' ? 0 : kind === 'null' ? 2 : 1);
  if (a.kind === 'literal' && b.kind === 'literal' && typeof a.value === typeof b.value)
    return a.value < b.value ? -1 : 1;
  const text = (shape: TypeShape) =>
    shape.kind === 'literal' ? typeof shape.value : textOf(shape);
  return rank(a) - rank(b) || (text(a) < text(b) ? -1 : 1);
}
