import type { ContextId } from '@nestjs/core';
import { ExecutionContextHost } from '@nestjs/core/helpers/execution-context-host.js';
import type { CallContext } from '../../core/context.js';
import type { EnhancerKind } from '../../decorators/nest-metadata.js';
import { isListed, type Enhancers } from './enhancers.js';
import type { GuardOptions } from './options.js';
import type { Route } from './route.js';
import type { StandInRequest } from './stand-in-request.js';
import { standInResponse } from './stand-in-response.js';

/** One pass of a call through Nest. Its guards and its method share a request and its providers. */
export class Visit {
  readonly id: ContextId;
  readonly response: object = standInResponse();

  constructor(
    readonly route: Route,
    readonly standIn: StandInRequest,
    /** That of the stage which is running. */
    public context: CallContext,
    private readonly enhancers: Enhancers,
    private readonly options: GuardOptions,
    open: (request: object) => ContextId,
  ) {
    // A provider that was written for HTTP reads `REQUEST.user`, and one for tools `REQUEST.principal`.
    const get = (request: object, key: PropertyKey): unknown =>
      Reflect.get(key in request ? request : this.context, key);
    this.id = open(new Proxy(standIn.request, { get }));
  }

  /** The route's guards, interceptors, pipes or filters, followed by those in `more`. */
  async make<Made>(kind: EnhancerKind, more: readonly object[] = []): Promise<Made[]> {
    const { enhancers, route } = this;
    // With no user, nobody has authenticated the caller, so the guards that do must have their say.
    const skip = kind === 'guards' && this.lacksUser ? [] : (this.options.skip ?? []);
    const made: Made[] = [];
    for (const enhancer of [...enhancers.of(kind, route), ...enhancers.listed(more, route)])
      if (!isListed(enhancer.declared, skip)) made.push((await enhancer.make(this.id)) as Made);
    return made;
  }

  /** Whether the app looked for the call's user, and found none. */
  get lacksUser(): boolean {
    const { request } = this.standIn;
    if (Object.hasOwn(request, 'user')) return !request['user'];
    return !this.context.principal && this.options.request.length > 0;
  }

  executionContext(response: object = this.response): ExecutionContextHost {
    const { type, handler } = this.route;
    const http = [this.standIn.request, response, () => {}];
    return new ExecutionContextHost(http, type, handler as never);
  }
}
