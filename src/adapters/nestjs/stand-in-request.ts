import { stringify } from 'node:querystring';
import { isDeepStrictEqual } from 'node:util';
import { ToolError } from '../../core/errors.js';
import type { HostedCall } from '../../core/tool-host.js';
import { isRecord } from '../../core/types.js';
import { PLACES, type NestParameter } from '../../decorators/nest-metadata.js';
import type { GuardOptions } from './options.js';
import { PATH_PARAMETER, takesAnything } from './route-inputs.js';
import type { Route } from './route.js';

type Data = Record<string, unknown>;

/** One part of a request: what was validated, and how HTTP would carry that. */
interface Place {
  readonly validated: Data;
  readonly sent: Data;
}

/**
 * What stands in for the HTTP request during a call. Parameters are read back from it, so what a
 * guard or an interceptor changes there counts.
 */
export class StandInRequest {
  readonly request: Data;
  /** Told when a route's value is read that would be text over HTTP, unless the app chose `urlValues`. */
  onParsedRead: ((field: string) => void) | undefined;
  readonly #route: Route;
  readonly #values: readonly unknown[];
  readonly #places = new Map<string, Place>();

  /** `given` may be a real request, or be shared by many calls, so it is copied. */
  constructor(
    route: Route,
    { args, values }: HostedCall,
    given: object = {},
    private readonly urlValues?: GuardOptions['urlValues'],
  ) {
    this.#route = route;
    this.#values = values;
    const { headers = {} } = given as { headers?: Data };
    const header = (name: string): unknown => headers[name.toLowerCase()];
    const request: Data = { method: 'POST', get: header, header, ...given, headers };
    for (const [decorator, place] of Object.entries(PLACES))
      request[place!] = this.#fill(place!, decorator, args);
    if (route.http) Object.assign(request, this.#address(route.http.method, route.http.path()));
    this.request = Object.setPrototypeOf(request, Object.getPrototypeOf(given) as object) as Data;
  }

  /** The value of a `@Body()`, `@Param()` or `@Query()` parameter. `pipe` gets it as over HTTP. */
  async read(
    { index, decorator }: NestParameter,
    pipe: (value: unknown) => unknown = (value) => value,
  ): Promise<unknown> {
    const place = PLACES[decorator]!;
    const current = this.request[place];
    const { validated, sent } = this.#places.get(place)!;
    const restored = (key: string, value: unknown): unknown =>
      value === sent[key] ? validated[key] : value;
    const at = this.#route.inputs.findIndex((input) => input.index === index);
    const key = this.#route.inputs[at]?.key;
    if (key !== undefined) {
      const value = (current as Data | undefined)?.[key];
      return restored(key, await pipe(value === validated[key] ? sent[key] : value));
    }

    const own = this.#values[at];
    if (!isRecord(own) || !isRecord(current)) return pipe(current);
    const entries = Object.entries(current)
      .filter(([name]) => name in own || !Object.hasOwn(sent, name))
      .map(([name, value]) => [name, restored(name, value)]);
    const type = (Object.getPrototypeOf(own) as object | null)?.constructor ?? Object;
    const fields = Object.getOwnPropertyDescriptors(Object.fromEntries(entries));
    return pipe(Object.defineProperties(Reflect.construct(type, []), fields));
  }

  #fill(place: string, decorator: string, args: object): unknown {
    const { inputs, parameters } = this.#route;
    let validated: Data = {};
    let alone: unknown;
    for (const [at, { key, ...input }] of inputs.entries()) {
      const value = this.#values[at];
      if (input.place !== place) continue;
      if (key !== undefined) validated = { ...validated, [key]: value };
      else if (isRecord(value)) validated = { ...validated, ...value };
      else alone = value;
    }
    const sent = Object.fromEntries(
      Object.entries(validated).map(([key, value]) => [
        key,
        place === 'body' ? value : asText(value),
      ]),
    );
    this.#places.set(place, { validated, sent });
    const isTakenWhole = parameters.some((one) => one.decorator === decorator && !one.data);
    // Names that a model made up must not pass for parts of the route's path.
    const isOpen = this.#route.http && inputs.some((one) => one.isWhole && takesAnything(one));
    const data = {
      ...(!isTakenWhole && !isOpen && args),
      ...(this.urlValues === 'text' ? sent : validated),
    };
    if (this.#route.http && !this.urlValues)
      for (const key of Object.keys(sent))
        if (!isDeepStrictEqual(sent[key], validated[key])) this.#watch(data, place, key);
    return alone ?? data;
  }

  #watch(data: Data, place: string, key: string): void {
    let value = data[key];
    Object.defineProperty(data, key, {
      get: () => {
        this.onParsedRead?.(`${place}.${key}`);
        return value;
      },
      set: (changed) => {
        value = changed;
      },
    });
  }

  #address(method: string, pattern: string): Data {
    const params = this.#places.get('params')!.sent as Record<string, string | undefined>;
    const empty = Object.keys(params).find((name) => params[name] === '');
    // No URL could have reached the method with it.
    if (empty)
      throw new ToolError(
        'VALIDATION_ERROR',
        `Invalid arguments:\n- ${empty}: expected some text, got ""`,
      );
    const fill = (part: string): string =>
      part.replace(PATH_PARAMETER, (_all, name: string) => encodeURIComponent(params[name] ?? ''));
    const path = fill(
      pattern.replace(/\{(.*?)\}/g, (_all, part: string) => (/\w/.test(fill(part)) ? part : '')),
    );
    // A cache takes the URL as its key, so every value must show in it.
    const query = Object.entries(this.#places.get('query')!.sent)
      .filter(([, value]) => value !== undefined)
      .map(([key, value]) => [key, [value].flat().map(inQuery)]);
    const url =
      query.length > 0 ? `${path}?${stringify(Object.fromEntries(query) as never)}` : path;
    const routes = { route: { path: pattern }, routeOptions: { url: pattern } };
    return { method, url, originalUrl: url, path, ...routes };
  }
}

function inQuery(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function asText(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asText);
  if (value instanceof Date) return value.toISOString();
  return typeof value === 'number' || typeof value === 'boolean' ? String(value) : value;
}
