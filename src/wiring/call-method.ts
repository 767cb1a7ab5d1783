import type { HostedMethod } from '../core/tool-host.js';
import type { ToolSpec } from '../core/tool.js';
import { bindHosted } from './bind-hosted.js';
import { bindParameters, type Binding, type Callable } from './bind-parameters.js';
import type { BoundMethod } from './toolset-instances.js';

/** The parts of a tool that say how its method is called. */
type Calling = Pick<ToolSpec, 'parameters' | 'usesContext' | 'authorize' | 'open' | 'run'> &
  Pick<Binding, 'state'>;

export function callDirectly(
  callable: Callable,
  whitelist: boolean,
  { open, call }: BoundMethod,
): Calling {
  const { getters, ...binding } = bindParameters(callable, whitelist);
  return {
    ...binding,
    open,
    run: (args, state, context) =>
      call(
        context,
        getters.map((get) => get(args, state, context)),
      ),
  };
}

export function callThroughHost(
  callable: Callable,
  whitelist: boolean,
  { open, call }: BoundMethod,
  hosted: HostedMethod,
): Calling {
  const { getters, values, ...binding } = bindHosted(callable, whitelist, hosted);
  const { authorize } = hosted;
  return {
    ...binding,
    usesContext: true,
    authorize: authorize && ((args, context) => authorize({ args, values: values(args), context })),
    open:
      open &&
      ((context, args) => {
        hosted.enter?.(args, context);
        return open(context);
      }),
    run: (args, state, context) =>
      hosted.run({ args, values: values(args), context: context! }, (filled) =>
        call(
          context,
          getters.map((get, at) => (filled.has(at) ? filled.get(at) : get(args, state, context))),
        ),
      ),
  };
}
