import { checkPeers } from '../../core/optional-peer.js';

export type { EndpointOptions } from '../../core/http/gate.js';
export type { NodeHandler } from '../../core/http/node-handler.js';
export {
  createChatHandler,
  type ChatHandler,
  type ChatHandlerOptions,
} from './chat/create-chat-handler.js';
export { fromAiSdkModel, type AiSdkModelOptions } from './model/from-ai-sdk-model.js';
export { toAiSdkTools, type AiSdkToolsOptions } from './tools/to-ai-sdk-tools.js';

checkPeers('decotool/ai-sdk');
