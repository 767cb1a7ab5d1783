import { ModelError, type Model, type ModelReply } from '../index.js';
import {
  describeRequest,
  pathOf,
  writeRecording,
  type Exchange,
  type RecordingOptions,
} from './recording.js';
import { redactor } from './redact.js';

/**
 * Wraps a model, and saves each request and reply to a file for `replayModel`. The file is
 * replaced. It gets no header and none of a provider's opaque state, and secrets in the text are masked.
 * A request that didn't reach the model isn't saved.
 */
export function recordModel(
  model: Model,
  file: string | URL,
  options: RecordingOptions = {},
): Model {
  const path = pathOf(file);
  const redact = redactor(options.secrets);
  const exchanges: Exchange[] = [];
  let saving = Promise.resolve();

  const save = (exchange: Exchange): Promise<void> => {
    exchanges.push(redact(exchange));
    const write = (): Promise<void> => writeRecording(path, model.name, exchanges);
    return (saving = saving.then(write, write));
  };

  return {
    name: model.name,
    provider: model.provider,
    toolMedia: model.toolMedia,
    async respond(asked) {
      const request = describeRequest(asked);
      let reply: ModelReply;
      try {
        reply = await model.respond(asked);
      } catch (error) {
        if (error instanceof ModelError && !error.unreachable) {
          const { kind, message, status, contextFull, contentRefused } = error;
          await save({
            request,
            error: {
              kind,
              message,
              status,
              contextFull,
              ...(contentRefused && { contentRefused }),
            },
          });
        }
        throw error;
      }
      const { text, toolCalls, usage, cutOff, stopReason } = reply;
      await save({ request, reply: { text, toolCalls, usage, cutOff, stopReason } });
      return reply;
    },
  };
}
