export { OpenAIModel } from './openai-model.js';
export type { OpenAIClient, OpenAIModelOptions, Resource } from './options.js';
