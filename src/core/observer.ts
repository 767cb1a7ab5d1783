/** The key under which an agent holds its `Observer`. */
export const OBSERVER: unique symbol = Symbol.for('decotool.Observer');

/** Wraps the work of an agent that can't be seen from outside its `run` and `resume`. */
export interface Observer<Options = unknown, Run = unknown, Model = unknown, Reply = unknown> {
  /** One step of a run that a scheduler takes. It gives no run while more steps follow. */
  step(
    runId: string,
    options: Options,
    take: (options: Options) => Promise<Run | undefined>,
  ): Promise<Run | undefined>;
  /** One request, for a step or a summary. */
  request(model: Model, ask: () => Promise<Reply>): Promise<Reply>;
}
