package dev.portfire.cli;

import static dev.portfire.model.Finding.Grade.FAIL;
import static dev.portfire.model.Finding.Grade.OK;
import static dev.portfire.model.Finding.Grade.WARN;

import dev.portfire.daemon.DaemonOptions;
import dev.portfire.daemon.Doctor;
import dev.portfire.daemon.Isolations;
import dev.portfire.daemon.Settings;
import dev.portfire.model.Finding;
import dev.portfire.model.Isolation;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.model.Word;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.UnaryOperator;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "doctor",
    header = "Checks this host for running strangers' code, and gives the fix for each finding.",
    description =
        "It changes nothing. It exits with 1 if a check fails; warnings are yours to weigh.")
final class DoctorCommand implements Callable<Integer> {
  @Option(names = "--json", description = "Prints the report as JSON.")
  boolean json;

  @Option(
      names = "--daemon",
      description = "Has the daemon check its own host, which may be another.")
  boolean remote;

  @Override
  public Integer call() throws IOException {
    if (remote) {
      return Findings.report(
          Trees.list(Ticker.call("GET", "/v1/doctor", Map.of()), "findings").stream()
              .map(DoctorCommand::findingOf)
              .toList(),
          json,
          Map.of());
    }
    Main.logToStderr();
    List<Finding> findings = new ArrayList<>(Doctor.ofHost());
    try {
      Settings settings = Settings.ofProcess();
      findings.addAll(Doctor.ofInstallation(settings));
      DaemonOptions.check(settings);
      findings.add(
          new Finding(
              "settings",
              OK,
              settings.file().map(Path::toString).orElse("no file") + ", and the environment",
              ""));
      Doctor.addLevels(findings, obstacles(settings), Isolations.unstartable(settings));
      findings.add(daemon(settings));
    } catch (SetupException e) {
      findings.add(
          new Finding(
              "settings", FAIL, Text.cause(e), "correct that setting: see docs/settings.md"));
    }
    return Findings.report(findings, json, Map.of());
  }

  private static Finding findingOf(Object tree) {
    UnaryOperator<String> field =
        name -> Text.printable(Trees.at(tree, name).orElse("").toString(), 400);
    return new Finding(
        field.apply("check"),
        Word.parse(Finding.Grade.class, "verdict", field.apply("verdict")),
        field.apply("detail"),
        field.apply("fix"));
  }

  /** The daemon's word, if one answers: it may have other settings than this process. */
  private static Map<Isolation, String> obstacles(Settings settings) throws IOException {
    try {
      Optional<RemoteService> daemon = RemoteService.find(settings);
      if (daemon.isPresent()) {
        Map<Isolation, String> reasons = new EnumMap<>(Isolation.class);
        for (Object level :
            Trees.list(daemon.get().call("GET", "/v1/isolation", Map.of()), "levels")) {
          if (Trees.at(level, "offered").equals(Optional.of(false))) {
            reasons.put(
                Word.parse(
                    Isolation.class,
                    "isolation",
                    Trees.at(level, "isolation").orElse("").toString()),
                Trees.at(level, "detail").orElse("").toString());
          }
        }
        return reasons;
      }
    } catch (IOException e) {
      // The daemon's own line says so.
    }
    return Isolations.survey(settings);
  }

  private static Finding daemon(Settings settings) {
    String fix = "see its log: journalctl -u portfire";
    try {
      Optional<RemoteService> daemon = RemoteService.find(settings);
      if (daemon.isEmpty()) {
        return new Finding(
            "daemon", WARN, "none is running", "sudo systemctl start portfire, or: portfire serve");
      }
      Object isolation = daemon.get().call("GET", "/v1/pool", Map.of()).get("isolation");
      if (!daemon.get().isReady()) {
        return new Finding("daemon", FAIL, "it is not ready", fix);
      }
      return Doctor.ofReadyDaemon(String.valueOf(isolation));
    } catch (IOException e) {
      return new Finding("daemon", FAIL, Text.cause(e), fix);
    }
  }
}
