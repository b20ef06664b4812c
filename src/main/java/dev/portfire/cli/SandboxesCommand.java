package dev.portfire.cli;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "sandboxes",
    header = "Makes and manages VMs that last.",
    description = "Work in one with: portfire exec, portfire shell and portfire cp.")
final class SandboxesCommand {
  private static final List<String> COLUMNS =
      List.of("id", "tenant", "state", "reason", "limits.memory_mib", "expires_at", "metadata");

  /** What a new one is made with. */
  static final class Design {
    @Option(
        names = {"-t", "--template"},
        paramLabel = "NAME",
        description = "Default: base.")
    @Nullable String template;

    @Option(
        names = "--snapshot",
        paramLabel = "NAME",
        description = "What it starts from, in place of the clean template.")
    @Nullable String snapshot;

    @Option(
        names = {"-e", "--env"},
        paramLabel = "NAME=VALUE",
        description = "A variable for every process.")
    Map<String, String> env = new LinkedHashMap<>();

    @Option(
        names = "--limit",
        paramLabel = "NAME=NUMBER",
        description =
            "One of memory_mib, cpu_percent, processes, disk_mib, disk_mib_per_second,"
                + " disk_ops_per_second, timeout_ms and output_bytes.")
    Map<String, Long> limits = new LinkedHashMap<>();

    @Option(names = "--root", description = "Lets calls name the user root.")
    @Nullable Boolean root;

    @Option(names = "--sudo", description = "With root, and sudo works in it.")
    @Nullable Boolean sudo;

    @Option(
        names = "--volume",
        paramLabel = "NAME:PATH[:ro]",
        description = "A volume, and where it appears.")
    List<String> volumes = new ArrayList<>();

    @Option(
        names = "--isolation",
        paramLabel = "LEVEL",
        description = "A level, or strongest. It never takes less.")
    @Nullable String isolation;

    @Option(
        names = "--policy",
        paramLabel = "NAME",
        description = "A stored policy, which the other options can only narrow.")
    @Nullable String policy;

    @Mixin Allowances allowances = new Allowances();
    @Mixin WatchOptions watch = new WatchOptions();

    Map<String, @Nullable Object> fields(Lifetime times) throws IOException {
      Map<String, @Nullable Object> fields =
          Trees.of(
              "template",
              template,
              "snapshot",
              snapshot,
              "env",
              env,
              "limits",
              limits,
              "root",
              root,
              "sudo",
              sudo,
              "isolation",
              isolation,
              "policy",
              policy,
              "volumes",
              volumes.stream().map(Design::mount).toList());
      fields.putAll(watch.addTo(allowances.addTo(times.fields())));
      return fields;
    }

    private static Map<String, Object> mount(String text) {
      Matcher parts = Pattern.compile("([^:]+):(.+?)(?::(?i)(ro|rw))?").matcher(text);
      if (!parts.matches()) {
        throw new SetupException(
            "--volume must be like data:/data or data:/data:ro, not " + Text.quote(text));
      }
      return Map.of(
          "name",
          parts.group(1),
          "path",
          parts.group(2),
          "read_only",
          "ro".equalsIgnoreCase(parts.group(3)));
    }
  }

  /** The sandbox that a command is about. */
  static final class One {
    @Parameters(index = "0", paramLabel = "ID")
    String id = "";

    @Mixin Output output = new Output();

    Map<String, Object> call(String method, String more, Map<String, ?> fields) throws IOException {
      return Ticker.call(method, path(id) + more, fields);
    }

    int show(String method, String more, Map<String, ?> fields) throws IOException {
      Map<String, Object> sandbox = call(method, more, fields);
      int status = output.row(sandbox, COLUMNS);
      if (!output.json) {
        remark(sandbox);
      }
      return status;
    }
  }

  static String path(String id) {
    return "/v1/sandboxes/" + RemoteService.escape(id);
  }

  private static void remark(Map<String, Object> sandbox) {
    Trees.at(sandbox, "notice")
        .ifPresent(notice -> Main.say(Text.printable(notice.toString(), 1000)));
    Ending.tellDenials(Trees.list(sandbox, "denied"), Main::say);
  }

  @Command(name = "create", header = "Makes a sandbox, and prints its id.")
  int create(@Mixin Design design, @Mixin Lifetime times, @Mixin Output output) throws IOException {
    Map<String, Object> sandbox = Ticker.call("POST", "/v1/sandboxes", design.fields(times));
    remark(sandbox);
    System.out.println(output.json ? Trees.line(sandbox) : sandbox.get("id"));
    return Output.finish();
  }

