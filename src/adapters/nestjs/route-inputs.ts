// What the model gives a route's method. The one file that reads the fields of Nest's own pipes.
import {
  DefaultValuePipe,
  ParseArrayPipe,
  ParseBoolPipe,
  ParseDatePipe,
  ParseEnumPipe,
  ParseFloatPipe,
  ParseIntPipe,
  ParseUUIDPipe,
  ValidationPipe,
} from '@nestjs/common';
import type { FieldShape, TypeShape } from '../../core/signature.js';
import type { HostInput, MethodFacts, ParameterFacts } from '../../core/tool-host.js';
import type { Json } from '../../core/types.js';
import { isA, PLACES, type NestParameter } from '../../decorators/nest-metadata.js';

export interface RouteInput extends HostInput {
  /** Its name in the request. It has none if it is all of its place. */
  readonly key: string | undefined;
}

/** A pipe's instance, or its class, which has none of these fields. */
interface Pipe {
  options?: { optional?: boolean; items?: unknown };
  enumType?: Record<string, string | number>;
  defaultValue?: unknown;
  expectedType?: unknown;
  validatorOptions?: { groups?: string[] };
  transformOptions?: { excludeExtraneousValues?: boolean; strategy?: string };
}

/** What `@ApiParam` or `@ApiQuery` says. */
interface Documented {
  name?: string;
  in?: string;
  description?: string;
  required?: boolean;
}

const TEXT: TypeShape = { kind: 'string' };
const ANYTHING: TypeShape = { kind: 'unknown' };
const ANY_OBJECT: TypeShape = { kind: 'object', fields: [], rest: ANYTHING };
const ANY_LIST: TypeShape = { kind: 'array', items: ANYTHING };
const SCALARS = new Map<unknown, TypeShape>([
  [String, TEXT],
  [Number, { kind: 'number' }],
  [Boolean, { kind: 'boolean' }],
]);

const PARSED: [object, (pipe: Pipe) => TypeShape][] = [
  [ParseIntPipe, () => schemaShape({ type: 'integer' })],
  [ParseFloatPipe, () => ({ kind: 'number' })],
  [ParseBoolPipe, () => ({ kind: 'boolean' })],
  [ParseDatePipe, () => ({ kind: 'date' })],
  [ParseUUIDPipe, () => schemaShape({ type: 'string', format: 'uuid' })],
  [ParseEnumPipe, ({ enumType = {} }) => enumShape(enumType)],
  [ParseArrayPipe, ({ options }) => ({ kind: 'array', items: classShape(options?.items) })],
];

