import { ApiProperty, PartialType } from '@nestjs/swagger';
import { IsIn, IsInt, Max, Min } from 'class-validator';

const ROOMS = ['library', 'garden'];

export class CreateBookingDto {
  @ApiProperty({ description: 'The room to book.', enum: ROOMS })
  @IsIn(ROOMS)
  room!: string;

  @ApiProperty({ description: 'How many people will come.', example: 4 })
  @IsInt()
  @Min(1)
  @Max(12)
  people!: number;
}

export class UpdateBookingDto extends PartialType(CreateBookingDto) {}
