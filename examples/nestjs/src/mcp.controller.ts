import type { IncomingMessage, ServerResponse } from 'node:http';
import { All, Controller, Inject, Req, Res, type OnModuleDestroy } from '@nestjs/common';
import type { McpHandler } from 'decotool/mcp';

@Controller('mcp')
export class McpController implements OnModuleDestroy {
  constructor(@Inject('McpHandler') private readonly handler: McpHandler) {}

  @All()
  handle(@Req() request: IncomingMessage, @Res() response: ServerResponse): void {
    this.handler.node(request, response);
  }

  onModuleDestroy(): Promise<void> {
    return this.handler.close();
  }
}
