package dev.portfire.api;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import dev.portfire.api.v1.Portfire;
import dev.portfire.model.Bytes;
import dev.portfire.model.Refusal;
import dev.portfire.run.Json;
import dev.portfire.run.PoolStatus;
import dev.portfire.run.RunRequest;
import dev.portfire.run.RunResult;
import dev.portfire.sandbox.Harvest;
import java.lang.reflect.RecordComponent;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.AlphaChars;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ProtobufsTest {
  private static final Message REQUEST = dev.portfire.api.v1.RunRequest.getDefaultInstance();

  @ParameterizedTest
  @ValueSource(
      classes = {
        RunRequest.class,
        RunRequest.InputFile.class,
        RunRequest.RequestedLimits.class,
        RunResult.class,
        RunResult.Usage.class,
        Harvest.CollectedFile.class,
        Harvest.OmittedFile.class,
        PoolStatus.class
      })
  void eachRecordAndItsMessageShareEveryField(Class<?> record) {
    assertThat(
            Portfire.getDescriptor()
                .findMessageTypeByName(record.getSimpleName())
                .getFields()
                .stream()
                .map(ProtobufsTest::describe))
        .containsExactlyInAnyOrderElementsOf(
            Arrays.stream(record.getRecordComponents()).map(ProtobufsTest::describe).toList());
  }

  private static String describe(FieldDescriptor field) {
    return field.getName()
        + " "
        + (field.isMapField() ? "MAP" : field.isRepeated() ? "LIST" : field.getJavaType());
  }

  private static String describe(RecordComponent component) {
    Class<?> type = component.getType();
    String kind =
        type.isEnum()
            ? "STRING"
            : type.isRecord() ? "MESSAGE" : type.getSimpleName().toUpperCase(Locale.ROOT);
    return component.getName().replaceAll("[A-Z]", "_$0").toLowerCase(Locale.ROOT)
        + " "
        + kind.replace("INTEGER", "INT").replace("BYTES", "BYTE_STRING");
  }

  @Property(seed = "1", tries = 3000)
  void anyBytesAreARequestOrARefusal(@ForAll @Size(max = 12) byte[] wire) {
    try {
      assertThat(Json.readRequest(Protobufs.read(wire, REQUEST))).isNotNull();
    } catch (Refusal refusal) {
      assertThat(refusal.code().status()).isEqualTo(400);
    }
  }

  @Property(seed = "1", tries = 200)
  void aRequestSurvivesTheWire(
      @ForAll @AlphaChars String text, @ForAll byte[] bytes, @ForAll long number) {
    var request =
        new RunRequest(
            text,
            null,
            Bytes.wrap(bytes),
            null,
            null,
            List.of(text, ""),
            null,
            null,
            true,
            Map.of(text, ""),
            List.of(new RunRequest.InputFile(text, "", null, false)),
            null,
            null,
            new RunRequest.RequestedLimits(number, null, null, null, null, null, 0L));
    assertThat(
            Json.readRequest(
                Protobufs.read(
                    Protobufs.write(Json.tree(request), REQUEST.newBuilderForType()).toByteArray(),
                    REQUEST)))
        .isEqualTo(request);
  }
}
