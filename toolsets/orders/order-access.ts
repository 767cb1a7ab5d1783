import { type Principal, type ToolContext, ToolError } from 'decotool';

/** Who is calling. It comes from the application, so the model can't claim to be someone else. */
export function signedIn({ principal }: ToolContext): Principal {
  if (principal) return principal;
  throw new ToolError('FORBIDDEN', 'Nobody is signed in, and orders are private.', {
    suggestion: 'Ask the customer to sign in. On the command line, add --user CUST-001.',
  });
}

export function isAdmin(caller: Principal): boolean {
  return caller.roles?.includes('admin') ?? false;
}

export function mayReach(caller: Principal, customerId: string): boolean {
  return isAdmin(caller) || caller.id === customerId;
}

/** Another customer's order gets the same answer as a missing one, so ids can't be probed. */
export function notFound(orderId: string): never {
  throw new ToolError('NOT_FOUND', `Order ${orderId} was not found.`, {
    suggestion: 'Check the id, or look for the order with search_orders.',
  });
}
