import type { Principal } from '../../core/scope.js';

/** Gives one embedding for each text, in their order. */
export type Embed = (texts: string[]) => Promise<number[][]>;

/** The options of `searchTools`. */
export interface SearchOptions {
  /** The most tools to give. Default: 5. */
  limit?: number | undefined;
  /** Without one, tools that need a role are left out. */
  principal?: Principal | undefined;
  /** Name globs. Other tools are left out. */
  only?: readonly string[] | undefined;
}
