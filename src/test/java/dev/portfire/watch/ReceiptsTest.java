package dev.portfire.watch;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.PublicKey;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReceiptsTest {
  private static final JsonMapper JSON = new JsonMapper();

  @TempDir Path home;

  @Test
  void anyChangedByteFails() throws IOException, GeneralSecurityException {
    var receipts = new Receipts(home.resolve("key"));
    var result =
        (ObjectNode)
            JSON.readTree(
                "{\"id\":\"a\",\"signal\":null,\"cut\":false,\"files\":[],\"usage\":{\"ms\":12}}");
    result.set(
        "receipt",
        receipts.sign(new Statement(result).saying(result, "id").input("code", new byte[1])));
    PublicKey key =
        Receipts.publicKey(
            "\r\n" + new Receipts(home.resolve("key")).key().publicKey().replace("\n", "\r\n"));
    assertThat(Receipts.verify(result, key).at("/predicate/id").asText()).isEqualTo("a");
    assertThat(Receipts.verify(result.get("receipt"), key))
        .isEqualTo(Receipts.verify(result.deepCopy().putNull("later"), key));

    String text = result.toString();
    for (int at = 0; at < text.length(); at++) {
      for (int bit : new int[] {1, 32}) {
        byte[] changed = text.getBytes(ISO_8859_1);
        changed[at] ^= (byte) bit;
        assertThatThrownBy(() -> Receipts.verify(JSON.readTree(changed), key), "byte %d", at)
            .isInstanceOfAny(GeneralSecurityException.class, IOException.class);
      }
    }
    for (ObjectNode more :
        List.of(
            result.deepCopy().put("stdout", "added"),
            result.deepCopy().put("passed", false),
            result.deepCopy().put("type", "other"))) {
      assertThatThrownBy(() -> Receipts.verify(more, key)).hasMessageContaining("not the one");
    }
    assertThat(Receipts.verify(result.deepCopy().put("type", "result"), key)).isNotEmpty();
    assertThatThrownBy(() -> Receipts.verify(result.deepCopy().putNull("receipt"), key))
        .hasMessage("it holds no receipt");
    PublicKey other = Receipts.publicKey(new Receipts(home.resolve("other")).key().publicKey());
    assertThatThrownBy(() -> Receipts.verify(result, other)).hasMessageContaining("another key");
  }
}
