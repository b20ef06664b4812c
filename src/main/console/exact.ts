/** JSON as it was written: JSON.parse would round long numbers, and reorder some keys. */
export type Exact = { text: string } | { literal: string } | { entries: [string, Exact][]; isList: boolean };

/** Of JSON that is known to be valid. */
export function readExactly(json: string): Exact {
  let place = 0;
  const next = (): string => {
    while (/[\s,:]/.test(json[place] ?? "")) place++;
    const start = place++;
    if (json[start] === '"') {
      while (place < json.length && json[place] !== '"') place += json[place] === "\\" ? 2 : 1;
      place++;
    } else if (/[\w-]/.test(json[start] ?? "")) {
      while (/[\w.+-]/.test(json[place] ?? "")) place++;
    }
    if (start >= json.length) throw new Error("the reply was cut off");
    return json.slice(start, place);
  };
  const value = (first: string): Exact => {
    if (first.startsWith('"')) return { text: JSON.parse(first) };
    if (first !== "{" && first !== "[") return { literal: first };
    const isList = first === "[";
    const entries: [string, Exact][] = [];
    for (let piece = next(); piece !== "}" && piece !== "]"; piece = next()) {
      entries.push(isList ? [`${entries.length}`, value(piece)] : [JSON.parse(piece), value(next())]);
    }
    return { entries, isList };
  };
  return value(next());
}

export function fieldOf(value: Exact, name: string): Exact | undefined {
  return "entries" in value ? value.entries.find(([key]) => key === name)?.[1] : undefined;
}
