import { readdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf } from '../core/errors.js';
import { counted } from '../core/text.js';
import { type Config, MemoryStore, type Model, type Store, ToolManager } from '../index.js';
import { loadedFiles, reloadFiles } from '../loader/load.js';
import { errorText } from './error-text.js';
import { Refusal } from './requests.js';
import { withWatchers } from './watch-calls.js';
import type { Sources } from './watch-files.js';

/** Where the tools come from. */
export interface Project {
  /** Reads the configuration afresh. */
  load(): Promise<Config>;
  /** The files that `load` would start from now. */
  files(): string[];
  /** The model to chat with. It rejects if there is none. */
  chooseModel(config: Config): Promise<Model>;
  /** Tells the person at the terminal. */
  say(line: string): void;
}

/** What one load made. */
export interface Loaded {
  readonly manager: ToolManager;
  readonly config: Config;
  readonly store: Store;
  /** The work that must end before it is closed. */
  readonly uses: Set<Promise<unknown>>;
}

type Closable = { close?(): unknown };

const IMPORTABLE = /\.(?:[cm]?[jt]sx?|json)$/;

/** A project's tools, replaced as a whole by each load that succeeds. */
export class LiveTools {
  loaded: Loaded | undefined;
  /** How many loads have succeeded. */
  generation = 0;
  /** Rises with each of those, and when a source changes its tools. */
  toolsRevision = 0;
  /** Why the latest load failed, if it did. */
  error: string | undefined;

  readonly #project: Project;
  readonly #memory = new MemoryStore();
  readonly #closing = new Set<Promise<void>>();
  #folders: (string | URL)[] = [];
  #latestLoad = 0;
  #readAt = 0;
  #isLoading = false;

  constructor(project: Project) {
    this.#project = project;
  }

  get current(): Loaded {
    if (this.loaded) return this.loaded;
    throw new Refusal(409, "The project hasn't loaded yet.");
  }

  /** How long the latest load has taken so far, if it isn't over. */
  get loadingMs(): number | undefined {
    return this.#isLoading ? Date.now() - this.#readAt : undefined;
  }

  /** Does some work with the current tools. A reload leaves them and their store open until it ends. */
  async use<T>(work: (manager: ToolManager) => Promise<T>): Promise<T> {
    const { manager, uses } = this.current;
    const working = work(manager);
    uses.add(working);
    return working.finally(() => uses.delete(working));
  }

  /** Loads don't queue, so that one that hangs can't hold up the edit that fixes it. */
  async reload(): Promise<void> {
    const load = ++this.#latestLoad;
    [this.#readAt, this.#isLoading] = [Date.now(), true];
    let store: Store | undefined;
    try {
      if (load > 1) await reloadFiles();
      const config = await this.#project.load();
      const { agent: _agent, ...options } = config;
      if (Array.isArray(options.toolsets)) this.#folders = options.toolsets.filter(isPath);
      // A database keeps the state by itself. Memory is handed from one manager to the next.
      store = !options.store || options.store instanceof MemoryStore ? this.#memory : options.store;
      const manager = await ToolManager.create(withWatchers({ ...options, store }));
      const loaded: Loaded = { manager, config, store, uses: new Set() };
      if (load === this.#latestLoad) this.#adopt(loaded);
      else this.#retire(loaded);
    } catch (error) {
      this.#retire({ store });
      if (load !== this.#latestLoad) return;
      this.error = errorText(error);
      const kept = this.loaded ? 'The last good tools still work.' : 'Fix it and save.';
      this.#project.say(`error: ${this.error}\n${kept}`);
    } finally {
      if (load === this.#latestLoad) this.#isLoading = false;
    }
  }

  async sources(): Promise<Sources> {
    const loaded = await loadedFiles();
    const files = [...this.#project.files(), ...loaded];
    const folders = [...this.#folders];
    if (this.error !== undefined) {
      // The fix may be a file that doesn't exist yet, or a package.
      files.push('package.json', ...(await neighboursOf(loaded)));
      folders.push('.');
    }
    return { files, folders, readAt: this.#readAt };
  }

  async close(): Promise<void> {
    this.#latestLoad++;
    this.#replace(undefined);
    await Promise.all(this.#closing);
  }

  #adopt(loaded: Loaded): void {
    this.#replace(loaded);
    this.error = undefined;
    this.toolsRevision++;
    loaded.manager.onToolsChanged(() => this.toolsRevision++);
    const verb = this.generation++ === 0 ? 'Loaded' : 'Reloaded';
    this.#project.say(`${verb} ${counted(loaded.manager.describeTools().length, 'tool')}.`);
  }

  #replace(loaded: Loaded | undefined): void {
    const old = this.loaded;
    this.loaded = loaded;
    if (old) this.#retire(old);
  }

  /** Closes them in the background, once their calls are over. */
  #retire({ manager, store, uses }: Partial<Loaded>): void {
    const close = async (): Promise<void> => {
      if (uses) await Promise.allSettled(uses);
      await manager?.close();
      const isInUse = store === this.loaded?.store || store === this.#memory;
      if (!isInUse) await (store as Closable | undefined)?.close?.();
    };
    const closing = close()
      .catch((error: unknown) =>
        this.#project.say(`The old tools didn't close: ${messageOf(error)}`),
      )
      .finally(() => this.#closing.delete(closing));
    this.#closing.add(closing);
  }
}

function isPath(item: unknown): item is string | URL {
  return typeof item === 'string' || item instanceof URL;
}

async function neighboursOf(files: string[]): Promise<string[]> {
  const lists = [...new Set(files.map(dirname))].map(async (folder) => {
    const names = await readdir(folder).catch(() => []);
    return names.filter((name) => IMPORTABLE.test(name)).map((name) => join(folder, name));
  });
  return (await Promise.all(lists)).flat();
}
