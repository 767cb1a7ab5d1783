import { handlers, type Runner, type Workload } from '../workloads.js';
import { schemas } from './zod-schemas.js';

export default function bareZod({ tool, text }: Workload): Runner {
  return {
    async run() {
      const parsed = schemas[tool]!.safeParse(JSON.parse(text));
      if (!parsed.success)
        return JSON.stringify({
          error: parsed.error.issues.map(({ path, message }) => ({ path, message })),
        });
      return JSON.stringify(await handlers[tool](parsed.data as never));
    },
  };
}
