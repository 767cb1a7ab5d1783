import { parameterDecorator, requireParentheses } from './placement.js';

/**
 * Gives this parameter the whole argument object, validated.
 *
 * docs/arguments.md lists how a class is read differently than by class-validator. More rarely:
 * - A missing field with `?` is accepted without `@IsOptional`. So is `null` where the type allows
 *   it, unless the field has `@IsDefined` or `@IsNotEmpty`.
 * - These are refused: one value under `each: true`, a date such as 2026-02-31, and the name of a
 *   numeric enum's member.
 * - `@ArrayUnique` compares objects by content, and lengths count code points.
 * - A transform that fails for a missing field leaves the field missing.
 * - A subclass of a class with `@Exclude()` takes only its `@Expose` fields.
 * - A class with no rules is accepted, and `whitelist` keeps an undecorated field's default.
 * - A rule that can never pass, such as `@Min` on text, is a `ConfigError`.
 *
 * @param type A Standard Schema such as Zod's, a JSON Schema, or a class. Default: the parameter's type.
 */
export function Args(type?: object): ParameterDecorator {
  requireParentheses('@Args', arguments.length > 2, type);
  return parameterDecorator('@Args', (index) => ({ index, role: 'args', type }));
}
