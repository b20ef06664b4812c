package dev.portfire.sandbox;

import dev.portfire.model.Word;
import java.io.IOException;

/**
 * What a fleet adds to a sandbox's life. On a single host, all is here and nothing need be done.
 */
interface Custody {
  Custody ALONE = new Custody() {};

  /** Brings one that has no VM here up to date, and refuses if it runs on another host. */
  default void locate(Life life) {}

  /** Refuses a new sandbox that another host should make. */
  default void admit(Blueprint blueprint) {}

  /** For a new one that this host has no room for. It refuses if another has. */
  default void passOn(Blueprint blueprint) {}

  /** Refuses unless this host is the one to resume it. */
  default void place(SandboxRow paused, boolean withMemory) {}

  /** This host has failed to resume it, so the next try is another's, if one has the room. */
  default void placeElsewhere(SandboxRow paused, boolean withMemory) {}

  /** Refuses a new one if another host could load its memory, which was saved on that processor. */
  default void preferProcessor(SandboxRow row, String processor) {}

  /** Before its VM is stopped to be saved. What it stands on must be there for any host. */
  default void prepareToSave(SandboxRow row) throws IOException {}

  /** Before a VM gets the volume. */
  default void beginWriting(SandboxRow row, Blueprint.Mount mount) throws IOException {}

  /** Its VM is stopped or gone, and its row still says that it runs here. */
  default void publishVolumes(SandboxRow row) throws IOException {}

  default void endWriting(SandboxRow row, boolean published) {}

  /** Ends those that run on other hosts, by their tenant or their key. Returns how many. */
  default long endElsewhere(Whose whose, String name) {
    return 0;
  }

  /** Whether this host deletes what has been kept for long enough. */
  default boolean expires() {
    return true;
  }

  /** Each is a column's name. */
  enum Whose implements Word {
    TENANT,
    KEY_ID
  }
}
