import { mediaBytes, mediaOf } from '../../core/parts.js';
import type { ToolResult } from '../../core/result.js';
import { toolOutput } from '../../core/tool-output.js';
import type { Json } from '../../core/types.js';
import { toJobRecord } from '../../store/records.js';
import { saveOrThrow } from '../../store/save.js';
import type { Lease, RecordChange, Store } from '../../store/store.js';
import { isFinal, type Opening, type Reply, type Step, type Turn } from '../turn.js';
import { LEFT_KEY, readLeftJobs, type LeftJob } from './left-jobs.js';
import { readByKey, readTurns, readWhole, type Reader } from './read-turns.js';
import {
  CUT_KEY,
  mediaKey,
  messageKey,
  recordOf,
  resultBody,
  turnRecord,
  type Cut,
  type IdKind,
  type Media,
  type ResultRecord,
} from './records.js';
import { inPhase, readMark, remarking, type RunMark, type RunStart } from './run-mark.js';

const WAITING = ['APPROVAL_REQUIRED', 'INPUT_REQUIRED', 'IN_PROGRESS'];
const UNCUT: Cut = { from: 0 };

/** A conversation's lock, and where it is stored. */
interface Held {
  readonly store: Store;
  readonly group: string;
  readonly lease: Lease;
  readonly isLost: () => boolean;
  /** What lets the session be found by its user. It joins the first write. */
  readonly naming: readonly RecordChange[];
}

/** A step of late results, with the jobs that are still left behind after it, and what else its write holds. */
export interface Arrival {
  readonly step: Step;
  readonly left: readonly LeftJob[];
  readonly more: readonly RecordChange[];
}

/** A session's recent turns, held under its lock. Each change writes a small record. */
export class Conversation {
  /** The turns from the cut on. The latest is always among them. */
  readonly turns: Turn[];
  readonly cut: Cut;
  readonly group: string;
  readonly lease: Lease;
  readonly isLost: () => boolean;
  readonly read: Reader;
  /** What a worker knows of the latest run, as it is stored. */
  mark: RunMark | undefined;
  #nextMark: RunMark | undefined;
  /** The jobs whose results will come late. */
  left: readonly LeftJob[] = [];
  readonly #store: Store;
  readonly #mediaLimit: number;
  readonly #naming: RecordChange[];
  /** A turn's record and `left` are written whole, so two saves of one mustn't overtake each other. */
  #saving: Promise<void> = Promise.resolve();

  private constructor(held: Held, cut: Cut, turns: Turn[], mediaLimit: number) {
    this.turns = turns;
    this.cut = cut;
    this.group = held.group;
    this.lease = held.lease;
    this.isLost = held.isLost;
    this.read = readByKey(held.store, held.group);
    this.#store = held.store;
    this.#naming = [...held.naming];
    this.#mediaLimit = mediaLimit;
  }

  static async open(
    held: Held,
    limits: { historyChars: number; mediaBytes: number },
  ): Promise<Conversation> {
    const byKey = readByKey(held.store, held.group);
    const [[stored], mark, left] = await Promise.all([
      byKey<Cut>([CUT_KEY]),
      readMark(held.store, held.group),
      readLeftJobs(held.store, held.group),
    ]);
    const cut = stored && limits.historyChars <= (stored.historyChars ?? Infinity) ? stored : UNCUT;
    const read = cut === UNCUT ? await readWhole(held.store, held.group) : byKey;
    const turns = await readTurns(read, cut.from);
    return Object.assign(new Conversation(held, cut, turns, limits.mediaBytes), { mark, left });
  }

  /** The turn that has this id, however old it is. */
  async findTurn(kind: IdKind, id: string): Promise<Turn | undefined> {
    const recent = this.turns.findLast((turn) => turn[kind] === id);
    if (recent || this.cut.from === 0) return recent;
    const [found] = await this.read<{ turn: number }>([messageKey(kind, id)]);
    return found && (await readTurns(this.read, found.turn, found.turn + 1))[0];
  }

