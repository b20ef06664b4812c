package dev.portfire.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.BinaryNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import com.google.protobuf.UnsafeByteOperations;
import com.google.protobuf.WireFormat;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import java.io.IOException;
import java.util.List;

/** Messages to JSON trees and back, by field name. So gRPC and REST share every check. */
final class Protobufs {
  /** Two bytes on the wire can make an object, so they are counted before any is made. */
  private static final int MAX_VALUES = 200_000;

  private static final JsonNodeFactory NODES = JsonNodeFactory.instance;

  private Protobufs() {}

  static JsonNode read(byte[] wire, Message prototype) {
    try {
      survey(CodedInputStream.newInstance(wire), prototype.getDescriptorForType(), 0);
      return tree(prototype.getParserForType().parseFrom(wire));
    } catch (IOException e) {
      throw Refusal.invalid(
          "request",
          "is not a " + prototype.getDescriptorForType().getName() + ": " + Text.cause(e));
    }
  }

  /** Refuses unknown fields, and returns the count of values so far. No message contains itself. */
  private static int survey(CodedInputStream in, Descriptor type, int before) throws IOException {
    int count = before;
    for (int tag; (tag = in.readTag()) != 0; ) {
      FieldDescriptor field = type.findFieldByNumber(WireFormat.getTagFieldNumber(tag));
      if (field == null || field.getLiteType().getWireType() != WireFormat.getTagWireType(tag)) {
        throw Refusal.of(
            ErrorCode.UNKNOWN_FIELD,
            type.getName(),
            "has no field " + WireFormat.getTagFieldNumber(tag) + " of that type");
      }
      if (++count > MAX_VALUES) {
        throw Refusal.of(
            ErrorCode.REQUEST_TOO_LARGE,
            field.getName(),
            "the request has over " + MAX_VALUES + " values");
      }
      if (field.getJavaType() == FieldDescriptor.JavaType.MESSAGE) {
        int outer = in.pushLimit(in.readRawVarint32());
        count = survey(in, field.getMessageType(), count);
        in.popLimit(outer);
      } else {
        in.skipField(tag);
      }
    }
    return count;
  }

  private static ObjectNode tree(Message message) {
    ObjectNode tree = NODES.objectNode();
    message
        .getAllFields()
        .forEach(
            (field, value) -> {
              if (field.isMapField()) {
                ObjectNode map = tree.putObject(field.getName());
                ((List<?>) value)
                    .forEach(entry -> map.set(part(entry, "key").asText(), part(entry, "value")));
              } else {
                tree.set(field.getName(), node(value));
              }
            });
    return tree;
  }

  private static JsonNode part(Object mapEntry, String name) {
    Message entry = (Message) mapEntry;
    return node(entry.getField(entry.getDescriptorForType().findFieldByName(name)));
  }

  private static JsonNode node(Object value) {
    return switch (value) {
      case Message message -> tree(message);
      case List<?> list -> NODES.arrayNode().addAll(list.stream().map(Protobufs::node).toList());
      case ByteString bytes -> NODES.binaryNode(bytes.toByteArray());
      case Boolean truth -> NODES.booleanNode(truth);
      case Number number -> NODES.numberNode(number.longValue());
      default -> NODES.textNode(value.toString());
    };
  }

  static Message write(JsonNode tree, Message.Builder message) {
    for (FieldDescriptor field : message.getDescriptorForType().getFields()) {
      JsonNode value = tree.path(field.getName());
      if (field.isMapField()) {
        value.forEachEntry(
            (key, text) ->
                message.addRepeatedField(
                    field,
                    value(NODES.objectNode().put("key", key).set("value", text), field, message)));
      } else if (field.isRepeated()) {
        value.forEach(element -> message.addRepeatedField(field, value(element, field, message)));
      } else if (!value.isMissingNode() && !value.isNull()) {
        message.setField(field, value(value, field, message));
      }
    }
    return message.build();
  }

  private static Object value(JsonNode node, FieldDescriptor field, Message.Builder parent) {
    return switch (field.getJavaType()) {
      case MESSAGE -> write(node, parent.newBuilderForField(field));
      case BYTE_STRING -> UnsafeByteOperations.unsafeWrap(((BinaryNode) node).binaryValue());
      case STRING -> node.isTextual() ? node.textValue() : node.toString();
      case BOOLEAN -> node.booleanValue();
      case INT -> node.intValue();
      case LONG -> node.longValue();
      case FLOAT, DOUBLE, ENUM ->
          throw new IllegalArgumentException("no field of the API has the type of " + field);
    };
  }
}
