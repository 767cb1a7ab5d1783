import { ToolManager, type ProviderToolCall } from 'decotool';

declare module 'decotool' {
  interface Locals {
    currency?: string;
  }
}

interface Event {
  user: string;
  currency: string;
  calls: ProviderToolCall[];
}

// It is made once, and serves every invocation of this instance.
const manager = ToolManager.create({
  toolsets: [new URL('./toolsets', import.meta.url)],
  providers: [
    { token: 'Currency', scope: 'call', useFactory: (_container, { locals }) => locals.currency },
  ],
});

/** Runs a model's tool calls for one user. */
export async function handler({ user, currency, calls }: Event): Promise<{ content: string }[]> {
  const tools = await manager;
  return tools.callTools(calls, { principal: { id: user }, locals: { currency } });
}
