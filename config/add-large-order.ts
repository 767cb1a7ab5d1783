// Adds an order whose refund needs the finance team, and prints its id. A second run adds nothing.
import { join } from 'node:path';
import { largeOrder } from '../toolsets/orders/seed-orders.js';
import { SqliteOrderRepository } from '../toolsets/orders/repositories.js';
import { DATA_FOLDER } from './environment.js';

const orders = new SqliteOrderRepository(join(DATA_FOLDER, 'orders.db'));
console.log((await orders.add(largeOrder())).order_id);
