import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ToolError } from 'decotool';
import Database from 'libsql';
import { inject, injectable } from 'tsyringe';
import type { OrderFilter, OrderPage, OrderRepository } from './order-repository.js';
import { idAfter, type NewOrder, type Order } from './order.js';
import { seedOrders } from './seed-orders.js';

const SCHEMA = `
  CREATE TABLE orders (
    json        TEXT NOT NULL,
    order_id    TEXT AS (json ->> 'order_id') STORED UNIQUE,
    customer_id TEXT AS (json ->> 'customer_id') STORED,
    status      TEXT AS (json ->> 'status') STORED,
    order_date  TEXT AS (json ->> 'order_date') STORED
  );
  CREATE INDEX orders_by_customer ON orders (customer_id, order_date);
  PRAGMA user_version = 1;`;

const SEARCH = `
  SELECT json, count(*) OVER () AS total_count FROM orders
  WHERE customer_id = coalesce(?, customer_id)
    AND status = coalesce(?, status)
    AND order_date BETWEEN coalesce(?, order_date) AND coalesce(?, order_date)
  ORDER BY order_date DESC, order_id DESC
  LIMIT ?`;

const LAST = 'SELECT order_id FROM orders ORDER BY rowid DESC LIMIT 1';
const BY_PAYMENT = "SELECT json FROM orders WHERE json ->> 'payment_reference' = ?";

/** Keeps the orders in a file that several processes can share. It is seeded on first use. */
@injectable()
export class SqliteOrderRepository implements OrderRepository {
  private database: Database.Database | undefined;

  constructor(@inject('OrdersFile') private readonly file: string) {}

  search({ customer_id, status, date_from, date_to, limit }: OrderFilter): Promise<OrderPage> {
    const values = [customer_id, status, date_from, date_to, limit].map((value) => value ?? null);
    return this.use((database) => {
      const rows = database.prepare(SEARCH).all(values) as { json: string; total_count: number }[];
      return {
        orders: rows.map((row): Order => JSON.parse(row.json)),
        total_count: rows[0]?.total_count ?? 0,
      };
    });
  }

  find(orderId: string): Promise<Order | undefined> {
    return this.use((database) => read(database, orderId));
  }

  add(order: NewOrder): Promise<Order> {
    return this.use((database) =>
      transaction(database, () => {
        const [row] = database.prepare(BY_PAYMENT).all(order.payment_reference) as {
          json: string;
        }[];
        if (row) return JSON.parse(row.json);
        const last = database.prepare(LAST).get() as { order_id: string };
        const saved = { order_id: idAfter(last.order_id), ...order };
        database.prepare('INSERT INTO orders (json) VALUES (?)').run(JSON.stringify(saved));
        return saved;
      }),
    );
  }

  update<T>(orderId: string, change: (order: Order) => T): Promise<T | undefined> {
    return this.use((database) =>
      transaction(database, () => {
        const order = read(database, orderId);
        if (!order) return undefined;
        const result = change(order);
        database
          .prepare('UPDATE orders SET json = ? WHERE order_id = ?')
          .run(JSON.stringify(order), orderId);
        return result;
      }),
    );
  }

  /** The manager calls this when it closes. */
  dispose(): void {
    this.database?.close();
    this.database = undefined;
  }

  private async use<T>(work: (database: Database.Database) => T, triesToOpen = 20): Promise<T> {
    try {
      return work((this.database ??= open(this.file)));
    } catch (cause) {
      if (!(cause as { code?: string }).code?.startsWith('SQLITE_BUSY')) throw cause;
      // Another process is seeding the file. A check isn't retried, so the waiting is done here.
      if (!this.database && triesToOpen > 1)
        return sleep(50).then(() => this.use(work, triesToOpen - 1));
      throw new ToolError('SERVICE_UNAVAILABLE', 'The order database is busy.', { cause });
    }
  }
}

function open(file: string): Database.Database {
  mkdirSync(dirname(file), { recursive: true });
  const database = new Database(file);
  try {
    // The wait blocks the process, so it is short. Longer waits are the retry policy's job.
    database.exec('PRAGMA busy_timeout = 250; PRAGMA journal_mode = WAL');
    if (isNew(database)) transaction(database, () => seed(database));
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

function isNew(database: Database.Database): boolean {
  const [row] = database.prepare('PRAGMA user_version').all() as { user_version: number }[];
  return row?.user_version === 0;
}

function seed(database: Database.Database): void {
  // Another process may have seeded it while this one waited for the lock.
  if (!isNew(database)) return;
  database.exec(SCHEMA);
  const insert = database.prepare('INSERT INTO orders (json) VALUES (?)');
  for (const order of seedOrders()) insert.run(JSON.stringify(order));
}

/** IMMEDIATE takes the write lock first, so what `work` reads can't go stale. */
function transaction<T>(database: Database.Database, work: () => T): T {
  return database.transaction(work).immediate();
}

function read(database: Database.Database, orderId: string): Order | undefined {
  const [row] = database.prepare('SELECT json FROM orders WHERE order_id = ?').all(orderId) as {
    json: string;
  }[];
  return row && JSON.parse(row.json);
}
