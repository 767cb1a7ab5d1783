import { Test } from '@nestjs/testing';
import { ToolManager } from 'decotool';
import { AppModule } from './app.module.js';
import { BookingsService } from './bookings.service.js';

it('books a room for the caller', async () => {
  const book = jest.fn(() => true);
  const module = await Test.createTestingModule({ imports: [AppModule] })
    .overrideProvider(BookingsService)
    .useValue({ book })
    .compile();

  const tools = module.get(ToolManager);
  const result = await tools.call('book_room', { room: 'garden' }, { principal: { id: 'ann' } });

  expect(result.content).toBe('Booked the garden.');
  expect(book).toHaveBeenCalledWith('garden', 'ann');
  await module.close();
});
