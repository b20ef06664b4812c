import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { Problem } from "./api/problem";

export interface Loading<T> {
  data?: T;
  problem?: Problem;
  reload?: () => void;
}

/**
 * Loads anew when the inputs change, and then every so often while the tab is visible. What was
 * loaded stays on show through a failure, beside the problem.
 */
export function useLoad<T>(
  load: (signal: AbortSignal) => Promise<T>,
  inputs: unknown[],
  everyMs: number | ((last: T | undefined) => number) = 0,
): Loading<T> & { reload: () => void } {
  const key = JSON.stringify(inputs);
  const [state, setState] = useState<Loading<T> & { key?: string }>({});
  const [round, setRound] = useState(0);
  const latest = useRef({ load, everyMs });
  latest.current = { load, everyMs };
  useEffect(() => {
    const stop = new AbortController();
    let timer = 0;
    let data: T | undefined;
    const again = () => {
      const { everyMs } = latest.current;
      const wait = typeof everyMs === "number" ? everyMs : everyMs(data);
      if (wait) timer = setTimeout(() => (document.hidden ? again() : attempt()), wait);
    };
    const attempt = async () => {
      try {
        data = await latest.current.load(stop.signal);
        if (!stop.signal.aborted) setState({ key, data });
      } catch (failure) {
        const problem = Problem.of(failure);
        if (!stop.signal.aborted) setState((old) => ({ key, data: old.key === key ? old.data : undefined, problem }));
      }
      if (!stop.signal.aborted) again();
    };
    attempt();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [key, round]);
  return { ...(state.key === key ? state : {}), reload: () => setRound((old) => old + 1) };
}

export interface Action {
  busy: boolean;
  problem?: Problem;
  /** Does nothing while an earlier one is under way. */
  take: (work: () => Promise<unknown>) => void;
}

export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; problem?: Problem }>({ busy: false });
  const turn = useMemo(() => ({ taken: false }), []);
  const take = async (work: () => Promise<unknown>) => {
    if (turn.taken) return;
    turn.taken = true;
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
    } catch (failure) {
      setState({ busy: false, problem: Problem.of(failure) });
    }
    turn.taken = false;
  };
  return { ...state, take };
}