/** The inputs of a method: one for each `@Body()`, `@Param()` and `@Query()`, and the rest of its path. */
export function routeInputs(
  method: MethodFacts,
  parameters: readonly NestParameter[],
  handler: object,
  path: string,
): RouteInput[] {
  const documented = (Reflect.getMetadata('swagger/apiParameters', handler) ?? []) as Documented[];
  const about = (place: string, name: string | undefined): Documented | undefined =>
    documented.find((one) => one.name === name && one.in === (place === 'params' ? 'path' : place));
  const optionalPart = path.replace(/^[^{]*/, '');
  const isOptionalInPath = (name: string): boolean => pathNames(optionalPart).includes(name);

  const declared = parameters.flatMap((parameter): RouteInput[] => {
    const { index, data, decorator } = parameter;
    const place = PLACES[decorator];
    if (!place) return [];
    const key = typeof data === 'string' && data ? data : undefined;
    const facts = method.parameters[index] ?? {
      role: undefined,
      source: undefined,
      reflected: Object,
    };
    const known = typeOf(parameter, facts, key !== undefined && place !== 'body');
    const isUntyped = !key && !facts.role && isUnseen(known ?? facts.source?.type, facts.reflected);
    // `@Param() params` with no type to read is filled from the path's own names.
    if (isUntyped && place === 'params') return [];
    const type = isUntyped ? ANY_OBJECT : (known ?? anyValue(facts));
    const shape = type ?? facts.source?.type;

    const { description, required } = about(place, key) ?? {};
    const pipes = parameter.pipes as readonly Pipe[];
    const initial = pipes.find((pipe) => pipe instanceof DefaultValuePipe)?.defaultValue;
    const parser = pipes.find(parsedBy);
    // tsc doesn't show a `?`. As over HTTP, a query's value may then be absent unless a rule needs it.
    const unmarked = facts.source?.optional ?? (place === 'query' && !!key && !required);
    const optional =
      initial !== undefined ||
      (parser ? !!parser.options?.optional : unmarked || required === false) ||
      (place === 'params' && isOptionalInPath(key ?? ''));
    const source: FieldShape = {
      ...facts.source,
      ...(type && { type, check: undefined as never }),
      ...(description && { description }),
      ...(initial !== undefined && { default: initial as Json }),
      name: key ?? place,
      optional,
    };
    const isWhole = !key && !isOneValue(shape, facts.reflected);
    return [{ index, place, key, isWhole, source, reflected: type ? undefined : facts.reflected }];
  });

  // A guard may read a part of the path that the method doesn't take.
  const implied = pathNames(path)
    .filter((name) => !declared.some(({ place, key }) => place === 'params' && key === name))
    .map((name): RouteInput => {
      const { description } = about('params', name) ?? {};
      const source = {
        name,
        type: TEXT,
        optional: isOptionalInPath(name),
        ...(description && { description }),
      };
      return {
        index: undefined,
        place: 'params',
        key: name,
        isWhole: false,
        source,
        reflected: String,
      };
    });
  return [...implied, ...declared];
}

export const PATH_PARAMETER: RegExp = /(?<!\\)[:*]([A-Za-z_$][\w$]*)/g;

function pathNames(path: string): string[] {
  return [...path.matchAll(PATH_PARAMETER)].map((match) => match[1]!);
}

/** Whether nothing is known of an input's fields. As over HTTP, it then takes any. */
export function takesAnything({ source }: RouteInput): boolean {
  return [ANY_OBJECT, ANY_LIST, ANYTHING].includes(source.type!);
}

/** Whether a pipe is the app's own, so that nothing is known of what it checks or returns. */
export function isOwnPipe(pipe: object): boolean {
  return !parsedBy(pipe) && !isA(pipe, DefaultValuePipe) && !isA(pipe, ValidationPipe);
}

/** Whether a `ValidationPipe` may apply rules other than those of the parameter's class. */
export function choosesRules(pipe: object): boolean {
  const isOverridden =
    pipe instanceof ValidationPipe && pipe.transform !== ValidationPipe.prototype.transform;
  return !!(pipe as Pipe).expectedType || isOverridden || choosesFields(pipe);
}

/** Whether a `ValidationPipe` may drop a field that the parameter's class allows. */
export function choosesFields({ validatorOptions, transformOptions }: Pipe): boolean {
  return (
    !!validatorOptions?.groups?.length ||
    !!transformOptions?.excludeExtraneousValues ||
    transformOptions?.strategy === 'excludeAll'
  );
}

/** The type that the model must give, where that isn't the parameter's own. */
function typeOf(
  { pipes, schema }: NestParameter,
  { source, reflected }: ParameterFacts,
  isInUrl: boolean,
): TypeShape | undefined {
  if (schema) return schemaShape(schema);
  const written = source?.type;
  const parser = pipes.find(parsedBy) as Pipe | undefined;
  if (parser) {
    const saysLess = isA(parser, ParseArrayPipe) && !parser.options?.items;
    return saysLess && written?.kind === 'array' ? undefined : parsedBy(parser)!(parser);
  }
  const expected = (pipes as Pipe[]).find((pipe) => pipe.expectedType)?.expectedType;
  if (expected) return classShape(expected);
  if (!isInUrl) return undefined;
  // The parameter's type is what the pipe returns, such as an entity that it looks up by its id.
  if (pipes.some(isOwnPipe) && !SCALARS.has(reflected)) return TEXT;
  if (!written && reflected === Array) return { kind: 'array', items: TEXT };
  return isUnseen(written, reflected) ? TEXT : undefined;
}

/** What tsc leaves of a list, a union or an interface. */
function anyValue({ role, source, reflected }: ParameterFacts): TypeShape | undefined {
  if (role || source?.type) return undefined;
  if (reflected === Array) return ANY_LIST;
  return isUnseen(undefined, reflected) ? ANYTHING : undefined;
}

function parsedBy(pipe: object): ((pipe: Pipe) => TypeShape) | undefined {
  return PARSED.find(([type]) => isA(pipe, type))?.[1];
}

function isUnseen(written: TypeShape | undefined, reflected: unknown): boolean {
  return written ? written.kind === 'unknown' : reflected === undefined || reflected === Object;
}

/** A body may be a list or a text. It is then one argument. */
function isOneValue(written: TypeShape | undefined, reflected: unknown): boolean {
  if (written) return ['array', 'tuple', 'string', 'number', 'boolean'].includes(written.kind);
  return reflected === Array || SCALARS.has(reflected);
}

function schemaShape(schema: object): TypeShape {
  return { kind: 'schema', name: 'Value', get: () => schema };
}

function classShape(type: unknown): TypeShape {
  if (typeof type !== 'function') return TEXT;
  return SCALARS.get(type) ?? { kind: 'class', name: type.name, get: () => type as never };
}

/** A numeric enum also maps each value back to its name. */
function enumShape(members: Record<string, string | number>): TypeShape {
  const values = Object.values(members).filter((value) => typeof members[value] !== 'number');
  return { kind: 'union', options: values.map((value) => ({ kind: 'literal', value })) };
}