  /** Adds all of the turns or none, and gives the last. With `start`, a worker may resume it. */
  async addTurns(openings: readonly Opening[], start?: RunStart, arrival?: Arrival): Promise<Turn> {
    const first = this.cut.from + this.turns.length;
    const at = Date.now();
    const turns = openings.map((opening, offset): Turn => ({
      ...opening,
      index: first + offset,
      at,
      steps: [],
    }));
    const media: Media = new Map();
    const changes = turns.flatMap((turn) => {
      const { index, messageId, runId } = turn;
      const change = this.#change(`${index}`, turnRecord(turn, media));
      const id = messageId ?? runId;
      if (id === undefined) return change;
      return [
        change,
        this.#change(
          messageKey(runId === undefined ? 'messageId' : 'runId', id),
          recordOf({ turn: index }),
        ),
      ];
    });
    const { index, appended, runId: scheduled } = turns.at(-1)!;
    // Appended messages end the run, but a late result may still follow from it. A scheduler's run has no mark.
    const kept = appended && !scheduled && this.mark?.turn === first - 1 ? this.mark : undefined;
    const mark: RunMark | undefined = start
      ? { ...start, turn: index, phase: 'running', since: at }
      : kept &&
        inPhase({ ...kept, turn: index }, kept.phase === 'cancelled' ? 'cancelled' : 'ended');
    if (arrival) changes.push(...this.#arriving(turns.at(-1)!, arrival));
    await this.#writeMarked([...changes, ...this.#mediaChanges(media)], mark);
    for (const turn of turns) this.turns.push(turn);
    return turns.at(-1)!;
  }

