const token = new URLSearchParams(location.search).get('token') ?? '';

/** The request may or may not have reached the server. */
export class NoAnswer extends Error {}

/** Asks the server: a GET, or with a body, a POST. A refusal throws the server's own words. */
export async function ask<T>(path: string, body?: object): Promise<T> {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const init = body ? { method: 'POST', headers, body: JSON.stringify(body) } : { headers };
  const response = await fetch(`/api/${path}`, init).catch(() => {
    throw new NoAnswer('The inspector has stopped. Run `decotool dev` and open the URL it prints.');
  });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as T;
}
