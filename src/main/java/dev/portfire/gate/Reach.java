package dev.portfire.gate;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.watch.Measures;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.stream.Stream;

/** A tenant's grant together with the operator's settings, ready for use. */
record Reach(
    Grant grant,
    Measures measures,
    Optional<Screening> screening,
    Layer layer,
    Dialer dialer,
    List<X509Certificate> authorities,
    List<Path> directories) {
  private static final int MAX_ENTRIES = 256;

  static Reach of(Grant grant, GateOptions options, IntPredicate ownPort) {
    List<Target> ranges =
        both(
            options.allowPrivate().targets,
            Malformed.parseAll(
                "allow_private", grant.allowPrivate(), MAX_ENTRIES, Addresses::parseGrant));
    List<X509Certificate> authorities =
        both(
            options.authorities(),
            Malformed.parseAll(
                    "upstream_cas", grant.upstreamCas(), MAX_ENTRIES, Reach::certificates)
                .stream()
                .flatMap(List::stream)
                .toList());
    return new Reach(
        grant,
        Measures.USUAL.and("watch.", grant.watch()),
        Screening.of(grant.watch()),
        Layer.ceiling("the tenant's grant", grant.network()),
        new Dialer(
            new Addresses(ranges, Addresses::isOfThisHost, ownPort),
            options.detour(),
            authorities,
            options.patience()),
        authorities,
        both(
            options.files().directories(),
            Malformed.parseAll("directories", grant.directories(), MAX_ENTRIES, Reach::directory)));
  }

  private static <T> List<T> both(List<T> first, List<T> second) {
    return Stream.concat(first.stream(), second.stream()).distinct().toList();
  }

  private static List<X509Certificate> certificates(String pem) {
    try {
      return Certificates.parse(pem);
    } catch (CertificateException e) {
      throw new Malformed(Text.cause(e));
    }
  }

  private static Path directory(String text) {
    if (!text.startsWith("/") || text.indexOf(0) >= 0) {
      throw new Malformed("it must be an absolute path");
    }
    return Path.of(text).normalize();
  }

  Egress egress() {
    return new Egress(List.of(layer));
  }

  Courier courier(Turns turns, boolean approved) {
    return new Courier(dialer, egress(), turns, approved);
  }

  /** For a tool's or a webhook's URL, so that a mistake shows when it is made. */
  Url requireReach(String field, String text) {
    Url url = Malformed.parse(field, text, Url::parse);
    try {
      egress().check(url.attempt("POST"));
    } catch (Denied denied) {
      throw Refusal.of(
          ErrorCode.FORBIDDEN,
          field,
          url.attempt("POST") + " is more than the tenant's grant allows");
    }
    return url;
  }
}
