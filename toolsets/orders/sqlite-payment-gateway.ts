import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import Database from 'libsql';
import { inject, injectable } from 'tsyringe';
import type { Payment, PaymentGateway } from './payment-gateway.js';

// `payments` holds the refunds. A ledger that has no `charges` gains that table when it is opened.
const SCHEMA = `
  PRAGMA busy_timeout = 5000;
  CREATE TABLE IF NOT EXISTS payments (
    reference TEXT PRIMARY KEY,
    amount    INTEGER NOT NULL,
    currency  TEXT NOT NULL
  );
  CREATE TABLE IF NOT EXISTS charges (
    reference TEXT PRIMARY KEY,
    amount    INTEGER NOT NULL,
    currency  TEXT NOT NULL
  );
  PRAGMA user_version = 1;`;

/**
 * Stands in for a payment company, and moves no money. Its ledger is a file of its own, so, as with
 * a real one, a payment and a change to an order can't share a transaction.
 */
@injectable()
export class SqlitePaymentGateway implements PaymentGateway {
  private database: Database.Database | undefined;

  constructor(@inject('PaymentsFile') private readonly file: string) {}

  async charge({ reference, amount, currency }: Payment): Promise<Payment> {
    const database = this.open();
    database
      .prepare('INSERT OR IGNORE INTO charges VALUES (?, ?, ?)')
      .run(reference, amount, currency);
    return database
      .prepare('SELECT * FROM charges WHERE reference = ?')
      .all(reference)[0] as Payment;
  }

  async refund({ reference, amount, currency }: Payment): Promise<Payment> {
    this.open()
      .prepare('INSERT OR IGNORE INTO payments VALUES (?, ?, ?)')
      .run(reference, amount, currency);
    return (await this.find(reference))!;
  }

  async find(reference: string): Promise<Payment | undefined> {
    const rows = this.open().prepare('SELECT * FROM payments WHERE reference = ?').all(reference);
    return rows[0] as Payment | undefined;
  }

  /** The manager calls this when it closes. */
  dispose(): void {
    this.database?.close();
    this.database = undefined;
  }

  private open(): Database.Database {
    if (this.database) return this.database;
    mkdirSync(dirname(this.file), { recursive: true });
    const database = new Database(this.file);
    database.exec(SCHEMA);
    return (this.database = database);
  }
}
