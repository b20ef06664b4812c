package dev.portfire.console;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Word;
import dev.portfire.tenant.Person;
import dev.portfire.tenant.Scope;
import dev.portfire.tenant.Tenants;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What each of the provider's roles may do here. */
public record Roles(List<Role> all) {
  private static final Pattern ENTRY =
      Pattern.compile("([^=]+?)\\s*=\\s*(?:([\\w-]+)\\s*:)?([\\w+\\s]+)");

  /** Its name is the provider's, in which letter case counts. */
  public record Role(String name, String tenant, Set<Scope> scopes) {}

  /** From entries such as {@code ops=admin, reviewers=acme:approve+read}. It throws a refusal. */
  public static Roles parse(String text) {
    List<Role> all =
        Stream.of(text.split(",", -1))
            .map(String::strip)
            .filter(entry -> !entry.isEmpty())
            .map(Roles::roleOf)
            .toList();
    if (all.isEmpty()) {
      throw Refusal.invalid("roles", "there are none");
    }
    return new Roles(all);
  }

  private static Role roleOf(String entry) {
    Matcher parts = ENTRY.matcher(entry);
    if (!parts.matches()) {
      throw Refusal.invalid(
          Text.quote(entry), "must be like ops=admin or reviewers=acme:approve+read");
    }
    return new Role(
        parts.group(1),
        requireNonNullElse(parts.group(2), Tenants.DEFAULT).toLowerCase(Locale.ROOT),
        Stream.of(parts.group(3).split("\\+", -1))
            .map(
                word ->
                    Word.parse(
                        Scope.class, Text.quote(entry), word.strip().toLowerCase(Locale.ROOT)))
            .collect(Collectors.toUnmodifiableSet()));
  }

  /** The first entry that fits chooses the tenant, and all that fit there give their scopes. */
  Person personOf(String subject, String name, List<String> held) {
    List<Role> fitting = all.stream().filter(role -> held.contains(role.name())).toList();
    if (fitting.isEmpty()) {
      throw new Refusal(
          ErrorCode.FORBIDDEN,
          Text.printable(
              name
                  + " has no role here. Ask the operator to give one of these in"
                  + " portfire.oidc.roles: "
                  + held,
              1000));
    }
    String tenant = fitting.getFirst().tenant();
    return new Person(
        subject,
        name,
        tenant,
        fitting.stream()
            .filter(role -> role.tenant().equals(tenant))
            .flatMap(role -> role.scopes().stream())
            .collect(Collectors.toUnmodifiableSet()));
  }
}
