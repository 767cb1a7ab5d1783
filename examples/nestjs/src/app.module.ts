import { Module } from '@nestjs/common';
import { ToolManager } from 'decotool';
import { createMcpHandler } from 'decotool/mcp';
import { DecotoolModule } from 'decotool/nestjs';
import { BookingTools } from './booking.tools.js';
import { BookingsController } from './bookings.controller.js';
import { BookingsService } from './bookings.service.js';
import { McpController } from './mcp.controller.js';

@Module({
  imports: [DecotoolModule.forRoot()],
  controllers: [BookingsController, McpController],
  providers: [
    BookingsService,
    BookingTools,
    {
      provide: 'McpHandler',
      inject: [ToolManager],
      useFactory: (tools: ToolManager) => createMcpHandler(tools),
    },
  ],
})
export class AppModule {}
