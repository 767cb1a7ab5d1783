import { Injectable, type CanActivate, type ExecutionContext } from '@nestjs/common';
import { requestOf } from './auth.js';
import { BookingsService } from './bookings.service.js';

/** Lets only its owner at the booking that the path names. */
@Injectable()
export class OwnerGuard implements CanActivate {
  constructor(private readonly bookings: BookingsService) {}

  canActivate(context: ExecutionContext): boolean {
    const { params, user } = requestOf(context);
    return this.bookings
      .all()
      .some(({ id, owner }) => String(id) === params.id && owner === user.id);
  }
}
