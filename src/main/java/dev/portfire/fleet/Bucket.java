package dev.portfire.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.store.Store;
import java.io.ByteArrayInputStream;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.checksums.ResponseChecksumValidation;
import software.amazon.awssdk.core.exception.RetryableException;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.CompletedPart;
import software.amazon.awssdk.services.s3.model.MultipartUpload;
import software.amazon.awssdk.services.s3.model.S3Exception;

/**
 * The fleet's objects in S3. None is ever given other content, so every call can be repeated. The
 * caller checks what it reads against a digest of its own. Every failure is a {@link Refusal}.
 */
public final class Bucket implements Closeable {
  /** S3 takes parts of 5 MiB to 5 GiB, but for the last, and 10,000 of them. */
  private static final int PART = 16 << 20;

  private static final int MAX_PARTS = 10_000;

  /** S3 may take minutes to join the parts, and sends blanks meanwhile. */
  private static final Duration COMPLETING = Duration.ofMinutes(30);

  private static final String MARKER = "marker";

  /** Another region's bucket, wrong or expired credentials, or no such bucket. */
  private static final Set<Integer> REFUSED = Set.of(301, 400, 401, 403, 404);

  /** Where it is. The prefix is empty, or ends with a slash. */
  public record Address(Aws aws, String name, String prefix) {
    @Override
    public String toString() {
      return "s3://" + name + "/" + prefix;
    }
  }

  private final S3Client s3;
  private final Address address;
  private final String bucket;
  private final String root;
  private volatile @Nullable Store unchecked;

  /** Each fleet has a directory of its own, so that two can share a bucket. */
  public Bucket(Address address, String fleet) {
    this.address = address;
    bucket = address.name();
    root = address.prefix() + fleet + "/";
    s3 =
        address
            .aws()
            .client(
                S3Client.builder()
                    .forcePathStyle(address.aws().endpoint() != null)
                    // Many servers do not know the SDK's newer checksums.
                    .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
                    .responseChecksumValidation(ResponseChecksumValidation.WHEN_REQUIRED)
                    .serviceConfiguration(options -> options.chunkedEncodingEnabled(false)),
                Duration.ofSeconds(30));
  }

  public static Bucket of(Address address, Store store) {
    return new Bucket(address, store.column(String.class, "SELECT id FROM fleet").getFirst());
  }

  private <T> T call(Supplier<T> request) {
    Store store = unchecked;
    if (store != null) {
      try {
        requireTheFleets(store);
      } catch (SetupException wrong) {
        throw failure(Text.cause(wrong));
      }
    }
    return attempt(request);
  }

  private <T> T attempt(Supplier<T> request) {
    try {
      return request.get();
    } catch (SdkException e) {
      throw failure(Aws.reason(e));
    } catch (UncheckedIOException e) {
      throw failure(Text.cause(e));
    }
  }

  private Refusal failure(String reason) {
    return new Refusal(
        ErrorCode.STORAGE_UNAVAILABLE, "the bucket " + bucket + " failed: " + reason);
  }

  /** For an object that is not what its digest says. */
  public Refusal damaged(String key) {
    return failure("its object " + key + " is damaged");
  }

  /** Ahead of work that would be in vain. */
  public void probe() {
    var _ = call(() -> s3.listObjectsV2(request -> request.bucket(bucket).prefix(root).maxKeys(1)));
  }

  /**
   * The first host leaves a marker, and the others must find it. If an outage refuses this, it is
   * tried again before any other call.
   */
  public void requireTheFleets(Store store) {
    try {
      checkMarker(store);
      unchecked = null;
    } catch (Refusal outage) {
      unchecked = store;
      throw outage;
    }
  }

  private void checkMarker(Store store) {
    if (!store.column(Boolean.class, "SELECT has_marker FROM fleet").getFirst()) {
      var _ =
          askAtSetUp(
              () ->
                  s3.putObject(
                      request -> request.bucket(bucket).key(root + MARKER),
                      bodyOf(MARKER.getBytes(UTF_8))));
      store.change("UPDATE fleet SET has_marker = true");
    } else if (askAtSetUp(
            () ->
                s3
                    .listObjectsV2Paginator(request -> request.bucket(bucket).prefix(root + MARKER))
                    .contents()
                    .stream()
                    .findAny())
        .isEmpty()) {
      throw new SetupException(
          address
              + " is not this fleet's bucket: it has no "
              + root
              + MARKER
              + ". Give every host the same portfire.s3.bucket and portfire.s3.endpoint");
    }
  }

  /** A server that is there and says no is not an outage. */
  private <T> T askAtSetUp(Supplier<T> request) {
    return attempt(
        () -> {
          try {
            return request.get();
          } catch (S3Exception e) {
            if (REFUSED.contains(e.statusCode()) && !Aws.reason(e).endsWith("RequestTimeout")) {
              throw new SetupException(
                  address
                      + " cannot be used: "
                      + Aws.reason(e)
                      + ". Make the bucket, and check portfire.s3.* and portfire.aws.*",
                  e);
            }
            throw e;
          }
        });
  }

  /** Shows that all can be done which a fleet needs. */
  public void tryOut() {
    String key = "probes/" + Ids.next();
    byte[] content = Ids.randomBytes(16);
    put(key, content);
    if (!Arrays.equals(get(key, content.length), content)) {
      throw damaged(key);
    }
    deleteAll(key, _ -> true);
  }

