import { readdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf } from '../core/errors.js';
import { counted } from '../core/text.js';
import { loadedFiles, reloadFiles } from '../loader/load.js';
import { internalsOf } from '../manager/internals.js';
import type { ToolManagerOptions } from '../manager/options.js';
import { ToolManager } from '../manager/tool-manager.js';
import { MemoryStore } from '../store/memory-store.js';
import { errorText } from './error-text.js';
import type { Sources } from './watch-files.js';

/** Where the tools come from. */
export interface Project {
  /** Reads the configuration afresh. */
  load(): Promise<ToolManagerOptions>;
  /** The files that `load` would start from now. */
  files(): string[];
  /** Tells the person at the terminal. */
  say(line: string): void;
}

type Closable = { close?(): unknown };

const IMPORTABLE = /\.(?:[cm]?[jt]sx?|json)$/;

/** A project's tools, replaced as a whole by each load that succeeds. */
export class LiveTools {
  manager: ToolManager | undefined;
  /** How many loads have succeeded. */
  generation = 0;
  /** Why the latest load failed, if it did. */
  error: string | undefined;

  readonly #project: Project;
  readonly #memory = new MemoryStore();
  readonly #closing = new Set<Promise<void>>();
  #folders: (string | URL)[] = [];
  #latestLoad = 0;
  #readAt = 0;

  constructor(project: Project) {
    this.#project = project;
  }

  /** Loads don't queue, so that one that hangs can't hold up the edit that fixes it. */
  async reload(): Promise<void> {
    const load = ++this.#latestLoad;
    this.#readAt = Date.now();
    let store: ToolManagerOptions['store'];
    try {
      if (load > 1) await reloadFiles();
      const options = await this.#project.load();
      if (Array.isArray(options.toolsets)) this.#folders = options.toolsets.filter(isPath);
      // A database keeps the state by itself. Memory is handed from one manager to the next.
      store = !options.store || options.store instanceof MemoryStore ? this.#memory : options.store;
      const manager = await ToolManager.create({ ...options, store });
      if (load === this.#latestLoad) this.#adopt(manager);
      else this.#retire(manager, store);
    } catch (error) {
      this.#retire(undefined, store);
      if (load !== this.#latestLoad) return;
      this.error = errorText(error);
      const kept = this.manager ? 'The last good tools still work.' : 'Fix it and save.';
      this.#project.say(`error: ${this.error}\n${kept}`);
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

  #adopt(manager: ToolManager): void {
    this.#replace(manager);
    this.error = undefined;
    const { length } = internalsOf(manager).tools();
    const verb = this.generation++ === 0 ? 'Loaded' : 'Reloaded';
    this.#project.say(`${verb} ${counted(length, 'tool')}.`);
  }

  #replace(manager: ToolManager | undefined): void {
    const old = this.manager;
    this.manager = manager;
    if (old) this.#retire(old, internalsOf(old).store);
  }

  /** Closes them in the background, once their calls are over. */
  #retire(manager: ToolManager | undefined, store: ToolManagerOptions['store']): void {
    const close = async (): Promise<void> => {
      await manager?.close();
      const isInUse = this.manager && internalsOf(this.manager).store === store;
      if (!isInUse && store !== this.#memory) await (store as Closable | undefined)?.close?.();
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
