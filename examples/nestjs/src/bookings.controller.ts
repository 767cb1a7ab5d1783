import { Controller, Get } from '@nestjs/common';
import { BookingsService } from './bookings.service.js';

@Controller('bookings')
export class BookingsController {
  constructor(private readonly bookings: BookingsService) {}

  @Get()
  list(): Record<string, string> {
    return this.bookings.all();
  }
}
