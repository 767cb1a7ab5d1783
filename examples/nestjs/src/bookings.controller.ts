import {
  Body,
  Controller,
  Delete,
  Get,
  Param,
  ParseIntPipe,
  Patch,
  Post,
  UseGuards,
} from '@nestjs/common';
import { Tool } from 'decotool';
import { CurrentUser, Role, RoleGuard, TokenGuard, type User } from './auth.js';
import { CreateBookingDto, UpdateBookingDto } from './booking.dto.js';
import { Booking } from './booking.entity.js';
import { BookingsService } from './bookings.service.js';
import { OwnerGuard } from './owner.guard.js';

/** An ordinary controller. Each `@Tool` is all that it has of decotool. */
@Controller('bookings')
@UseGuards(TokenGuard, RoleGuard)
export class BookingsController {
  constructor(private readonly bookings: BookingsService) {}

  @Get()
  @Tool({ name: 'list_bookings', description: "List the user's bookings.", effect: 'read' })
  list(@CurrentUser() user: User): Booking[] {
    return this.bookings.all().filter(({ owner }) => owner === user.id);
  }

  @Post()
  @Tool({ name: 'book_room', description: 'Book a meeting room.' })
  create(@Body() booking: CreateBookingDto, @CurrentUser() user: User): Booking {
    return this.bookings.create(booking, user.id);
  }

  @Patch(':id')
  @UseGuards(OwnerGuard)
  @Tool({ name: 'change_booking', description: "Change one of the user's bookings." })
  update(@Param('id', ParseIntPipe) id: number, @Body() changes: UpdateBookingDto): Booking {
    return this.bookings.update(id, changes);
  }

  @Delete(':id')
  @Role('admin')
  @Tool({ name: 'cancel_booking', description: "Cancel anyone's booking. It is for admins." })
  remove(@Param('id', ParseIntPipe) id: number): Booking {
    return this.bookings.remove(id);
  }
}
