import { z } from 'zod';
import { ORDER_ID, REASONS, SKU } from '../workloads.js';

export const cancelOrder = (): z.ZodObject =>
  z.strictObject({
    order_id: z.string().regex(ORDER_ID),
    reason: z.enum(REASONS),
    reason_detail: z.string().optional(),
  });

export const schemas: Record<string, z.ZodObject> = {
  cancel_order: cancelOrder(),
  place_order: z.strictObject({
    address: z.strictObject({ street: z.string(), city: z.string(), postal_code: z.string() }),
    items: z.array(z.strictObject({ sku: z.string().regex(SKU), quantity: z.int().min(1) })),
  }),
};
