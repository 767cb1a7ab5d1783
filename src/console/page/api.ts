import { useEffect, useRef, useState } from 'preact/hooks';
import { reasonOf } from '../../ui/wording.js';

const SIGNED_OUT = 'You are no longer signed in. Reload the page to sign in.';
const NO_ANSWER = 'The server didn’t answer.';

export class Failure extends Error {
  constructor(
    message: string,
    /** It is 0 if no answer came. */
    readonly status: number,
  ) {
    super(message);
  }

  /** Whether the server surely did nothing. */
  get isRefusal(): boolean {
    return this.status >= 400 && this.status < 500;
  }
}

/** The page's own address, with a route in its query. */
export function addressOf(route: string, query: Record<string, string> = {}): string {
  const kept = Object.fromEntries(new URLSearchParams(location.search));
  return `?${new URLSearchParams({ ...kept, ...query, console: route }).toString()}`;
}

export function get<View>(route: string, query?: Record<string, string>): Promise<View> {
  return send(addressOf(route, query), { signal: AbortSignal.timeout(60_000) });
}

export function post<View>(route: string, body: object): Promise<View> {
  const headers = { 'content-type': 'application/json' };
  return send(addressOf(route), { method: 'POST', headers, body: JSON.stringify(body) });
}

/** Says why a POST failed, and never that nothing happened where something may have. */
export function whyNotDone(error: unknown): string {
  if (error instanceof Failure && error.isRefusal) return error.message;
  return `${reasonOf(error)} Your answer may still have counted.`;
}

async function send<View>(address: string, init: RequestInit): Promise<View> {
  const noAnswer = (): never => {
    throw new Failure(NO_ANSWER, 0);
  };
  const response = await fetch(address, { ...init, redirect: 'manual' }).catch(noAnswer);
  const { ok, status, type, headers } = response;
  if (status === 401 || type === 'opaqueredirect') throw new Failure(SIGNED_OUT, 401);
  if (ok) return (await response.json().catch(noAnswer)) as View;
  // Anything but plain text is a proxy's own page.
  const isOurs = headers.get('content-type')?.startsWith('text/plain');
  throw new Failure(isOurs ? await response.text() : `The server answered ${status}.`, status);
}

export interface Polled<View> {
  view: View | undefined;
  /** Why the latest refresh failed. */
  problem: string | undefined;
  refresh: () => void;
  /** Makes a list a page longer. */
  showMore: () => void;
}

/** Keeps a view fresh while the page is visible. */
export function usePolled<View>(route: string, everyMs: number): Polled<View> {
  const [state, setState] = useState<{ view?: View; problem?: string }>({});
  const latest = useRef({ turn: 0, timer: 0, pages: 1 }).current;
  function stop(): number {
    clearTimeout(latest.timer);
    return ++latest.turn;
  }
  async function load(): Promise<void> {
    const turn = stop();
    const next = await get<View>(route, { pages: `${latest.pages}` }).then(
      (view) => ({ view, problem: undefined }),
      (error: unknown) => ({ problem: reasonOf(error) }),
    );
    // An earlier answer must not overwrite a later one.
    if (turn !== latest.turn) return;
    setState((before) => ({ ...before, ...next }));
    if (!document.hidden) latest.timer = setTimeout(refresh, everyMs);
  }
  const refresh = (): void => void load();
  useEffect(() => {
    refresh();
    document.addEventListener('visibilitychange', refresh);
    return () => {
      stop();
      document.removeEventListener('visibilitychange', refresh);
    };
  }, [everyMs]);
  function showMore(): void {
    latest.pages++;
    refresh();
  }
  return { view: state.view, problem: state.problem, refresh, showMore };
}
