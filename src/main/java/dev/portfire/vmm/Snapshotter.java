package dev.portfire.vmm;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** The capability of saving a VM once and restoring it many times. */
public interface Snapshotter {
  /** The files of a snapshot's directory. */
  List<String> FILES = List.of("memory", "state");

  /** Changes whenever a snapshot that was taken here could no longer be restored here. */
  String fingerprint();

  /** Boots a VM, has it prepared, and saves it into an empty directory. The VM is then gone. */
  void capture(Machine machine, Preparation preparation, Path directory) throws IOException;

  Source open(Machine machine, Path directory) throws IOException;

  /** What is done in a guest before it is saved. */
  interface Preparation {
    /** Returns what must stay open until the VM has been saved. */
    Closeable prepare(Vm vm) throws IOException;
  }

  /** An open snapshot. Its clones share its memory, and outlive its closing. */
  interface Source extends Closeable {
    Vm restore() throws IOException;

    /** In place of the other, for a writable machine. Its file system has yet to be grown. */
    default LastingVm restore(Drives drives) throws IOException {
      throw new IOException("this back end has no writable VMs");
    }
  }
}
