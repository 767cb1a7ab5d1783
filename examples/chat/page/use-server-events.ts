import { useEffect, useState } from 'react';

/** Listens to `url` while the page is visible. Returns whether the server could last be reached. */
export function useServerEvents(
  url: string | undefined,
  onMessage: (event: MessageEvent<string>) => void,
): boolean {
  const [isOnline, setOnline] = useState(false);

  useEffect(() => {
    if (!url) return undefined;
    let events: EventSource | undefined;
    let timer: number | undefined;
    const close = () => {
      events?.close();
      window.clearTimeout(timer);
    };
    const connect = () => {
      close();
      // A browser opens only six connections to a host, so a hidden tab gives up its own.
      if (document.hidden) return;
      let wasOpen = false;
      events = new EventSource(url);
      events.addEventListener('message', onMessage);
      events.addEventListener('open', () => setOnline((wasOpen = true)));
      events.addEventListener('error', () => {
        // The handler ends a healthy stream now and then, and the browser opens another.
        if (!wasOpen) setOnline(false);
        wasOpen = false;
        // After an error's status, such as a proxy's 502, the browser doesn't try again.
        if (events?.readyState === EventSource.CLOSED) timer = window.setTimeout(connect, 1000);
      });
    };
    connect();
    document.addEventListener('visibilitychange', connect);
    return () => {
      close();
      document.removeEventListener('visibilitychange', connect);
    };
  }, [url, onMessage]);

  return isOnline;
}
