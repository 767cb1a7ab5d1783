// What Nest's decorators record on a method. It is read by key, so that Nest needn't be installed.
import 'reflect-metadata';
import type { MethodFacts } from '../core/tool-host.js';
import { lineageOf } from '../core/types.js';

export const ENHANCER_KEYS = {
  guards: '__guards__',
  interceptors: '__interceptors__',
  pipes: '__pipes__',
  filters: '__exceptionFilters__',
} as const;
export type EnhancerKind = keyof typeof ENHANCER_KEYS;

/** Nest's `RouteParamtypes`, by number. */
const DECORATORS =
  'Req Res Next Body Query Param Headers Session UploadedFile UploadedFiles HostParam Ip RawBody'.split(
    ' ',
  );

/** The parts of a request that a model may fill, by their decorators. */
export const PLACES: Readonly<Record<string, string | undefined>> = {
  Body: 'body',
  Query: 'query',
  Param: 'params',
};

export interface NestParameter {
  readonly index: number;
  /** Nest's number for its decorator, or the id of one of the app's own. */
  readonly type: number | string;
  /** The name of a built-in decorator, or else empty. */
  readonly decorator: string;
  readonly data?: unknown;
  readonly pipes: readonly object[];
  readonly schema?: object;
  readonly factory?: (data: unknown, context: unknown) => unknown;
}

type Method = Pick<MethodFacts, 'type' | 'key' | 'isStatic'>;

/** The parameters that have a Nest decorator, except those that `@State` or `@Context` fills. */
export function nestParameters({ type, key, isStatic, parameters }: MethodFacts): NestParameter[] {
  const recorded = Reflect.getMetadata('__routeArguments__', isStatic ? Function : type, key) as
    | Record<string, NestParameter>
    | undefined;
  return Object.entries(recorded ?? {})
    .map(([id, parameter]) => {
      const kind = id.split(':')[0]!;
      const pipes = parameter.pipes.filter(Boolean);
      return parameter.factory
        ? { ...parameter, pipes, type: kind, decorator: '' }
        : { ...parameter, pipes, type: Number(kind), decorator: DECORATORS[Number(kind)] ?? '' };
    })
    .filter(({ index }) => !['state', 'context'].includes(parameters[index]?.role ?? ''))
    .toSorted((one, other) => one.index - other.index);
}

/** The function that holds a method's metadata. A plain override keeps the rules of what it overrides. */
export function handlerOf({ type, key, isStatic }: Method): object {
  const methods = lineageOf(type)
    .map((owner) => Reflect.get((isStatic ? owner : owner.prototype) as object, key) as object)
    .filter((method) => typeof method === 'function');
  return (
    methods.findLast((method) => Reflect.getOwnMetadataKeys(method).length > 0) ?? methods.at(-1)!
  );
}

/** What `@UseGuards` or one of its kin lists, on a class and then on its method. */
export function ownEnhancers(kind: EnhancerKind, type: object, handler: object): object[] {
  return [type, handler].flatMap(
    (target) => (Reflect.getMetadata(ENHANCER_KEYS[kind], target) ?? []) as object[],
  );
}

/** Whether an enhancer, given as a class or as an instance, is of a class. */
export function isA(enhancer: object, type: object): boolean {
  const instance: unknown = typeof enhancer === 'function' ? enhancer.prototype : enhancer;
  return enhancer === type || instance instanceof (type as new () => object);
}

export function enhancerName(enhancer: object): string {
  return (typeof enhancer === 'function' ? enhancer : enhancer.constructor).name;
}

/** Why a method can't be a tool while there is no request to fill its parameters from. */
export function needsRequest(method: MethodFacts): string | undefined {
  const found = nestParameters(method).find(({ decorator }) => !PLACES[decorator]);
  if (!found) return undefined;
  const name = method.parameters[found.index]?.source?.name;
  const decorator = found.decorator ? `@${found.decorator}()` : 'a Nest decorator';
  return `parameter ${name ? `\`${name}\`` : found.index + 1} has ${decorator}, and a model must not fill it`;
}

/** Why a tool's `@Check` or `@Reconcile` would take the model's arguments for a part of the request. */
export function misreadsArguments(method: MethodFacts): string | undefined {
  const found = method.companions.find((key) =>
    nestParameters({ ...method, key, parameters: [] }).some(
      ({ index, decorator }) => index === 0 && !PLACES[decorator],
    ),
  );
  return (
    found &&
    `the first parameter of ${String(found)} has a Nest decorator, but is given the model's arguments. Take (args, context) there`
  );
}
