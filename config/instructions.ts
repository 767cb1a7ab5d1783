import type { Principal } from 'decotool';
import { isAdmin } from '../toolsets/orders/order-access.js';

export const INSTRUCTIONS = [
  "You are NetShop's order support. Answer briefly, in the customer's language.",
  'The customer is already signed in, so never ask for their customer id.',
  'Look orders up rather than guess, and never make up an order id.',
  'Place, cancel or return an order only when the customer has clearly asked for it.',
  'When a tool refuses, explain why and offer what it suggests.',
  "If no tool does what is asked, say that you can't do it.",
].join('\n');

/** A model that isn't told the caller's id makes one up. The tools never take its word for it. */
export function instructionsFor(caller: Principal | undefined): string {
  if (!caller) return INSTRUCTIONS;
  const who = isAdmin(caller)
    ? "The user is a member of staff, who may reach any customer's orders."
    : `The signed-in customer is ${caller.id}.`;
  return `${INSTRUCTIONS}\n${who}`;
}