  @Command(name = "list", header = "Lists sandboxes, newest first.")
  int list(
      @Option(
              names = "--tenant",
              paramLabel = "NAME",
              description = "Default: all that the key may see.")
          @Nullable String tenant,
      @Option(
              names = "--state",
              paramLabel = "STATE",
              description = "running, paused or dead. Default: the first two.")
          @Nullable String state,
      @Option(
              names = "--metadata",
              paramLabel = "NAME=VALUE",
              description = "Only those with this label.")
          @Nullable Map<String, String> metadata,
      @Option(names = "--cursor", paramLabel = "CURSOR", description = "From the page before.")
          @Nullable String cursor,
      @Mixin Output output)
      throws IOException {
    Map<String, @Nullable Object> query =
        Trees.of("tenant", tenant, "state", state, "cursor", cursor);
    requireNonNullElse(metadata, Map.<String, String>of())
        .forEach((name, value) -> query.put("metadata." + name, value));
    Map<String, Object> reply = RemoteService.require().call("GET", "/v1/sandboxes", query);
    return output.table(reply, Trees.list(reply, "sandboxes"), COLUMNS);
  }

  @Command(name = "get", header = "Shows one, with what the gate has denied it.")
  int get(@Mixin One one) throws IOException {
    return one.show("GET", "", Map.of());
  }

  @Command(name = "update", header = "Changes what is given. --ttl counts from now.")
  int update(@Mixin One one, @Mixin Lifetime times, @Mixin NetworkOptions network)
      throws IOException {
    Map<String, Object> fields = times.fields();
    network.addTo(fields);
    return one.show("POST", "", fields);
  }

  @Command(name = "kill", header = "Ends one, and destroys its files.")
  int kill(@Mixin One one) throws IOException {
    return one.show("DELETE", "", Map.of());
  }

  @Command(name = "pause", header = "Saves one, and frees its memory.")
  int pause(
      @Mixin One one,
      @Option(names = "--files-only", description = "Ends its processes.") boolean filesOnly)
      throws IOException {
    return one.show("POST", "/pause", Map.of("memory", !filesOnly));
  }

  @Command(name = "resume", header = "Lets a paused one run again.")
  int resume(
      @Mixin One one,
      @Option(names = "--ttl", paramLabel = "TIME", description = "Default: what was left.")
          @Nullable String ttl,
      @Option(names = "--files-only", description = "Boots it without its processes.")
          boolean filesOnly)
      throws IOException {
    return one.show(
        "POST", "/resume", Trees.of("memory", !filesOnly, "ttl_ms", Lifetime.millis("--ttl", ttl)));
  }

  @Command(name = "reset", header = "Returns one to its clean template, under the same id.")
  int reset(
      @Mixin One one,
      @Option(
              names = "--snapshot",
              paramLabel = "NAME",
              description = "To this, in place of the template.")
          @Nullable String snapshot)
      throws IOException {
    return one.show("POST", "/reset", Trees.of("snapshot", snapshot));
  }

  @Command(name = "fork", header = "Copies one with its processes, and prints the copies' ids.")
  int fork(
      @Mixin One one,
      @Option(names = "--count", paramLabel = "N", description = "From 1, the default, to 20.")
          @Nullable Long count)
      throws IOException {
    Map<String, Object> reply = one.call("POST", "/fork", Trees.of("count", count));
    if (one.output.json) {
      return Output.asJson(reply);
    }
    Trees.list(reply, "sandboxes")
        .forEach(copy -> System.out.println(Trees.at(copy, "id").orElse("")));
    return Output.finish();
  }

  @Command(name = "usage", header = "Shows what one uses now.")
  int usage(@Mixin One one) throws IOException {
    return one.output.row(
        one.call("GET", "/usage", Map.of()),
        List.of("cpu_ms", "memory_bytes", "cache_bytes", "disk_bytes", "free_disk_bytes"));
  }

  @Command(name = "ps", header = "Lists the processes that calls started in one.")
  int ps(@Mixin One one) throws IOException {
    Map<String, Object> reply = one.call("GET", "/processes", Map.of());
    return one.output.table(
        reply, Trees.list(reply, "processes"), List.of("pid", "running", "user", "command"));
  }

  @Command(name = "signal", header = "Sends a signal to a process in one.")
  int signal(
      @Mixin One one,
      @Parameters(index = "1", paramLabel = "PID") long pid,
      @Parameters(index = "2", arity = "0..1", paramLabel = "NUMBER", description = "Default: 15.")
          @Nullable Long signal)
      throws IOException {
    return one.output.done(
        one.call("POST", "/processes/" + pid + "/signal", Trees.of("signal", signal)));
  }

  @Command(
      name = "logs",
      header = "Follows the output of a process in one, and exits as that does.")
  int logs(
      @Parameters(index = "0", paramLabel = "ID") String id,
      @Parameters(index = "1", paramLabel = "PID") long pid)
      throws IOException {
    return new RemoteProcess(RemoteService.require(), id, new Terminal(Optional.empty(), false))
        .attach(pid);
  }

  @Command(
      name = "port",
      header = "Prints a link to an HTTP port in one. Whoever has it can reach that port.")
  int port(@Mixin One one, @Parameters(index = "1", paramLabel = "PORT") long port)
      throws IOException {
    Map<String, Object> reply = one.call("GET", "/ports/" + port, Map.of());
    System.out.println(one.output.json ? Trees.line(reply) : reply.get("link"));
    return Output.finish();
  }
}
