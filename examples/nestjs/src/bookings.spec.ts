import type { INestApplication } from '@nestjs/common';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { Test } from '@nestjs/testing';
import { ToolManager } from 'decotool';
import { AppModule } from './app.module.js';
import { USERS } from './auth.js';
import { BookingsService } from './bookings.service.js';

const METHODS = {
  list_bookings: 'GET',
  book_room: 'POST',
  change_booking: 'PATCH',
  cancel_booking: 'DELETE',
};
const CODES: Record<number, string> = {
  400: 'VALIDATION_ERROR',
  401: 'FORBIDDEN',
  403: 'FORBIDDEN',
};

type Call = [user: string, tool: keyof typeof METHODS, args: Record<string, unknown>];

async function overHttp(
  app: INestApplication,
  ...[user, tool, { id, ...body }]: Call
): Promise<unknown> {
  const response = await fetch(`${await app.getUrl()}/bookings${id ? `/${Number(id)}` : ''}`, {
    method: METHODS[tool],
    headers: { authorization: `Bearer ${user}-token`, 'content-type': 'application/json' },
    body: tool === 'list_bookings' ? null : JSON.stringify(body),
  });
  const answer: unknown = await response.json();
  return response.ok ? answer : (CODES[response.status] ?? `HTTP_${response.status}`);
}

async function asTool(app: INestApplication, ...[user, tool, args]: Call): Promise<unknown> {
  const principal = USERS.get(`${user}-token`);
  const result = await app.get(ToolManager).call(tool, args, { principal });
  return result.success ? JSON.parse(result.content) : result.error.code;
}

const garden = { id: 1, room: 'garden', people: 2, owner: 'ann' };
const library = { room: 'library', people: 3 };

const RULES: [rule: string, call: Call, verdict: unknown][] = [
  ['a caller must be known', ['nobody', 'list_bookings', {}], 'FORBIDDEN'],
  ['the door code is hidden', ['ann', 'list_bookings', {}], [garden]],
  ['users see only their own bookings', ['bo', 'list_bookings', {}], []],
  [
    'a booking belongs to its caller',
    ['bo', 'book_room', library],
    { id: 2, ...library, owner: 'bo' },
  ],
  [
    "a caller can't name another user",
    ['bo', 'book_room', { ...library, user: { id: 'ann' } }],
    'VALIDATION_ERROR',
  ],
  ['a room holds twelve', ['bo', 'book_room', { ...library, people: 13 }], 'VALIDATION_ERROR'],
  ['a room is booked once', ['bo', 'book_room', { room: 'garden', people: 1 }], 'HTTP_409'],
  [
    'its owner may change a part of a booking',
    ['ann', 'change_booking', { id: 1, people: 5 }],
    { ...garden, people: 5 },
  ],
  [
    'a change keeps the rules',
    ['ann', 'change_booking', { id: 1, room: 'attic' }],
    'VALIDATION_ERROR',
  ],
  ['nobody else may change it', ['bo', 'change_booking', { id: 1, people: 5 }], 'FORBIDDEN'],
  ['cancelling needs a role', ['ann', 'cancel_booking', { id: 1 }], 'FORBIDDEN'],
  ['an admin may cancel', ['admin', 'cancel_booking', { id: 1 }], garden],
  ['an id is an integer', ['admin', 'cancel_booking', { id: 1.5 }], 'VALIDATION_ERROR'],
  ['a booking must exist', ['admin', 'cancel_booking', { id: 9 }], 'HTTP_404'],
];

describe.each([
  ['Express', () => new ExpressAdapter()],
  ['Fastify', () => new FastifyAdapter()],
])('under %s, over HTTP and as a tool', (_name, createAdapter) => {
  it.each(RULES)('%s', async (_rule, call, verdict) => {
    for (const send of [overHttp, asTool]) {
      const module = await Test.createTestingModule({ imports: [AppModule] }).compile();
      const app = module.createNestApplication(createAdapter(), { forceCloseConnections: true });
      await app.listen(0, '127.0.0.1');
      try {
        app.get(BookingsService).create(garden, 'ann');
        expect(await send(app, ...call)).toEqual(verdict);
      } finally {
        await app.close();
      }
    }
  });
});
