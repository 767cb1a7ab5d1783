import 'reflect-metadata';
import { Type } from 'class-transformer';
import {
  IsArray,
  IsIn,
  IsInt,
  IsOptional,
  IsString,
  Matches,
  Min,
  ValidateNested,
} from 'class-validator';
import { ORDER_ID, REASONS, SKU } from '../workloads.js';

export class CancelOrder {
  @Matches(ORDER_ID) order_id!: string;
  @IsIn(REASONS) reason!: string;
  @IsOptional() @IsString() reason_detail?: string;
}

class Address {
  @IsString() street!: string;
  @IsString() city!: string;
  @IsString() postal_code!: string;
}

class Item {
  @Matches(SKU) sku!: string;
  @IsInt() @Min(1) quantity!: number;
}

export class PlaceOrder {
  @ValidateNested() @Type(() => Address) address!: Address;
  @IsArray() @ValidateNested({ each: true }) @Type(() => Item) items!: Item[];
}

/** Declares more classes like CancelOrder, as a large application would. */
export function declareClasses(count: number): (typeof CancelOrder)[] {
  return Array.from({ length: count }, () => {
    class Another {
      @Matches(ORDER_ID) order_id!: string;
      @IsIn(REASONS) reason!: string;
      @IsOptional() @IsString() reason_detail?: string;
    }
    return Another;
  });
}
