import {
  ClassSerializerInterceptor,
  ForbiddenException,
  type CanActivate,
  type NestInterceptor,
} from '@nestjs/common';
import type { ExternalContextCreator } from '@nestjs/core';
import { InterceptorsConsumer } from '@nestjs/core/interceptors/interceptors-consumer.js';
import type { CallContext } from '../../core/context.js';
import { ConfigError, isToolError, messageOf } from '../../core/errors.js';
import type { HostedCall, Invoke } from '../../core/tool-host.js';
import { isRecord } from '../../core/types.js';
import { warn } from '../../core/warn.js';
import { enhancerName, isA } from '../../decorators/nest-metadata.js';
import { isListed, type Enhancers } from './enhancers.js';
import { fillParameter } from './fill-parameter.js';
import { filterException } from './filter-exception.js';
import { forbidden, isClientError, refusal } from './http-errors.js';
import type { NestToolsets } from './nest-toolsets.js';
import type { GuardOptions } from './options.js';
import type { Route } from './route.js';
import { StandInRequest } from './stand-in-request.js';
import { Visit } from './visit.js';

/** Takes calls through an app's guards, interceptors, pipes and filters, in Nest's order. */
export class GuardedCalls {
  /** By the arguments, which all the stages of one pass share. */
  readonly #visits = new WeakMap<object, Visit>();
  readonly #advised = new Set<string>();

  constructor(
    private readonly options: GuardOptions,
    private readonly showsText: boolean,
    private readonly toolsets: NestToolsets,
    private readonly enhancers: Enhancers,
    private readonly nest: ExternalContextCreator,
  ) {}

  /** Runs the guards. */
  async admit(route: Route, call: HostedCall): Promise<Visit> {
    const visit = await this.#start(route, call).catch((error: unknown) => {
      throw isClientError(error) ? forbidden(error, this.showsText) : error;
    });
    // A job that is refused still runs its method, to undo its steps.
    this.#visits.set(call.args, visit);
    try {
      for (const guard of await visit.make<CanActivate>('guards')) await this.#ask(guard, visit);
    } catch (thrown) {
      const error = await filterException(visit, thrown);
      throw isClientError(error) ? forbidden(error, this.showsText) : error;
    }
    return visit;
  }

  enter(args: object, context: CallContext): void {
    const visit = this.#visits.get(args);
    if (!visit) return;
    visit.context = context;
    this.toolsets.share(context, visit.id);
  }

  /** Runs the rest: filters { interceptors { pipes, then the method } }. */
  async run(route: Route, call: HostedCall, invoke: Invoke): Promise<unknown> {
    const visit = this.#visits.get(call.args) ?? (await this.admit(route, call));
    // An interceptor may call the method any number of times.
    let started = 0;
    let failed = 0;
    const callMethod = async (): Promise<unknown> => {
      const filled = new Map<number, unknown>();
      for (const parameter of route.parameters)
        filled.set(parameter.index, await fillParameter(visit, parameter));
      // An interceptor or a pipe may have waited until after the caller was answered.
      call.context.signal.throwIfAborted();
      started++;
      try {
        const result: unknown = await this.nest.transformToResult(await invoke(filled));
        if (isToolError(result)) throw result;
        return result;
      } catch (error) {
        failed++;
        throw error;
      }
    };
    try {
      return await this.#intercept(visit, callMethod);
    } catch (thrown) {
      const error = await filterException(visit, thrown);
      if (started === 0 && isClientError(error)) throw refusal(error, this.showsText);
      if (started === failed || route.isRead) throw error;
      // Passed on as it is, a timeout's 408 would say that nothing was done.
      const message = `An interceptor threw after the method had started: ${messageOf(error)}`;
      throw new Error(message, { cause: thrown });
    }
  }

  serialises(route: Route): boolean {
    const { skip = [] } = this.options;
    return this.enhancers
      .of('interceptors', route)
      .some(
        ({ declared }) => isA(declared, ClassSerializerInterceptor) && !isListed(declared, skip),
      );
  }

  async #start(route: Route, call: HostedCall): Promise<Visit> {
    const { options } = this;
    const given: unknown = await options.request(call.context);
    if (!isRecord(given)) {
      throw new ConfigError(
        'DecotoolModule: `guards.request` must return an object, as in (context) => ({ user: context.principal }).',
      );
    }
    const standIn = new StandInRequest(route, call, given, options.urlValues);
    return new Visit(route, standIn, call.context, this.enhancers, options, (injected) =>
      this.toolsets.openRequest(injected, route.type),
    );
  }

  async #ask(guard: CanActivate, visit: Visit): Promise<void> {
    const name = enhancerName(guard);
    visit.standIn.onParsedRead = (field) =>
      this.#advise(
        `The guard ${name} read ${field}, which is text over HTTP but not in a tool's call, so a comparison with text would miss it. Set guards.urlValues to 'text', or to 'validated' if your guards allow for both.`,
      );
    try {
      if (await this.nest.transformToResult(await guard.canActivate(visit.executionContext())))
        return;
    } catch (error) {
      if (!visit.lacksUser && isClientError(error) && error.getStatus() === 401) {
        this.#advise(
          `The guard ${name} found no valid credentials in a tool's call. If it only authenticates, list it in guards.skip.`,
        );
      }
      throw error;
    } finally {
      visit.standIn.onParsedRead = undefined;
    }
    throw new ForbiddenException('Forbidden resource');
  }

  #advise(advice: string): void {
    if (!this.#advised.has(advice)) warn(advice);
    this.#advised.add(advice);
  }

  async #intercept(visit: Visit, next: () => Promise<unknown>): Promise<unknown> {
    const { type, handler } = visit.route;
    const result: unknown = await new InterceptorsConsumer().intercept(
      await visit.make<NestInterceptor>('interceptors'),
      visit.executionContext().getArgs(),
      // Nest reads only the class from it.
      Object.create(type.prototype as object) as object,
      handler as never,
      next,
      'http',
    );
    return this.nest.transformToResult(result);
  }
}
