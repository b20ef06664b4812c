import { useRef, useState } from "preact/hooks";
import { call, send } from "../api/client";
import { Problem } from "../api/problem";
import type { FileInfo } from "../api/types";
import { size } from "../format";
import { useAction, useLoad } from "../hooks";
import { Button, Field, Form } from "../parts/Forms";
import { Line } from "../parts/Guest";
import { Card, Time } from "../parts/Layout";
import { MOST_SHOWN_BYTES, Preview, save } from "../parts/Preview";
import { Busy, Failure, Loaded } from "../parts/States";
import { Table } from "../parts/Table";

/** A download passes through the page's memory. */
const MOST_SAVED_BYTES = 256 << 20;

/** The guest's word on a file's size is not relied on. */
async function read(sandbox: string, path: string, most: number, signal?: AbortSignal): Promise<Blob> {
  const reader = (await send("GET", `${sandbox}/files`, { query: { path }, signal })).body?.getReader();
  const pieces: BlobPart[] = [];
  let total = 0;
  for (let piece = await reader?.read(); piece?.value; piece = await reader?.read()) {
    total += piece.value.length;
    if (total > most) {
      await reader?.cancel();
      throw new Problem(
        "too_large",
        `it is over ${size(most)}. ${most < MOST_SAVED_BYTES ? "Download it" : "Use: portfire cp"}`,
      );
    }
    pieces.push(piece.value);
  }
  return new Blob(pieces);
}

function Viewer({ sandbox, path }: { sandbox: string; path: string }) {
  const content = useLoad(
    async (signal) => new Uint8Array(await (await read(sandbox, path, MOST_SHOWN_BYTES, signal)).arrayBuffer()),
    [path],
  );
  const action = useAction();
  return (
    <>
      <div class="heading">
        <h3>
          <Line text={path} />
        </h3>
        <Button action={action} work={async () => save(path, await read(sandbox, path, MOST_SAVED_BYTES))}>
          Download
        </Button>
      </div>
      {action.busy && <Busy>Downloading…</Busy>}
      <Failure problem={action.problem} />
      <Loaded from={content}>
        {(bytes) => (bytes.length ? <Preview path={path} bytes={bytes} /> : <small>It is empty.</small>)}
      </Loaded>
    </>
  );
}

export function SandboxFiles({ path: sandbox }: { path: string }) {
  const [place, setPlace] = useState({ directory: ".", file: "", turn: 0 });
  const top = useRef<HTMLDivElement>(null);
  const action = useAction();
  const listing = useLoad(
    async (signal) => {
      const options = { query: { path: place.directory }, signal };
      const [here, list] = await Promise.all([
        call<FileInfo>("GET", `${sandbox}/files/stat`, options),
        call<{ files: FileInfo[]; truncated: boolean }>("GET", `${sandbox}/files/list`, options),
      ]);
      return { ...list, path: here.path };
    },
    [place.directory],
  );
  const here = listing.data?.path ?? place.directory;
  const enter = (directory: string) => {
    setPlace({ directory, file: "", turn: 0 });
    if (directory === place.directory) listing.reload();
    top.current?.focus();
  };
  const choose = async (file: FileInfo) => {
    const list = () => call("GET", `${sandbox}/files/list`, { query: { path: file.path } }).then(Boolean, () => false);
    if (file.kind === "directory" || (file.kind === "symlink" && (await list()))) enter(file.path);
    else setPlace({ ...place, file: file.path, turn: place.turn + 1 });
  };
  return (
    <Card title="Files">
      <div ref={top} tabIndex={-1}>
        <Form key={here} onSubmit={({ directory }) => enter(directory || ".")}>
          <Field label="Directory" name="directory" value={here} />
          <button type="submit">List</button>
          <button type="button" onClick={() => enter(here.replace(/\/[^/]*$/, "") || "/")}>
            Up
          </button>
        </Form>
      </div>
      {place.file && <Viewer key={place.turn} sandbox={sandbox} path={place.file} />}
      <Loaded from={listing}>
        {({ files, truncated }) => (
          <>
            <Table
              key={here}
              name="files"
              rows={files}
              empty="This directory is empty. Press List to look again."
              columns={{
                Name: (file) => (
                  <button type="button" class="link" onClick={() => action.take(() => choose(file))}>
                    <Line text={file.kind === "directory" ? `${file.name}/` : file.name} />
                  </button>
                ),
                Size: (file) =>
                  file.target !== null ? (
                    <>
                      link to <Line text={file.target} most={200} />
                    </>
                  ) : (
                    file.kind === "file" && size(file.size)
                  ),
                Mode: (file) => file.mode,
                Changed: (file) => <Time at={file.modified_at} />,
              }}
            />
            {truncated && <small>There are more than a list can hold.</small>}
          </>
        )}
      </Loaded>
    </Card>
  );
}
