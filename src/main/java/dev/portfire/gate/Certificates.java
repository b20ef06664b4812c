package dev.portfire.gate;

import dev.portfire.model.Pem;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;

/** Certificates as text, and as something to trust. */
public final class Certificates {
  private static final Supplier<List<X509Certificate>> PUBLIC =
      com.google.common.base.Suppliers.memoize(Certificates::ofTheJdk);

  private Certificates() {}

  /** It throws if there is none, or one is broken. */
  public static List<X509Certificate> parse(String pem) throws CertificateException {
    List<X509Certificate> all = new ArrayList<>();
    String[] parts = pem.split("-----BEGIN CERTIFICATE-----", -1);
    for (int part = 1; part < parts.length; part++) {
      try {
        byte[] encoded = Base64.getMimeDecoder().decode(parts[part].split("-----", 2)[0]);
        all.add(
            (X509Certificate)
                CertificateFactory.getInstance("X.509")
                    .generateCertificate(new ByteArrayInputStream(encoded)));
      } catch (IllegalArgumentException | CertificateException e) {
        throw new CertificateException("its certificate number " + part + " is broken", e);
      }
    }
    if (all.isEmpty()) {
      throw new CertificateException("it holds no certificate in PEM");
    }
    return all;
  }

  static String pem(List<X509Certificate> certificates) throws GeneralSecurityException {
    var text = new StringBuilder();
    for (X509Certificate certificate : certificates) {
      text.append(Pem.wrapped("CERTIFICATE", certificate.getEncoded()));
    }
    return text.toString();
  }

  private static TrustManager[] managers(@Nullable KeyStore store) throws GeneralSecurityException {
    TrustManagerFactory factory =
        TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    factory.init(store);
    return factory.getTrustManagers();
  }

  private static List<X509Certificate> ofTheJdk() {
    try {
      return List.of(((X509TrustManager) managers(null)[0]).getAcceptedIssuers());
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("every JDK has TLS", e);
    }
  }

  /** In the one format that Java reads without a password. */
  static KeyStore publicAnd(List<X509Certificate> more)
      throws GeneralSecurityException, IOException {
    KeyStore store = KeyStore.getInstance("JKS");
    store.load(null, null);
    for (X509Certificate certificate :
        Stream.concat(PUBLIC.get().stream(), more.stream()).toList()) {
      store.setCertificateEntry(Integer.toString(store.size()), certificate);
    }
    return store;
  }

  /** The public authorities, and those. */
  public static SSLSocketFactory trusting(List<X509Certificate> more) {
    try {
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(null, managers(publicAnd(more)), null);
      context.getClientSessionContext().setSessionCacheSize(64);
      return context.getSocketFactory();
    } catch (GeneralSecurityException | IOException e) {
      throw new IllegalStateException("every JDK has TLS", e);
    }
  }
}
