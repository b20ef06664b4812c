package dev.portfire.run;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.watch.Statement;
import java.util.List;

/** What a run's receipt says. */
final class Attestation {
  private Attestation() {}

  static Statement of(Plan plan, Stdin stdin, RunResult result) {
    JsonNode tree = Json.tree(result);
    Statement statement =
        new Statement(tree)
            .saying(
                tree,
                "id",
                "tenant",
                "created_at",
                "ended_at",
                "isolation",
                "template",
                "status",
                "exit_code",
                "signal")
            .input("code", plan.program().digest())
            .input("template", plan.template().digest())
            .input(
                "stdin", plan.stdinOpen() ? stdin.sha256() : Statement.sha256(plan.stdin().array()))
            .inputAsJson("args", plan.program().arguments())
            .inputAsJson("env", plan.program().variables())
            .inputAsJson("limits", Json.tree(plan.limits()))
            .output("stdout", result.stdout(), result.stdoutBase64())
            .output("stderr", result.stderr(), result.stderrBase64());
    plan.program()
        .files()
        .forEach(file -> statement.input("files/" + file.path(), file.content().array()));
    result
        .files()
        .forEach(file -> statement.output("files/" + file.path(), file.contentBase64().array()));
    List<Steps.Case> cases = plan.steps().cases();
    for (int index = 0; index < cases.size(); index++) {
      statement
          .input("cases/" + index + "/stdin", cases.get(index).stdin().array())
          .inputAsJson("cases/" + index + "/args", cases.get(index).arguments());
    }
    return statement;
  }
}