  /** Erases all that followed from the last turn's message, and starts that turn again. */
  async replaceTurn(
    { index, at = 0, steps }: Turn,
    opening: Opening,
    start: RunStart,
  ): Promise<Turn> {
    // A stop knows its turn by the time too, so that must differ.
    const turn: Turn = { ...opening, index, at: Math.max(Date.now(), at + 1), steps: [] };
    const keys = steps.flatMap(({ reply }, step) => [
      `${index}.${step}`,
      ...reply.calls.flatMap((_, call) => [`${index}.${step}.${call}`, `commit.${call}`]),
    ]);
    // The late results that go with the turn must come again.
    const late = steps.flatMap(({ reply }) =>
      (reply.late ?? []).map((jobId, call) => [jobId, reply.calls[call]!] as const),
    );
    const unheard = Array.from(new Map(late), ([jobId, call]) => ({ jobId, call, told: [] }));
    const others = this.left.filter(({ jobId }) => !unheard.some((one) => one.jobId === jobId));
    const media: Media = new Map();
    this.markWithNextWrite({ ...start, turn: index, phase: 'running', since: turn.at! });
    await this.write([
      ...(unheard.length > 0 ? [this.#leaving([...others, ...unheard])] : []),
      ...[...new Set(keys)].map((key) => this.#change(key, undefined)),
      this.#change(`${index}`, turnRecord(turn, media)),
      ...this.#mediaChanges(media),
    ]);
    this.turns.splice(-1, 1, turn);
    return turn;
  }

  /** Stores what has changed in a turn, and with it any new cut. */
  saveTurn(turn: Turn, cut?: Cut): Promise<void> {
    const changes = [this.#change(`${turn.index}`, turnRecord(turn, new Map()))];
    if (turn.stopped && this.mark?.turn === turn.index)
      this.markWithNextWrite(inPhase(this.mark, 'cancelled'));
    if (cut) changes.push(this.#change(CUT_KEY, recordOf(cut)));
    return (this.#saving = this.#saving.then(() => this.write(changes)));
  }

  async addStep(turn: Turn, reply: Reply): Promise<void> {
    if (isFinal(reply) && this.mark?.turn === turn.index)
      this.markWithNextWrite(inPhase(this.mark, 'ended'));
    await this.write([this.#change(`${turn.index}.${turn.steps.length}`, recordOf(reply))]);
    turn.steps.push({ reply, results: reply.calls.map(() => undefined) });
  }

  async addArrival(turn: Turn, arrival: Arrival): Promise<void> {
    await this.write(this.#arriving(turn, arrival));
  }

  /** Sets the result of a call of the turn's last step. */
  setResult(
    turn: Turn,
    call: number,
    result: ToolResult,
    isHarmless: boolean,
    more: readonly RecordChange[] = [],
    left?: readonly LeftJob[],
  ): Promise<void> {
    const step = turn.steps.length - 1;
    turn.steps[step]!.results[call] = withinMediaLimit(result, this.#mediaLimit);
    const key = `${turn.index}.${step}.${call}`;
    const changes = [...this.storing(key, result, (body) => ({ ...body, isHarmless })), ...more];
    if (!left) return this.write(changes);
    changes.push(this.#leaving(left));
    return (this.#saving = this.#saving.then(() => this.write(changes)));
  }

  setLeft(left: readonly LeftJob[]): Promise<void> {
    const change = this.#leaving(left);
    return (this.#saving = this.#saving.then(() => this.write([change])));
  }

  /** Takes away the results of calls of the turn's last step that are about to run. */
  async clearResults(turn: Turn, calls: readonly number[]): Promise<void> {
    const step = turn.steps.length - 1;
    await this.write(calls.map((call) => this.#change(`${turn.index}.${step}.${call}`, undefined)));
    for (const call of calls) turn.steps[step]!.results[call] = undefined;
  }

  /** The changes that store a result under a key, with its media apart. */
  storing(
    key: string,
    result: ToolResult,
    wrap = (body: ResultRecord): object => body,
  ): RecordChange[] {
    const media: Media = new Map();
    const body = resultBody(withinMediaLimit(result, this.#mediaLimit), media);
    // An earlier release would start a waiting job again, or never run a call that waits its turn, so it gets a record that it refuses.
    const waits =
      !result.success &&
      (result.error.jobId ?? result.error.waitsItsTurn) &&
      WAITING.includes(result.error.code);
    return [
      this.#change(key, (waits ? toJobRecord : recordOf)(wrap(body))),
      ...this.#mediaChanges(media),
    ];
  }

  write(changes: readonly RecordChange[]): Promise<void> {
    return this.#writeMarked(changes, this.#nextMark ?? this.mark);
  }

  /** A run that writes nothing has got no further, and so keeps its mark. */
  markWithNextWrite(mark: RunMark): void {
    this.#nextMark = mark;
  }

  /** It tries only once, since a mark that is out of date only makes a worker look at the run. */
  async tryToMark(mark: RunMark): Promise<void> {
    this.#nextMark = undefined;
    await this.#store.write(remarking(this.group, this.mark, mark), [this.lease]);
    this.mark = mark;
  }

  #writeMarked(changes: readonly RecordChange[], mark: RunMark | undefined): Promise<void> {
    const marking = remarking(this.group, this.mark, mark);
    this.mark = mark;
    this.#nextMark = undefined;
    const all = [...changes, ...marking, ...this.#naming.splice(0)];
    return saveOrThrow(this.#store, all, [this.lease], this.isLost);
  }

  /** Takes late results into a turn, and gives the changes that store that. */
  #arriving(turn: Turn, { step: { reply, results }, left, more }: Arrival): RecordChange[] {
    const place = `${turn.index}.${turn.steps.length}`;
    const kept = results.map((result) => withinMediaLimit(result!, this.#mediaLimit));
    turn.steps.push({ reply, results: kept });
    return [
      // An earlier release would take the reply for the model's, so it gets a record that it refuses.
      this.#change(place, toJobRecord(reply)),
      ...kept.flatMap((result, call) => this.storing(`${place}.${call}`, result)),
      this.#leaving(left),
      ...more,
    ];
  }

  #leaving(left: readonly LeftJob[]): RecordChange {
    this.left = left;
    return this.#change(LEFT_KEY, left.length > 0 ? toJobRecord({ jobs: left }) : undefined);
  }

  #mediaChanges(media: Media): RecordChange[] {
    return Array.from(media, ([hash, data]) => this.#change(mediaKey(hash), recordOf({ data })));
  }

  #change(key: string, value: Json | undefined): RecordChange {
    return { kind: 'conversation', group: this.group, key, value };
  }
}

/** The tool did run, so a result with too much media keeps its text, and says what is missing. */
function withinMediaLimit(result: ToolResult, limit: number): ToolResult {
  const bytes = mediaBytes(mediaOf(result));
  if (bytes <= limit || !result.success) return result;
  const content = `${result.content}\n[its media was left out: it holds ${bytes} bytes, and the limit is ${limit}]`;
  return { ...result, content, data: toolOutput(content) };
}
