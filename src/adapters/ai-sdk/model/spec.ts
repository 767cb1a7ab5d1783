// The AI SDK's provider specification, by the types that `ai` itself exports.
import type { LanguageModel } from 'ai';

/** The latest version's. Versions 2 and 3 differ in file data, and 2 in usage and finish reasons. */
export type ProviderModel = Extract<LanguageModel, { specificationVersion: 'v4' }>;
export type ProviderRequest = Parameters<ProviderModel['doGenerate']>[0];
export type ProviderMessage = ProviderRequest['prompt'][number];
export type ProviderReply = Pick<
  Awaited<ReturnType<ProviderModel['doGenerate']>>,
  'content' | 'finishReason' | 'usage' | 'providerMetadata'
>;
export type ProviderStream = Awaited<ReturnType<ProviderModel['doStream']>>['stream'];
export type ProviderChunk = ProviderStream extends ReadableStream<infer Chunk> ? Chunk : never;
export type PartOf<Role> = Exclude<
  Extract<ProviderMessage, { role: Role }>['content'],
  string
>[number];
