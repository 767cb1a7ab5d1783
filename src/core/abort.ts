const listenersBySignal = new WeakMap<AbortSignal, Set<() => void>>();

/**
 * Calls `listener` when a signal that is still live aborts, and gives a function that stops
 * watching. The signal gets one listener of ours, however many calls share it.
 */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  const listeners = listenersBySignal.get(signal) ?? watch(signal);
  listeners.add(listener);
  return () => {
    if (!listeners.delete(listener) || listeners.size > 0) return;
    listenersBySignal.delete(signal);
    signal.removeEventListener('abort', notify);
  };
}

function watch(signal: AbortSignal): Set<() => void> {
  const listeners = new Set<() => void>();
  listenersBySignal.set(signal, listeners);
  signal.addEventListener('abort', notify, { once: true });
  return listeners;
}

function notify(this: AbortSignal): void {
  for (const listener of listenersBySignal.get(this) ?? []) listener();
}
