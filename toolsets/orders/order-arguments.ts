import { Transform } from 'class-transformer';
import {
  IsDateString,
  IsInt,
  Length,
  Matches,
  Max,
  MaxLength,
  Min,
  ValidateIf,
} from 'class-validator';
import type { OrderStatus } from './order.js';

const DAY = /^\d{4}-\d{2}-\d{2}$/;

const Trim = () => Transform(({ value }) => (typeof value === 'string' ? value.trim() : value));

export class Search {
  /** For staff only: whose orders. Leave it out for the signed-in customer's own. */
  @Matches(/^CUST-\d+$/)
  customer_id?: string;

  /** Only orders that have this status now. */
  status?: OrderStatus;

  /** The first order date to include, as YYYY-MM-DD. */
  @Matches(DAY)
  @IsDateString({ strict: true })
  date_from?: string;

  /** The last order date to include, as YYYY-MM-DD. */
  @Matches(DAY)
  @IsDateString({ strict: true })
  date_to?: string;

  /** The most orders to return. */
  @IsInt()
  @Min(1)
  @Max(50)
  limit: number = 20;
}

export class OneOrder {
  /** The order's id, such as ORD-12345. */
  @Matches(/^ORD-\d+$/)
  order_id!: string;
}

export class Cancellation extends OneOrder {
  /** Why the order is being cancelled. */
  reason!: 'customer_request' | 'out_of_stock' | 'payment_failed' | 'other';

  /** The reason in words. Required when the reason is "other". */
  @ValidateIf(({ reason }: Cancellation) => reason === 'other')
  @Trim()
  @Length(1, 500)
  reason_detail?: string;
}

export class StatusUpdate extends OneOrder {
  /** The status that comes right after the order's present one. */
  new_status!: 'confirmed' | 'processing' | 'shipped' | 'delivered';

  /** A note for the order's history, such as a tracking number. */
  @MaxLength(500)
  note?: string;
}

export class Return extends OneOrder {
  /** Why the customer is returning the order. */
  @Trim()
  @Length(1, 500)
  reason!: string;
}
