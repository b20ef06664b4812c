package dev.portfire.cli;

import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    name = "webhook",
    header = "Sets, shows and deletes the URL at which approvals are announced.")
final class WebhookCommand {
  private static final String PATH = "/v1/webhook";
  private static final List<String> COLUMNS = List.of("tenant", "url");

  @Command(
      name = "set",
      header = "Sets it, and prints a new signing secret: the only time that it is shown.")
  int set(
      @Parameters(paramLabel = "URL") String url,
      @Mixin StoredCommands.Owner owner,
      @Mixin Output output)
      throws IOException {
    Map<String, Object> webhook =
        RemoteService.require().call("PUT", PATH, owner.addTo(new HashMap<>(Map.of("url", url))));
    System.out.println(output.json ? Trees.line(webhook) : webhook.get("secret"));
    return Output.finish();
  }

  @Command(name = "get", header = "Shows it.")
  int get(@Mixin StoredCommands.Owner owner, @Mixin Output output) throws IOException {
    return output.row(RemoteService.require().call("GET", PATH, owner.fields()), COLUMNS);
  }

  @Command(name = "delete", header = "Deletes it.")
  int delete(@Mixin StoredCommands.Owner owner, @Mixin Output output) throws IOException {
    return output.row(RemoteService.require().call("DELETE", PATH, owner.fields()), COLUMNS);
  }
}
