import type { ModelMessage } from '../../index.js';
import {
  COMMON_ID,
  MISTRAL_ID,
  withPortableIds as replaceIds,
} from '../../formats/portable-ids.js';
import { nativeFor, type Target } from './wire.js';

/** Replaces the call ids from another endpoint that this one might refuse. */
export function withPortableIds(messages: readonly ModelMessage[], target: Target): ModelMessage[] {
  return replaceIds(
    messages,
    target.isMistral ? MISTRAL_ID : COMMON_ID,
    (message) => message.role === 'assistant' && nativeFor(target, message.native) !== undefined,
  );
}
