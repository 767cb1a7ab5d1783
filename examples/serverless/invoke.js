// Calls the bundled function as its platform would.
import bundle from './dist/handler.cjs';

const event = {
  user: 'ann',
  currency: 'EUR',
  calls: [
    { id: 'a', name: 'quote_parcel', arguments: { kilograms: 2, speed: 'express' } },
    { id: 'b', name: 'quote_parcel', arguments: { kilograms: 2, speed: 'yesterday' } },
  ],
};
for (const { content } of await bundle.handler(event)) console.log(content);
