package dev.portfire.model;

import java.util.logging.Level;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/** A call that could not be carried out: a bad request, or a failure of our own. */
public final class Refusal extends RuntimeException {
  private final ErrorCode code;
  private final @Nullable String field;
  private transient @Nullable Place place;

  private Refusal(
      ErrorCode code, @Nullable String field, String message, @Nullable Throwable cause) {
    super(message, cause);
    this.code = code;
    this.field = field;
  }

  public Refusal(ErrorCode code, String message) {
    this(code, null, message, null);
  }

  public Refusal(ErrorCode code, String message, Throwable cause) {
    this(code, null, message, cause);
  }

  /** The message begins with the field's name. */
  public static Refusal of(ErrorCode code, String field, String complaint) {
    return new Refusal(code, field, field + ": " + complaint, null);
  }

  public static Refusal invalid(String field, String complaint) {
    return of(ErrorCode.INVALID_REQUEST, field, complaint);
  }

  /** The field's value if it is within bounds, or the default if there is none. */
  public static long within(
      String field, @Nullable Long value, long otherwise, long least, long most) {
    if (value != null && (value < least || value > most)) {
      throw invalid(field, "must be from " + least + " to " + most);
    }
    return value == null ? otherwise : value;
  }

  public static String required(String field, @Nullable String value) {
    if (value == null) {
      throw invalid(field, "is required");
    }
    return value;
  }

  /** Also for what belongs to another tenant, in the same words. */
  public static Refusal notFound(String kind, String name) {
    return new Refusal(ErrorCode.NOT_FOUND, "there is no " + kind + " " + Text.quote(name));
  }

  /** Any other failure is a fault of ours. It is logged, and the caller learns only that. */
  public static Refusal from(Throwable failure) {
    if (failure instanceof Refusal refusal) {
      return refusal;
    }
    Logger.getLogger(Refusal.class.getName()).log(Level.SEVERE, "internal error", failure);
    return new Refusal(ErrorCode.INTERNAL, "internal error: see the daemon's log", failure);
  }

  /** Nothing has been done, and that host can do it. Whoever can, passes the call on. */
  public static Refusal elsewhere(Place place, String what) {
    var refusal = new Refusal(ErrorCode.VM_UNAVAILABLE, what + " is on another host just now");
    refusal.place = place;
    return refusal;
  }

  public @Nullable Place place() {
    return place;
  }

  public ErrorCode code() {
    return code;
  }

  public @Nullable String field() {
    return field;
  }

  @Override
  public String getMessage() {
    return String.valueOf(super.getMessage());
  }
}