  public void put(String key, byte[] content) {
    var _ =
        call(
            () -> s3.putObject(request -> request.bucket(bucket).key(root + key), bodyOf(content)));
  }

  /** Without the copy that the SDK would make. */
  private static RequestBody bodyOf(byte[] content) {
    return RequestBody.fromContentProvider(
        () -> new ByteArrayInputStream(content), content.length, "application/octet-stream");
  }

  /** No more than so many bytes of it. */
  public byte[] get(String key, int most) {
    return read(key, null, most);
  }

  /** Within the call, so that a body which breaks off is tried again too. */
  private byte[] read(String key, @Nullable String range, int most) {
    return call(
        () ->
            s3.getObject(
                request -> request.bucket(bucket).key(root + key).range(range),
                (response, body) -> {
                  try {
                    byte[] content = body.readNBytes(most);
                    if (content.length
                        < Math.min(most, requireNonNullElse(response.contentLength(), 0L))) {
                      throw new EOFException("its answer broke off");
                    }
                    return content;
                  } catch (IOException e) {
                    throw RetryableException.create(Text.cause(e), e);
                  }
                }));
  }

  /** The object is there whole, or not at all. */
  public void upload(String key, Path file) throws IOException {
    long size = Files.size(file);
    if (size <= PART) {
      put(key, Files.readAllBytes(file));
      return;
    }
    String upload =
        call(() -> s3.createMultipartUpload(request -> request.bucket(bucket).key(root + key)))
            .uploadId();
    try (InputStream in = Files.newInputStream(file);
        var undo = new Undo()) {
      undo.own(() -> abort(root + key, upload));
      List<CompletedPart> parts = new ArrayList<>();
      for (long at = 0; at < size; at += partSizeFor(size)) {
        int number = parts.size() + 1;
        RequestBody body = bodyOf(in.readNBytes(partSizeFor(size)));
        String tag =
            call(() ->
                    s3.uploadPart(
                        request ->
                            request
                                .bucket(bucket)
                                .key(root + key)
                                .uploadId(upload)
                                .partNumber(number),
                        body))
                .eTag();
        parts.add(CompletedPart.builder().partNumber(number).eTag(tag).build());
      }
      undo.keep(call(() -> complete(key, upload, parts, size)));
    }
  }

  static int partSizeFor(long size) {
    return (int) Math.max(PART, Math.ceilDiv(size, MAX_PARTS));
  }

  /**
   * S3 may answer 200 with an error in the body, which the SDK sees. A repeat may find the upload
   * done.
   */
  private boolean complete(String key, String upload, List<CompletedPart> parts, long size) {
    try {
      s3.completeMultipartUpload(
          request ->
              request
                  .bucket(bucket)
                  .key(root + key)
                  .uploadId(upload)
                  .multipartUpload(all -> all.parts(parts))
                  .overrideConfiguration(own -> own.apiCallTimeout(COMPLETING)));
    } catch (S3Exception e) {
      if (e.statusCode() != 404 || sizeOf(key) != size) {
        throw e;
      }
    }
    return true;
  }

  private long sizeOf(String key) {
    return call(() -> s3.headObject(request -> request.bucket(bucket).key(root + key)))
        .contentLength();
  }

  /** In ranges, so that a failure repeats only one. */
  public void download(String key, long size, OutputStream out) throws IOException {
    for (long at = 0; at < size; at += PART) {
      int length = (int) Math.min(PART, size - at);
      byte[] part = read(key, "bytes=" + at + "-" + (at + length - 1), length);
      if (part.length != length) {
        throw damaged(key);
      }
      out.write(part);
    }
  }

  /** A listing has at most 1,000 keys, and may have fewer though more follow. */
  public List<String> list(String prefix) {
    return call(
        () ->
            s3
                .listObjectsV2Paginator(request -> request.bucket(bucket).prefix(root + prefix))
                .contents()
                .stream()
                .map(object -> object.key().substring(root.length()))
                .toList());
  }

  /** One by one: deleting many at once needs a checksum that servers disagree about. */
  public void deleteAll(String prefix, Predicate<String> which) {
    for (String key : list(prefix)) {
      if (which.test(key)) {
        var _ = call(() -> s3.deleteObject(request -> request.bucket(bucket).key(root + key)));
      }
    }
  }

  /** Parts are paid for until their upload is aborted, and no listing of objects shows them. */
  public void abortUploadsBefore(Instant horizon) {
    for (MultipartUpload upload :
        call(
            () ->
                s3
                    .listMultipartUploadsPaginator(request -> request.bucket(bucket).prefix(root))
                    .uploads()
                    .stream()
                    .toList())) {
      if (upload.initiated() != null && upload.initiated().isBefore(horizon)) {
        abort(upload.key(), upload.uploadId());
      }
    }
  }

  private void abort(String wholeKey, String upload) {
    var _ =
        call(
            () ->
                s3.abortMultipartUpload(
                    request -> request.bucket(bucket).key(wholeKey).uploadId(upload)));
  }

  @Override
  public String toString() {
    return address.toString();
  }

  @Override
  public void close() {
    s3.close();
  }
}
