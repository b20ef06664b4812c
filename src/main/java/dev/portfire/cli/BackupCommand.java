package dev.portfire.cli;

import dev.portfire.daemon.Backup;
import dev.portfire.daemon.Home;
import dev.portfire.daemon.Settings;
import dev.portfire.model.SetupException;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;

@Command(
    name = "backup",
    header = "Writes a backup to stdout: the database, the keys and the audit log's checkpoints.",
    description =
        "The daemon may be running. A backup holds secrets, so keep it private:%n  (umask 077;"
            + " portfire backup >portfire.tar.gz)")
final class BackupCommand implements Callable<Integer> {
  @Override
  public Integer call() throws IOException {
    if (Tty.isOn(1)) {
      throw new SetupException(
          "a backup is not for a terminal. Try: portfire backup >portfire.tar.gz");
    }
    Main.logToStderr();
    try (var _ = new Ticker("writing the backup")) {
      Backup.write(Settings.ofProcess().home(), new FileOutputStream(FileDescriptor.out));
    }
    return 0;
  }

  @Command(
      name = "restore",
      header = "Restores a backup from stdin, into a home that has no database.",
      description = "Stop the daemon first, then: portfire restore <portfire.tar.gz")
  static final class Restore implements Callable<Integer> {
    @Override
    public Integer call() throws IOException {
      Main.logToStderr();
      Home home = Settings.ofProcess().home();
      try (var _ = new Ticker("restoring")) {
        Backup.restore(home, System.in);
      }
      Main.say("restored into " + home.path());
      return 0;
    }
  }
}
