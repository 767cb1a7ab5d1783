import { filterFor } from '../catalogue/access.js';
import { describeTool } from '../catalogue/describe-tools.js';
import { checkOptions } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import { abortable } from './abortable.js';
import { FINAL_ANSWER, outputMissing } from './final-answer.js';
import { offered, type Model, type ModelTool, type ToolChoice } from './model.js';
import type { RunContext } from './run-context.js';
import type { StepInfo, StepOptions } from './step-options.js';
import { askedSteps, resultsOf, usageOf, type Turn } from './turn.js';
import type { Window } from './window.js';

const WHERE = "Agent: prepareStep's result";

export interface StepPlan extends StepOptions {
  model: Model;
  tools: ModelTool[];
}

/** Works out whom to ask in the turn's next step, and with which tools. */
export async function planStep(context: RunContext, turn: Turn, window: Window): Promise<StepPlan> {
  const { settings, output } = context;
  const last = askedSteps(turn).at(-1)?.reply;
  if (last?.wantsOutput && !output) throw outputMissing();
  const chosen = settings.prepareStep ? await askForOptions(context, turn, window) : {};
  const { model = settings.model, instructions = settings.instructions } = chosen;
  const only = chosen.only?.slice();
  const tools = toolsFor(context, onlyFor(context, only));
  if (output) tools.push(output.tool);

  const owesAnswer =
    output && last?.calls.length === 0 && (!last.flaw || last.flaw.kind === 'empty');
  const toolChoice = chosen.toolChoice ?? (owesAnswer ? { name: FINAL_ANSWER } : undefined);
  checkToolChoice(toolChoice, tools);
  return { model, instructions, tools, toolChoice, only };
}

/** The globs for the tools that both the run and its step allow. */
export function onlyFor(
  { settings, only }: RunContext,
  step: readonly string[] | undefined,
): readonly string[] | undefined {
  if (!only || !step) return only ?? step;
  return settings.tools
    .describeTools({ only })
    .map(({ name }) => name)
    .filter(filterFor(step)!);
}

async function askForOptions(
  context: RunContext,
  turn: Turn,
  window: Window,
): Promise<StepOptions> {
  const { settings, scope, locals, signal } = context;
  const info: StepInfo = {
    step: askedSteps(turn).length + 1,
    messages: window.messages(),
    results: resultsOf(turn),
    usage: usageOf(turn),
    session: scope.session,
    principal: scope.principal,
    locals,
  };
  const chosen = (await abortable(signal, () => settings.prepareStep!(info))) ?? {};
  checkOptions(chosen, ['only', 'instructions', 'model', 'toolChoice'], WHERE);
  filterFor(chosen.only);
  if (chosen.instructions !== undefined && typeof chosen.instructions !== 'string')
    throw new ConfigError(`${WHERE}: \`instructions\` must be a string.`);
  if (chosen.model !== undefined && typeof chosen.model?.respond !== 'function')
    throw new ConfigError(
      `${WHERE}: \`model\` must be a Model, such as \`new OpenAIModel({ model })\`.`,
    );
  return chosen;
}

function toolsFor(
  { settings, runtime, scope }: RunContext,
  only: readonly string[] | undefined,
): ModelTool[] {
  return settings.tools
    .listTools({ principal: scope.principal, only })
    .map(({ function: listed }) => {
      const tool = runtime.registry.get(listed.name);
      return offered(listed, tool && describeTool(tool).parameters);
    });
}

function checkToolChoice(choice: ToolChoice | undefined, tools: readonly ModelTool[]): void {
  if (choice === undefined || choice === 'auto' || choice === 'none') return;
  if (choice === 'required' ? tools.length > 0 : tools.some(({ name }) => name === choice?.name))
    return;
  throw new ConfigError(
    `${WHERE}: \`toolChoice\` is ${JSON.stringify(choice)}. Give 'auto', 'none', 'required' or { name } ` +
      `for one of the step's tools: ${tools.map(({ name }) => name).join(', ') || 'it has none'}.`,
  );
}
