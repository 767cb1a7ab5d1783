import { randomInt } from 'node:crypto';
import { ConflictException, Injectable, NotFoundException } from '@nestjs/common';
import type { CreateBookingDto, UpdateBookingDto } from './booking.dto.js';
import { Booking } from './booking.entity.js';

@Injectable()
export class BookingsService {
  private readonly bookings = new Map<number, Booking>();
  private lastId = 0;

  all(): Booking[] {
    return [...this.bookings.values()];
  }

  find(id: number): Booking {
    const booking = this.bookings.get(id);
    if (!booking) throw new NotFoundException(`There is no booking ${id}.`);
    return booking;
  }

  create({ room, people }: CreateBookingDto, owner: string): Booking {
    this.checkIsFree(room);
    const doorCode = String(randomInt(1000, 10_000));
    const booking = Object.assign(new Booking(), {
      id: ++this.lastId,
      room,
      people,
      owner,
      doorCode,
    });
    this.bookings.set(booking.id, booking);
    return booking;
  }

  update(id: number, changes: UpdateBookingDto): Booking {
    const booking = this.find(id);
    const room = changes.room ?? booking.room;
    if (room !== booking.room) this.checkIsFree(room);
    return Object.assign(booking, { room, people: changes.people ?? booking.people });
  }

  remove(id: number): Booking {
    const booking = this.find(id);
    this.bookings.delete(id);
    return booking;
  }

  private checkIsFree(room: string): void {
    if (this.all().some((booking) => booking.room === room))
      throw new ConflictException(`The ${room} is taken.`);
  }
}
