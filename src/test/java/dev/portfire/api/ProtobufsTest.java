package dev.portfire.api;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import dev.portfire.Fixture;
import dev.portfire.model.Bytes;
import dev.portfire.model.Refusal;
import dev.portfire.run.Json;
import dev.portfire.run.RunRequest;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.AlphaChars;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ProtobufsTest {
  private static final Message REQUEST = dev.portfire.api.v1.RunRequest.getDefaultInstance();

  static Stream<Class<?>> records() {
    return Routes.ALL.stream()
        .flatMap(route -> Stream.<Type>of(route.request(), route.reply()))
        .flatMap(ProtobufsTest::recordsIn)
        .distinct();
  }

  private static Stream<Class<?>> recordsIn(Type type) {
    if (type instanceof ParameterizedType list) {
      return recordsIn(list.getActualTypeArguments()[0]);
    }
    Class<?> plain = (Class<?>) type;
    return !plain.isRecord()
        ? Stream.empty()
        : Stream.concat(
            Stream.of(plain),
            Arrays.stream(plain.getRecordComponents())
                .flatMap(field -> recordsIn(field.getGenericType())));
  }

  @Test
  void eachRouteIsAMethodOfTheSameTypes() {
    assertThat(
            Fixture.services()
                .flatMap(service -> service.getMethods().stream())
                .map(
                    method ->
                        method.getName()
                            + method.getInputType().getName()
                            + method.getOutputType().getName()))
        .containsAll(
            Routes.ALL.stream()
                .map(
                    route ->
                        route.name()
                            + (route.kind() == Route.Kind.UPLOAD
                                ? route.request().getSimpleName() + "Part"
                                : route.request().getSimpleName())
                            + route.reply().getSimpleName())
                .toList());
  }

  @ParameterizedTest
  @MethodSource("records")
  void eachRecordAndItsMessageShareEveryField(Class<?> record) {
    assertThat(
            Fixture.protos()
                .map(file -> file.findMessageTypeByName(record.getSimpleName()))
                .filter(Objects::nonNull)
                .findFirst()
                .orElseThrow()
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
        type.isEnum() || type == Instant.class || type == JsonNode.class
            ? "STRING"
            : type.isRecord() ? "MESSAGE" : type.getSimpleName().toUpperCase(Locale.ROOT);
    return component.getName().replaceAll("[A-Z]", "_$0").toLowerCase(Locale.ROOT)
        + " "
        + kind.replace("INTEGER", "INT").replace("BYTES", "BYTE_STRING");
  }

  @Property(seed = "1", tries = 3000)
  void anyBytesAreARequestOrARefusal(@ForAll @Size(max = 12) byte[] wire) {
    try {
      assertThat(Json.read(Protobufs.read(wire, REQUEST), RunRequest.class)).isNotNull();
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
            new RunRequest.RequestedLimits(number, null, null, null, null, null, 0L),
            text,
            false,
            null);
    assertThat(
            Json.read(
                Protobufs.read(
                    Protobufs.write(Json.tree(request), REQUEST.newBuilderForType()).toByteArray(),
                    REQUEST),
                RunRequest.class))
        .isEqualTo(request);
  }
}
