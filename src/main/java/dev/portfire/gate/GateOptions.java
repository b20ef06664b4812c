package dev.portfire.gate;

import dev.portfire.fleet.Aws;
import dev.portfire.model.Patience;
import dev.portfire.model.Text;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The operator's settings for the gate. They hold for every tenant. */
public record GateOptions(
    Ranges allowPrivate,
    List<X509Certificate> authorities,
    @Nullable Proxy proxy,
    @Nullable VaultAccess vault,
    List<Path> secretDirectories,
    @Nullable Path credentials,
    ReadableFiles files,
    Duration approvalWait,
    Patience patience,
    @Nullable Aws aws) {
  /** Without AWS. */
  public GateOptions(
      Ranges allowPrivate,
      List<X509Certificate> authorities,
      @Nullable Proxy proxy,
      @Nullable VaultAccess vault,
      List<Path> secretDirectories,
      @Nullable Path credentials,
      ReadableFiles files,
      Duration approvalWait,
      Patience patience) {
    this(
        allowPrivate,
        authorities,
        proxy,
        vault,
        secretDirectories,
        credentials,
        files,
        approvalWait,
        patience,
        null);
  }

  /** A list of hosts or ranges that has been checked. */
  public static final class Ranges {
    final List<Target> targets;

    private Ranges(List<String> texts, Function<String, Target> parser) {
      targets =
          texts.stream()
              .map(
                  text -> {
                    try {
                      return parser.apply(text);
                    } catch (Malformed e) {
                      throw new IllegalArgumentException(
                          Text.quote(text) + " is not valid: " + e.getMessage(), e);
                    }
                  })
              .toList();
    }

    /** An entry that is wrong is named in an {@link IllegalArgumentException}. */
    public static Ranges ofAddresses(List<String> texts) {
      return new Ranges(texts, Addresses::parseGrant);
    }

    /** An entry that is wrong is named in an {@link IllegalArgumentException}. */
    public static Ranges ofHosts(List<String> texts) {
      return new Ranges(
          texts,
          text -> Target.parse(text.startsWith(".") ? "*" + text : text, Target.ALL, Target.ALL));
    }
  }

  /** An HTTP proxy. The address may hold a password. */
  public record Proxy(URI address, Ranges bypass, boolean resolves) {
    @Override
    public String toString() {
      return "the proxy at " + address.getHost();
    }
  }

  /** Gives Vault's token as it is now. */
  public interface Token {
    String read() throws IOException;
  }

  /** Where Vault is. */
  public record VaultAccess(String address, Token token) {
    /**
     * @throws IllegalArgumentException if the address is no URL
     */
    public VaultAccess {
      try {
        Url.parse(address);
      } catch (Malformed e) {
        throw new IllegalArgumentException(e.getMessage(), e);
      }
    }
  }

  /** What the tool read_file may read. The types are endings of names, in lower case. */
  public record ReadableFiles(List<Path> directories, List<String> types, int maxBytes) {}

  @Nullable Detour detour() {
    return proxy == null
        ? null
        : new Detour(proxy.address(), proxy.bypass().targets, proxy.resolves());
  }
}
