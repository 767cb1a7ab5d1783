import type { ToolManager } from '../index.js';
import { CallLog } from './call-log.js';
import { Chats } from './chats.js';
import { LiveTools, type Project } from './live-tools.js';
import { routes, type Callers } from './routes.js';
import { servePage } from './server.js';
import { watchFiles } from './watch-files.js';

export interface InspectorOptions {
  project: Project;
  callers: Callers;
  port: number | undefined;
  /** Answers the requests for /console that carry the token. */
  serveConsole(manager: ToolManager, request: Request): Promise<Response>;
  /** Called once the first load is over, however it went, or has taken too long. */
  onReady(url: string): void;
  /** Stops the inspector. */
  signal: AbortSignal;
}

const FIRST_LOAD_MS = 10_000;

/** Serves the inspector and reloads the project, until the signal aborts. */
export async function runInspector(options: InspectorOptions): Promise<void> {
  const { project, callers, port, signal } = options;
  const live = new LiveTools(project);
  const log = new CallLog();
  const server = await servePage(
    routes(live, log, new Chats(project, live, log), callers),
    (request) => live.use((manager) => options.serveConsole(manager, request)),
    port,
  );

  let isReady = false;
  const announce = (): void => {
    if (!isReady) options.onReady(server.url);
    isReady = true;
  };
  const load = (): Promise<void> => live.reload().then(announce);
  // The page says why there are no tools yet.
  setTimeout(announce, FIRST_LOAD_MS).unref();

  try {
    void load();
    await watchFiles(
      () => live.sources(),
      () => void load(),
      signal,
    );
  } finally {
    server.close();
    log.cancelAll();
    await live.close();
  }
}
