package dev.portfire.build;

import com.google.common.io.ByteSource;
import java.io.IOException;

/** Where an image's parts are, by their digests. Nothing that it gives has been checked. */
interface Blobs {
  /** A manifest, an index or a configuration, as far as {@link Manifests#MAX_BYTES} and a byte. */
  byte[] document(String digest, boolean isManifest) throws IOException;

  /** It is good until the next is asked for. */
  ByteSource layer(String digest, long size) throws IOException;
}
