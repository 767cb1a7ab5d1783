import { createAmazonBedrock } from '@ai-sdk/amazon-bedrock';
import { createAnthropic } from '@ai-sdk/anthropic';
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import * as conventions from '@opentelemetry/semantic-conventions/incubating';
import { MockLanguageModelV3 } from 'ai/test';
import { fromAiSdkModel } from 'decotool/ai-sdk';
import { OpenAIModel } from 'decotool/openai';
import { expect, test } from 'vitest';

/** Each name, with the ids that AI SDK packages give their models, and its compatible base URLs. */
const PROVIDERS: Record<string, [ids: string[], urls: string[]]> = {
  anthropic: [['anthropic.messages'], ['api.anthropic.com/v1/']],
  'aws.bedrock': [
    ['amazon-bedrock', 'bedrock.anthropic.messages', 'bedrock-mantle.chat'],
    ['bedrock-runtime.us-west-2.amazonaws.com/openai/v1', 'bedrock-mantle.us-east-1.api.aws/v1'],
  ],
  'azure.ai.inference': [
    ['azure.ai'],
    ['shop.services.ai.azure.com/models', 'shop.eastus2.models.ai.azure.com'],
  ],
  'azure.ai.openai': [
    ['azure.chat', 'azure.responses'],
    [
      'shop.openai.azure.com/openai/v1',
      'shop.cognitiveservices.azure.com/openai/deployments/m',
      'shop.services.ai.azure.com/openai/v1',
    ],
  ],
  cohere: [['cohere.chat'], ['api.cohere.ai/compatibility/v1']],
  deepseek: [['deepseek.chat'], ['api.deepseek.com']],
  'gcp.gemini': [['google.generative-ai'], ['generativelanguage.googleapis.com/v1beta/openai/']],
  'gcp.vertex_ai': [
    ['google.vertex.chat', 'vertex.anthropic.messages', 'googleVertex.anthropic.messages'],
    ['aiplatform.googleapis.com/v1/projects/p', 'us-central1-aiplatform.googleapis.com/v1'],
  ],
  groq: [['groq.chat'], ['api.groq.com/openai/v1']],
  'ibm.watsonx.ai': [['watsonx.chat'], ['us-south.ml.cloud.ibm.com/ml/gateway/v1']],
  mistral_ai: [['mistral.chat'], ['api.mistral.ai/v1', 'codestral.mistral.ai/v1']],
  moonshot_ai: [['moonshotai.chat'], ['api.moonshot.ai/v1']],
  openai: [
    ['openai.chat', 'openai.responses'],
    ['api.openai.com/v1', 'localhost:11434/v1', 'notgroq.com/v1', 'proxy.test/api.groq.com/v1'],
  ],
  perplexity: [['perplexity'], ['api.perplexity.ai']],
  x_ai: [['xai.chat', 'xai.responses'], ['api.x.ai/v1']],
};

const providerWithId = (provider: string) =>
  fromAiSdkModel(new MockLanguageModelV3({ provider })).provider;

/** The client only holds the address, and can send nothing. */
function providerAt(address: string): string {
  const resource = { create: () => expect.unreachable() };
  const baseURL = `https://${address}`;
  const client = { baseURL, chat: { completions: resource }, responses: resource };
  return new OpenAIModel({ model: 'm', client }).provider;
}

test.for(Object.entries(PROVIDERS))('%s is named so by both adapters', ([name, [ids, urls]]) => {
  expect(new Set([...ids.map(providerWithId), ...urls.map(providerAt)])).toEqual(new Set([name]));
});

test('of the names in the conventions, only the one for an unknown Google backend is unused', () => {
  const unused = Object.entries(conventions)
    .filter(([key]) => key.startsWith('GEN_AI_PROVIDER_NAME_VALUE_'))
    .map(([, name]) => name as string)
    .filter((name) => !(name in PROVIDERS));
  expect(unused).toEqual(['gcp.gen_ai']);
});

test("the makers' own packages get those names, and another keeps its own", () => {
  const settings = { baseURL: 'http://127.0.0.1:9', apiKey: 'none', region: 'us-east-1' };
  const models = [createAnthropic, createGoogleGenerativeAI, createAmazonBedrock].map((create) =>
    fromAiSdkModel(create(settings)('m')),
  );
  expect(models.map(({ provider }) => provider)).toEqual([
    'anthropic',
    'gcp.gemini',
    'aws.bedrock',
  ]);
  expect(providerWithId('togetherai.chat')).toBe('togetherai');
});
