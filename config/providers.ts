import { join } from 'node:path';
import { Warehouse } from '../toolsets/checkout/warehouse.js';
import * as repositories from '../toolsets/orders/repositories.js';
import { SqlitePaymentGateway } from '../toolsets/orders/sqlite-payment-gateway.js';
import { DATA_FOLDER, now } from './environment.js';

export const providers = [
  // To keep the orders in memory, make this repositories.MemoryOrderRepository.
  { token: 'OrderRepository', useClass: repositories.SqliteOrderRepository },
  { token: 'OrdersFile', useValue: join(DATA_FOLDER, 'orders.db') },
  // A real shop would bind its payment company's client here.
  { token: 'PaymentGateway', useClass: SqlitePaymentGateway },
  { token: 'PaymentsFile', useValue: join(DATA_FOLDER, 'payments.db') },
  { token: 'RefundLimit', useValue: 100_000 },
  { token: 'Warehouse', useClass: Warehouse },
  { token: 'WarehouseFile', useValue: join(DATA_FOLDER, 'warehouse.db') },
  { token: 'Clock', useValue: now },
];
