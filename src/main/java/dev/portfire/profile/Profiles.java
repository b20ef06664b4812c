package dev.portfire.profile;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/** The shipped profiles. */
public final class Profiles {
  private static final long NEW_USER_NAMESPACE = 0x10000000;
  private static final long NEW_THREAD = 0x10000;
  private static final long WRITE = 2;
  private static final long EXECUTE = 4;
  private static final long SHARED = 1;
  private static final long ATTACH_EXECUTABLE = 0100000;
  private static final long READ_IMPLIES_EXECUTE = 0x400000;
  private static final int NETLINK = 16;

  /**
   * A filter cannot see clone3's flags, and libc then uses clone. The ring is the one that libuv
   * asks for whenever Node starts.
   */
  static final Filter PROBES =
      allowingTheRest(
          on("clone3", Answer.absent()), on("io_uring_setup", Answer.absent(), is(0, 256)));

  static final Filter DEFAULT = usual();
  public static final Filter STRICT = strict();

  private Profiles() {}

  /** A name, or a profile in Docker's form. Empty for the default, which is always there. */
  public static Optional<Filter> parse(String field, JsonNode given) {
    if (!given.isTextual() || given.asText().matches("(?s)\ufeff?\\s*\\{.*")) {
      return Optional.of(DockerProfile.parse(field, given));
    }
    return switch (given.asText().strip().toLowerCase(Locale.ROOT)) {
      case "default" -> Optional.empty();
      case "strict" -> Optional.of(STRICT);
      default ->
          throw Refusal.invalid(
              field,
              Text.quote(given.asText())
                  + " is not default, strict, or a profile in Docker's seccomp JSON");
    };
  }

  private static Filter usual() {
    Answer refused = Answer.Source.DEFAULT.fail(Linux.error("EPERM"));
    return allowingTheRest(
        on(
            "bpf perf_event_open init_module finit_module delete_module kexec_load kexec_file_load"
                + " add_key request_key keyctl io_uring_setup io_uring_enter io_uring_register"
                + " userfaultfd open_by_handle_at fanotify_init iopl ioperm modify_ldt uselib acct"
                + " swapon swapoff reboot quotactl quotactl_fd lookup_dcookie",
            refused),
        on("clone unshare", refused, has(0, NEW_USER_NAMESPACE)),
        // The kernel's IPsec and its packet filter.
        Stream.of(6, 12)
            .flatMap(protocol -> on("socket", refused, is(0, NETLINK), is(2, protocol))),
        // Unix, IPv4, IPv6.
        Stream.of(1, 2, 10, NETLINK)
            .flatMap(family -> on("socket socketpair", Answer.ALLOW, is(0, family))),
        on("socket socketpair", Answer.Source.DEFAULT.fail(Linux.error("EAFNOSUPPORT"))));
  }

  private static Filter strict() {
    Answer refused = Answer.Source.STRICT.fail(Linux.error("EPERM"));
    return allowingTheRest(
        on("clone", Answer.ALLOW, has(0, NEW_THREAD)),
        on("fork vfork clone socket", refused),
        on("mmap mprotect pkey_mprotect", refused, has(2, WRITE | EXECUTE)),
        on("mmap", refused, has(2, EXECUTE), has(3, SHARED)),
        on("shmat", refused, has(2, ATTACH_EXECUTABLE)),
        on("personality", Answer.ALLOW, is(0, -1)), // which only asks
        on("personality", refused, has(0, READ_IMPLIES_EXECUTE)));
  }

  @SafeVarargs
  private static Filter allowingTheRest(Stream<Filter.Rule>... rules) {
    return new Filter(Stream.of(rules).flatMap(each -> each).toList(), Answer.ALLOW);
  }

  private static Stream<Filter.Rule> on(String calls, Answer answer, Filter.Condition... when) {
    return Stream.of(calls.split(" "))
        .map(name -> new Filter.Rule(Linux.call(name), List.of(when), answer));
  }

  private static Filter.Condition has(int argument, long bits) {
    return new Filter.Equal(argument, bits, bits);
  }

  /** The kernel ignores the upper half of an int, so that must not get a call past a rule. */
  private static Filter.Condition is(int argument, int value) {
    return new Filter.Equal(argument, 0xffffffffL, Integer.toUnsignedLong(value));
  }
}
