import { Injectable } from '@nestjs/common';

/** The app's own service, which its controller and its tools share. */
@Injectable()
export class BookingsService {
  private readonly guests = new Map<string, string>();

  /** Gives false if the room is taken. */
  book(room: string, guest: string): boolean {
    if (this.guests.has(room)) return false;
    this.guests.set(room, guest);
    return true;
  }

  all(): Record<string, string> {
    return Object.fromEntries(this.guests);
  }
}
