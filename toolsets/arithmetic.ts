import { Tool, ToolError, Toolset } from 'decotool';

@Toolset({ effect: 'read' })
export class ArithmeticTools {
  /**
   * Add two numbers.
   * @param a The first number.
   * @param b The second number.
   */
  @Tool()
  add(a: number, b: number): number {
    return finite(a + b);
  }

  /**
   * Subtract one number from another.
   * @param a The number to subtract from.
   * @param b The number to take away.
   */
  @Tool()
  subtract(a: number, b: number): number {
    return finite(a - b);
  }

  /**
   * Multiply two numbers.
   * @param a The first factor.
   * @param b The second factor.
   */
  @Tool()
  multiply(a: number, b: number): number {
    return finite(a * b);
  }

  /**
   * Divide one number by another.
   * @param a The dividend.
   * @param b The divisor.
   */
  @Tool()
  divide(a: number, b: number): number {
    if (b === 0) throw new ToolError('DIVISION_BY_ZERO', "A number can't be divided by zero.");
    return finite(a / b);
  }

  /**
   * Raise a number to a power.
   * @param base The number to raise.
   * @param exponent The power to raise it to.
   */
  @Tool()
  power(base: number, exponent = 2): number {
    return finite(base ** exponent);
  }
}

function finite(result: number): number {
  if (Number.isFinite(result)) return result;
  throw new ToolError('OUT_OF_RANGE', "The result is too large, or isn't a real number.");
}
