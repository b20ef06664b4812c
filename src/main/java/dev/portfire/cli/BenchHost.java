package dev.portfire.cli;

import dev.portfire.daemon.Floor;
import dev.portfire.daemon.Home;
import dev.portfire.daemon.Setting;
import dev.portfire.daemon.Settings;
import java.io.IOException;
import java.util.Map;
import java.util.Properties;

/** Starts the daemons and floors of one benchmark, which share a home and so a snapshot. */
record BenchHost(Home home, String launcher) {
  static final int CORES = Runtime.getRuntime().availableProcessors();

  BenchDaemon daemon(Map<Setting, String> settings) throws IOException {
    return new BenchDaemon(home, launcher, settings);
  }

  Floor floor(int poolSize) throws IOException {
    var properties = new Properties();
    properties.putAll(System.getProperties());
    properties.setProperty(Setting.HOME.key(), home.path().toString());
    properties.setProperty(Setting.CONFIG.key(), "/dev/null");
    var floor = new Floor(new Settings(System.getenv(), properties), poolSize);
    Runtime.getRuntime().addShutdownHook(new Thread(floor::close));
    return floor;
  }
}
