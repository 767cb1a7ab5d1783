import type { ModuleMetadata } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import { ToolManager, type ToolContext } from 'decotool';
import { DecotoolModule, type DecotoolOptions } from 'decotool/nestjs';
import { onTestFinished, vi } from 'vitest';

export const guards = { request: (context: ToolContext) => ({ user: context.principal }) };
export const ann = { principal: { id: 'ann' } };
export const admin = { principal: { id: 'root', roles: ['admin'] } };

/** Returns a function that gives all that has been warned of so far. */
export function watchWarnings() {
  const printed = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => printed.mockRestore());
  return () => printed.mock.calls.join('\n');
}

export async function start(
  { imports = [], ...rest }: ModuleMetadata,
  options: DecotoolOptions = { guards },
) {
  const warnings = watchWarnings();
  const errors: unknown[] = [];
  const decotool = DecotoolModule.forRoot({ onError: (error) => errors.push(error), ...options });
  const app = await Test.createTestingModule({
    imports: [decotool, ...imports],
    ...rest,
  }).compile();
  await app.init();
  onTestFinished(() => app.close());
  const tools = app.get(ToolManager);
  const names = () => tools.listTools().map((tool) => tool.function.name);
  const schemaOf = (name: string) => tools.findTools([name])[0]!.function.parameters;
  return { app, tools, names, schemaOf, warnings, errors };
}
