interface Asked<Request, Answer> {
  readonly request: Request;
  readonly resolve: (answer: Answer) => void;
  readonly reject: (error: unknown) => void;
}

/** Sends the requests that are made in one tick together, `most` at a time. Answers come in order. */
export function batched<Request, Answer>(
  most: number,
  send: (requests: Request[]) => Promise<Answer[]>,
): (request: Request) => Promise<Answer> {
  const waiting: Asked<Request, Answer>[] = [];
  const flush = (): void => {
    while (waiting.length > 0) {
      const batch = waiting.splice(0, most);
      send(batch.map(({ request }) => request)).then(
        (answers) => batch.forEach(({ resolve }, index) => resolve(answers[index]!)),
        (error: unknown) => batch.forEach(({ reject }) => reject(error)),
      );
    }
  };
  return (request) =>
    new Promise((resolve, reject) => {
      if (waiting.push({ request, resolve, reject }) === 1) queueMicrotask(flush);
    });
}
