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

const KEPT = "portfire.kept.";

/** One that also outlasts a reload and a sign-in, in this tab. */
export function kept<T>(name: string, otherwise: T): Store<T> {
  const store = new Store<T>(JSON.parse(sessionStorage.getItem(KEPT + name) ?? "null") ?? otherwise);
  store.listen((value) => {
    try {
      sessionStorage.setItem(KEPT + name, JSON.stringify(value));
    } catch {
      sessionStorage.removeItem(KEPT + name); // it is too large, and an older one would mislead
    }
  });
  return store;
}

/** The page starts afresh, with nothing of what was kept or is in memory. */
export function forgetAll(): void {
  for (const name of Object.keys(sessionStorage)) if (name.startsWith(KEPT)) sessionStorage.removeItem(name);
  location.reload();
}
