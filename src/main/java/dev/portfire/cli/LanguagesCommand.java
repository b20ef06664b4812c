package dev.portfire.cli;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "languages", header = "Lists the languages, with their versions and templates.")
final class LanguagesCommand implements Callable<Integer> {
  @Mixin StorageCommands.Whose owner = new StorageCommands.Whose();
  @Mixin Output output = new Output();

  @Override
  public Integer call() throws IOException {
    Map<String, Object> reply =
        Workshop.find().call("ListLanguages", Trees.of("tenant", owner.tenant));
    return output.table(
        reply, Trees.list(reply, "languages"), List.of("name", "version", "template", "built"));
  }
}
