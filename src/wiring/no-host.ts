import type { ToolHost } from '../core/tool-host.js';
import { warn } from '../core/warn.js';
import {
  ENHANCER_KEYS,
  enhancerName,
  handlerOf,
  misreadsArguments,
  needsRequest,
  nestParameters,
  ownEnhancers,
  type EnhancerKind,
} from '../decorators/nest-metadata.js';

const FIX = 'Let DecotoolModule.forRoot({ guards }) make the manager';

/** The host of a manager that no framework made. It can't keep Nest's rules, so it names them. */
export const NO_HOST: ToolHost = {
  adopt(method) {
    const tool = `${method.where} (the tool ${method.name})`;
    const lack = needsRequest(method);
    const reason = lack ? `${lack}. ${FIX}` : misreadsArguments(method);
    if (reason) {
      warn(`${tool} is left out: ${reason}.`);
      return 'left out';
    }
    const handler = handlerOf(method);
    const dropped = (Object.keys(ENHANCER_KEYS) as EnhancerKind[])
      .flatMap((kind) => ownEnhancers(kind, method.type, handler))
      .concat(nestParameters(method).flatMap(({ pipes }) => pipes));
    if (dropped.length > 0)
      warn(`${tool} runs without ${dropped.map(enhancerName).join(', ')}. ${FIX}.`);
    return undefined;
  },
};
