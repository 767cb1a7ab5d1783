import { Exclude } from 'class-transformer';

export class Booking {
  id!: number;
  room!: string;
  people!: number;
  owner!: string;

  /** Neither an HTTP client nor a model sees it. */
  @Exclude() doorCode!: string;
}
