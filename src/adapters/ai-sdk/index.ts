export { fromAiSdkModel, type AiSdkModelOptions } from './model/from-ai-sdk-model.js';
export { toAiSdkTools, type AiSdkToolsOptions } from './tools/to-ai-sdk-tools.js';
