package dev.portfire.cli;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.AutoComplete;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
    name = "completion",
    header = "Prints a script with which bash or zsh completes commands and options.",
    description =
        "The package installs it for bash. Otherwise put this in ~/.bashrc or ~/.zshrc:%n  source"
            + " <(portfire completion)")
final class CompletionCommand implements Callable<Integer> {
  @Spec @Nullable CommandSpec spec;

  @Override
  public Integer call() throws IOException {
    String script = AutoComplete.bash("portfire", requireNonNull(spec).root().commandLine());
    // As it comes, it keeps the shell from offering file names where it has nothing itself.
    System.out.println(script.replace("compopt +o default", "compopt -o default"));
    return Output.finish();
  }
}
