import type { ToolDefinition } from './definition.js';

/** The `args` and `data` of what `defineTool` gave. */
export type DefinitionTypes<Definition> =
  Definition extends ToolDefinition<infer Args, infer Data> ? { args: Args; data: Data } : never;

/** Each tool's `args` and `data`, by name. `decotool types` writes the file that fills it. */
export interface Tools {}

// Each type first asks whether `Tools` is empty, which doesn't depend on `Name`. So a program
// without the file sees plain types, even in generic code. `{} extends Record<Name, 1>` holds for
// `string` and for patterns, whose tool is known only at run time.

/** The name itself if it is a tool's or is dynamic, and otherwise the names that would do. */
export type ToolName<Name extends string> = [keyof Tools] extends [never]
  ? Name
  : {} extends Record<Name, 1>
    ? Name
    : Name extends keyof Tools
      ? Name
      : keyof Tools;

/** The arguments of the tool with this name. */
export type ToolArgs<Name extends string> = [keyof Tools] extends [never]
  ? object
  : Name extends keyof Tools
    ? Tools[Name] extends { args: infer Args }
      ? Args
      : object
    : object;

/** The `data` of a success of the tool with this name. */
export type ToolData<Name extends string> = [keyof Tools] extends [never]
  ? unknown
  : Name extends keyof Tools
    ? Tools[Name] extends { data: infer Data }
      ? Data
      : unknown
    : unknown;
