package dev.portfire.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.Fixture;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;

class GrammarTest {
  /** Each of the API's operations, and the command that does it. */
  private static final String COMMANDS =
      """
      run: Run Stream Interact WriteStdin, runs list: ListRuns, runs get: GetRun, runs request: GetStoredRequest,
      runs cancel: CancelRun, runs delete: DeleteRun, runs usage: GetUsage, runs activity: GetActivity,
      receipt-key: GetReceiptKey, limits set: PutDefaultLimits, limits list: ListDefaultLimits, pool: GetPool,
      host list: ListHosts, host drain: DrainHost,
      isolation: GetIsolation, doctor: CheckHost, whoami: GetCaller, keys create: CreateKey, keys list: ListKeys,
      keys rotate: RotateKey, keys revoke: RevokeKey, tenants create: CreateTenant, tenants list: ListTenants,
      tenants get: GetTenant, tenants update: UpdateTenant, tenants delete: DeleteTenant, tenants halt: HaltTenant,
      audit query: ListAuditEntries, audit verify: VerifyAudit, policies set: PutPolicy, policies get: GetPolicy,
      policies list: ListPolicies, policies delete: DeletePolicy, policies check: CheckPolicy, secrets set: PutSecret,
      secrets get: GetSecret, secrets list: ListSecrets, secrets delete: DeleteSecret, tools set: PutTool,
      tools get: GetTool, tools list: ListTools, tools delete: DeleteTool, approvals list: ListApprovals,
      approvals review: WatchApprovals, approvals get: GetApproval, approvals approve: Approve, approvals reject: Reject,
      webhook set: PutWebhook, webhook get: GetWebhook, webhook delete: DeleteWebhook, grants set: PutGrant,
      grants get: GetGrant, sandboxes create: CreateSandbox, sandboxes list: ListSandboxes, sandboxes get: GetSandbox,
      sandboxes update: UpdateSandbox, sandboxes kill: KillSandbox, sandboxes pause: PauseSandbox,
      sandboxes resume: ResumeSandbox, sandboxes reset: ResetSandbox, sandboxes fork: ForkSandbox,
      sandboxes usage: GetSandboxUsage, sandboxes port: GetPort, sandboxes ps: ListProcesses,
      sandboxes logs: FollowProcess, sandboxes signal: SignalProcess, exec: Exec StreamExec WriteProcessStdin,
      shell: ResizeProcess, cp: ReadFile WriteFile ReadArchive WriteArchive, files delete: RemoveFile, files get: StatFile,
      files list: ListFiles, files move: MoveFile, files mkdir: MakeDirectory, files watch: WatchFiles,
      cell: RunCell StreamCell, contexts create: CreateContext, contexts list: ListContexts,
      contexts interrupt: InterruptContext, contexts restart: RestartContext, contexts delete: DeleteContext,
      snapshots create: CreateSnapshot, snapshots list: ListSnapshots, snapshots get: GetSnapshot,
      snapshots delete: DeleteSnapshot, volumes create: CreateVolume, volumes list: ListVolumes, volumes get: GetVolume,
      volumes delete: DeleteVolume, storage rotate: RotateStorageKey, template build: PutUpload BuildTemplate StreamBuild,
      template list: ListTemplates, template get: GetTemplate, template tag: TagTemplate, template delete: DeleteTemplate,
      template export: ExportTemplate, languages: ListLanguages\
      """;

  private static Stream<CommandSpec> leaves(CommandLine command) {
    return command.getSubcommands().isEmpty()
        ? Stream.of(command.getCommandSpec())
        : command.getSubcommands().values().stream().distinct().flatMap(GrammarTest::leaves);
  }

  private static String nameOf(CommandSpec command) {
    return command.qualifiedName().substring("portfire ".length());
  }

  @Test
  void everyOperationHasACommand() {
    List<String[]> entries =
        Stream.of(COMMANDS.split(",\\s", -1)).map(entry -> entry.split(": ", -1)).toList();
    assertThat(leaves(Commands.grammar()).map(GrammarTest::nameOf))
        .containsAll(entries.stream().map(entry -> entry[0]).toList());
    assertThat(entries.stream().flatMap(entry -> Stream.of(entry[1].split(" ", -1))))
        .containsExactlyInAnyOrderElementsOf(
            Fixture.services()
                .flatMap(service -> service.getMethods().stream())
                .map(method -> method.getName())
                .toList());
  }

  @Test
  void whateverPrintsAReplyCanPrintItAsJson() {
    assertThat(
            leaves(Commands.grammar())
                .filter(command -> command.findOption("--json") == null)
                .map(GrammarTest::nameOf))
        .containsExactlyInAnyOrder(
            "serve",
            "mcp",
            "setup",
            "bench",
            "shell",
            "cp",
            "sandboxes logs",
            "approvals review",
            "template export",
            "audit export",
            "backup",
            "restore",
            "completion",
            "manual");
  }

  @Test
  void everyCommandAndOptionIsInAManPage(@TempDir Path pages) throws IOException {
    assertThat(Commands.execute("manual", pages.toString())).isZero();
    String index = Files.readString(pages.resolve("portfire.1"));
    for (CommandSpec command : leaves(Commands.grammar()).toList()) {
      String page = "portfire-" + nameOf(command).split(" ", -1)[0];
      assertThat(index).contains(".BR " + page + " (1)");
      String text = Files.readString(pages.resolve(page + ".1")).replace("\\-", "-");
      assertThat(text).contains(command.qualifiedName()).doesNotContain("%n");
      command.options().stream()
          .filter(option -> !option.hidden() && !option.inherited())
          .forEach(option -> assertThat(text).contains(option.longestName() + "\\fR"));
    }
  }

  @Test
  void jsonForATerminalHasTheSameValuesAndNothingThatActs() throws IOException {
    Map<String, Object> tree =
        Map.of("a", "é 日本\033[2J\u009b\177\u202e\u3164\u00a0\udb40\udc41\\\u200b");
    assertThat(Trees.line(tree)).matches("[ -~]*é 日本[ -~]*");
    assertThat(Trees.read(Trees.line(tree))).isEqualTo(tree);
  }

  @Test
  void anAskersTextCannotLeaveItsMarginOrHideBehindSpaces() {
    assertThat(Review.rowsOf("evil #" + " ".repeat(2500) + "harmless 日本語", 20))
        .containsExactly("| evil #[2500 spaces", "| ]harmless 日本語");
    assertThat(Review.rowsOf("日".repeat(5), 9)).containsExactly("| 日日日", "| 日日");
  }
}
