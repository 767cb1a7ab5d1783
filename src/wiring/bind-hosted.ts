import { ConfigError } from '../core/errors.js';
import type { Parameters } from '../core/parameters.js';
import type { HostedMethod, HostInput } from '../core/tool-host.js';
import { lineageOf, type Constructor } from '../core/types.js';
import { warn } from '../core/warn.js';
import { apiRecordsOf } from '../schema/declared/swagger-metadata.js';
import { mergeParameters } from '../schema/merge-parameters.js';
import { declaredParameters, fieldParameters, type DeclaredField } from '../schema/parameters.js';
import { isStandardSchema } from '../schema/written/standard-schema.js';
import {
  bindParameters,
  declaredField,
  slotAt,
  wholeArguments,
  type Binding,
  type Callable,
} from './bind-parameters.js';

/** A binding whose getters give nothing for the parameters that the host fills. */
export interface HostedBinding extends Binding {
  /** The value of each of the host's inputs. */
  values: (args: object) => unknown[];
}

/** Where an input's value is: in which part of the arguments, and under which name. */
type Address = [part: Parameters | 'fields', name?: string];

/** Makes one object of arguments from the host's inputs and the method's other parameters. */
export function bindHosted(
  callable: Callable,
  whitelist: boolean,
  { inputs, fills }: HostedMethod,
): HostedBinding {
  const own = bindParameters(callable, whitelist, fills);
  if (inputs.length === 0) return { ...own, values: () => [] };
  const binding =
    arrange(callable, whitelist, own, inputs, false) ??
    arrange(callable, whitelist, own, inputs, true);
  if (binding) return binding;
  throw new ConfigError(
    `${callable.where}: two of its parameters take the same argument. Rename one with decotool's @Param('name').`,
  );
}

/** With `nested`, a whole is one argument that is named after its place, such as `body`. */
function arrange(
  callable: Callable,
  whitelist: boolean,
  own: Binding,
  inputs: readonly HostInput[],
  nested: boolean,
): HostedBinding | undefined {
  const { where, records, definitions } = callable;
  const wholes = new Map<HostInput, Parameters>();
  const fields = new Map<HostInput, DeclaredField>();
  for (const input of inputs) {
    const { index = -1, source, reflected } = input;
    const slot = { ...slotAt(callable, index), source, reflected };
    const record = records.find((candidate) => candidate.index === index);
    const given = record?.role === 'args' ? record.type : undefined;
    if (record?.role === 'param') {
      const { optional = source.optional } = record.options;
      fields.set(input, {
        ...declaredField(callable, slot, record),
        ...(optional && { optional }),
      });
    } else if (input.isWhole && !nested) {
      let whole = wholeArguments(callable, slot, given, whitelist);
      // A class with no rules can't be meant for a whitelist, which would leave nothing of it.
      if (!takesAny(whole)) whole = documentedArguments(given ?? reflected, where) ?? whole;
      if (!takesAny(whole)) {
        warn(
          `${where}: a model can give nothing for ${slot.label}, since none of its fields has a rule. Add class-validator's, or @Args(schema).`,
        );
      }
      wholes.set(input, whole);
    } else {
      fields.set(input, {
        name: source.name,
        rules: [],
        source,
        reflected,
        ...typed(input, given),
      });
    }
  }

  const named: DeclaredField[] = [];
  const addresses = inputs.map((input): Address => {
    if (wholes.has(input)) return [wholes.get(input)!];
    const { name } = fields.get(input)!;
    const isBeside = (other: HostInput): boolean => other.place === input.place;
    const others = [...wholes].filter(([other]) => isBeside(other)).map(([, part]) => part);
    if (input.index === undefined) others.push(own.parameters);
    const holder = others.find((part) => part.names().declared.includes(name));
    if (holder) return [holder, name];
    const [first] = [...fields].find(([other, field]) => isBeside(other) && field.name === name)!;
    if (first === input) named.push(fields.get(input)!);
    return ['fields', name];
  });

  if (new Set(named.map(({ name }) => name)).size < named.length) return undefined;
  const ofFields = fieldParameters(named, definitions, where, whitelist);
  const parts = [ofFields, ...wholes.values(), own.parameters].filter(
    (part) => takesAny(part) || [...wholes.values()].includes(part),
  );
  const merged = mergeParameters(parts.length > 0 ? parts : [ofFields]);
  if (!merged) return undefined;
  const valueOf = (args: object, part: Parameters): object =>
    merged.split(args)[parts.indexOf(part)] ?? {};
  return {
    ...own,
    parameters: merged.parameters,
    getters: own.getters.map(
      (get) => (args, state, context) => get(valueOf(args, own.parameters), state, context),
    ),
    values: (args) =>
      addresses.map(([part, name]) => {
        const value = valueOf(args, part === 'fields' ? ofFields : part);
        if (name === undefined) return value;
        return Object.hasOwn(value, name) ? (Reflect.get(value, name) as unknown) : undefined;
      }),
  };
}

/** What `@Args(given)` says of a whole that has become one argument. */
function typed({ source }: HostInput, given: object | undefined): Partial<DeclaredField> {
  if (!given) return {};
  if (typeof given === 'function' && !isStandardSchema(given)) return { type: given as never };
  const type = { kind: 'schema', name: source.name, get: () => given } as const;
  return { source: { ...source, type }, reflected: undefined };
}

/** The fields of a class, if Swagger's decorators describe every one. */
function documentedArguments(type: unknown, where: string): Parameters | undefined {
  if (typeof type !== 'function') return undefined;
  const documented = lineageOf(type as Constructor).flatMap((link) => [
    ...(apiRecordsOf(link)?.keys() ?? []),
  ]);
  try {
    const all = declaredParameters(type, where);
    return all.names().declared.every((name) => documented.includes(name)) ? all : undefined;
  } catch (error) {
    if (error instanceof ConfigError) return undefined;
    throw error;
  }
}

function takesAny(part: Parameters): boolean {
  const { declared, open } = part.names();
  return open || declared.length > 0;
}
