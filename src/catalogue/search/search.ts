import { checkOptions, misspellingCheck } from '../../core/check-options.js';
import { ConfigError } from '../../core/errors.js';
import type { ToolInfo } from '../../core/policy.js';
import { checkScope } from '../../core/scope.js';
import { isRecord } from '../../core/types.js';
import { filterFor, mayUse } from '../access.js';
import { describeTool } from '../describe-tools.js';
import type { RegisteredTool } from '../policy.js';
import type { Registry } from '../registry.js';
import type { Embed, SearchOptions } from './options.js';
import type { Query, Ranker } from './ranker.js';

export const DEFAULT_MATCHES = 5;

const checkSpelling = misspellingCheck(['limit', 'principal', 'only']);

/** One manager's search. The stemmer and the index load at the first query. */
export class Search {
  readonly #registry: Registry;
  readonly #embed: Embed | undefined;
  #ranker: Promise<Ranker> | undefined;

  constructor(registry: Registry, options: { embed?: Embed | undefined }) {
    checkOptions(options, ['embed'], '`search`');
    if (options.embed !== undefined && typeof options.embed !== 'function')
      throw new ConfigError('`search.embed` must be a function: (texts) => Promise<number[][]>.');
    this.#registry = registry;
    this.#embed = options.embed;
  }

  async find(query: Query): Promise<RegisteredTool[]> {
    this.#ranker ??= import(/* webpackMode: 'eager' */ './ranker.js').then(
      (module) => new module.Ranker(this.#embed),
    );
    const ranker = await this.#ranker;
    const found = await ranker.rank(this.#registry.all(), query);
    // A tool may have gone while the embedder worked.
    return found.filter((tool) => this.#registry.get(tool.spec.name) === tool);
  }
}

export async function searchTools(
  search: Search,
  text: string,
  options: SearchOptions,
  onError: Query['onError'],
): Promise<ToolInfo[]> {
  if (typeof text !== 'string' || !isRecord(options as unknown))
    throw new ConfigError("searchTools takes text and options, as in ('refund', { limit: 3 }).");
  checkSpelling(options);
  const { limit = DEFAULT_MATCHES, principal, only } = options;
  if (limit !== Infinity && !(Number.isInteger(limit) && limit > 0))
    throw new ConfigError('searchTools: `limit` must be a positive integer.');
  checkScope({ principal });
  const filter = filterFor(only);
  const isWanted = (tool: RegisteredTool) => mayUse(tool, principal, filter);
  return (await search.find({ text, limit, isWanted, onError })).map(describeTool);
}
