package dev.portfire.template;

import dev.portfire.channel.Account;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Shape;
import dev.portfire.model.Text;
import dev.portfire.vmm.Machine;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** A read-only root image, with what boots it. The files are pinned in the home. */
public record Template(
    String name, Path kernel, Path initramfs, Path root, List<Language> languages) {
  /** Whom programs run as. */
  public static final Account USER = new Account(1000, 1000, "/home/user");

  /** A program's whole environment: a login's, and then the request's own variables. */
  public static Map<String, String> environment(Map<String, String> requested) {
    Map<String, String> variables = new LinkedHashMap<>();
    variables.put("PATH", "/usr/local/bin:/usr/bin:/bin");
    variables.put("HOME", USER.directory());
    variables.put("USER", "user");
    variables.put("LOGNAME", "user");
    variables.put("SHELL", "/bin/bash");
    variables.put("LANG", "C.UTF-8");
    variables.putAll(requested);
    return variables;
  }

  public Language language(String name) {
    return languages.stream()
        .filter(language -> language.word().equalsIgnoreCase(name))
        .findFirst()
        .orElseThrow(
            () ->
                Refusal.of(
                    ErrorCode.UNKNOWN_LANGUAGE,
                    "language",
                    Text.quote(name)
                        + " is not one of "
                        + languages.stream().map(Language::word).toList()));
  }

  /** The same content in files of the tenant's own, so that its VMs share no page with others'. */
  public Template copyFor(String tenant) {
    UnaryOperator<Path> own = file -> Path.of(file + "." + tenant);
    return new Template(name, own.apply(kernel), own.apply(initramfs), own.apply(root), languages);
  }

  List<Path> files() {
    return List.of(kernel, initramfs, root);
  }

  public Machine machine(Shape shape) {
    return new Machine(kernel, initramfs, root, shape);
  }

  /** On an earlier root image, by its file's name. */
  public Template withRoot(String image) {
    return new Template(name, kernel, initramfs, root.resolveSibling(image), languages);
  }
}
