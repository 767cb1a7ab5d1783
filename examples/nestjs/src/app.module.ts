import { ClassSerializerInterceptor, Module, ValidationPipe } from '@nestjs/common';
import { APP_INTERCEPTOR, APP_PIPE } from '@nestjs/core';
import { ToolManager } from 'decotool';
import { createMcpHandler } from 'decotool/mcp';
import { DecotoolModule } from 'decotool/nestjs';
import { TokenGuard, userOf } from './auth.js';
import { BookingsController } from './bookings.controller.js';
import { BookingsService } from './bookings.service.js';
import { McpController } from './mcp.controller.js';

@Module({
  imports: [
    DecotoolModule.forRoot({
      // Whoever calls a tool has authenticated its user already, as the MCP handler does below.
      guards: {
        request: (context) => ({ user: context.principal }),
        skip: [TokenGuard],
        // OwnerGuard was written for HTTP, so it expects a booking's id as text.
        urlValues: 'text',
      },
      httpErrors: true,
    }),
  ],
  controllers: [BookingsController, McpController],
  providers: [
    BookingsService,
    { provide: APP_INTERCEPTOR, useClass: ClassSerializerInterceptor },
    {
      provide: APP_PIPE,
      useValue: new ValidationPipe({ whitelist: true, forbidNonWhitelisted: true }),
    },
    {
      provide: 'McpHandler',
      inject: [ToolManager],
      useFactory: (tools: ToolManager) =>
        createMcpHandler(tools, {
          authenticate: ({ headers }) => userOf(headers.get('authorization')),
        }),
    },
  ],
})
export class AppModule {}
