package dev.portfire.model;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.ECGenParameterSpec;
import java.security.spec.PKCS8EncodedKeySpec;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import javax.net.ssl.KeyManagerFactory;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.ExtendedKeyUsage;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.KeyPurposeId;
import org.bouncycastle.asn1.x509.KeyUsage;
import org.bouncycastle.cert.X509v3CertificateBuilder;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509ExtensionUtils;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/** A certificate authority of our own. */
public record Issuer(PrivateKey key, X509Certificate certificate) {
  public static Issuer parse(String pem) throws GeneralSecurityException {
    return new Issuer(
        KeyFactory.getInstance("EC")
            .generatePrivate(new PKCS8EncodedKeySpec(Pem.read(Pem.PRIVATE_KEY, pem))),
        (X509Certificate)
            CertificateFactory.getInstance("X.509")
                .generateCertificate(new ByteArrayInputStream(Pem.read("CERTIFICATE", pem))));
  }

  public static KeyPair newKeys() throws GeneralSecurityException {
    KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
    generator.initialize(new ECGenParameterSpec("secp256r1"));
    return generator.generateKeyPair();
  }

  /** A new one's key and certificate, in PEM. */
  public static String make(String title) throws IOException, GeneralSecurityException {
    KeyPair keys = newKeys();
    var name = new X500Name("CN=" + title + " " + Ids.next());
    X509v3CertificateBuilder draft =
        draft(name, name, keys.getPublic(), Duration.ofDays(36_500))
            .addExtension(Extension.basicConstraints, true, new BasicConstraints(0))
            .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.keyCertSign));
    return Pem.wrapped(Pem.PRIVATE_KEY, keys.getPrivate().getEncoded())
        + Pem.wrapped("CERTIFICATE", sign(draft, keys.getPrivate()).getEncoded());
  }

  @SuppressWarnings("JavaUtilDate") // the library takes nothing else
  private static X509v3CertificateBuilder draft(
      X500Name issuer, X500Name subject, PublicKey key, Duration life)
      throws IOException, GeneralSecurityException {
    Instant now = Instant.now();
    return new JcaX509v3CertificateBuilder(
            issuer,
            new BigInteger(1, Ids.randomBytes(16)),
            Date.from(now.minus(Duration.ofDays(1))),
            Date.from(now.plus(life)),
            subject,
            key)
        .addExtension(
            Extension.subjectKeyIdentifier,
            false,
            new JcaX509ExtensionUtils().createSubjectKeyIdentifier(key));
  }

  private static X509Certificate sign(X509v3CertificateBuilder draft, PrivateKey key)
      throws GeneralSecurityException {
    try {
      return new JcaX509CertificateConverter()
          .getCertificate(draft.build(new JcaContentSignerBuilder("SHA256withECDSA").build(key)));
    } catch (OperatorCreationException e) {
      throw new GeneralSecurityException(e);
    }
  }

  /** A key manager whose certificate is for that name and those purposes. */
  public KeyManagerFactory issue(
      String subject, GeneralName name, KeyPair keys, Duration life, KeyPurposeId... purposes)
      throws IOException, GeneralSecurityException {
    X509v3CertificateBuilder draft =
        draft(
                X500Name.getInstance(certificate.getSubjectX500Principal().getEncoded()),
                new X500Name(subject),
                keys.getPublic(),
                life)
            .addExtension(
                Extension.authorityKeyIdentifier,
                false,
                new JcaX509ExtensionUtils()
                    .createAuthorityKeyIdentifier(certificate.getPublicKey()))
            .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.digitalSignature))
            .addExtension(Extension.extendedKeyUsage, false, new ExtendedKeyUsage(purposes))
            .addExtension(Extension.subjectAlternativeName, false, new GeneralNames(name));
    char[] noPassword = {};
    KeyStore store = KeyStore.getInstance("JKS");
    store.load(null, null);
    store.setKeyEntry(
        "leaf", keys.getPrivate(), noPassword, new X509Certificate[] {sign(draft, key)});
    KeyManagerFactory managers = KeyManagerFactory.getInstance("SunX509");
    managers.init(store, noPassword);
    return managers;
  }

  @Override
  public String toString() {
    return certificate.getSubjectX500Principal().getName();
  }
}
