import { sortKeys } from '../core/json.js';
import { ModelError, type Model } from '../index.js';
import {
  describeRequest,
  pathOf,
  readRecording,
  type Exchange,
  type RecordedRequest,
  type RecordingOptions,
} from './recording.js';
import { redactor } from './redact.js';

const CONTEXT_CHARS = 60;

export interface ReplayOptions extends RecordingOptions {
  /** What may differ from the recording, such as timestamps and generated ids. */
  ignore?: readonly RegExp[] | undefined;
}

/** One comparable piece of a request, and what to call it. */
type Part = readonly [label: string, text: string];

/**
 * A model that answers from a file made by `recordModel`, while the tools really run. A request
 * that isn't in the file rejects the run, and says where it first differs. A provider's error is
 * replayed too. A secret that the model passed to a tool arrives as `[redacted]`.
 */
export function replayModel(file: string | URL, options: ReplayOptions = {}): Model {
  const path = pathOf(file);
  const redact = redactor(options.secrets);
  const ignored = (options.ignore ?? []).map(
    (pattern) => new RegExp(pattern, `${pattern.flags.replace(/[gy]/g, '')}g`),
  );
  const comparable = (request: RecordedRequest): Part[] =>
    partsOf(redact(request)).map(([label, text]) => [
      label,
      ignored.reduce((rest, pattern) => rest.replace(pattern, '[ignored]'), text),
    ]);
  let loading: Promise<(Exchange & { parts: Part[] })[]> | undefined;
  let requests = 0;

  return {
    name: 'replay',
    async respond(request) {
      const count = ++requests;
      loading ??= readRecording(path).then((all) =>
        all.map((one) => ({ ...one, parts: comparable(one.request) })),
      );
      const unused = await loading;
      const parts = comparable(describeRequest(request));
      // decotool 0.1.0 cut less from a long conversation, and didn't record how much.
      const partsToMatch = ({
        request: recorded,
        parts: whole,
      }: Exchange & { parts: Part[] }): Part[] =>
        request.omittedTurns && !recorded.omittedTurns
          ? comparable({ ...recorded, messages: recorded.messages.slice(-request.messages.length) })
          : whole;
      // Runs that go at once may ask in another order than they did when recorded.
      const index = unused.findIndex((exchange) => !differenceOf(partsToMatch(exchange), parts));
      if (index < 0) {
        const problem = unused[0]
          ? differenceOf(partsToMatch(unused[0]), parts)
          : 'The recording has no more replies.';
        throw new Error(
          `The replay of ${path} diverged at request ${count}. ${problem}\n` +
            'If the change is intended, record it again. If the value varies, add it to `ignore`.',
        );
      }
      const { reply, error } = unused.splice(index, 1)[0]!;
      if (error) throw new ModelError(error.kind, error.message, { contextFull: false, ...error });
      return reply!;
    },
  };
}

function partsOf({ instructions, tools, toolChoice = 'auto', messages }: RecordedRequest): Part[] {
  return [
    ['the instructions', instructions ?? ''],
    ['the list of tools', tools.map((tool) => tool.name).join(', ')],
    ['the tool choice', JSON.stringify(toolChoice)],
    // A formatter may reorder the file's keys.
    ...tools.map((tool): Part => [
      `the tool ${tool.name}`,
      `${tool.description} ${JSON.stringify(tool.parameters, sortKeys)}`,
    ]),
    ...messages.map(({ role, name, content, media = [], toolCalls = [] }, index): Part => [
      `message ${index + 1} (${name ? `the result of ${name}` : role})`,
      [
        `${role}: ${content}`,
        ...media,
        ...toolCalls.map((call) => `${call.name}(${call.arguments})`),
      ].join(' '),
    ]),
  ];
}

function differenceOf(recorded: Part[], actual: Part[]): string | undefined {
  for (let index = 0; index < Math.max(recorded.length, actual.length); index++) {
    const [was, is] = [recorded[index], actual[index]];
    if (was?.[1] === is?.[1]) continue;
    let same = 0;
    if (was && is) while (was[1][same] === is[1][same]) same++;
    const excerpt = (part: Part | undefined): string =>
      part
        ? JSON.stringify(part[1].slice(Math.max(0, same - CONTEXT_CHARS), same + CONTEXT_CHARS))
        : 'nothing';
    return `It differs in ${(is ?? was)![0]}.\n  recorded: ${excerpt(was)}\n  now:      ${excerpt(is)}`;
  }
  return undefined;
}
