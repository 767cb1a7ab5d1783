export { OpenAIModel } from './openai-model.js';
export type { OpenAIClient, OpenAIModelOptions } from './options.js';
