import { handlers, ORDER_ID, REASONS, SKU, type Runner, type Workload } from '../workloads.js';

type Fields = Record<string, unknown>;

const isObject = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function checkCancel(args: Fields, errors: string[]): void {
  if (typeof args.order_id !== 'string' || !ORDER_ID.test(args.order_id))
    errors.push('order_id must match ORD-digits');
  if (!REASONS.includes(args.reason as never))
    errors.push('reason must be one of the four reasons');
  if (args.reason_detail !== undefined && typeof args.reason_detail !== 'string')
    errors.push('reason_detail must be a string');
  for (const key in args) {
    if (key !== 'order_id' && key !== 'reason' && key !== 'reason_detail')
      errors.push(`${key} is unknown`);
  }
}

function checkPlace(args: Fields, errors: string[]): void {
  const { address, items } = args;
  for (const key in args)
    if (key !== 'address' && key !== 'items') errors.push(`${key} is unknown`);
  if (!isObject(address) || !Array.isArray(items))
    return void errors.push('address and items are required');
  if (typeof address.street !== 'string') errors.push('street must be a string');
  if (typeof address.city !== 'string') errors.push('city must be a string');
  if (typeof address.postal_code !== 'string') errors.push('postal_code must be a string');
  for (const key in address)
    if (key !== 'street' && key !== 'city' && key !== 'postal_code')
      errors.push(`${key} is unknown`);
  for (const item of items as unknown[]) {
    if (!isObject(item)) return void errors.push('an item must be an object');
    if (typeof item.sku !== 'string' || !SKU.test(item.sku))
      errors.push('sku must match SKU-digits');
    if (!Number.isInteger(item.quantity) || (item.quantity as number) < 1)
      errors.push('quantity must be at least 1');
    for (const key in item)
      if (key !== 'sku' && key !== 'quantity') errors.push(`${key} is unknown`);
  }
}

/** JSON.parse, hand-written checks, the handler and JSON.stringify. */
export default function floor({ tool, text }: Workload): Runner {
  const check = tool === 'cancel_order' ? checkCancel : checkPlace;
  const handler = handlers[tool];
  return {
    async run() {
      const args: unknown = JSON.parse(text);
      const errors: string[] = [];
      if (isObject(args)) check(args, errors);
      else errors.push('the arguments must be an object');
      if (errors.length > 0)
        return JSON.stringify({ error: { code: 'VALIDATION_ERROR', message: errors.join('; ') } });
      return JSON.stringify(await handler(args as never));
    },
  };
}
