import { Type } from 'class-transformer';
import {
  ArrayUnique,
  IsEmail,
  IsIn,
  IsInt,
  IsOptional,
  IsString,
  Matches,
  Min,
  ValidateNested,
} from 'class-validator';
import { defineTool, ToolManager } from 'decotool';
import { toStrictJsonSchema } from 'openai/lib/transform';
import { expect, test } from 'vitest';
import { z } from 'zod';

class Address {
  @IsString() city!: string;
  @IsOptional() @IsInt() floor?: number;
}

class Order {
  @Matches(/^SKU-\d+$/) sku!: string;
  @IsInt() @Min(1) quantity: number = 1;
  @IsOptional() @IsEmail() email?: string;
  @IsOptional() @IsIn(['fast', 'slow']) speed?: string;
  @IsOptional() @IsString({ each: true }) @ArrayUnique() tags?: string[];
  @ValidateNested() @Type(() => Address) to!: Address;
  @IsOptional() @ValidateNested() @Type(() => Address) from?: Address;
}

const address = z.object({ city: z.string(), floor: z.int().optional() });
const order = z.object({
  sku: z.string().regex(/^SKU-\d+$/),
  quantity: z.int().min(1).default(1),
  email: z.email().optional(),
  speed: z.enum(['fast', 'slow']).optional(),
  tags: z.array(z.string()).optional(),
  to: address,
  from: address.optional(),
});

test.each([
  ['an argument class', Order],
  ['a Zod schema', order],
])('%s is strict, and takes the nulls that a strict model sends', async (_name, parameters) => {
  const tool = defineTool({
    name: 'order',
    description: 'Orders.',
    parameters,
    run: (args) => args,
  });
  const tools = await ToolManager.create({ tools: [tool] });
  const entry = tools.listTools({ strict: true })[0]!.function;
  const schema: object = entry.parameters;
  expect(entry.strict).toBe(true);
  expect(toStrictJsonSchema(schema)).toEqual(schema);
  expect(tools.listTools({ format: 'anthropic', strict: true })[0]?.strict).toBe(true);

  const absent = Object.fromEntries(entry.parameters.required!.map((key) => [key, null]));
  const result = await tools.call('order', {
    ...absent,
    sku: 'SKU-1',
    to: { city: 'Kobe', floor: null },
  });
  expect(JSON.parse(result.content)).toEqual({ sku: 'SKU-1', quantity: 1, to: { city: 'Kobe' } });
});
