import { BlockList, isIP } from 'node:net';

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

/** The clients that a proxy says it speaks for. A proxy on this machine makes anyone look local. */
export function forwardedFor(headers: Headers): string[] {
  const standard = (headers.get('forwarded') ?? '').matchAll(/\bfor="?([^";,]*)/gi);
  return [
    ...Array.from(standard, ([, address = '']) => hostnameOf(address) ?? address),
    ...(headers.get('x-forwarded-for')?.split(',') ?? []),
    ...(headers.get('x-real-ip')?.split(',') ?? []),
  ].map((address) => address.trim());
}

export function isLoopback(host: string): boolean {
  const address = host.replace(/^\[(.*)\]$/, '$1');
  const family = isIP(address);
  if (family === 0) return host === 'localhost';
  return LOOPBACK.check(address, family === 4 ? 'ipv4' : 'ipv6');
}

export function hostnameOf(host: string): string | undefined {
  if (/[/\\@?#*]/.test(host) || !URL.canParse(`http://${host}`)) return undefined;
  return new URL(`http://${host}`).hostname;
}

export function originOf(text: string): string | undefined {
  if (text.includes('*') || !URL.canParse(text)) return undefined;
  const { protocol, host } = new URL(text);
  return host ? `${protocol}//${host}` : undefined;
}
