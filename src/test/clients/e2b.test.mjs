// E2B's JavaScript SDKs. E2bTest runs the first test, and InterpreterTest the second.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Sandbox as Interpreter } from "@e2b/code-interpreter";
import { CommandExitError, FileNotFoundError, Sandbox, SandboxNotFoundError, TimeoutError } from "e2b";

const patient = { timeoutMs: 3_600_000, requestTimeoutMs: 1_200_000 };

test("sandboxes", async () => {
  const box = await Sandbox.create({ ...patient, metadata: { "a b": "c&d" } });
  const listed = await Sandbox.list({ query: { metadata: { "a b": "c&d" } } }).nextItems();
  assert.deepEqual(listed.map((each) => each.sandboxId), [box.sandboxId]);

  const changed = {};
  changed.promise = new Promise((resolve) => (changed.resolve = resolve));
  const watch = await box.files.watchDir(".", changed.resolve);
  await box.files.write([{ path: 'a "é"', data: "1" }, { path: "b/c", data: new Blob(["2"]) }]);
  assert.equal((await changed.promise).name, 'a "é"');
  await watch.stop();
  await box.files.write("d", new Blob(["3"]).stream(), { gzip: true, useOctetStream: true });
  assert.equal((await box.commands.run("cat a* b/c d")).stdout, "123");
  assert.equal(await (await fetch(await box.downloadUrl("b/c"))).text(), "2");
  await assert.rejects(box.files.read("missing"), FileNotFoundError);
  await assert.rejects(box.commands.run("exit 3"), CommandExitError);
  await assert.rejects(box.commands.run("sleep 999", { timeoutMs: 2000 }), TimeoutError);

  let shown = "";
  const terminal = await box.pty.create({ cols: 99, rows: 9, onData: (data) => (shown += Buffer.from(data)) });
  await box.pty.sendInput(terminal.pid, Buffer.from("stty size; exit\n"));
  await terminal.wait();
  assert.match(shown, /9 99/);

  assert.equal(await box.pause(), true);
  assert.equal(await box.isRunning(), false);
  await box.connect(patient);
  assert.equal(await box.files.read("d"), "3");
  assert.equal(await box.kill(), true);
  await assert.rejects(Sandbox.connect(box.sandboxId), SandboxNotFoundError);
});

test("cells", async () => {
  const box = await Interpreter.create(patient);
  await box.runCode("x = 'é' * 100_000");
  assert.equal((await box.runCode("print(x, end='')")).logs.stdout.join(""), "é".repeat(100_000));
  const context = await box.createCodeContext({ language: "bash" });
  await box.runCode("x=1", { context });
  await box.restartCodeContext(context);
  assert.deepEqual((await box.runCode("echo ${x-gone}", { context })).logs.stdout, ["gone\n"]);
  await box.kill();
});
