import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { type Loading, useLoad } from "../hooks";
import { Empty } from "./States";

/** At once, so that a list of any length stays quick. */
const MOST_ROWS = 100;

interface Props<T> {
  name: string;
  rows: T[];
  columns: Record<string, (row: T) => ComponentChildren>;
  empty?: ComponentChildren;
  keyOf?: (row: T) => string | number;
}

export function Table<T>({ name, rows, columns, empty, keyOf }: Props<T>) {
  const [wanted, turnTo] = useState(0);
  if (!rows.length) return empty ? <Empty>{empty}</Empty> : null;
  const last = Math.ceil(rows.length / MOST_ROWS) - 1;
  const page = Math.min(wanted, last);
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls sideways, also by keyboard */}
      <section class="table" aria-label={`Table of ${name}`} tabIndex={0}>
        <table>
          <thead>
            <tr>
              {Object.keys(columns).map((heading) => (
                <th key={heading} scope="col">
                  {heading}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.slice(page * MOST_ROWS, (page + 1) * MOST_ROWS).map((row, index) => (
              <tr key={keyOf?.(row) ?? index}>
                {Object.entries(columns).map(([heading, cell]) => (
                  <td key={heading}>{cell(row)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </section>
      <Pager name={name} page={page} hasMore={page < last} turnTo={turnTo} />
    </>
  );
}

interface Paging {
  page: number;
  hasMore: boolean;
  turnTo: (page: number) => void;
}

/** A button that is disabled would lose the focus. */
export function Pager({ name, page, hasMore, turnTo }: Paging & { name: string }) {
  if (!page && !hasMore) return null;
  return (
    <nav class="row pager" aria-label={`Pages of ${name}`}>
      <button type="button" aria-disabled={!page} onClick={() => page && turnTo(page - 1)}>
        Previous
      </button>
      <span>Page {page + 1}</span>
      <button type="button" aria-disabled={!hasMore} onClick={() => hasMore && turnTo(page + 1)}>
        Next
      </button>
    </nav>
  );
}

/** A list that the daemon gives out page by page. Only the first page is kept up to date. */
export function usePages<T extends { next_cursor: string | null }>(
  load: (cursor: string | undefined, signal: AbortSignal) => Promise<T>,
  inputs: unknown[],
  everyMs = 0,
): Loading<T> & Paging & { reload: () => void } {
  const key = JSON.stringify(inputs);
  const [trail, setTrail] = useState({ key, cursors: [] as string[] });
  const cursors = trail.key === key ? trail.cursors : [];
  const page = cursors.length;
  const loading = useLoad((signal) => load(cursors.at(-1), signal), [key, cursors.at(-1)], page ? 0 : everyMs);
  const next = loading.data?.next_cursor;
  return {
    ...loading,
    page,
    hasMore: Boolean(next),
    turnTo: (wanted) => setTrail({ key, cursors: [...cursors, next ?? ""].slice(0, wanted) }),
  };
}
