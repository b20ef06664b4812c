package dev.portfire.api;

import dev.portfire.run.Defaults;
import dev.portfire.watch.Receipts;
import java.util.List;

/** The operations on receipts and on calibrated limits. */
final class WatchRoutes {
  static final List<Route<?, ?>> ALL =
      List.of(
          new Route<>(
              "GetReceiptKey",
              "GET",
              "/v1/receipt-key",
              "The public key that receipts are checked with.",
              Routes.Nothing.class,
              Receipts.ReceiptKey.class,
              (call, _) -> call.gate().watchers().receipts().key()),
          new Route<>(
              "PutDefaultLimits",
              "PUT",
              "/v1/limits",
              "Sets, or removes, the limits of runs that ask for none.",
              Defaults.DefaultLimits.class,
              Defaults.DefaultLimits.class,
              (call, limits) -> call.core().runs().defaults().put(call.caller(), limits)),
          new Route<>(
              "ListDefaultLimits",
              "GET",
              "/v1/limits",
              "Lists a tenant's default limits.",
              Routes.OfTenant.class,
              Defaults.DefaultLimitsList.class,
              (call, of) -> call.core().runs().defaults().list(call.caller(), of.tenant())));

  private WatchRoutes() {}
}
