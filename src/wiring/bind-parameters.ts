import { checkOptions } from '../core/check-options.js';
import type { ToolContext } from '../core/context.js';
import { ConfigError } from '../core/errors.js';
import type { Parameters } from '../core/parameters.js';
import type { CallableShape, FieldShape, TypeShape } from '../core/signature.js';
import type { Constructor } from '../core/types.js';
import type { ParameterRecord } from '../decorators/metadata.js';
import {
  declaredParameters,
  fieldParameters,
  shapeParameters,
  type DeclaredField,
} from '../schema/parameters.js';

/** All that is known of a method's or a function's parameters. */
export interface Callable {
  readonly where: string;
  readonly isMethod: boolean;
  /** The function's `length`. */
  readonly arity: number;
  readonly records: readonly ParameterRecord[];
  readonly reflected: readonly unknown[];
  readonly source: CallableShape | undefined;
  readonly definitions: Record<string, TypeShape> | undefined;
}

type Getter = (
  args: object,
  state: object | undefined,
  context: ToolContext | undefined,
) => unknown;

/** How a call's arguments, state and context reach the parameters. */
export interface Binding {
  parameters: Parameters;
  getters: Getter[];
  state: { type: Constructor; key: string | undefined } | undefined;
  usesContext: boolean;
}

interface Slot {
  index: number;
  label: string;
  source: FieldShape | undefined;
  reflected: unknown;
}

const NOT_CLASSES = new Set<unknown>([
  Object,
  String,
  Number,
  Boolean,
  BigInt,
  Symbol,
  Function,
  Promise,
]);
const USE_LOADER =
  'or load the file through decotool (discovery, decotool/register or decotool build)';

export function countParameters({ arity, records, reflected, source }: Callable): number {
  const decorated = records.map(({ index }) => index + 1);
  return Math.max(arity, reflected.length, source?.parameters.length ?? 0, ...decorated);
}

export function slotAt({ source, reflected }: Callable, index: number): Slot {
  const shape = source?.parameters[index];
  const label = shape?.name ? `parameter \`${shape.name}\`` : `parameter ${index + 1}`;
  return { index, label, source: shape, reflected: reflected[index] };
}

/** `hosted` are the parameters that the method's host fills. */
export function bindParameters(
  callable: Callable,
  whitelist: boolean,
  hosted: ReadonlySet<number> = new Set(),
): Binding {
  const { where, records, definitions } = callable;
  const count = Math.max(countParameters(callable), ...[...hosted].map((index) => index + 1));
  const binding: Omit<Binding, 'parameters'> = {
    getters: [],
    state: undefined,
    usesContext: false,
  };
  const fields: DeclaredField[] = [];
  const wholes: Parameters[] = [];

  for (let index = 0; index < count; index++) {
    if (hosted.has(index)) {
      binding.getters.push(() => undefined);
      continue;
    }
    const slot = slotAt(callable, index);
    const { label, source: shape } = slot;
    const [record, second] = records.filter((candidate) => candidate.index === index);
    if (second)
      throw new ConfigError(
        `${where}: ${label} has two of @Args, @Param, @State and @Context. Keep one.`,
      );
    if (!record) checkUndecorated(callable, slot);

    if (record?.role === 'context') {
      binding.usesContext = true;
      binding.getters.push((_args, _state, context) => context);
    } else if (record?.role === 'state') {
      if (binding.state)
        throw new ConfigError(`${where}: a tool has at most one @State. Merge the two classes.`);
      checkOptions(record.options, ['type', 'key'], `${where}, @State`);
      binding.state = {
        type: stateClass(where, slot, record.options.type),
        key: record.options.key,
      };
      binding.getters.push((_args, state) => state);
    } else if (record?.role === 'args' || (!record && shape?.name === '')) {
      wholes.push(wholeArguments(callable, slot, record?.type, whitelist));
      binding.getters.push((args) => args);
    } else {
      const field = declaredField(callable, slot, record);
      const { name } = field;
      if (fields.some((other) => other.name === name)) {
        throw new ConfigError(
          `${where}: two parameters are named \`${name}\`. Rename one in its @Param.`,
        );
      }
      fields.push(field);
      binding.getters.push((args) =>
        Object.hasOwn(args, name) ? (args as Record<string, unknown>)[name] : undefined,
      );
    }
  }
  if (wholes.length > 0 && wholes.length + fields.length > 1) {
    throw new ConfigError(
      `${where}: an @Args() or destructured parameter is the whole argument object, so there can be no ` +
        'other argument. Move the others into its type.',
    );
  }
  if (wholes[0]) return { ...binding, parameters: wholes[0] };
  return { ...binding, parameters: fieldParameters(fields, definitions, where, whitelist) };
}

