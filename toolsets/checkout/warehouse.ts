import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { ToolError } from 'decotool';
import Database from 'libsql';
import { inject, injectable } from 'tsyringe';
import { PRODUCTS } from '../orders/seed-orders.js';

const FIRST_STOCK = 10;

const SCHEMA = `
  PRAGMA busy_timeout = 5000;
  CREATE TABLE IF NOT EXISTS holds (
    reference TEXT PRIMARY KEY,
    product   TEXT NOT NULL,
    quantity  INTEGER NOT NULL
  );
  PRAGMA user_version = 1;`;

/** Stands in for a warehouse, which starts with ten of each product. What is held isn't for sale. */
@injectable()
export class Warehouse {
  private database: Database.Database | undefined;

  constructor(@inject('WarehouseFile') private readonly file: string) {}

  async list() {
    return PRODUCTS.map((product) => ({ ...product, in_stock: this.inStock(product.name) }));
  }

  /** Sets goods aside, once for each reference, and gives that reference. */
  async hold(reference: string, { name, quantity }: { name: string; quantity: number }) {
    const database = this.open();
    const insert = database.prepare('INSERT OR IGNORE INTO holds VALUES (?, ?, ?)');
    database
      .transaction(() => {
        insert.run(reference, name, quantity);
        const left = this.inStock(name);
        if (left < 0) throw new ToolError('OUT_OF_STOCK', `${name}: ${left + quantity} in stock.`);
      })
      .immediate();
    return reference;
  }

  async release(reference: string): Promise<void> {
    this.open().prepare('DELETE FROM holds WHERE reference = ?').run(reference);
  }

  /** The manager calls this when it closes. */
  dispose(): void {
    this.database?.close();
    this.database = undefined;
  }

  private inStock(product: string): number {
    const sum = this.open().prepare('SELECT total(quantity) AS held FROM holds WHERE product = ?');
    return FIRST_STOCK - (sum.get(product) as { held: number }).held;
  }

  private open(): Database.Database {
    if (this.database) return this.database;
    mkdirSync(dirname(this.file), { recursive: true });
    const database = new Database(this.file);
    database.exec(SCHEMA);
    return (this.database = database);
  }
}
