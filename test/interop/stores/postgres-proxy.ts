import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';

/** The message with which PostgreSQL ends each answer, when no transaction is open. */
const READY = Buffer.from('Z\0\0\0\x05I');

interface Trap {
  readonly statement: RegExp;
  readonly spring: (client: Socket, server: Socket, sent: Buffer) => void;
}

/** A loopback proxy in front of the tests' own server, which counts round trips and can fail. */
export class PostgresProxy {
  /** What clients have sent, a round trip at a time. */
  readonly sent: string[] = [];
  url = '';
  readonly #sockets = new Set<Socket>();
  #trap: Trap | undefined;
  #down = false;

  static async start(database: string): Promise<PostgresProxy> {
    const proxy = new PostgresProxy();
    const url = new URL(database);
    const port = Number(url.port);
    const listener = createServer((client) => proxy.#serve(client, port)).listen(0, '127.0.0.1');
    await once(listener, 'listening');
    url.port = String((listener.address() as AddressInfo).port);
    proxy.url = url.href;
    onTestFinished(() => {
      proxy.goDown();
      listener.close();
    });
    return proxy;
  }

  /** Breaks every connection and refuses new ones. Gives the function that ends the outage. */
  goDown(): () => void {
    this.#down = true;
    for (const socket of this.#sockets) socket.destroy();
    return () => (this.#down = false);
  }

  /** The next such statement is held back, and its connection stays silent. Gives a way to send it late. */
  silence(statement: RegExp): Promise<() => Promise<unknown>> {
    return new Promise((resolve) => {
      const spring: Trap['spring'] = (_client, server, sent) =>
        resolve(() => (server.write(sent), answered(server)));
      this.#trap = { statement, spring };
    });
  }

  /** The next such statement runs, but its answer is lost. Gives a way to break its connection. */
  loseAnswer(statement: RegExp): Promise<() => void> {
    return new Promise((resolve) => {
      const spring: Trap['spring'] = (client, server, sent) => {
        server.write(sent);
        void answered(server).then(() => resolve(() => client.destroy()));
      };
      this.#trap = { statement, spring };
    });
  }

  #serve(client: Socket, port: number): void {
    if (this.#down) return void client.destroy();
    const server = connect({ port, host: '127.0.0.1', noDelay: true });
    let [trapped, pending] = [false, ''];
    client.setNoDelay().on('data', (data: Buffer) => {
      if (trapped) return;
      const trap = this.#trap;
      pending += data.toString();
      if (!trap?.statement.test(pending)) return void server.write(data);
      [trapped, this.#trap] = [true, undefined];
      trap.spring(client, server, data);
    });
    server.on('data', (data: Buffer) => {
      if (trapped) return;
      if (data.includes(READY)) {
        this.sent.push(pending);
        pending = '';
      }
      client.write(data);
    });
    for (const socket of [client, server]) {
      this.#sockets.add(socket);
      socket.on('error', () => {});
      socket.on('close', () => trapped || (client.destroy(), server.destroy()));
    }
  }
}

function answered(server: Socket): Promise<void> {
  return new Promise((resolve) => server.on('data', (data) => data.includes(READY) && resolve()));
}
