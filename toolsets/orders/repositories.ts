export { MemoryOrderRepository } from './memory-order-repository.js';
export { SqliteOrderRepository } from './sqlite-order-repository.js';
