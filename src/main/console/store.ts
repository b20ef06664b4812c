import { useLayoutEffect, useState } from "preact/hooks";

/** A value that outlives the page that shows it. */
export class Store<T> {
  value: T;
  private readonly listeners = new Set<(value: T) => void>();

  constructor(value: T) {
    this.value = value;
  }

  set(value: T): void {
    if (value === this.value) return;
    this.value = value;
    for (const listener of [...this.listeners]) listener(value);
  }

  listen(listener: (value: T) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, show] = useState(store.value);
  useLayoutEffect(() => store.listen(show), [store]);
  return store.value;
}
