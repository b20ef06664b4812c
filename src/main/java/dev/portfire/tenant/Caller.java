package dev.portfire.tenant;

/** Who a call is made for. Only {@link Keys}, or owning the home, yields one. */
public record Caller(String tenant) {
  public static final Caller ADMIN = new Caller("default");
}
