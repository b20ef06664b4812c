package dev.portfire.storage;

import java.util.List;
import java.util.stream.Stream;

/** What a locker has in the bucket. It is stored as JSON. */
record Manifest(List<Entry> files) {
  static final Manifest EMPTY = new Manifest(List.of());

  /** One file. What no piece has is zero. */
  record Entry(String name, long length, List<Piece> pieces) {}

  /** One object, which has what is not zero in one window of its file. */
  record Piece(String object, int bytes, String sha256) {}

  Stream<Piece> pieces() {
    return files.stream().flatMap(file -> file.pieces().stream());
  }
}
