import { Inject } from '@nestjs/common';
import { REQUEST } from '@nestjs/core';
import { IsIn } from 'class-validator';
import { Args, Tool, ToolError, Toolset, type ToolContext } from 'decotool';
import { BookingsService } from './bookings.service.js';

class BookingDto {
  @IsIn(['library', 'garden']) room!: string;
  /** It has no rule, so it isn't an argument. */
  isFree = false;
}

/** It injects REQUEST, so Nest builds it for each call. */
@Toolset()
export class BookingTools {
  constructor(
    private readonly bookings: BookingsService,
    @Inject(REQUEST) private readonly context: ToolContext,
  ) {}

  @Tool('Book a meeting room.')
  book_room(@Args() { room }: BookingDto): string {
    if (!this.bookings.book(room, this.context.principal?.id ?? 'a guest'))
      throw new ToolError('TAKEN', `The ${room} is taken.`);
    return `Booked the ${room}.`;
  }
}
