import { call } from "../api/client";
import { may } from "../api/session";
import type { Policy, Template } from "../api/types";
import { useLoad } from "../hooks";

type Choices = [string, string][];

/** Undefined where the key may not list them, and so a name must be typed. */
function useNames(
  allowed: boolean,
  inputs: unknown[],
  load: () => Promise<string[]>,
  none: string,
): Choices | undefined {
  const { data, problem } = useLoad(async () => (allowed ? load() : []), inputs);
  if (!allowed || problem) return undefined;
  return [["", none], ...[...new Set(data)].map((name): [string, string] => [name, name])];
}

export function usePolicyChoices(tenant = ""): Choices | undefined {
  const load = async () => {
    const { policies } = await call<{ policies: Policy[] }>("GET", "v1/policies", { query: { tenant } });
    return [...policies.map((policy) => policy.name), "pypi"];
  };
  return useNames(may("read", "gate"), [tenant], load, "None");
}

export function useTemplateChoices(): Choices | undefined {
  const load = async () => {
    const [{ templates }, { languages }] = await Promise.all([
      call<{ templates: Template[] }>("GET", "v1/templates"),
      call<{ languages: { template: string }[] }>("GET", "v1/languages"),
    ]);
    return [...templates.map((template) => template.name), ...languages.map((language) => language.template)].sort();
  };
  return useNames(may("read"), [], load, "The usual one");
}