/** A forgotten `@State()` or `@Context()` must not hand the parameter to the model. */
function checkUndecorated({ where, isMethod }: Callable, { label, source }: Slot): void {
  if (!source) {
    throw new ConfigError(
      `${where}: the name and type of ${label} can't be seen at run time. ` +
        `Add @Param('name'), @Args(Class), @State(Class) or @Context() to it, ${USE_LOADER}.`,
    );
  }
  const types = source.type?.kind === 'union' ? source.type.options : [source.type];
  const found = types.find((type) => type?.kind === 'class' || type?.kind === 'context');
  if (!found) return;
  const typeName = found.kind === 'class' ? `the class ${found.name}` : 'ToolContext';
  const decorators =
    found.kind === 'class'
      ? 'Add @State() for inner state, @Args() for the whole argument object, or @Param() for one argument.'
      : 'Add @Context().';
  const fix = isMethod
    ? decorators
    : 'Use an interface for an argument, or make the tool a @Tool method or a defineTool().';
  throw new ConfigError(
    `${where}: ${label} is typed as ${typeName}, and has no decorator to say who fills it. ${fix}`,
  );
}

export function declaredField(
  callable: Callable,
  slot: Slot,
  record: (ParameterRecord & { role: 'param' }) | undefined,
): DeclaredField {
  const { where } = callable;
  const { options = {}, rules = [] } = record ?? {};
  checkOptions(options, ['name', 'description', 'type', 'optional'], `${where}, @Param`);
  const name = options.name ?? slot.source?.name;
  if (typeof name !== 'string' || !name) {
    throw new ConfigError(
      `${where}: the name of ${slot.label} can't be seen at run time. Write @Param('name'), ${USE_LOADER}.`,
    );
  }
  return {
    ...options,
    name,
    rules,
    reflected: slot.reflected,
    hasDefault: slot.index >= callable.arity,
    source: slot.source,
  };
}

export function wholeArguments(
  { where, definitions }: Callable,
  slot: Slot,
  given: object | undefined,
  whitelist: boolean,
): Parameters {
  const type = given ?? classOf(slot);
  if (type) return declaredParameters(type, where, whitelist);
  if (slot.source?.type) return shapeParameters(slot.source, definitions, where, whitelist);
  throw new ConfigError(
    `${where}: the class of ${slot.label} can't be seen at run time. Write @Args(Class) or @Args(schema), ${USE_LOADER}.`,
  );
}

function stateClass(where: string, slot: Slot, given: Constructor | undefined): Constructor {
  const type = given ?? classOf(slot);
  if (typeof type === 'function' && !NOT_CLASSES.has(type)) return type;
  throw new ConfigError(
    `${where}: the class of the state in ${slot.label} can't be seen at run time. ` +
      'Write @State(Class), with a class whose field defaults are the initial value.',
  );
}

function classOf({ source, reflected }: Slot): Constructor | undefined {
  const type = (source?.type?.kind === 'class' ? source.type.get?.() : undefined) ?? reflected;
  return typeof type === 'function' && !NOT_CLASSES.has(type) ? (type as Constructor) : undefined;
}
