// The values of `gen_ai.provider.name` in OpenTelemetry's conventions. The first match wins.
const PROVIDERS: [name: string, aiSdkId: RegExp, url: RegExp][] = [
  ['anthropic', /^anthropic\b/, /\.anthropic\.com\//],
  [
    'aws.bedrock',
    /^((amazon|aws)\W?)?bedrock\b/,
    /\.bedrock-[^/]+\.(amazonaws\.com(\.cn)?|api\.aws)\//,
  ],
  [
    'azure.ai.inference',
    /^azure\.ai$/,
    /\.(models|inference|services)\.ai\.azure\.(com|us|cn)\/(?!openai\b)/,
  ],
  ['azure.ai.openai', /^azure\b/, /\.(openai|cognitiveservices|ai)\.azure\.(com|us|cn)\//],
  ['cohere', /^cohere\b/, /\.cohere\.(ai|com)\//],
  ['deepseek', /^deepseek\b/, /\.deepseek\.com\//],
  ['gcp.vertex_ai', /^(google\W?)?vertex/, /[.-]aiplatform\.([\w.]+\.)?googleapis\.com\//],
  ['gcp.gemini', /^(google|gemini)\b/, /\.generativelanguage\.googleapis\.com\//],
  ['groq', /^groq\b/, /\.groq\.com\//],
  ['ibm.watsonx.ai', /^watsonx\b/, /\.ml\.cloud\.ibm\.com\//],
  ['mistral_ai', /^mistral\b/, /\.mistral\.ai\//],
  ['moonshot_ai', /^moonshot(ai)?\b/, /\.moonshot\.(ai|cn)\//],
  ['perplexity', /^perplexity\b/, /\.perplexity\.ai\//],
  ['x_ai', /^xai\b/, /\.x\.ai\//],
];

/** The provider of an AI SDK model, from an id such as `google.vertex.chat`. */
export function providerWithId(id: string): string {
  const lower = id.toLowerCase();
  return PROVIDERS.find(([, aiSdkId]) => aiSdkId.test(lower))?.[0] ?? id.split('.')[0]!;
}

/** The provider that serves OpenAI's API at a base URL. An unknown one is named after that API. */
export function providerAt(baseURL: string): string {
  const { hostname, pathname } = new URL(baseURL);
  // Only the path's first part is read, since a proxy's path may go on to hold any host's name.
  const place = `.${hostname}/${pathname.split('/')[1]}`;
  return PROVIDERS.find(([, , url]) => url.test(place))?.[0] ?? 'openai';
}
