import { plainToInstance } from 'class-transformer';
import { validateSync } from 'class-validator';
import { handlers, type Runner, type Workload } from '../workloads.js';
import { CancelOrder, PlaceOrder } from './argument-classes.js';

export default function classValidator({ tool, text }: Workload): Runner {
  const type: new () => object = tool === 'cancel_order' ? CancelOrder : PlaceOrder;
  return {
    async run() {
      const args = plainToInstance(type, JSON.parse(text) as object);
      const errors = validateSync(args, { whitelist: true, forbidNonWhitelisted: true });
      if (errors.length > 0)
        return JSON.stringify({ error: errors.map(({ constraints }) => constraints) });
      return JSON.stringify(await handlers[tool](args as never));
    },
  };
}
