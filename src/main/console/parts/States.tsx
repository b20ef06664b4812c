import type { ComponentChildren } from "preact";
import type { Problem } from "../api/problem";
import type { Loading } from "../hooks";
import { Line } from "./Guest";

export function Failure({ problem, retry }: { problem?: Problem; retry?: () => void }) {
  if (!problem) return null;
  return (
    <div class="notice bad" role="alert">
      <p>
        <strong>That did not work:</strong> <Line text={problem.message} />. {problem.advice}
      </p>
      {retry && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

export function Busy({ children }: { children: ComponentChildren }) {
  return (
    <p class="busy" role="status">
      {children}
    </p>
  );
}

export function Empty({ children }: { children: ComponentChildren }) {
  return <p class="empty">{children}</p>;
}

export function Loaded<T>({ from, children }: { from: Loading<T>; children: (data: T) => ComponentChildren }) {
  return (
    <>
      <Failure problem={from.problem} retry={from.reload} />
      {from.data !== undefined ? children(from.data) : !from.problem && <Busy>Loading…</Busy>}
    </>
  );
}
