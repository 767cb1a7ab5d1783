import { sayAttached } from '../../../core/tool-output.js';
import { listEntry } from '../../../formats/list-entry.js';
import type { MessagePart, ModelMessage, ModelRequest, ModelTool } from '../../../index.js';
import { isConverse, withCallsAsText } from './bedrock.js';
import { forGooglePackage } from './gemini-schema.js';
import { assistantParts } from './native.js';
import type { PartOf, ProviderMessage, ProviderModel, ProviderRequest } from './spec.js';

type UserPart = PartOf<'user'>;
type FileData = Extract<UserPart, { type: 'file' }>['data'];

/** The agent's request, as a provider of the AI SDK takes it. */
export async function toProviderRequest(
  { instructions, messages, tools, toolChoice = 'auto', signal }: ModelRequest,
  model: ProviderModel,
): Promise<ProviderRequest> {
  const supportedUrls = await model.supportedUrls;
  const losesCalls = isConverse(model) && (tools.length === 0 || toolChoice === 'none');
  const history = toPrompt(messages, model, (part) => toUserPart(part, model, supportedUrls));
  const prompt = losesCalls ? withCallsAsText(history) : history;
  if (instructions) prompt.unshift({ role: 'system', content: instructions });
  if (tools.length === 0) return { prompt, abortSignal: signal };
  return {
    prompt,
    abortSignal: signal,
    tools: tools.map((tool) => ({
      type: 'function',
      name: tool.name,
      description: tool.description,
      inputSchema: inDialect(tool, model),
      // OpenAI's Responses API tries strict mode unless it is told not to.
      ...(/^(openai|azure)\./.test(model.provider) && { strict: false }),
    })),
    toolChoice:
      typeof toolChoice === 'string'
        ? { type: toolChoice }
        : { type: 'tool', toolName: toolChoice.name },
  };
}

function toPrompt(
  messages: readonly ModelMessage[],
  model: ProviderModel,
  convert: (part: MessagePart) => UserPart,
): ProviderMessage[] {
  const prompt: ProviderMessage[] = [];
  let results: PartOf<'tool'>[] = [];
  let media: UserPart[] = [];
  for (const [index, message] of messages.entries()) {
    if (message.role === 'assistant') {
      const content = assistantParts(message, model);
      if (content.length > 0) prompt.push({ role: 'assistant', content });
    } else if (message.role === 'tool') {
      const { toolCallId, name: toolName, success, content, parts = [] } = message;
      const value = sayAttached(
        content,
        parts.filter((part) => 'data' in part),
      );
      const output = { type: success ? 'text' : 'error-text', value } as const;
      results.push({ type: 'tool-result', toolCallId, toolName, output });
      if (parts.length > 0) media.push(note(`From ${toolName}:`), ...parts.map(convert));
      if (messages[index + 1]?.role === 'tool') continue;
      prompt.push({ role: 'tool', content: results });
      // Every provider takes media from the user, and only some take it in a result.
      if (media.length > 0) prompt.push({ role: 'user', content: media });
      [results, media] = [[], []];
    } else {
      const { role, content, parts = [{ type: 'text', text: content }] } = message;
      prompt.push({
        role: 'user',
        content: role === 'note' ? [note(content)] : parts.map(convert),
      });
    }
  }
  return prompt;
}

function note(text: string): UserPart {
  return { type: 'text', text: `[System note] ${text}` };
}

function toUserPart(
  part: MessagePart,
  model: ProviderModel,
  supportedUrls: Record<string, RegExp[]> = {},
): UserPart {
  if (part.type === 'text') return { type: 'text', text: part.text };
  if ('text' in part) return { type: 'text', text: `[resource ${part.uri}]\n${part.text}` };
  const file = (mediaType: string, bare: string | URL): UserPart => {
    const tagged: FileData =
      typeof bare === 'string' ? { type: 'data', data: bare } : { type: 'url', url: bare };
    const data = model.specificationVersion === 'v4' ? tagged : bare;
    return { type: 'file', mediaType, data: data as FileData };
  };
  if ('data' in part) return file(part.mimeType ?? 'application/octet-stream', part.data);

  const isFetched = Object.entries(supportedUrls).some(
    ([type, patterns]) => /^(\*|image)/.test(type) && patterns.some((url) => url.test(part.url)),
  );
  // Downloading it here would let a user make this server request any address.
  if (!isFetched)
    return { type: 'text', text: `[an image that this model can't fetch: ${part.url}]` };
  return file('image/*', new URL(part.url));
}

function inDialect(tool: ModelTool, { provider, modelId }: ProviderModel): object {
  const source = { ...tool, schema: tool.schema ?? tool.parameters, effect: 'write' as const };
  const maker = `${provider} ${modelId}`;
  if (/anthropic|claude/i.test(maker)) return listEntry(source, 'anthropic', false).input_schema;
  if (/gemini|^google\.(generative-ai|vertex)/i.test(maker))
    return forGooglePackage(listEntry(source, 'gemini', false).parametersJsonSchema);
  return tool.parameters;
}
