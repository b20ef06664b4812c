package dev.portfire.api;

import io.vertx.ext.web.RoutingContext;

/** Fixed pages that anyone may have, which the audit log does not list. */
public interface Frontage {
  /**
   * For a GET or a HEAD without a body, on the event loop. Returns false if it has no such page.
   */
  boolean serve(RoutingContext context);
}
